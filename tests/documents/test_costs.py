import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.catalog import prices, resolve
from promptgauge.core.request import Text
from promptgauge.core.response import Usage
from promptgauge.documents import Corpus, File, Workload, estimate, presets, wording
from promptgauge.documents.files import example_files
from promptgauge.documents.rates import rates_used
from promptgauge.documents.ratios import ratios
from promptgauge.documents.report import as_html
from promptgauge.documents.tasks import own_task, task_like
from promptgauge.documents.ways_out import ways_out
from tests.support.documents import pdf

pytestmark = pytest.mark.usefixtures("own_models")

# The English passage has 98 words and 115 o200k tokens, so an answer of 98 words is 115 tokens.
WORDS, ANSWER = 98, 115
FRAME = 4 + 3  # OpenAI's markers for one message, and its reply priming
TOOL = {"name": "save", "description": "Save a row.", "input_schema": {"properties": {"id": {"type": "string"}}}}


def tokens(count):
    return "the" + " the" * (count - 1)


def text_file(count):
    return File(f"{count}.txt", tokens(count).encode())


def priced(files, names=("large",), task=None, as_file=False, **plan):
    models = [resolve(name) for name in names]
    measured = Corpus().measure(files, models, pdf_as_file=as_file)
    return estimate(measured, models, task or own_task(tokens(96)), Workload(**{"answer_words": WORDS, **plan}))


def test_a_cost_is_the_request_and_the_answer_at_the_models_prices():
    result = priced([text_file(893), text_file(1893)], reasoning_tokens=85, per_month=500)
    assert [(each.input.likely, each.output) for each in result.quotes] == [(1000, 200), (2000, 200)]
    assert [each.cost.likely for each in result.quotes] == approx([0.003 + 0.002, 0.006 + 0.002])
    (summary,) = result.summaries
    assert [money.likely for money in (summary.mean, summary.p95, summary.total, summary.month)] == approx(
        [0.0065, 0.005 + 0.95 * 0.003, 0.013, 3.25]
    )
    assert summary.output_share == approx(4 / 13)


def test_the_headline_names_the_cheapest_and_the_dearest():
    sentence = wording.headline(priced([text_file(893)], ["large", "small"], reasoning_tokens=85, per_month=100))
    assert sentence.replace("about ", "") == (
        "The average document costs $0.0040 on small, the cheapest, and $0.0050 on large, the dearest. "
        "At 100 a month, that is $0.40 against $0.50."
    )


def test_models_that_cost_the_same_are_neither_cheapest_nor_dearest():
    sentence = wording.headline(priced([text_file(893)], ["gpt-4o", "gpt-4o-2024-08-06"]))
    assert "on gpt-4o or gpt-4o-2024-08-06. At 1,000 a month" in sentence


def test_the_prices_have_a_date_and_an_open_model_its_host():
    dated, hosted = wording.assumptions(priced([text_file(10)], ["gpt-4o", "llama-3.3-70b"]))[:2]
    assert f"{datetime.now(UTC):%B %Y}, as far as the installed price list" in dated
    assert hosted.startswith("The price of llama-3.3-70b is from")


@pytest.mark.parametrize("name", ["gpt-4o", "gpt-5", "claude-sonnet-5", "gemini-2.5-flash", "llama-3.3-70b"])
def test_a_document_and_its_task_add_up_to_the_whole_request(name):
    file = example_files()[-1]
    for task in [*presets().values(), own_task("Be brief.", json.dumps(TOOL)), own_task("")]:
        *before, last = task.request.messages
        last = replace(last, blocks=[Text(last.blocks[0].path, file.read().decode())])
        whole = pg.count(replace(task.request, messages=[*before, last]), name)
        (quote,) = priced([file], [name], task).quotes
        assert quote.input.likely == approx(whole.total, abs=1)
        assert (quote.input.low, quote.input.high) == approx((whole.low, whole.high), rel=0.03)


def test_an_estimated_count_gives_a_cost_with_a_range():
    result = priced(example_files(), ["gemini-2.5-flash"])
    assert all(each.cost.low < each.cost.likely < each.cost.high for each in result.quotes)
    assert "about $" in wording.headline(result)


