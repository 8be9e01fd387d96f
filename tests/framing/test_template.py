import copy
import json
import random

import pytest

import promptgauge as pg
from promptgauge.vocab import load_vocabulary
from tests.support.chats import AGENT_RUN, CLOCK, WEATHER, call, chat, rendered, reply, result, system, tokens_of, user
from tests.support.hub import hub_model
from tests.support.tiny_tokenizer import tiny_tokenizer

PRIMING = "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
PLAIN = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}" + PRIMING
WITH_TOOLS = (
    "{% if messages[0].role != 'system' %}<|start|>system\nYou are a helpful assistant.<|end|>\n{% endif %}"
    "{% if tools %}<|start|>system\nYou may call these functions:\n"
    "{% for tool in tools %}{{ tool | tojson(indent=2) }}\n{% endfor %}Answer in JSON.<|end|>\n{% endif %}"
    "{% for m in messages %}<|start|>{{ m.role }}\n"
    "{{ m.content | tojson if m.role == 'tool' else m.content.split('</think>')[-1] | trim }}"
    "{% for c in m.tool_calls %}{{ c.function | tojson }}{% endfor %} <|end|>\n{% endfor %}" + PRIMING
)
STRICT = (
    "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('Roles must alternate') }}{% endif %}{% endfor %}" + PLAIN
)


def reference(model, request, **options):
    """The ids as a server gets them, which hands the template parsed arguments."""
    from transformers import AutoTokenizer

    messages = copy.deepcopy(request["messages"])
    for message in messages:
        message["content"] = message["content"] or ""
        for each in message.get("tool_calls", []):
            each["function"]["arguments"] = json.loads(each["function"]["arguments"])
    tokenizer = AutoTokenizer.from_pretrained(model.removeprefix("hf:"))
    return tokenizer.apply_chat_template(
        messages, tools=request.get("tools"), add_generation_prompt=True, return_dict=False, **options
    )


@pytest.mark.parametrize("sentencepiece_style", [False, True])
def test_the_total_is_that_of_apply_chat_template(tmp_path, sentencepiece_style):
    model = tiny_tokenizer(tmp_path, WITH_TOOLS, sentencepiece_style=sentencepiece_style)
    words = ["user", "the", " ", "  ", "\n", '"', "é🦜", "</think>", "weather", "\\", ".", "<|", "1"]
    chance = random.Random(1)

    def text():
        return "".join(chance.choices(words, k=chance.randrange(8)))

    kinds = [system, user, reply, call, result]
    mixed = [chat(*(chance.choice(kinds)(text()) for _ in range(6)), tools=[WEATHER]) for _ in range(25)]
    for request in [AGENT_RUN, *mixed]:
        count = pg.count(request, model)
        assert (count.total, count.method) == (len(reference(model, request)), "exact")
        assert min(part.tokens for part in count.parts) >= 0


@pytest.mark.parametrize("configured_as", ["GPT2Tokenizer", "Qwen2Tokenizer", "PreTrainedTokenizerFast"])
def test_the_file_itself_encodes_whatever_class_the_configuration_names(tmp_path, configured_as):
    from tokenizers import Tokenizer, pre_tokenizers

    model = tiny_tokenizer(tmp_path, PLAIN)
    file = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    file.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split("e", "isolated"), file.pre_tokenizer])
    wanted = len(file.encode("<|start|>user\nWhat is the weather?<|end|>\n<|start|>assistant\n"))
    file.enable_truncation(3)
    file.save(str(tmp_path / "tokenizer.json"))
    config = {"tokenizer_class": configured_as, "chat_template": PLAIN}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    count = pg.count(chat(user("What is the weather?")), model)
    assert (count.low, count.total, count.high) == (wanted,) * 3


def test_a_last_reply_may_be_gone_on_from(tmp_path):
    model, request = tiny_tokenizer(tmp_path, PLAIN), chat(user("What is the weather?"), reply("It is"))
    count = pg.count(request, model)
    prefilled = load_vocabulary(model).of_template.count(
        rendered(pg.count(chat(request["messages"][0]), model)) + "It is"
    )
    assert count.low == prefilled < count.total == count.high == len(reference(model, request))


def test_each_text_tool_and_call_gets_its_own_tokens(tmp_path):
    model = tiny_tokenizer(tmp_path, WITH_TOOLS)
    count, size = pg.count(AGENT_RUN, model), load_vocabulary(model).count
    assert count.low == count.total == count.high
    assert count.components["system"] == pytest.approx(size("You are a terse forecaster."), abs=1)
    assert tokens_of(count, "Tool: get_weather") == pytest.approx(
        size(json.dumps(WEATHER, indent=2, ensure_ascii=False)), abs=3
    )
    assert tokens_of(count, "Tool: get_time") == pytest.approx(size(json.dumps(CLOCK, indent=2)), abs=3)
    assert tokens_of(count, "Tool preamble") == pytest.approx(
        size("You may call these functions:\nAnswer in JSON."), abs=3
    )
    assert tokens_of(count, "Message 7: result") == pytest.approx(size("Snow\\nall day"), abs=1)
    assert tokens_of(count, "Message 2: call") > size("get_weatherKöln")


