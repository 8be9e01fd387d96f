"""Each API's events, in each form that they come in."""

import json
import random
from types import SimpleNamespace

import pytest

import promptgauge as pg
from promptgauge.streaming.summary import outcome, to_dict
from tests.streaming import streams
from tests.streaming.streams import APIS, ARGUMENTS, INPUT, OUTPUT, TEXT, THINKING, chunk, raw


def fed(items, model="gpt-4o", **options):
    counter = pg.StreamCounter(model, **options)
    for item in items:
        counter.feed(item)
        assert counter.counted >= 0
    counter.finish()
    return counter


def blocks(counter):
    return [(block.kind, block.name, "".join(block.deltas)) for block in counter.transcript.blocks]


def as_objects(value):
    if value and isinstance(value, dict):
        return SimpleNamespace(**{key: as_objects(item) for key, item in value.items()})
    return [as_objects(item) for item in value] if isinstance(value, list) else value


def single_bytes(data):
    return [bytes([byte]) for byte in data]


FORMS = {
    "dicts": list,
    "objects": lambda events: map(as_objects, events),
    "sse": streams.sse,
    "sse byte by byte": lambda events: single_bytes(raw(events).encode()),
    "sse with crlf": lambda events: single_bytes(raw(events).replace("\n", "\r\n").encode()),
    "sse in utf-16": lambda events: single_bytes(raw(events).encode("utf-16")),
    "sse with a bom": lambda events: [raw(events).encode("utf-8-sig")],
    "lines without breaks": lambda events: raw(events).split("\n"),
    "curl -i": lambda events: ["HTTP/2 200\r\ncontent-type: text/event-stream\r\n\r\n: keep-alive\n\n", raw(events)],
    "json lines": lambda events: ["\n".join(map(json.dumps, events))],
    "array": lambda events: [json.dumps(list(events))],
    "indented array": lambda events: json.dumps(list(events), indent=2).splitlines(keepends=True),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("api", APIS)
def test_text_thinking_calls_and_usage_are_read(api, form):
    counter = fed(FORMS[form](api(TEXT, THINKING, ARGUMENTS)))
    assert blocks(counter) == [
        ("thinking", "", "The user wants the weather."),
        ("text", "", "Hello world, 你好"),
        ("call", "weather", '{"city":"Paris"}'),
    ]
    assert (counter.stage, counter.tokens, counter.input_tokens) == ("reported", OUTPUT, INPUT)
    warnings = [warning for warning in counter.warnings if "priced as gpt-4o" not in warning]
    assert (counter.text, counter.error, warnings) == ("Hello world, 你好", None, [])


@pytest.mark.parametrize("api", APIS)
def test_a_stream_without_usage_is_counted_and_says_so(api):
    counter = pg.replay(raw(api(output=None)), "gpt-4o")
    assert (counter.stage, counter.difference) == ("counted", None)
    assert counter.tokens == 5 + (api is streams.openai_responses)  # which bills its stop token
    assert any("not reported" in warning for warning in counter.warnings)


def test_a_dropped_connection_is_two_tokens_not_four():
    counter = pg.replay(raw(chunk({"content": piece}) for piece in ("Hel", "lo wor", "ld")) + 'data: {"id": "c')
    assert (counter.tokens, counter.stage) == (2, "counted")
    assert ["1 event could not be read" in counter.warnings[0], "not reported" in counter.warnings[1]] == [True, True]


def test_zero_usage_in_early_chunks_is_a_placeholder():
    zero = {"prompt_tokens": 0, "completion_tokens": 0}
    early = [chunk({"content": "Hello"}, usage=zero), chunk({}, finish="stop", usage=zero)]
    assert (fed(early).stage, fed(early).tokens) == ("counted", 1)
    assert fed([*early, chunk(usage={"prompt_tokens": 9, "completion_tokens": 3})]).tokens == 3


def test_usage_along_the_way_is_a_floor_and_not_the_final_figure():
    first, second = list(streams.gemini())[:2]
    first["usageMetadata"] |= {"candidatesTokenCount": 1, "thoughtsTokenCount": 500}
    counter = fed([first, second])
    assert (counter.stage, counter.tokens) == ("counted", 501)


def test_choices_are_counted_apart_and_the_stream_ends_with_the_last():
    events = [chunk({"content": piece}, choice=choice) for piece in ("Hel", "lo wor", "ld") for choice in (1, 0)]
    counter = pg.StreamCounter("gpt-4o")
    for event in [*events, chunk({"content": "!"}, finish="stop", choice=1)]:
        counter.feed(event)
    assert (counter.counted, counter.stage, counter.text) == (5, "heuristic", "Hello world")
    counter.feed(chunk({}, finish="stop"))
    assert counter.stage == "counted"


def call(index, **function):
    return chunk({"tool_calls": [{"index": index, "function": function}]})


def test_interleaved_calls_count_as_they_do_in_turn():
    pieces = ['{"city": ', '"Paris", "days": ', "[1, 2, 3]}"]
    calls = [[call(i, name="weather"), *(call(i, arguments=piece) for piece in pieces)] for i in (0, 1)]
    end = chunk({}, finish="tool_calls")
    mixed = [event for pair in zip(*calls, strict=True) for event in pair]
    assert fed([*mixed, end]).tokens == fed([*calls[0], *calls[1], end]).tokens == pg.replay(raw([*mixed, end])).tokens


def test_calls_under_one_index_are_told_apart():
    counter = fed([call(0, name="weather", arguments='{"city":"Paris"}')] * 2)
    assert blocks(counter) == [("call", "weather", '{"city":"Paris"}')] * 2


def test_claudes_tags_are_counted_while_a_call_arrives():
    """Or a cap would not see them until the call had ended."""
    arguments = json.dumps(
        {name: f'Say "{name}": yes' for name in ("to", "subject", "body", "footer")} | {"cc": {"a": 1}}
    )
    events = list(streams.anthropic((), (), list(arguments), None))
    assert fed(events[:-2], None).tokens == pytest.approx(fed(events, None).tokens, rel=0.1)


def test_a_call_cut_short_by_max_tokens_keeps_its_arguments():
    start = '{"path": "notes.txt", "text": "' + "word " * 300
    cut, whole = (fed(streams.anthropic((), (), [text], None), None).tokens for text in (start, start + '"}'))
    assert cut == pytest.approx(whole, rel=0.1) and cut > 300


@pytest.mark.parametrize(
    ("api", "error"),
    [
        (streams.openai_chat, {"error": {"message": "Overloaded"}}),
        (streams.openai_responses, {"type": "error", "code": "server_error", "message": "Overloaded"}),
        (streams.openai_responses, {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}}),
        (streams.anthropic, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        (streams.gemini, {"error": {"code": 503, "message": "Overloaded"}}),
        (streams.bedrock, {"throttlingException": {"message": "Overloaded"}}),
    ],
)
def test_an_error_in_mid_stream_is_kept_with_what_came_before(api, error):
    events = list(api(["Hello world", "never sent"]))
    cut = next(at for at, event in enumerate(events) if "never sent" in str(event))
    counter = pg.replay(raw([*events[:cut], error]), "gpt-4o")
    assert (counter.error, counter.text, counter.stage) == ("Overloaded", "Hello world", "counted")
    assert "Overloaded" in counter.warnings[0]


def test_a_models_own_events_inside_boto3s_chunks():
    counter = fed({"chunk": {"bytes": json.dumps(event).encode()}} for event in streams.anthropic())
    assert (counter.text, counter.tokens) == ("Hello world, 你好", OUTPUT)


def test_a_stream_cannot_name_a_tokenizer_to_load(tmp_path):
    counter = pg.replay(raw([chunk({"content": "Hello"}, model=f"hf:{tmp_path}")]))
    assert (counter.method, "is not known" in counter.warnings[0]) == ("estimated", True)


@pytest.mark.parametrize("text", ["", "Hello world", '{"model": "gpt-4o", "messages": []}', b"\x89PNG\r\n\xff"])
def test_what_is_not_a_stream_is_refused(text):
    with pytest.raises(pg.InputError, match=r"No stream events|not Unicode"):
        pg.replay(text)


ODD_VALUES = [None, True, -1, 1.5, 10**30, float("nan"), "", "x", "\ud800", "{", [], [None], [{}], {}, {"type": []}]


def damaged(value, chance):
    if chance.random() < 0.04:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damaged(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
def test_a_damaged_stream_is_counted_or_refused_and_never_crashes(api):
    events = list(api(TEXT, THINKING, ARGUMENTS))
    for seed in range(200):
        chance = random.Random(seed)
        picked = chance.choices(events, k=len(events)) if seed % 3 == 0 else events
        text = "".join(f"data: {json.dumps(damaged(event, chance))}\n\n" for event in picked)
        for _ in range(seed % 4):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", "\n", "}", "[", '"', "\0", "data:"]) + text[at + seed % 7 :]
        model = chance.choice([None, "gpt-4o", "claude-sonnet-4-5"])
        pieces = [text[at : at + 50] for at in range(0, len(text), 50)]
        counter = fed(pieces, model, cap=20, cap_usd=1)
        assert counter.tokens >= 0 and 0 <= counter.progress <= 1 and counter.should_stop in (True, False), seed
        assert json.dumps([to_dict(counter), outcome(counter)], allow_nan=False), seed