def test_the_answer_is_converted_for_each_tokenizer_and_language():
    result = priced(example_files(), ["gpt-4o", "gpt-4"])
    answers = {(each.profile.language, each.model): each.answer for each in result.quotes}
    assert answers["en", "gpt-4o"] == answers[None, "gpt-4o"] == ANSWER
    assert ANSWER < answers["de", "gpt-4o"] < answers["ja", "gpt-4o"] < answers["ja", "gpt-4"]


def test_a_language_without_a_sample_uses_the_documents_own_words():
    text = "Najemca zobowiązuje się płacić czynsz do dziesiątego dnia każdego miesiąca. " * 20
    (quote,) = priced([File("umowa.txt", text.encode())], answer_words=200).quotes
    assert quote.answer == quote.counted.text_tokens > 300


def test_batch_halves_the_cost_and_says_where_that_is_assumed():
    result = priced([text_file(893)], batch=True, reasoning_tokens=85)
    assert result.quotes[0].cost.likely == approx(0.0025)
    assert any("half price is assumed" in note for note in wording.assumptions(result))


@pytest.mark.parametrize(("prefix", "rate", "worst_rate"), [(1000, 3, 3), (2000, 0.5, 3), (5000, 0.5, 0.5)])
def test_only_a_long_enough_prefix_is_cached(prefix, rate, worst_rate):
    result = priced([text_file(1000 - FRAME)], task=own_task(tokens(prefix - 4)), cache=True, answer_words=0)
    cost = result.quotes[0].cost
    assert cost.likely == approx((prefix * rate + 1000 * 3) / 1e6)
    assert cost.high == approx((prefix * worst_rate + 1000 * 3) / 1e6, rel=0.02)
    assert any("saves nothing" in note for note in wording.assumptions(result)) == (prefix == 1000)


@pytest.mark.parametrize(("model", "is_cached"), [("claude-sonnet-4-5", True), ("claude-haiku-4-5", False)])
def test_a_promised_cache_begins_at_the_models_own_minimum(model, is_cached):
    plain, cached = (
        priced([text_file(100)], [model], task=own_task(tokens(2000)), cache=cache).quotes[0].cost
        for cache in (False, True)
    )
    assert (cached.likely < plain.likely, cached.high < plain.high) == (is_cached, is_cached)


def test_a_long_context_rate_applies_to_the_long_document_alone():
    short, long = priced([text_file(150_000), text_file(300_000)], ["gpt-5.4"], answer_words=0).quotes
    assert long.cost.likely == approx(float(prices.cost(resolve("gpt-5.4"), Usage(input_tokens=long.input.likely)).usd))
    assert long.cost.likely / short.cost.likely == approx(4, rel=0.01)


def test_a_model_without_a_price_is_unknown_and_never_the_cheapest():
    result = priced([text_file(10)], ["free-of-price", "large"])
    assert [record["cost_usd"] is None for record in result.records()] == [True, False]
    assert "free-of-price" not in wording.headline(result)
    assert "No price is known for free-of-price" in wording.cautions(result)[0]


def test_an_unreadable_file_is_named_and_left_out_of_the_mean():
    result = priced([File("scan.pdf", pdf("", scanned=[0])), text_file(893)], reasoning_tokens=85)
    scan, _ = result.records()
    assert (scan["document"], scan["input_tokens"], scan["cost_usd"]) == ("scan.pdf", None, None)
    assert "is a scan" in scan["error"]
    assert result.summaries[0].mean.likely == approx(0.005)


def test_a_pdf_sent_as_a_file_pays_for_its_pages_where_the_model_takes_files():
    files = [File("a.pdf", pdf("One page", "Another")), File("scan.pdf", pdf("", scanned=[0]))]
    names = ["claude-sonnet-5", "llama-3.3-70b"]
    claude_text, llama_text = priced(files[:1], names).quotes
    result = priced(files, names, as_file=True)
    claude, llama, scan = result.quotes
    assert claude.input.likely > claude_text.input.likely + 2 * 1000
    assert scan.input.likely > 1000
    assert llama.input == llama_text.input and "the text is priced" in llama.notices[0].text
    assert [(failure.document, failure.model) for failure in result.failures] == [("scan.pdf", "llama-3.3-70b")]
    assert [summary.mean is None for summary in result.summaries] == [False, True]


