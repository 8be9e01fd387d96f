import json
import random

import pytest

import promptgauge as pg
from tests.fitting import conversations as c

PASSAGES = [c.prose(random.Random(seed), 8) for seed in range(30)]
FORMATS = {"gpt-4o": "openai-chat", "claude-sonnet-4-5": "anthropic-messages", "gemini-2.5-flash": "gemini-generate"}
TOOL = {"name": "read", "description": "Read a file.", "parameters": c.SCHEMA}
SPELLINGS = [
    TOOL,
    {"type": "function", "function": TOOL},
    {"type": "function", **TOOL},
    {"name": "read", "description": "Read a file.", "input_schema": c.SCHEMA},
    {"name": "read", "description": "Read a file.", "inputSchema": c.SCHEMA},
    {"functionDeclarations": [TOOL]},
    {"toolSpec": {"name": "read", "description": "Read a file.", "inputSchema": {"json": c.SCHEMA}}},
]
EXCHANGE = [c.User("Open it."), c.Reply(calls=[("a", "read", {}, "Empty.")]), c.Reply("It is empty.")]


@pytest.mark.parametrize("model", FORMATS)
@pytest.mark.parametrize("history_format", c.WRITERS)
def test_components_become_a_fitted_request_in_the_makers_format(model, history_format):
    history = [
        entry for entry in c.entries_of(c.WRITERS[history_format]("", EXCHANGE)) if entry.get("role") != "system"
    ]
    fitted = pg.assemble(
        model,
        system=c.SYSTEM,
        tools=[TOOL],
        history=history,
        passages=PASSAGES,
        question=c.QUESTION,
        limit=2500,
        max_output=100,
    )
    sent = pg.count(json.dumps(fitted.request), model, limit=2500)
    assert (sent.basis.request.format, sent.total, sent.room) == (FORMATS[model], fitted.breakdown.total, 2400)
    assert 2200 < sent.high <= 2352 and all(
        fitted.breakdown.components[name] for name in ("system", "tools", "history")
    )
    c.assert_valid(fitted.request, "chat")
    kept = [part.text for part in fitted.breakdown.parts if part.component == "passages"]
    assert PASSAGES[0] in kept[0] and fitted.dropped_passages == 30 - len(kept) > 0
    assert len(c.results_in(c.entries_of(fitted.request))) == 1


@pytest.mark.parametrize("model", FORMATS)
@pytest.mark.parametrize("tool", SPELLINGS)
def test_a_tool_may_be_spelt_for_any_api(model, tool):
    request = pg.assemble(model, tools=[tool], question="Hi").request
    [read] = pg.count(json.dumps(request), model).basis.request.tools
    assert (read.name, read.description, read.parameters) == ("read", "Read a file.", c.SCHEMA)


def test_history_and_tools_in_the_makers_format_are_untouched():
    own = c.anthropic("", [c.User("Open it."), c.Reply("Done.", thinks=True)])
    request = pg.assemble("claude-sonnet-4-5", tools=own["tools"], history=own["messages"], question="Hi").request
    assert (request["tools"], request["messages"][:-1]) == (own["tools"], own["messages"])


@pytest.mark.parametrize("model", FORMATS)
@pytest.mark.parametrize("only", [{}, {"system": "Hi"}, {"tools": [TOOL]}, {"passages": ["One."]}, {"question": "Hi"}])
def test_every_component_is_optional(model, only):
    assert pg.assemble(model, **only).breakdown.verdict == "fits"


def test_a_request_for_anthropic_always_has_max_tokens_and_still_fits():
    fitted = pg.assemble("claude-sonnet-4", passages=PASSAGES, question=c.QUESTION, limit=2000)
    assert fitted.request["max_tokens"] >= 40 and pg.count(fitted.request, limit=2000).verdict == "fits"


@pytest.mark.parametrize(
    "bad",
    [
        {"system": ["Hi"]},
        {"passages": "one"},
        {"passages": [1]},
        {"tools": ["read"]},
        {"tools": [{"description": "x"}]},
        {"history": [1]},
        {"max_output": "9"},
    ],
)
def test_a_component_of_the_wrong_shape_is_a_clear_error(bad):
    with pytest.raises(pg.InputError):
        pg.assemble("gpt-4o", **bad)


def test_a_document_of_the_size_that_room_for_gives_fits():
    fixed = {"system": c.SYSTEM, "tools": [TOOL], "limit": 1000, "max_output": 100}
    room = pg.room_for("gpt-4o", **fixed)
    assert pg.assemble("gpt-4o", question="word" + " word" * (room - 10), margin=0, **fixed).breakdown.high > 885
    with pytest.raises(pg.FixedCostError):
        pg.assemble("gpt-4o", question="word" + " word" * (room + 5), margin=0, **fixed)


def test_room_for_asks_a_provider_once():
    asked = []
    room = pg.room_for(
        "gpt-4o", system=c.SYSTEM, max_output=1000, counter=lambda request, _: asked.append(request) or 700
    )
    assert (room, len(asked)) == (128_000 - 1000 - 700, 1)


def test_no_room_is_an_error():
    with pytest.raises(pg.FixedCostError):
        pg.room_for("gpt-4o", system=PASSAGES[0], limit=50)


CHOICES = ["read", {"type": "tool", "name": "read"}, {"type": "function", "function": {"name": "read"}}]


@pytest.mark.parametrize("model", FORMATS)
@pytest.mark.parametrize("choice", [*CHOICES, "required", {"type": "any"}])
def test_a_tool_choice_is_written_for_the_maker_and_is_in_the_budget(model, choice):
    fitted = pg.assemble(model, tools=[TOOL], tool_choice=choice, passages=PASSAGES, limit=1500, max_output=100)
    sent = pg.count(json.dumps(fitted.request), model)
    assert sent.basis.request.tool_choice == ("tool" if choice in CHOICES else "any")
    assert sent.high == fitted.breakdown.high <= fitted.available


def test_room_for_allows_for_every_field_that_is_sent():
    forced = {"tool_choice": {"type": "tool", "name": "read", "disable_parallel_tool_use": True}}
    schema = {"response_format": {"type": "json_schema", "json_schema": {"name": "out", "schema": c.SCHEMA}}}
    for model, fields in (("claude-sonnet-4-5", forced), ("gpt-4o", schema)):
        given = {"tools": [TOOL], "question": "Hi", "max_output": 100}
        plain, full = pg.assemble(model, **given), pg.assemble(model, **given, **fields)
        assert full.request == plain.request | fields
        added = pg.room_for(model, **given) - pg.room_for(model, **given, **fields)
        assert added == full.breakdown.high - plain.breakdown.high > 10


def test_an_output_limit_in_the_apis_spelling_is_reserved():
    fitted = pg.assemble("claude-sonnet-4-5", question="Hi", limit=1000, margin=0, max_tokens=300, temperature=0)
    assert (fitted.request["max_tokens"], fitted.request["temperature"], fitted.available) == (300, 0, 700)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"max_ouput": 9}, "Did you mean max_output"),
        ({"messages": []}, "written from the other keywords"),
        ({"tool_choice": "read"}, "needs tools"),
        ({"tools": [TOOL], "tool_choice": "write"}, "the tools are read"),
    ],
)
def test_a_field_that_cannot_be_meant_is_refused(bad, cause):
    with pytest.raises(pg.InputError, match=cause):
        pg.assemble("gpt-4o", question="Hi", **bad)