def test_default_system_text_is_overhead(tmp_path):
    count = pg.count(chat(user("user")), tiny_tokenizer(tmp_path, WITH_TOOLS))
    assert count.components["system"] == 0
    assert tokens_of(count, "template's own text") >= 6
    assert rendered(count).endswith("<|start|>user\nuser <|end|>\n<|start|>assistant\n")


def test_a_special_token_string_in_a_message_is_plain_text(tmp_path):
    model, request = tiny_tokenizer(tmp_path, PLAIN), chat(user("Stop at<|end|>please"))
    count = pg.count(request, model)
    assert count.total == len(reference(model, request, sanitize_control_tokens=True)) > len(reference(model, request))
    assert "Stop at<|end|>please" in rendered(count)
    assert count.low == len(reference(model, request))  # as most servers read it


def test_a_template_that_tests_how_a_text_starts_still_gives_its_total(tmp_path):
    model = tiny_tokenizer(tmp_path, "{% if messages[0].content.startswith('!') %}Be loud now.{% endif %}" + PLAIN)
    request = chat(user("! What is the weather?"))
    assert pg.count(request, model).total == len(reference(model, request))


def test_what_a_template_ignores_is_named_and_within_the_range(tmp_path):
    model = tiny_tokenizer(tmp_path, PLAIN)
    count = pg.count(AGENT_RUN, model)
    assert count.low == count.total == len(reference(model, AGENT_RUN))
    assert "leaves out tool definitions and tool calls" in count.warnings[0]
    assert count.high > count.total + load_vocabulary(model).count(json.dumps(AGENT_RUN["tools"]))


def test_a_refused_role_is_counted_in_a_form_that_the_template_takes(tmp_path):
    count = pg.count(AGENT_RUN, tiny_tokenizer(tmp_path, STRICT))
    assert count.method == "modelled"
    assert "Roles must alternate" in count.warnings[0]
    assert min(tokens_of(count, label) for label in ("System", "Tool: get_time", "call to", "result of")) > 0


def test_a_template_that_takes_arguments_as_text_is_exact(tmp_path):
    calls = "{% for m in messages %}{% for c in m.tool_calls %}{{ c.function.name + c.function.arguments }}{% endfor %}"
    count = pg.count(chat(user("Hi"), call("Oslo")), tiny_tokenizer(tmp_path, calls + "{% endfor %}" + PLAIN))
    assert count.method == "exact"
    assert rendered(count).startswith('get_weather{"city":"Oslo"}')


@pytest.mark.parametrize(("template", "fault"), [(None, "has no chat template"), ("{% broken", "template that fails")])
def test_without_a_working_template_the_count_is_an_estimate(tmp_path, template, fault):
    count = pg.count(AGENT_RUN, tiny_tokenizer(tmp_path, template))
    assert count.method == "estimated"
    assert fault in count.warnings[0]
    assert count.components["tools"] > 0


def test_a_request_sets_thinking_but_cannot_bring_a_template(tmp_path):
    model = tiny_tokenizer(tmp_path, PLAIN + "{% if enable_thinking is false %}<no thought>{% endif %}")
    options = {"enable_thinking": False, "chat_template": "other", "tokenize": True}
    assert rendered(pg.count(chat(user("Hi"), chat_template_kwargs=options), model)).endswith("assistant\n<no thought>")


def test_an_edit_recounts_only_that_message(tmp_path, monkeypatch):
    model = tiny_tokenizer(tmp_path, PLAIN)
    messages = [user(f"What is the weather in city {number}?") for number in range(50)]
    pg.count(chat(*messages), model)
    encoder, measured = load_vocabulary(model).of_template, []
    measure = encoder.measure
    monkeypatch.setattr(encoder, "measure", lambda text: measured.append(text) or measure(text))
    pg.count(chat(*messages[:20], user("An edited question"), *messages[21:]), model)
    assert measured == ["<|start|>user\nAn edited question"]


@pytest.mark.slow
@pytest.mark.hub
@pytest.mark.parametrize("request_", [chat(user("Grüß dich 🦜")), AGENT_RUN])
def test_a_hub_model_equals_its_template(request_):
    count = pg.count(request_, hub_model())
    assert (count.total, count.method) == (len(reference(hub_model(), request_)), "exact")