def test_the_three_ways_out_by_hand():
    result = priced([text_file(6000)], ["small", "large"], reasoning_tokens=85)
    ((stuck, trimmed, chunked, larger),) = ways_out(result)
    # A window of 2,000 less 200 of output, less 2%, less 107 of prompt, carries 1,657 tokens.
    assert trimmed.kept == approx(1657 / 6000, rel=0.01)
    assert trimmed.cost.likely == approx((1764 * 2 + 200 * 10) / 1e6, rel=0.01)
    assert chunked.levels == [4, 1]
    assert chunked.cost.likely == approx(((6000 + 4 * ANSWER + 5 * 107) * 2 + 5 * 200 * 10) / 1e6, rel=1e-3)
    assert (larger.model, larger.cost.likely) == ("large", approx((6107 * 3 + 200 * 10) / 1e6))
    assert stuck.cost == chunked.cost
    assert wording.cautions(result) == ["Too long to read at once, so priced in chunks, on small (1 document)."]


def test_summaries_that_one_call_cannot_hold_are_merged_in_levels():
    (quote,) = priced([text_file(12_000)], ["small"], answer_words=4 * WORDS).quotes
    assert quote.chunked.levels == [9, 3, 1]  # a call carries about 1,400 tokens: three answers of 460


def test_an_answer_that_leaves_no_room_has_no_cost_and_no_chunks():
    result = priced([text_file(6000)], ["small"], answer_words=20 * WORDS)
    (stuck,) = result.quotes
    assert (stuck.cost, result.summaries[0].mean) == (None, None)
    assert ways_out(result)[0][1:3] == (None, None)
    assert "no room" in wording.cautions(result)[0]


def test_a_larger_sibling_is_offered_when_no_chosen_model_fits():
    result = priced([text_file(150_000)], ["gpt-4o"])
    larger = ways_out(result)[0].larger
    assert larger.verdict == "fits" and larger.pricer.model.maker == "OpenAI"


def test_ratios_are_given_by_language_and_kind():
    (only,) = ratios(priced([text_file(1000)]))
    assert (only.characters_per_token, only.words_per_token) == (3.999, 1)
    groups = {(ratio.language, ratio.kind): ratio for ratio in ratios(priced(example_files()))}
    assert set(groups) == {(None, None), ("en", "prose"), ("de", "prose"), ("ja", "prose"), (None, "numbers")}
    assert groups["ja", "prose"].words_per_token is None
    assert groups["ja", "prose"].rule_error < -0.5 < 0 < groups["en", "prose"].rule_error


def test_the_document_takes_the_place_of_a_requests_passages():
    attached = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": tokens(700)}}
    question = {"type": "text", "text": f"Compare them.\n\n<document>\n{tokens(500)}\n</document>"}
    body = {"system": "Be brief.", "tools": [TOOL], "messages": [{"role": "user", "content": [attached, question]}]}
    counted = pg.count(body, "large")
    (quote,) = priced([text_file(100)], task=task_like(counted)).quotes
    assert counted.components["passages"] >= 1200
    assert quote.input.likely == approx(counted.total - counted.components["passages"] + 4 + 100, abs=2)


@pytest.mark.parametrize("tools", ["{", "3", '"text"', "[1]", "[{}]", '{"tools": 3}', "[" * 100_000], ids=len)
def test_tools_that_cannot_be_read_are_an_input_error(tools):
    with pytest.raises(pg.InputError):
        own_task("Be brief.", tools)


@pytest.mark.parametrize("batch", [False, True])
def test_the_rates_shown_give_the_costs_shown(batch):
    result = priced([text_file(1000), text_file(300_000)], names=["gpt-5.4"], batch=batch)
    short, long = rates_used(result)
    assert long.rates.input == 2 * short.rates.input
    for each, used in zip(result.quotes, (short, long), strict=True):
        assert each.cost.likely == approx(
            (each.input.likely * used.rates.input + each.output * used.rates.output) / 1e6
        )


