import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import promptgauge as pg
from promptgauge.diffing import wording
from promptgauge.diffing.words import as_text, marked_words
from tests.cli.conftest import run  # noqa: F401

MARK = {"cache_control": {"type": "ephemeral"}}
POLICY = "Refunds are paid within thirty days of a written request. " * 150


def tool(name, **properties):
    return {"name": name, "description": f"Use {name}.", "input_schema": {"type": "object", "properties": properties}}


def request(system="", tools=("find", "refund"), turns=("Hello",), model="claude-sonnet-4-5"):
    messages = [
        {"role": ("user", "assistant")[place % 2], "content": [{"type": "text", "text": text}]}
        for place, text in enumerate(turns)
    ]
    messages[-1]["content"][0] |= MARK
    return {
        "model": model,
        "system": [{"type": "text", "text": POLICY + system, **MARK}],
        "tools": [tool(name) for name in tools],
        "messages": messages,
    }


def summary(compared):
    return [(change.kind, change.path) for change in compared.changes]


def test_a_conversation_that_only_grew_has_no_break_although_its_mark_moved():
    before = request()
    compared = pg.diff(before, request(turns=("Hello", "Hi", "Refund order 7")))
    assert compared.cache_break is None
    assert summary(compared) == [("added", "messages[1].content[0].text"), ("added", "messages[2].content[0].text")]
    assert compared.reusable_tokens == pg.count(before).total - 3
    assert sum(compared.components.values()) == compared.after.total - compared.before.total > 0


def test_swapping_two_tools_changes_no_total_and_loses_the_whole_cache():
    compared = pg.diff(request(), request(tools=("refund", "find")))
    found = compared.cache_break
    assert (set(compared.components.values()), [change.kind for change in compared.changes]) == ({0}, ["moved"])
    assert (found.cause, found.path, found.culprit) == ("tools", "tools[0]", "reordered tools")
    assert (compared.reusable_tokens, found.lost_tokens) == (0, compared.before.total - 3)
    assert found.usd_per_1000_calls == approx(found.lost_tokens * (3.75 - 0.30) / 1000)  # written in place of read


@pytest.mark.parametrize(
    ("old", "new", "culprit"),
    [
        ("Now: 2026-09-01T12:00:03Z", "Now: 2026-09-01T12:07:41Z", "time"),
        ("Today is Monday, March 2, 2026.", "Today is Tuesday, March 3, 2026.", "time"),
        ("Sent at 1788264000.", "Sent at 1788264093.", "time"),
        ("Trace 7c9e6679-7425-40de-944b-e07fc1f90ae7", "Trace 16fd2706-8baf-433b-82eb-8c7fada847da", "random id"),
        ("Session req_a81Kq03Zt", "Session req_Pz7w19xQm", "random id"),
        ('{"plan": "team", "seats": 4}', '{"seats": 4, "plan": "team"}', "reordered keys"),
        ("Be brief.", "Be thorough.", None),
        ("On 2026-09-01 be brief.", "On 2026-09-01 be thorough.", None),
    ],
)
def test_the_usual_culprits_are_named_only_when_they_are_the_cause(old, new, culprit):
    compared = pg.diff(request(old), request(new))
    assert (compared.cache_break.cause, compared.cache_break.culprit) == ("system", culprit)
    assert summary(compared) == [("edited", "system[0].text")]


def test_each_break_is_listed_in_cache_order_and_the_one_that_recurs_leads():
    compared = pg.diff(request(), request("Current time: 2026-09-01T12:07:41Z", tools=("refund", "find")))
    swap, time = compared.cache_breaks
    assert [(each.path, each.culprit, each.frequency) for each in (swap, time)] == [
        ("tools[0]", "reordered tools", "once"),
        ("system[0].text", "time", "every call"),
    ]
    assert swap.usd == time.usd == approx(swap.lost_tokens * (3.75 - 0.30) / 1e6)
    assert wording.cache_outcome(compared).startswith("A time or date at system[0].text breaks the cache on every call")
    assert "once" in wording.describe(swap, compared) and "1,000 calls" not in wording.describe(swap, compared)


def test_a_later_break_loses_only_what_follows_the_mark_before_it():
    before, after = request(turns=(f"It is 09:14. {POLICY}",)), request("Be kind.", turns=(f"It is 09:15. {POLICY}",))
    edit, time = pg.diff(before, after).cache_breaks
    assert (edit.frequency, time.frequency) == ("once", "every call")
    assert time.lost_tokens == approx(edit.lost_tokens / 2, rel=0.2)


@pytest.mark.parametrize(
    ("old", "new", "culprit", "frequency"),
    [
        ("", "It is 09:14.", "time", "every call"),
        ("", "Today is March 3, 2026.", "time", "every day"),
        ("Be brief.", "Be thorough. Request id: req_a81Kq03Zt", "random id", "every call"),
        ("Be brief with the user.", "Be brief (2026-09-01 12:00:03) with the user.", "time", "every call"),
        ("It is 09:14.", "", "time", "once"),
        ("", "The shop opens at 9:00.", None, "once"),
        ("", "Check files with sha256sum.", None, "once"),
    ],
)
def test_a_time_or_an_id_on_one_side_alone(old, new, culprit, frequency):
    [found] = pg.diff(request(old), request(new)).cache_breaks
    assert (found.culprit, found.frequency) == (culprit, frequency)


