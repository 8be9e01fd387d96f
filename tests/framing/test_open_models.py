"""Llama 3 and Qwen, and what all open models share."""

import json
import random
import re

import pytest
import quicktok

import promptgauge as pg
from promptgauge.apis import write_request
from promptgauge.catalog import known_models, resolve
from promptgauge.catalog.prices import cost
from promptgauge.core.response import Usage
from promptgauge.inputs import read_request
from tests.support.chats import AGENT_RUN, CLOCK, WEATHER, call, chat, rendered, reply, result, system, tokens_of, user

ONE_OF_EACH = [
    *("mixtral-8x7b", "mistral-large-2402", "mistral-nemo", "mistral-small-2503", "mistral-small-latest"),
    *("llama-3-8b", "llama-3.3-70b", "llama3.2:3b", "llama-guard-3-8b"),
    *("qwen2.5-7b", "qwen3-32b", "qwen3-coder", "qwen3.5-9b", "qwen3.8-max"),
]
WITHOUT_DEFINITIONS = {**AGENT_RUN, "tools": []}


def as_tokenized(count, encoding):
    return len(quicktok.get_encoding(encoding).encode_with_special(rendered(count)))


def test_llama_dates_the_system_turn_and_trims_texts():
    count = pg.count(chat(system("Be brief. "), user("\nHi")), "llama-3.3-70b")
    assert rendered(count) == (
        "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\n"
        "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\nBe brief.<|eot_id|>"
        "<|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n"
    )
    assert (count.total, count.method, count.components["system"]) == (39, "exact", 3)


def test_the_first_llama_3_has_no_dates_and_no_place_for_tools():
    assert pg.count(chat(user("Hi")), "llama-3-8b").total == 11
    count = pg.count(AGENT_RUN, "llama-3-8b")
    assert count.method == "modelled"
    assert "no place for tools" in count.warnings[0]
    assert count.components["tools"] > 100


def test_llama_lists_tools_in_the_first_question_and_quotes_results():
    text = rendered(pg.count(AGENT_RUN, "llama-3.1-8b"))
    assert json.dumps(CLOCK, indent=4) + "\n\nWhat is the weather in Köln?" in text
    assert '{"name": "get_weather", "parameters": {"city": "Oslo"}}<|eot_id|>' in text
    assert 'ipython<|end_header_id|>\n\n"Snow\\nall day"<|eot_id|>' in text


def test_an_ollama_name_gets_ollamas_template():
    count = pg.count(chat(user("Hi"), tools=[CLOCK]), "llama3.2:3b")
    assert json.dumps(CLOCK, separators=(",", ":")) in rendered(count)
    assert "Today Date" not in rendered(count)
    assert count.method == "modelled"
    assert "num_ctx" in count.warnings[0]


@pytest.mark.parametrize("name", ["qwen3.8-max", "qwen/qwen3-coder:free", "qwen.qwen3-32b-v1:0", "llama3.1-8b"])
def test_other_hosts_names_are_not_taken_for_ollamas(name):
    assert not any("Ollama" in warning for warning in pg.count(chat(user("Hi")), name).warnings)


def test_llama_guard_wraps_the_conversation_in_its_task():
    count = pg.count(chat(user("Hi"), reply("Hello")), "llama-guard-3-1b")
    assert "User: Hi\n\nAgent: Hello\n\n" in rendered(count)
    assert tokens_of(count, "template's own text") == 181


@pytest.mark.parametrize(
    ("model", "encoding"),
    [("llama-3.1-8b", "llama3"), ("llama-3-8b", "llama3"), ("qwen3-32b", "qwen3"), ("qwen3-coder", "qwen3")],
)
def test_the_pieces_add_up_to_the_rendering_tokenized_whole(model, encoding):
    count = pg.count(WITHOUT_DEFINITIONS, model)
    assert count.total == as_tokenized(count, encoding)


