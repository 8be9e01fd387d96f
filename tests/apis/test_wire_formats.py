import contextlib
import copy
import random

import pytest
from openai.types.chat import ChatCompletionMessage

import promptgauge as pg
from promptgauge.apis import write_request
from promptgauge.core.request import Text, ToolCall, ToolResult, walk
from promptgauge.inputs import read_request
from promptgauge.inputs.compose import compose

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "weather", "description": "Today's weather."}
ARGS, RESULT = {"city": "Oslo"}, '{"rain":true}'

BODIES = {
    "openai-chat": {
        "max_tokens": 50,
        "tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Rain?"},
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "1", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}],
            },
            {"role": "tool", "tool_call_id": "1", "content": RESULT},
        ],
    },
    "openai-responses": {
        "max_output_tokens": 50,
        "instructions": "Be brief.",
        "tools": [{"type": "function", **TOOL, "parameters": SCHEMA}],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
            {"type": "function_call", "call_id": "1", "name": "weather", "arguments": '{"city":"Oslo"}'},
            {"type": "function_call_output", "call_id": "1", "output": RESULT},
        ],
    },
    "anthropic-messages": {
        "max_tokens": 50,
        "system": [{"type": "text", "text": "Be brief."}],
        "tools": [{**TOOL, "input_schema": SCHEMA}],
        "messages": [
            {"role": "user", "content": "Rain?"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": ARGS}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": RESULT}]},
        ],
    },
    "gemini-generate": {
        "generationConfig": {"maxOutputTokens": 50},
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tools": [{"functionDeclarations": [{**TOOL, "parameters": SCHEMA}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Rain?"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": ARGS}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": {"rain": True}}}]},
        ],
    },
    "gemini-generate in snake case": {
        "config": {
            "max_output_tokens": 50,
            "system_instruction": "Be brief.",
            "tools": [{"function_declarations": [{**TOOL, "parameters_json_schema": SCHEMA}]}],
        },
        "contents": [
            {"role": "user", "parts": ["Rain?"]},
            {"role": "model", "parts": [{"function_call": {"name": "weather", "args": ARGS}}]},
            {"role": "user", "parts": [{"function_response": {"name": "weather", "response": {"rain": True}}}]},
        ],
    },
    "bedrock-converse": {
        "inferenceConfig": {"maxTokens": 50},
        "system": [{"text": "Be brief."}, {"cachePoint": {"type": "default"}}],
        "toolConfig": {"tools": [{"toolSpec": {**TOOL, "inputSchema": {"json": SCHEMA}}}]},
        "messages": [
            {"role": "user", "content": [{"text": "Rain?"}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "weather", "input": ARGS}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"json": {"rain": True}}]}}]},
        ],
    },
}
FAMILIES = ["gpt-4o", "gpt-5", "gpt-oss-120b", "claude-sonnet-4-5", "claude-sonnet-5", "gemini-2.5-flash"]
FAMILIES += ["gemini-3.5-flash", "llama-3.3-70b", "qwen3-32b", "mistral-large-latest", "deepseek-chat", "grok-4.3"]


def meaning(request):
    blocks = [block for message in request.messages for block in walk(message.blocks)]
    [call], [result] = ([block for block in blocks if type(block) is kind] for kind in (ToolCall, ToolResult))
    tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
    texts = [block.text for block in blocks if type(block) is Text]
    return texts, tools, (call.parsed_arguments(), result.name, result.id == call.id), request.max_output


@pytest.mark.parametrize("name", BODIES)
def test_each_format_is_told_apart_and_means_the_same(name):
    request = read_request(BODIES[name])
    assert request.format == name.split()[0]
    assert meaning(request) == (["Be brief.", "Rain?", RESULT], [(*TOOL.values(), SCHEMA)], (ARGS, "weather", True), 50)


@pytest.mark.parametrize("target", ["openai-chat", "openai-responses", "anthropic-messages", "gemini-generate"])
def test_a_request_can_be_written_for_any_maker(target):
    source = read_request(BODIES["gemini-generate"])
    written = read_request(write_request(source, target, "any"))
    assert (written.format, meaning(written)) == (target, meaning(source))


@pytest.mark.parametrize("model", FAMILIES)
def test_every_format_counts_on_every_family_and_the_parts_sum_to_the_total(model):
    for body in BODIES.values():
        b = pg.count(body, model)
        assert b.low <= b.total == sum(part.tokens for part in b.parts) == sum(b.components.values()) <= b.high
        assert all(b.components[name] > 0 for name in ("system", "tools", "history"))
        assert any("call to weather" in part.label for part in b.parts)


def test_sdk_objects_in_a_request_are_read_as_they_are_sent():
    reply = ChatCompletionMessage(role="assistant", content="Yes.")
    assert read_request({"messages": (reply,)}).body == {"messages": [{"role": "assistant", "content": "Yes."}]}


def test_an_unknown_block_is_a_warning_that_names_its_path_and_is_not_zero():
    b = pg.count([{"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "hologram"}]}], "gpt-4o")
    assert "messages[0].content[1] has the unknown block type 'hologram'" in b.warnings[0]
    assert b.high is None


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"input": "Go on", "previous_response_id": "resp_1"}, "previous_response_id"),
        ({"input": [{"role": "user", "content": [{"type": "input_file", "file_id": "f"}]}]}, "input[0].content[0]"),
        ({"model": "m", "input": "News?", "tools": [{"type": "web_search"}]}, "tools[0]"),
        (
            [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "http://x.invalid/"}}]}],
            "content[0]",
        ),
    ],
)
def test_what_the_request_does_not_show_leaves_the_range_open(body, field):
    b = pg.count(body, "gpt-4o")
    assert (b.high, b.verdict) == (None, "unknown")
    assert field in b.warnings[0]


def test_a_field_of_the_wrong_type_is_named():
    with pytest.raises(pg.InputError, match=r"messages\[0\].content should be a list, but it is a number"):
        read_request([{"role": "user", "content": 7}])


def test_the_form_builds_a_request_whose_boxes_are_its_components():
    body, passages = compose(
        system="Be brief.",
        tools="weather: Today's weather.",
        history="User: Hi\nAssistant: Hello",
        passages="One.\n---\nTwo.",
        question="Rain?",
    )
    b = pg.count(body, "gpt-4o", passages=passages)
    texts = {name: [part.text.strip() for part in b.parts if part.component == name] for name in b.components}
    assert (texts["system"], texts["passages"]) == (["Be brief."], ["One.", "Two."])
    assert [text for text in texts["history"] if text] == ["Hi", "Hello", "Rain?"]
    assert b.components["tools"] > 0


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_damaged_bodies_give_a_count_or_a_clear_error():
    chance, counted = random.Random(2), 0
    junk = [None, 0, -1, 1e400, True, "", "x\ud83d", [], {}, [None], [[]], {"type": []}, [{"type": {}}], {"$ref": "#"}]
    for _ in range(4000):
        body = copy.deepcopy(chance.choice(list(BODIES.values())))
        for _ in range(chance.randint(1, 2)):
            parent, key = chance.choice(list(places(body)))
            parent[key] = copy.deepcopy(chance.choice(junk))
        with contextlib.suppress(pg.InputError):
            b = pg.count(body, chance.choice(FAMILIES))
            assert all(part.tokens >= 0 for part in b.parts)
            counted += 1
    assert counted > 1000
