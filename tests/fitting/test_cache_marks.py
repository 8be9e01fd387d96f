import json
import random

import pytest

import promptgauge as pg
from promptgauge.core.request import Text
from promptgauge.fitting.stubs import STUB
from promptgauge.inputs import read_request
from tests.fitting import conversations as c

MARK = {"type": "ephemeral", "ttl": "1h"}
POINT = {"cachePoint": {"type": "default"}}
TURNS = [each for n in range(40) for each in (c.User(f"Question {n}?"), c.Reply(c.prose(random.Random(n), 6)))]
DOCUMENTS = [f"<document>{c.prose(random.Random(n), 60)}</document>" for n in range(3)]


def marked(text):
    return {"type": "text", "text": text, "cache_control": MARK}


def conversation(format_name, *marks, system=c.SYSTEM):
    """Forty turns and a question, with a mark in each of the given messages."""
    body = c.WRITERS[format_name](system, [*TURNS, c.User(c.QUESTION)])
    for holder in list(c.objects_in(body)):  # the writers put marks of their own on most things
        holder.pop("cache_control", None)
        for items in (value for value in holder.values() if isinstance(value, list)):
            items[:] = [item for item in items if item != POINT]
    for index in marks:
        content = [POINT] if format_name == "bedrock" else []
        content.insert(0, {"text": "Hello."} if content else marked("Hello."))
        [message for message in body["messages"] if message["role"] == "user"][index]["content"] = content
    return body


def marks_after(fitted):
    marks = read_request(fitted.request).cache_marks
    return [mark.after.text if isinstance(mark.after, Text) else mark.after.name for mark in marks]


@pytest.mark.parametrize("format_name", ["anthropic", "chat", "bedrock"])
@pytest.mark.parametrize(("marks", "expected"), [((1,), []), ((1, 2), []), ((1, -1), ["Hello."])])
def test_a_dropped_turns_mark_moves_to_the_block_before(format_name, marks, expected):
    fitted = pg.fit(conversation(format_name, *marks), "claude-sonnet-4-5", limit=2500)
    assert marks_after(fitted) == [c.SYSTEM, *expected]
    assert json.dumps(POINT if format_name == "bedrock" else MARK) in json.dumps(fitted.request)
    assert pg.count(fitted.request, "claude-sonnet-4-5").total == fitted.breakdown.total


@pytest.mark.parametrize("format_name", ["anthropic", "bedrock"])
def test_a_dropped_passages_mark_moves_to_the_passage_before(format_name):
    if format_name == "bedrock":
        content = [*({"text": text} for text in DOCUMENTS), POINT, {"text": c.QUESTION}]
    else:
        content = [{"type": "text", "text": text} for text in (*DOCUMENTS, c.QUESTION)]
        content[2]["cache_control"] = MARK
    given = [text.removeprefix("<document>").removesuffix("</document>") for text in DOCUMENTS]
    fitted = pg.fit([{"role": "user", "content": content}], "claude-sonnet-4-5", limit=2000, passages=DOCUMENTS)
    kept = fitted.request["messages"][0]["content"]
    assert fitted.dropped_passages and given[2] not in str(kept)
    assert marks_after(fitted) == [[block["text"] for block in kept if "text" in block][-2]]


def test_with_no_system_prompt_the_mark_moves_to_the_last_tool_and_with_no_tool_it_is_reported():
    body = conversation("anthropic", 0)
    del body["system"]
    body["tools"] = [{"name": name, "input_schema": c.SCHEMA} for name in ("read", "write")]
    assert marks_after(pg.fit(body, limit=2500)) == ["write"]
    del body["tools"]
    assert "1 cache mark had to go" in str(pg.fit(body, limit=2500).warnings)


def test_a_mark_inside_a_stubbed_result_moves_to_the_result():
    result = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": DOCUMENTS[0]}]}
    result["content"].append(marked(DOCUMENTS[1]))
    call = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
    turns = [("user", "Read it."), ("assistant", [call]), ("user", [result])]
    body = [{"role": role, "content": content} for role, content in turns]
    [kept] = pg.fit(body, "claude-sonnet-4-5", limit=1000, keep_results=0).request["messages"][-1]["content"]
    assert kept == {**result, "content": [{"type": "text", "text": STUB}], "cache_control": MARK}


@pytest.mark.parametrize(
    ("body", "options", "warns"),
    [
        (conversation("anthropic", -1), {}, True),
        ({**conversation("anthropic"), "cache_control": MARK}, {}, True),
        (conversation("chat"), {}, True),  # OpenAI caches with no marks
        (conversation("anthropic", -1), {"step": 0.25}, False),
        (conversation("anthropic"), {}, False),
        ({**conversation("anthropic"), "system": [marked(c.SYSTEM)]}, {}, False),
        (conversation("chat"), {"limit": 900}, False),  # too short to be cached
        (conversation("chat"), {"limit": 90_000}, False),
    ],
)
def test_a_fit_warns_when_it_will_break_a_cached_prefix(body, options, warns):
    warnings = pg.fit(body, **{"limit": 2500, **options}).warnings
    assert any("cached prefix" in warning and "step=0.25" in warning for warning in warnings) == warns
