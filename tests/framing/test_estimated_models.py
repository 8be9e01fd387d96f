import pytest

import promptgauge as pg
from promptgauge.catalog import known_models, resolve

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": name, "description": "Tell it"}} for name in ("tide", "wind")]
CALL = {"id": "1", "type": "function", "function": {"name": "tide", "arguments": '{"port":"Oban","days":2}'}}
EXCHANGE = [
    *HELLO,
    {"role": "assistant", "content": None, "reasoning_content": "Look it up.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "High at noon"},
]
THOUGHT = [*HELLO, {"role": "assistant", "content": "Hi", "reasoning_content": "A greeting."}, *HELLO]


def rendered(model, messages, **fields):
    return "".join(piece.text for piece in pg.count({"messages": messages, **fields}, model).basis.pieces)


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("deepseek-v3", 4),
        ("deepseek-v4-flash", 5),
        ("deepseek-r1", 6),
        ("nova-lite", 1),
        ("glm-4.7", 6),
        ("gemma-3-27b", 10),
    ],
)
def test_one_word_costs_itself_and_the_template(model, tokens):
    assert pg.count(HELLO, model).total == tokens


def test_deepseek_v4_writes_calls_in_its_markup():
    assert rendered("deepseek-v4-pro", EXCHANGE, tools=TOOLS).endswith(
        "<｜User｜>Hello<｜Assistant｜><think>Look it up.</think>\n\n<｜DSML｜tool_calls>\n"
        '<｜DSML｜invoke name="tide">\n<｜DSML｜parameter name="port" string="true">Oban</｜DSML｜parameter>\n'
        '<｜DSML｜parameter name="days" string="false">2</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>'
        "<｜end▁of▁sentence｜><｜User｜><tool_result>High at noon</tool_result><｜Assistant｜><think>"
    )


def test_deepseek_v4_keeps_earlier_thinking_only_with_tools():
    assert "A greeting." not in rendered("deepseek-v4-pro", THOUGHT)
    assert "A greeting." in rendered("deepseek-v4-pro", THOUGHT, tools=TOOLS)


def test_r1_drops_thinking_inside_a_reply():
    messages = [*HELLO, {"role": "assistant", "content": "<think>A greeting.</think>Hi"}, *HELLO]
    assert "<｜Assistant｜>Hi<" in rendered("deepseek-r1", messages)


def test_deepseek_lists_only_the_tools_that_may_be_called():
    forced = {"type": "function", "function": {"name": "tide"}}
    assert "wind" not in rendered("deepseek-v4-pro", HELLO, tools=TOOLS, tool_choice=forced)
    barred = pg.count({"messages": HELLO, "tools": TOOLS, "tool_choice": "none"}, "deepseek-v4-pro")
    assert barred.total == 5
    assert barred.high >= pg.count({"messages": HELLO, "tools": TOOLS}, "deepseek-v4-pro").total


@pytest.mark.parametrize(
    ("fields", "total", "may_have_preface"),
    [({"thinking": {"type": "disabled"}}, 5, False), ({"reasoning_effort": "high"}, 84, True), ({}, 5, True)],
)
def test_deepseek_v4_adds_a_preface_when_asked_to_think_hard(fields, total, may_have_preface):
    count = pg.count({"messages": HELLO, **fields}, "deepseek-v4-flash")
    assert (count.total, count.high >= 84) == (total, may_have_preface)


def test_groks_hidden_prompt_is_counted_and_its_range_is_wider_where_unmeasured():
    measured, unmeasured = pg.count(HELLO, "grok-4.3"), pg.count(HELLO, "grok-4.5")
    assert measured.components["overhead"] > 120
    assert unmeasured.low < measured.low < measured.high < unmeasured.high


def test_many_tools_share_one_preamble():
    parts = pg.count({"messages": HELLO, "tools": TOOLS}, "nova-pro").parts
    assert [part.tokens for part in parts if part.label == "Tool preamble"] == [345]


def test_a_bare_encoding_is_framed_with_no_traits():
    count = pg.count({"messages": EXCHANGE, "tools": TOOLS}, "tiktoken:o200k_base")
    assert count.method == "estimated"
    assert {"Tool: tide", "Message 2: call to tide", "Message 3: result of tide"} <= {
        part.label for part in count.parts
    }


def test_every_estimated_model_counts_a_conversation_and_has_a_limit():
    for model in known_models():
        if model.vocabulary.startswith("estimate:"):
            count = pg.count({"messages": EXCHANGE, "tools": TOOLS}, model.id)
            assert (count.method, count.verdict) == ("estimated", "fits"), model.id


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("deepseek-ai/DeepSeek-V4-Pro", "deepseek-v4-pro"),
        ("us.deepseek.r1-v1:0", "deepseek-r1"),
        ("deepseek/deepseek-v3.2-20251201", "deepseek-v3.2"),
        ("grok-4-1-fast-non-reasoning", "grok-4.1-fast"),
        ("x-ai/grok-4.20", "grok-4.20"),
        ("us.amazon.nova-2-lite-v1:0", "nova-2-lite"),
        ("google.gemma-3-27b-it", "gemma-3-27b"),
        ("us.meta.llama4-maverick-17b-instruct-v1:0", "llama-4-maverick"),
        ("zai-org/GLM-5.2-FP8", "glm-5.2"),
        ("moonshot.kimi-k2-thinking", "kimi-k2-thinking"),
    ],
)
def test_hosts_spellings_find_the_model_and_a_price(name, row):
    assert resolve(name).id == row
    assert pg.count(HELLO, name).cost_usd > 0


@pytest.mark.parametrize("name", ["gemini-9-pro", "deepseek-v6-pro", "grok-7", "nova-3-pro", "glm-7", "kimi-k5"])
def test_a_later_version_is_newer(name):
    assert resolve(name).newer


@pytest.mark.parametrize("name", ["gemini-2.7-flash", "gemini-3-banana", "grok-3.5", "nova-huge", "gemma-3-27b-banana"])
def test_an_invented_name_is_an_error(name):
    with pytest.raises(pg.InputError, match="Unknown model"):
        resolve(name)
