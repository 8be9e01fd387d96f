from functools import cache

import pytest
from mistral_common.protocol.instruct.normalize import get_normalizer
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers import instruct
from mistral_common.tokens.tokenizers.base import SpecialTokens, TokenizerVersion
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from mistral_common.tokens.tokenizers.model_settings_builder import ModelSettingsBuilder
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

import promptgauge as pg
from promptgauge.vocab import load_vocabulary
from tests.support.chats import AGENT_RUN, CLOCK, WEATHER, call, chat, rendered, reply, result, system, tokens_of, user

PARTS = [{"type": "text", "text": "First."}, {"type": "text", "text": "Second, with [INST] in it."}]
PLAIN = [
    chat(user("Hi")),
    chat(system("Be brief."), user("Grüß dich"), reply("Servus! "), user(" 12345\n")),
    chat(system("One."), system("Two."), user(PARTS), user("More"), reply("A"), reply("B"), user("?")),
]
WITH_TOOLS = [AGENT_RUN, chat(user("Weather?"), tools=[WEATHER, CLOCK])]
PARALLEL = chat(user("Both?"), call("Rome", "Oslo"), result("Sun"), result("[1,2]", 1), tools=[WEATHER])


class TekkenWithEveryTag(Tekkenizer):
    """The wheel has no file for v11 and later, which differ from its Tekken only in their special tokens."""

    bos_id, eos_id = 1, 2

    def __init__(self, settings):
        self._special_tokens_reverse_vocab = {tag.value: rank for rank, tag in enumerate(SpecialTokens)}
        self.get_special_token = self._special_tokens_reverse_vocab.get
        self._model_settings_builder = settings

    def encode(self, text, bos, eos):
        return [0] * load_vocabulary("mistral:tekken").count(text)

    def decode(self, *_, **__):
        return ""


@cache
def encoder(version):
    if version <= 7:
        tokenizer = getattr(MistralTokenizer, f"v{version}")()
        return lambda request: tokenizer.encode_chat_completion(request).tokens
    effort = {"values": ["none", "high"], "accepts_none": True, "default": "none"}
    settings = ModelSettingsBuilder(reasoning_effort=effort) if version == 15 else None
    normaliser = get_normalizer(TokenizerVersion(f"v{version}"), settings)
    template = getattr(instruct, f"InstructTokenizerV{version}")(TekkenWithEveryTag(settings))
    return lambda request: template.encode_instruct(normaliser.from_chat_completion_request(request)).tokens


@pytest.mark.parametrize(
    ("model", "version", "requests"),
    [
        ("mixtral-8x7b", 1, PLAIN),
        ("mistral-large-2402", 2, PLAIN + WITH_TOOLS),
        *[
            (model, version, [*PLAIN, *WITH_TOOLS, PARALLEL])
            for model, version in [
                ("mistral-large-2407", 3),
                ("mistral-large-2411", 7),
                ("mistral-small-2506", 11),
                ("mistral-large-latest", 13),
                ("mistral-small-2603", 15),
            ]
        ],
    ],
)
def test_every_template_version_equals_mistral_common(model, version, requests):
    for request in requests:
        expected = encoder(version)(ChatCompletionRequest.from_openai(request["messages"], request.get("tools")))
        count = pg.count(request, model)
        assert (count.total, count.method) == (len(expected), "exact")


def test_the_rendering_is_readable():
    count = pg.count(chat(system("Be brief."), user("Hi")), "mistral-large-latest")
    assert rendered(count) == "<s>[SYSTEM_PROMPT]Be brief.[/SYSTEM_PROMPT][INST]Hi[/INST]"
    assert count.low == count.total == count.high == 9


def test_only_the_tools_that_may_be_called_are_listed():
    def count(choice, *more):
        return pg.count(chat(user("Hi"), *more, tools=[WEATHER, CLOCK], tool_choice=choice), "mistral-large-latest")

    forced = count({"type": "function", "function": {"name": "get_time"}})
    assert count("none").components["tools"] == 0
    assert tokens_of(forced, "get_weather") == 0 < tokens_of(forced, "get_time")
    assert min(forced.high, count("none").high) >= count("auto").total
    assert count("none", call("Oslo"), result("Snow")).components["tools"] == count("auto").components["tools"]


def test_an_alias_that_moved_between_templates_allows_for_the_settings_block():
    small, medium = (pg.count(chat(user("Hi")), f"mistral-{size}-latest") for size in ("small", "medium"))
    assert (small.low, small.total, small.high, small.method) == (4, 16, 16, "modelled")
    assert (medium.low, medium.total, medium.high) == (4, 4, 16)
    assert pg.count(chat(user("Hi"), reasoning_effort="high"), "mistral-medium-latest").total == 16


def test_a_response_format_takes_the_place_of_the_settings_block():
    count = pg.count(chat(user("Hi"), response_format={"type": "json_object"}), "mistral-small-2603")
    assert (count.total, count.high) == (4, 16)


def test_a_last_reply_is_continued_and_thinking_is_replayed():
    count = pg.count(chat(user("Hi"), reply("Hel", reasoning_content="Greet.")), "magistral-medium-latest")
    assert rendered(count).endswith("[THINK]Greet.[/THINK]Hel")


def test_the_safety_prompt_is_overhead():
    plain, safe = (pg.count(chat(user("Hi"), safe_prompt=flag), "mistral-large-latest") for flag in (False, True))
    assert safe.components["overhead"] - plain.components["overhead"] == 40
