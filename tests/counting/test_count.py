import subprocess
import sys

import pytest

import promptgauge as pg
from promptgauge.core import display
from promptgauge.core.examples import examples
from promptgauge.core.spreadsheet import to_csv
from promptgauge.counting.parts import apportion
from promptgauge.vocab import load_vocabulary


def words(count):
    return [{"role": "user", "content": "word" + " word" * (count - 1)}]


def test_an_input_cap_binds_before_the_window():
    b = pg.count(words(280_000 - 6), "gpt-5", max_output=1000)
    assert (b.total, b.room, b.verdict) == (280_000, 272_000, "over")
    assert "Over by 8,000 tokens: the input cap is 272,000" in b.reason


def test_a_reserve_beyond_the_window_is_refused_before_claude_4_5_and_cut_short_since():
    request = words(194_000)
    older, newer = (pg.count(request, model, max_output=8192) for model in ("claude-sonnet-4", "claude-sonnet-4-5"))
    if sys.version_info >= (3, 12):
        assert (older.verdict, newer.verdict) == ("over", "tight")
        assert f"room for {200_000 - newer.total:,} of the 8,192" in newer.reason
    assert older.room == newer.room == 191_808


@pytest.mark.parametrize(("shift", "verdict"), [("high", "fits"), ("total", "tight"), ("under", "over")])
def test_the_verdict_follows_the_range(shift, verdict):
    b = pg.count(words(2000), "gemini-2.5-flash")
    room = b.low - 1 if shift == "under" else getattr(b, shift)
    assert pg.count(words(2000), "gemini-2.5-flash", input_limit=room).verdict == verdict


def test_the_reserve_is_the_option_then_the_requests_own_then_nothing():
    body = {"model": "gpt-4o", "max_tokens": 500, "messages": words(1)}
    assert (pg.count(body, max_output=100).room, pg.count(body).room) == (127_900, 127_500)
    assert "no room is reserved" in pg.count(words(1), "gpt-4o").warnings[-1]
    assert pg.count(body, max_output=20_000).verdict == "over"  # the output cap


def test_an_unknown_limit_or_price_is_unknown_and_never_zero():
    b = pg.count(words(5), "tiktoken:cl100k_base")
    assert (b.verdict, b.room, b.cost_usd) == ("unknown", None, None)


@pytest.mark.parametrize("option", [{"limit": 0}, {"max_output": -1}, {"input_limit": "8k"}, {"passages": "text"}])
def test_a_bad_option_is_named(option):
    with pytest.raises(pg.InputError, match=next(iter(option))):
        pg.count(words(1), "gpt-4o", **option)


def test_moving_a_part_changes_components_and_not_the_total():
    before = pg.count(examples()["rag"].request)
    passage = next(part for part in before.parts if part.component == "passages")
    after = pg.count(examples()["rag"].request, moves={passage.path: "system"})
    assert after.total == before.total
    assert after.components["system"] == before.components["system"] + passage.tokens


def test_the_contract_looks_small_to_cl100k_and_overflows_on_claude():
    b = pg.count(examples()["contract"].request, limit=8192)
    [document] = [part.text for part in b.parts if part.component == "passages"]
    assert load_vocabulary("bundled:cl100k_base").count(document) < 7000
    assert b.total > 8192 if sys.version_info >= (3, 12) else b.high > 8192


def test_the_other_examples_are_what_their_titles_say():
    assert sum(part.component == "passages" for part in pg.count(examples()["rag"].request).parts) == 12
    assert sum(not m.is_system for m in pg.count(examples()["agent"].request).basis.request.messages) == 40


def test_apportioned_shares_are_whole_and_sum_to_the_total():
    assert apportion(10, [1, 1, 1]) == [3, 4, 3]
    assert apportion(5, [0, 0]) == [2, 3]


def test_importing_and_counting_load_nothing_heavy():
    heavy = "{'streamlit', 'transformers', 'anthropic', 'duckdb', 'genai_prices', 'pandas'}"
    code = f"import sys, promptgauge as pg; pg.count('Hi', 'gpt-4o'); print(*{heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("usd", "shown"), [(0.0042, "$0.0042"), (0.1234, "$0.123"), (1250, "$1,250.00"), (None, "unknown")]
)
def test_small_sums_are_readable(usd, shown):
    assert display.usd(usd) == shown


def test_text_in_a_csv_cannot_become_a_formula():
    assert to_csv(["=a"], [["@b"], [" -c"], [-1], [None]]).decode("utf-8-sig").split() == [
        "'=a",
        "'@b",
        "'",
        "-c",
        "-1",
        '""',
    ]