def test_a_time_in_a_block_of_its_own():
    after = request()
    after["system"].insert(0, {"type": "text", "text": "2026-09-01T12:00:03Z"})
    assert [(each.path, each.culprit) for each in pg.diff(request(), after).cache_breaks] == [
        ("system[0].text", "time")
    ]


def test_removing_the_marks_is_a_break():
    bare = json.loads(json.dumps(request()).replace(', "cache_control": {"type": "ephemeral"}', ""))
    compared = pg.diff(request(), bare)
    assert (compared.cache_break.cause, compared.cache_break.lost_tokens) == ("marks", compared.before.total - 3)
    assert compared.cache_break.usd == approx(compared.cache_break.lost_tokens * (3 - 0.30) / 1e6)
    assert wording.cache_outcome(compared).startswith("A missing cache mark breaks the cache on every call")
    assert wording.cache_outcome(pg.diff(bare, bare)) == "Nothing is read from the cache."


def test_reordered_keys_in_a_schema():
    before, after = request(), request()
    before["tools"][1], after["tools"][1] = tool("refund", a={}, b={}), tool("refund", b={}, a={})
    found = pg.diff(before, after).cache_break
    assert (found.path, found.culprit) == ("tools[1]", "reordered keys")


def test_a_change_after_a_mark_keeps_what_that_mark_cached():
    compared = pg.diff(request(), request(turns=("Good morning",)))
    assert compared.cache_break.cause == "messages"
    assert compared.reusable_tokens > compared.before.components["system"]
    assert compared.reusable_tokens + compared.cache_break.lost_tokens == compared.before.total - 3


def test_another_model_or_setting_is_a_break_with_no_changed_part():
    assert pg.diff(request(), request(model="claude-opus-4-1")).cache_break.cause == "model"
    forced = pg.diff(request(), request() | {"tool_choice": {"type": "any"}})
    assert (forced.cache_break.cause, forced.cache_break.path, forced.changes) == ("settings", "tool_choice", [])


def test_tools_are_followed_by_name_and_old_turns_that_go_do_not_move_the_rest():
    before = request(tools=("find", "refund", "close"), turns=list("abcde"))
    after = request(tools=("refund", "open"), turns=list("cde"))
    after["tools"][0]["description"] = "Use refund sparingly."
    changes = {(change.kind, change.label.removeprefix("Tool: ")) for change in pg.diff(before, after).changes}
    assert changes == {
        ("removed", "find"),
        ("removed", "close"),
        ("edited", "refund"),
        ("added", "open"),
        ("removed", "Message 1: user"),
        ("removed", "Message 2: assistant"),
    }


def test_without_marks_claude_reuses_nothing_and_a_best_effort_is_an_upper_bound():
    before = {"messages": [{"role": "system", "content": POLICY}, {"role": "user", "content": "A"}]}
    after = copy.deepcopy(before)
    after["messages"][1]["content"] = "B"
    on_claude, on_gpt = (pg.diff(before, after, model) for model in ("claude-sonnet-4-5", "gpt-4o"))
    assert (on_claude.reusable_tokens, "no cache mark" in on_claude.warnings[0]) == (0, True)
    assert on_gpt.is_upper_bound and on_gpt.reusable_tokens == on_gpt.before.total // 128 * 128
    assert "loses nothing" in wording.cache_outcome(on_gpt)


def test_an_unreadable_side_is_named():
    with pytest.raises(pg.InputError, match=r"The second request: messages\[0\] has no role"):
        pg.diff(request(), {"messages": [{"content": "Hi"}]})


def test_edited_words_are_marked_within_a_long_text():
    words = marked_words(f"{POLICY}Pay by cheque.\n{POLICY}", f"{POLICY}Pay by card.\n{POLICY}")
    assert "Pay by [-cheque-]{+card+}." in as_text(words) and len(as_text(words)) < 120
    assert as_text(marked_words("返金は三十日以内", "返金は六十日以内")) == "返金は[-三-]{+六+}十日以内"


@given(*[st.text("ab .\n返", max_size=40)] * 2)
def test_the_marked_words_spell_both_texts(before, after):
    words = marked_words(before, after)
    assert "".join(text for state, text in words if state != "added") == before
    assert "".join(text for state, text in words if state != "removed") == after


def test_the_command_prints_what_the_library_gives(run, tmp_path):  # noqa: F811
    bodies = request("It is 09:14."), request("It is 09:15.")
    for name, body in zip("ab", bodies, strict=True):
        (tmp_path / name).write_text(json.dumps(body))
    files = str(tmp_path / "a"), str(tmp_path / "b")
    status, out, _ = run("diff", *files, "-m", "claude-sonnet-4-5", "-m", "gpt-4o", "--json")
    assert (status, json.loads(out)) == (0, [pg.diff(*bodies, m).to_dict() for m in ("claude-sonnet-4-5", "gpt-4o")])
    out = run("diff", *files)[1]
    assert "09:[-14-]{+15+}" in out and "A time or date at system[0].text breaks the cache" in out
