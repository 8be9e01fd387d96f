"""Requests in the shapes that coding agents send. The texts are made up."""

import base64

import pytest

import promptgauge as pg
from promptgauge import caching

RULES = "Read a file before you change it, and keep every answer short. " * 400
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
MARK = {"cache_control": {"type": "ephemeral"}}


def claude_code(messages, *, model="claude-haiku-4-5", stamp="1a2b3", keep="all", thinking="enabled"):
    system = [{"type": "text", "text": RULES, **MARK}]
    if stamp:
        system.insert(0, {"type": "text", "text": f"x-anthropic-billing-header: cc_version=2.1.0; cch={stamp};"})
    body = {"model": model, "max_tokens": 8000, "system": system, "messages": messages}
    body["tools"] = [{"name": "read", "description": "Read a file.", "input_schema": SCHEMA}]
    if thinking:
        body["thinking"] = {"type": thinking, "budget_tokens": 4000}
    if keep:
        body["context_management"] = {"edits": [{"type": "clear_thinking_20251015", "keep": keep}]}
    return body


def asks(text="What is in notes.txt?"):
    return {"role": "user", "content": [{"type": "text", "text": text, **MARK}]}


def thinks(text="The user wants the notes, so I should read them and then sum them up. " * 4):
    signature = base64.b64encode(bytes(len(text) + 213)).decode()
    thought = {"type": "thinking", "thinking": text, "signature": signature}
    return {"role": "assistant", "content": [thought, {"type": "text", "text": "A list."}]}


def turns(number):
    return [*[{"role": "user", "content": "And then?"}, thinks()] * number, asks()]


def thoughts(body):
    return sum(part.kind == "thinking" for part in pg.count(body).parts)


def test_the_billing_header_is_not_billed():
    plain = {"keep": None, "thinking": None}
    assert pg.count(claude_code([asks()], **plain)).total == pg.count(claude_code([asks()], stamp=None, **plain)).total


def test_text_that_follows_a_billing_header_in_its_block_is_counted():
    body = claude_code([asks()])
    body["system"][0]["text"] += f"\n{RULES}"
    assert pg.count(body).components["system"] > 2 * pg.count(claude_code([asks()])).components["system"]


def test_a_changed_billing_header_breaks_no_cache():
    changed = pg.diff(claude_code([asks()]), claude_code([asks()], stamp="99999"))
    assert (changed.cache_break, changed.changes) == (None, [])
    assert changed.reusable_tokens == pytest.approx(changed.after.total, abs=12)


def test_a_fit_sends_the_billing_header_on():
    body = claude_code(turns(30))
    fitted = pg.fit(body, limit=pg.count(body).total + 7500)
    assert fitted.request["system"] == body["system"]
    assert len(fitted.request["messages"]) < len(body["messages"])


def test_thinking_between_tool_calls_has_instructions_of_its_own():
    without = pg.count(claude_code([asks()], stamp=None, keep=None)).total
    both, one = pg.count(claude_code([asks()])), pg.count(claude_code([asks()], stamp=None))
    assert both.total == one.total == without + 148
    assert one.low <= without < both.low


@pytest.mark.parametrize(
    ("keep", "kept"),
    [(None, 0), ("all", 4), ({"type": "all"}, 4), ({"type": "thinking_turns", "value": 3}, 2)],
)
def test_the_request_says_which_thinking_is_kept(keep, kept):
    assert thoughts(claude_code(turns(4), keep=keep)) == kept


def test_a_request_can_clear_the_thinking_that_its_model_would_keep():
    assert thoughts(claude_code(turns(4), model="claude-opus-4-5", keep=None)) == 4
    assert thoughts(claude_code(turns(4), model="claude-opus-4-5", keep={"type": "thinking_turns", "value": 1})) == 0


def test_a_long_conversation_with_kept_thinking_has_a_narrow_range():
    body = claude_code(turns(20))
    pytest.importorskip("ctok")
    body["system"][1]["text"] *= 3
    counted = pg.count(body)
    assert counted.high - counted.low < 0.03 * counted.total
    assert counted.warnings == []


