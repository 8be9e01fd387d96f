"""What people have besides the makers' own bodies. Each must count as the same conversation does in Chat form."""

import base64
import io
import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from PIL import Image

import promptgauge as pg
from promptgauge.core.request import Thinking, walk
from promptgauge.inputs import read_request
from promptgauge.inputs.compose import compose
from promptgauge.inputs.tools import read_tools, write_tools
from tests.support.forms import ABOUT, ARGUMENTS, CHAT, FORMS, LANGCHAIN, QUESTION, RULES, SCHEMA, SPELLINGS


def figures(source, model="gpt-4o"):
    counted = pg.count(source, model)
    return counted.total, counted.high is None


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5"])
@pytest.mark.parametrize("form", FORMS)
def test_a_tool_loop_counts_as_in_chat_form(form, model):
    assert figures(FORMS[form], model) == figures(CHAT, model)
    assert read_request(FORMS[form]).notices == []


def test_a_call_that_langchain_holds_twice_counts_once():
    block = {"type": "tool_use", "id": "c1", "name": "timetable", "input": ARGUMENTS}
    twice = [*LANGCHAIN[:2], AIMessage([block], tool_calls=LANGCHAIN[2].tool_calls), *LANGCHAIN[3:]]
    assert figures(twice) == figures(CHAT)


def picture():
    file = io.BytesIO()
    Image.new("RGB", (1024, 1024)).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    "form",
    [
        lambda data: [HumanMessage([{"type": "image", "base64": data, "mime_type": "image/png"}])],
        lambda data: [
            HumanMessage([{"type": "image", "source_type": "base64", "data": data, "mime_type": "image/png"}])
        ],
        lambda data: [HumanMessage([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}])],
        lambda data: [{"role": "user", "content": [{"type": "image", "image": data}]}],
        lambda data: [{"role": "user", "parts": [{"type": "file", "url": f"data:image/png;base64,{data}"}]}],
        lambda data: [{"role": "user", "parts": [{"type": "blob", "modality": "image", "content": data}]}],
        lambda data: [{"role": "user", "content": "", "images": [data]}],
        lambda data: {"input": [{"type": "image", "data": data, "mime_type": "image/png"}]},
    ],
)
def test_an_inline_image_is_counted_by_its_size(form):
    assert figures(form(picture())) == (765 + 7, False)


@pytest.mark.parametrize(
    "held",
    [
        {"thinking_blocks": [{"type": "thinking", "thinking": "Ask the pier.", "signature": "abc"}]},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Ask the pier.", "signature": "abc", "index": 0}]},
    ],
)
def test_a_gateways_thinking_is_read_once(held):
    request = read_request([*CHAT[:2], {**CHAT[2], **held, "reasoning_content": "Ask the pier."}, CHAT[3]])
    blocks = walk([block for message in request.messages for block in message.blocks])
    assert [(block.text, block.sealed) for block in blocks if isinstance(block, Thinking)] == [("Ask the pier.", "abc")]
    assert request.unseen == []


@pytest.mark.parametrize("tool", SPELLINGS)
def test_a_tool_counts_alike_by_every_route(tool):
    usual = {"type": "function", "function": {**ABOUT, "parameters": SCHEMA}}
    expected = figures({"messages": CHAT[1:2], "tools": [usual]})
    form, _ = compose(system="", tools=json.dumps([tool]), history="", passages="", question=QUESTION)
    assert figures(form) == expected
    assert figures({"messages": CHAT[1:2], "tools": write_tools([tool], "openai-chat")}) == expected
    assert read_tools({"jsonrpc": "2.0", "result": {"tools": [tool]}}).tools[0].parameters == SCHEMA
    if not {"toolSpec", "functionDeclarations"} & tool.keys():
        assert figures({"messages": CHAT[1:2], "tools": [tool]}) == expected


def test_examples_of_input_add_to_their_tool():
    plain, shown = (
        pg.count({"messages": CHAT[1:2], "tools": [{**SPELLINGS[1], "input_examples": examples}]}, "claude-sonnet-4-6")
        for examples in ([], [ARGUMENTS] * 5)
    )
    assert shown.components["tools"] - plain.components["tools"] == shown.total - plain.total > 50


def test_ollama_has_its_own_window_and_reserve():
    body = {"model": "llama3.1:8b", "prompt": QUESTION * 60, "options": {"num_ctx": 512, "num_predict": 200}}
    assert (pg.count(body).verdict, pg.count(body).room) == ("over", 312)
    assert pg.count(body, "gpt-4o").verdict == pg.count(body, limit=4096).verdict == "fits"


def test_a_system_text_and_a_prompt_are_two_turns():
    for model in ("llama3.1:8b", "gpt-4o"):
        assert figures({"model": model, "system": RULES, "prompt": QUESTION}, model) == figures(CHAT[:2], model)
    assert pg.count({"model": "llama3.1:8b", "prompt": "one two three", "raw": True}).total == 3
    with pytest.raises(pg.InputError, match="not a request"):
        pg.count({"model": "gpt-3.5-turbo-instruct", "prompt": QUESTION})


def test_a_list_of_texts_for_a_chat_model_is_not_taken_for_embeddings():
    with pytest.raises(pg.InputError, match=r"input\[0\] should be an object"):
        pg.count({"model": "gpt-4o", "input": [RULES, QUESTION]})


def test_each_input_to_embed_is_judged_alone():
    model, words = "text-embedding-3-small", " boat" * 5000
    fitting = pg.count({"model": model, "input": [words, words]})
    assert (fitting.total, fitting.verdict) == (10_000, "fits")
    assert pg.count({"model": model, "input": ["Hi", words * 2]}).verdict == "over"
    with pytest.raises(pg.InputError, match="5 tokens, with 3 in its longest"):
        pg.count({"model": model, "input": [[1, 2], [3, 4, 5]]})


@pytest.mark.parametrize(
    "body",
    [
        {"model": "gemini-embedding-001", "contents": [RULES, QUESTION]},
        {"requests": [{"model": "models/x", "content": {"parts": [{"text": words}]}} for words in (RULES, QUESTION)]},
        {"model": "embed-v4.0", "texts": [RULES, QUESTION], "input_type": "search_query"},
    ],
)
def test_other_providers_inputs_to_embed(body):
    request = read_request(body)
    assert [message.blocks[0].text for message in request.messages] == [RULES, QUESTION]
    assert (request.format, request.unseen) == ("embeddings", [])