def test_qwen_answers_parallel_calls_in_one_user_turn():
    count = pg.count(chat(user("Both?"), call("A", "B", content="On it."), result("1"), result("2", 1)), "qwen3-8b")
    assert rendered(count) == (
        "<|im_start|>user\nBoth?<|im_end|>\n<|im_start|>assistant\nOn it.\n"
        '<tool_call>\n{"name": "get_weather", "arguments": {"city": "A"}}\n</tool_call>\n'
        '<tool_call>\n{"name": "get_weather", "arguments": {"city": "B"}}\n</tool_call><|im_end|>\n'
        "<|im_start|>user\n<tool_response>\n1\n</tool_response>\n<tool_response>\n2\n</tool_response><|im_end|>\n"
        "<|im_start|>assistant\n"
    )


def test_qwen_coder_writes_tools_and_calls_as_xml():
    text = rendered(pg.count(AGENT_RUN, "qwen3-coder"))
    assert "<parameter>\n<name>days</name>\n<enum>[1, 3]</enum>\n</parameter>\n" in text
    assert "assistant\n<tool_call>\n<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n</function>" in text


def test_qwen_keeps_thinking_only_since_the_last_question():
    earlier, current = reply("<think>\nOld idea\n</think>\n\nHello"), call("A", reasoning_content="New idea")
    request = chat(user("Hi"), earlier, user("Weather?"), current, result("Sun"))
    assert re.findall(r"\w+ idea", rendered(pg.count(request, "qwen3-32b"))) == ["New idea"]
    assert re.findall(r"\w+ idea", rendered(pg.count(request, "qwen3.8-max"))) == ["Old idea", "New idea"]


@pytest.mark.parametrize(
    ("model", "options", "total"),
    [
        ("qwen3-32b", {}, 9),
        ("qwen3-32b", {"chat_template_kwargs": {"enable_thinking": False}}, 13),
        ("qwen3-30b-a3b-instruct-2507", {"enable_thinking": False}, 9),
        ("qwen3-30b-a3b-thinking-2507", {}, 11),
        ("qwen3.5-9b", {}, 11),
        ("qwen3.5-2b", {}, 13),
        ("qwen3.8-max", {}, 49),
        ("qwen2.5-7b", {}, 30),
    ],
)
def test_qwen_opens_a_reply_by_its_rule_for_thinking(model, options, total):
    count = pg.count(chat(user("Hi"), **options), model)
    assert (count.total, count.components["history"]) == (total, 1)


def test_qwen_35_is_an_estimate_that_may_be_high_on_other_languages():
    english, hindi = (pg.count(chat(user(text * 200)), "qwen3.5-9b") for text in ("Good day. ", "नमस्ते दुनिया। "))
    assert english.method == "estimated"
    assert english.low > 0.95 * english.total
    assert hindi.low < 0.5 * hindi.total < hindi.high < 1.05 * hindi.total


@pytest.mark.parametrize("model", ["llama-3.3-70b", "qwen3-32b"])
def test_forbidden_tools_are_left_out_but_within_the_range(model):
    allowed, forbidden = (pg.count({**AGENT_RUN, "tool_choice": choice}, model) for choice in ("auto", "none"))
    assert forbidden.components["tools"] == 0
    assert forbidden.high >= allowed.total


@pytest.mark.parametrize("model", ["mistral-large-latest", "llama-3.3-70b", "qwen3-32b"])
@pytest.mark.parametrize("wire_format", ["anthropic-messages", "openai-responses"])
def test_the_wire_format_does_not_change_the_count(model, wire_format):
    request = {**AGENT_RUN, "tools": [WEATHER]}
    rewritten = write_request(read_request(request), wire_format, model)
    assert pg.count(rewritten, model).components == pg.count(request, model).components