def test_a_scan_sent_as_a_file_is_priced_with_its_pictures():
    scan = File("scan.pdf", pdf("Page 1", "Page 2", "Page 3", scanned=[0, 1, 2]))
    result = priced([scan], names=["gpt-5.4", "mistral-medium-latest"], as_file=True)
    (quote,), (failure,) = result.quotes, result.failures
    assert quote.input.likely >= quote.input.low > 3 * 700
    assert failure.model == "mistral-medium-latest"  # which reads it by OCR, and finds an unknown amount of text


@pytest.mark.parametrize(
    ("name", "typical"),
    [("gpt-5", 600), ("gemini-2.5-flash", 600), ("claude-sonnet-5", 30), ("gpt-5.4", 0), ("claude-sonnet-4-5", 0)],
)
def test_a_model_that_reasons_by_default_is_priced_with_reasoning_unless_told_otherwise(name, typical):
    result, (plain,) = priced([text_file(900)], [name]), priced([text_file(900)], [name], reasoning_tokens=0).quotes
    (quote,) = result.quotes
    assert (quote.output, quote.cost.low) == (plain.output + typical, plain.cost.low)
    assert (quote.cost.high > plain.cost.high) == (quote.cost.likely > plain.cost.likely) == bool(typical)
    assert (f"typical {typical} tokens of reasoning" in str(wording.assumptions(result))) == bool(typical)


@pytest.mark.parametrize(("name", "effort", "expected"), [("gpt-5", "minimal", 0), ("gpt-5.4", "high", 600)])
def test_a_requests_own_reasoning_setting_decides(name, effort, expected):
    body = {"model": name, "reasoning_effort": effort, "messages": [{"role": "user", "content": "Sum it up."}]}
    (record,) = priced([text_file(900)], [name], task_like(pg.count(body))).records()
    assert record["reasoning_tokens"] == expected


def test_a_pdf_sent_to_gpt_pays_for_its_pictures_and_a_range_that_says_nothing_is_not_ranked():
    files, names = [File("a.pdf", pdf(*["A page of text."] * 20))], ["gpt-4o-mini", "claude-haiku-4-5", "gpt-4o"]
    result = priced(files, names, as_file=True)
    assert result.quotes[0].input.low < 2000 < 20 * 800 < result.quotes[0].input.likely < 20 * 900
    assert "gpt-4o-mini" not in wording.headline(result) and "the cheapest" in wording.headline(result)
    assert "gpt-4o-mini is not ranked" in wording.cautions(result)[0]


@pytest.mark.parametrize(("name", "size"), [("large", 500), ("large", 300_000), ("gpt-5.4", 1_100_000)])
def test_with_caching_and_chunks_the_figures_shown_multiply_out(name, size):
    result = priced([text_file(size)], [name], own_task(tokens(5000)), cache=True)
    (quote,), rows = result.quotes, wording.documents_table(result)[1:]
    figures = [[int(cell.split()[0].replace(",", "")) for cell in row[3:6]] for row in rows]
    rates = [used.rates for used in reversed(rates_used(result))]
    costs = [
        (read - cached) * rate.input + cached * rate.cached_input + written * rate.output
        for (read, cached, written), rate in zip(figures, rates, strict=True)
    ]
    assert quote.cost.likely == approx(sum(costs) / 1e6)
    (record,) = result.records()
    assert [record[f"{kind}_tokens"] for kind in ("input", "cached", "output")] == list(
        map(sum, zip(*figures, strict=True))
    )


def test_a_quotes_chunks_are_those_that_split_makes():
    text = "\n\n".join([tokens(900)] * 12)  # so that a call, which could carry 1,700 tokens, holds one paragraph
    (quote,) = priced([File("a.txt", text.encode())], ["small"]).quotes
    request = [{"role": "system", "content": tokens(96)}, {"role": "user", "content": text}]
    pieces = pg.split(request, "small", max_output=ANSWER, passages=[text])
    assert quote.call_sizes[: quote.chunked.levels[0]] == approx([piece.breakdown.total for piece in pieces], abs=2)


def test_the_quote_counts_only_the_documents_that_were_priced():
    result = priced([File("scan.pdf", pdf("", scanned=[0])), text_file(893)])
    assert result.priced == 1 and "Documents priced" in as_html(result)