@pytest.mark.parametrize("calls", [10, 30])
def test_parallel_calls_and_their_results_are_one_position_each(calls):
    uses = [{"type": "tool_use", "id": f"t{n}", "name": "read", "input": {"path": f"{n}"}} for n in range(calls)]
    results = [{"type": "tool_result", "tool_use_id": f"t{n}", "content": "Empty."} for n in range(calls)]
    results[-1] |= MARK
    first = claude_code([asks()])
    question = {"role": "user", "content": "What is in notes.txt?"}
    second = claude_code([question, {"role": "assistant", "content": uses}, {"role": "user", "content": results}])
    assert pg.diff(first, second).reusable_tokens == pg.diff(first, first).reusable_tokens


@pytest.mark.parametrize(
    ("model", "minimum"), [("claude-sonnet-5-5", 512), ("claude-haiku-5-5", 512), ("claude-mythos-preview", 2048)]
)
def test_cache_minimums(model, minimum):
    assert caching.lay_out(pg.count("Hello", model)).rules.minimum == minimum


@pytest.mark.parametrize(("settings", "lasts"), [({}, True), ({"prompt_cache_retention": "in_memory"}, False)])
def test_openai_keeps_a_prompt_for_a_day_unless_asked_not_to(settings, lasts):
    prompt = caching.lay_out(pg.count({"model": "gpt-5.4", "input": RULES, **settings}))
    cache = caching.Cache()
    cache.send(prompt, 0)
    assert (cache.send(prompt, 7200).read > 0) == lasts
    assert prompt.rules.lifetime == (86400 if lasts else 300)


def test_a_retention_policy_does_not_buy_the_dearer_lifetime():
    body = {"model": "gpt-5.6-sol", "input": RULES, "prompt_cache_retention": "24h"}
    assert caching.Cache().send(caching.lay_out(pg.count(body))).written_long == 0


def codex(*items, description="Read a file."):
    tool = {"type": "function", "name": "read", "description": description, "parameters": SCHEMA}
    namespace = {"type": "namespace", "name": "files", "description": "The project's files.", "tools": [tool]}
    tools = {"type": "additional_tools", "id": "at_1", "role": "developer", "tools": [namespace]}
    origin = {"internal_chat_message_metadata_passthrough": {"turn_id": "t1"}}
    opening = [tools, {"role": "developer", "content": RULES, **origin}]
    return {"model": "gpt-6.3-astra", "client_metadata": {"turn_id": "t1"}, "input": [*opening, *items]}


def test_tools_that_open_the_input_count_as_tools():
    body = codex({"role": "user", "content": "Hello"})
    listed = {**body, "tools": body["input"][0]["tools"], "input": body["input"][1:]}
    counted = pg.count(body)
    assert counted.components == pg.count(listed).components
    assert "Tool: read" in [part.label for part in counted.parts]
    assert (counted.verdict, counted.warnings) == ("fits", [])
    assert counted.cost_usd > 0


def test_tools_that_join_midway_count_as_tools():
    body = codex({"role": "user", "content": "Hello"})
    body["input"].append(body["input"].pop(0))
    assert pg.count(body).components["history"] == 1


def test_a_change_to_those_tools_is_blamed_on_them():
    question = {"role": "user", "content": "Hello"}
    assert pg.diff(codex(question), codex(question, description="Show a file.")).cache_break.cause == "tools"


def test_a_fit_keeps_those_tools():
    exchange = [{"role": "user", "content": "And then? " * 50}, {"role": "assistant", "content": "More. " * 50}]
    body = codex(*exchange * 20, {"role": "user", "content": "Hello"})
    fitted = pg.fit(body, limit=pg.count(body).total - 1000).request
    assert fitted["input"][:2] == body["input"][:2]
    assert len(fitted["input"]) < len(body["input"])