@pytest.mark.parametrize("model", ONE_OF_EACH)
def test_any_order_of_roles_and_blocks_is_counted(model):
    text = {"type": "text", "text": "Some text \ud83d"}
    blocks = [
        text,
        {"type": "text", "text": ""},
        {"type": "thinking", "thinking": "Hm.", "signature": "x"},
        {"type": "tool_use", "id": "a", "name": "f", "input": {"x": [1, None]}},
        {"type": "tool_result", "tool_use_id": "a", "content": [text]},
        {"type": "document", "title": "T", "source": {"type": "text", "media_type": "text/plain", "data": "Body"}},
        {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
        {"type": "hologram"},
    ]
    tool = {"name": "f", "input_schema": {"properties": {"x": True, "y": {"type": ["string", "null"]}}}}
    chance = random.Random(model)
    for _ in range(40):
        roles = chance.choices(["system", "user", "assistant"], k=chance.randrange(1, 5))
        messages = [{"role": role, "content": chance.choices(blocks, k=chance.randrange(4))} for role in roles]
        count = pg.count({"messages": messages, "tools": [tool]}, model)
        assert 0 <= count.low <= count.total == sum(part.tokens for part in count.parts)
        assert min(part.tokens for part in count.parts) >= 0
        assert count.components["tools"] > 0 or "guard" in model


@pytest.mark.parametrize(
    ("name", "row", "window"),
    [
        ("meta-llama/Llama-3.3-70B-Instruct-Turbo", "llama-3.3-70b", 131_072),
        ("groq/llama-3.1-8b-instant", "llama-3.1-8b", 131_072),
        ("accounts/fireworks/models/llama-v3p1-405b-instruct", "llama-3.1-405b", 131_072),
        ("us.meta.llama3-2-11b-instruct-v1:0", "llama-3.2-11b", 131_072),
        ("meta.llama3-70b-instruct-v1:0", "llama-3-70b", 8_192),
        ("llama3.2:1b-instruct-q4_K_M", "llama-3.2-1b", 131_072),
        ("llama3:latest", "llama-3-8b", 8_192),
        ("llama3.1", "llama-3.1-8b", 131_072),
        ("mistral-large", "mistral-large-latest", 262_144),
        ("mistral.mistral-large-2402-v1:0", "mistral-large-2402", 32_768),
        ("mistralai/Mistral-Small-3.2-24B-Instruct-2506", "mistral-small-2506", 131_072),
        ("mistralai/Mistral-Nemo-Instruct-2407", "mistral-nemo", 131_072),
        ("mistralai/Mixtral-8x7B-Instruct-v0.1", "mixtral-8x7b", 32_768),
        ("ministral-8b-latest", "ministral-8b-2512", 262_144),
        ("codestral-2508", "codestral", 128_000),
        ("Qwen/Qwen2.5-Coder-32B-Instruct", "qwen2.5-coder-32b", 32_768),
        ("qwen/qwen3-235b-a22b-2507", "qwen3-235b-a22b-instruct", 262_144),
        ("qwen.qwen3-coder-30b-a3b-v1:0", "qwen3-coder-30b", 262_144),
        ("qwen3:0.6b", "qwen3-0.6b", 40_960),
        ("Qwen/Qwen3.5-397B-A17B-FP8", "qwen3.5-397b-a17b", 262_144),
    ],
)
def test_names_are_accepted_as_hosts_spell_them(name, row, window):
    model = resolve(name)
    assert (model.id, model.newer) == (row, False)
    assert model.host or model.window == window


@pytest.mark.parametrize("name", ["mistral-large-4", "mistralai/mistral-medium-3.6", "qwen4-max", "Qwen/Qwen4-35B-A3B"])
def test_a_later_version_is_framed_like_its_family(name):
    assert resolve(name).newer


@pytest.mark.parametrize("name", ["llama-3.3-71b", "llama-3.3-70b-banana", "mistral-huge", "qwen3-33b", "qwen9-banana"])
def test_an_invented_name_is_an_error(name):
    with pytest.raises(pg.InputError, match="Unknown model"):
        resolve(name)


def test_every_row_that_names_a_price_finds_it():
    rows = [model for model in known_models() if model.framing in ("mistral", "llama", "qwen")]
    named = [model for model in rows if model.price_names[-1][1] != model.id]
    assert len(named) > 50
    assert [model.id for model in named if cost(model, Usage(input_tokens=1000)) is None] == []
