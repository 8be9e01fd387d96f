"""Whatever an event carries is counted or reported. An SDK's upgrade shows here what is new."""

import json
import typing

import botocore.session
import pytest
from anthropic.types import beta
from google.genai import types as gemini_types
from google.genai._gaos.types import interactions
from openai.types.chat.chat_completion_chunk import ChoiceDelta
from openai.types.responses import ResponseStreamEvent

import promptgauge as pg
from promptgauge.apis.responses.reading import read_response
from promptgauge.apis.streams.transcript import fold
from promptgauge.core.response import Usage
from tests.streaming import streams

WORDS = "rent is due monthly " * 50


def kinds_of(union, key="type"):
    """Each member's name on the wire, with its fields."""
    if hasattr(union, "model_fields"):
        return {typing.get_args(union.model_fields[key].annotation)[0]: set(union.model_fields)}
    members = typing.get_args(getattr(union, "__value__", union))
    members = members[:1] if typing.get_origin(getattr(union, "__value__", union)) is typing.Annotated else members
    return {kind: names for member in members for kind, names in kinds_of(member, key).items()}


def fates(events):
    """Sort named events into those that are counted, reported as not counted, or neither."""
    found = {"counted": set(), "reported": set(), "silent": set()}
    for name, event in events.items():
        transcript = fold([event])
        found["reported" if transcript.uncounted else "counted" if transcript.characters else "silent"].add(name)
    return found


def test_every_responses_event():
    kinds = kinds_of(ResponseStreamEvent)
    events = {kind: {"type": kind, "delta": "a", "response": {"id": "r"}} for kind in kinds}
    events = {kind: {key: it for key, it in event.items() if key in kinds[kind]} for kind, event in events.items()}
    found = fates(events)
    assert found["reported"] == {"response.audio.delta", "response.image_generation_call.partial_image"}
    assert {kind for kind in found["silent"] if "delta" in kinds[kind]} == {"response.shell_call_output_content.delta"}
    assert "response.audio.transcript.delta" in found["counted"]


def test_every_anthropic_event_block_and_delta():
    texts = ("text", "thinking", "partial_json", "content")
    deltas = {
        kind: {"type": "content_block_delta", "delta": {"type": kind, **{key: "a" for key in texts if key in names}}}
        for kind, names in kinds_of(beta.BetaRawContentBlockDelta).items()
    }
    assert (fates(deltas)["silent"], fates(deltas)["reported"]) == ({"citations_delta", "signature_delta"}, set())
    blocks = {
        it: {"type": "content_block_start", "content_block": {"type": it}} for it in kinds_of(beta.BetaContentBlock)
    }
    events = {kind: {"type": kind} for kind in kinds_of(beta.BetaRawMessageStreamEvent)}
    assert fates(blocks | events)["reported"] == set()


def test_every_field_of_a_chat_delta():
    call = {"name": "f", "arguments": "a"}
    values = {"audio": {"transcript": "a"}, "function_call": call, "tool_calls": [{"function": call}]}
    found = fates({key: streams.chunk({key: values.get(key, "a")}) for key in ChoiceDelta.model_fields})
    assert (found["silent"], found["reported"]) == ({"role"}, set())


def test_every_field_of_a_gemini_part():
    anything = {"text": "a", "code": "a"}
    values = {"text": "a", "function_call": {"args": {"a": 1}}, "tool_call": {"args": {"a": 1}}}
    parts = {key: {key: values.get(key, anything)} for key in gemini_types.Part.model_fields}
    found = fates({key: {"candidates": [{"content": {"parts": [part]}}]} for key, part in parts.items()})
    assert found["counted"] == {"text", "function_call", "tool_call", "executable_code", "audio_transcription"}
    assert found["reported"] == {"inline_data", "file_data"}


def test_every_interactions_event_and_delta():
    anything = {"text": "a", "content": {"text": "a"}, "arguments": "a"}
    kinds = kinds_of(interactions.StepDeltaData) | kinds_of(interactions.Step)
    found = fates({kind: {"event_type": "step.delta", "delta": {"type": kind, **anything}} for kind in kinds})
    assert found["reported"] == {"audio", "document", "image", "video", "UNKNOWN"}
    assert {kind for kind in kinds if "arguments" in kinds[kind]} | {"text", "thought_summary"} <= found["counted"]
    events = {
        kind: {"event_type": kind, "error": {}} for kind in kinds_of(interactions.InteractionSSEEvent, "event_type")
    }
    assert fates(events)["reported"] == {"UNKNOWN", "error"}  # an error with a message ends the stream


def test_every_bedrock_delta():
    keys = botocore.session.Session().get_service_model("bedrock-runtime").shape_for("ContentBlockDelta").members
    deltas = {key: {key: {"text": "a", "toolUse": {"input": "a"}}.get(key, {"text": "a"})} for key in keys}
    found = fates({key: {"contentBlockDelta": {"delta": delta}} for key, delta in deltas.items()})
    assert (found["silent"], found["reported"]) == ({"citation", "toolResult"}, {"image"})


@pytest.mark.parametrize(
    ("event", "is_known"),
    [
        ({"type": "content_block_delta", "delta": {"type": "compaction_delta", "content": WORDS}}, True),
        ({"type": "response.shell_call_command.delta", "delta": WORDS}, True),
        (streams.chunk({"audio": {"transcript": WORDS}}), True),
        ({"type": "response.novel.delta", "delta": WORDS}, False),
        ({"type": "content_block_delta", "delta": {"type": "novel_delta", "text": WORDS}}, False),
    ],
)
def test_output_that_is_not_the_answers_text_reaches_a_cap(event, is_known):
    counter = pg.replay(streams.raw([event]), "gpt-4o", cap=150)
    assert (counter.should_stop, counter.text) == (True, "")
    assert 200 <= counter.tokens <= 225
    assert any("novel" in warning for warning in counter.warnings) != is_known


@pytest.mark.parametrize("event", [{"type": "novel"}, {"type": "message_novel"}, streams.chunk({"novel": "a"})])
def test_an_unknown_event_is_named_until_the_provider_reports(event):
    *opening, last = streams.openai_chat()
    assert any("novel" in warning for warning in pg.replay(streams.raw([*opening, event])).warnings)
    assert pg.replay(streams.raw([*opening, event, last])).warnings == []


def test_ollamas_lines_are_counted_and_reported_and_have_no_price():
    lines = [{"model": "llama3.1:8b", "message": {"content": word}, "done": False} for word in ("We", " open")]
    end = {"model": "llama3.1:8b", "done": True, "done_reason": "stop", "prompt_eval_count": 26, "eval_count": 3}
    counter = pg.replay("\n".join(map(json.dumps, [*lines, end])))
    assert (counter.text, counter.stage, counter.cost_usd) == ("We open", "reported", None)
    assert counter.usage == Usage(input_tokens=26, output_tokens=3)


def test_an_interaction_is_counted_and_its_thoughts_are_output():
    usage = {"total_input_tokens": 9, "total_output_tokens": 4, "total_thought_tokens": 50}
    events = [
        {"event_type": "interaction.created", "interaction": {"id": "v1", "model": "gemini-2.5-flash"}},
        {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
        {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": "We open at nine"}},
        {"event_type": "interaction.completed", "interaction": {"status": "completed", "usage": usage}},
    ]
    assert pg.replay(streams.raw(events[:3])).tokens == 4
    assert pg.replay(streams.raw(events)).tokens == 54
    assert (read_response(events).id, read_response(events).stop_reason) == ("v1", "completed")


def gemini_call(**call):
    return {"modelVersion": "gemini-2.5-flash", "candidates": [{"content": {"parts": [{"functionCall": call}]}}]}


@pytest.mark.parametrize("as_sdk_objects", [False, True])
def test_geminis_streamed_arguments_count_as_the_whole_call_does(as_sdk_objects):
    pieces = [
        *({"jsonPath": "$.text", "stringValue": WORDS, "willContinue": True} for _ in range(3)),
        {"jsonPath": "$.text", "stringValue": ""},
        {"jsonPath": "$['copies']", "numberValue": 2},
        *({"jsonPath": f"$.to[{place}]", "stringValue": name} for place, name in enumerate(["Ann", "Bo"])),
    ]
    call = [
        gemini_call(name="write", willContinue=True),
        *(gemini_call(partialArgs=[piece], willContinue=True) for piece in pieces),
        gemini_call(),
    ]
    read = gemini_types.GenerateContentResponse.model_validate if as_sdk_objects else dict
    counter = pg.StreamCounter(cap=500)
    for event in call * 2:
        counter.feed(read(event))
    counter.finish()
    whole = gemini_call(name="write", args={"text": WORDS * 3, "copies": 2, "to": ["Ann", "Bo"]})
    assert counter.tokens == pytest.approx(pg.replay(streams.raw([whole] * 2)).tokens, abs=8) and counter.should_stop
    written = f'{{"text":"{WORDS * 3}","copies":2,"to":"Ann","Bo",}}'
    assert ["".join(block.deltas) for block in counter.transcript.blocks] == [written] * 2
    assert not counter.transcript.uncounted


@pytest.mark.parametrize(
    "event",
    [
        {"novel": {"text": WORDS}},
        {"choices": [{"delta": {}, "novel": WORDS}]},
        streams.chunk({"content": [{"type": "picture", "novel": WORDS}]}),
        streams.chunk({"tool_calls": [{"novel": {"input": WORDS}}]}),
        streams.chunk({"tool_calls": [{"function": {"novel": WORDS}}]}),
        gemini_call(name="f", novel=[WORDS]),
        {"type": "content_block_delta", "delta": {"type": "text_delta", "novel": WORDS}},
        {"type": "response.novel.done", "text": WORDS},
        {"type": "response.output_item.done", "item": {"type": "novel", "text": WORDS}},
        {"contentBlockDelta": {"delta": {"toolUse": {"novel": WORDS}}}},
        {"model": "llama3.1", "done": False, "message": {"novel": WORDS}},
    ],
)
def test_content_that_nobody_has_classified_is_named(event):
    warnings = pg.replay(streams.raw([streams.chunk({"content": "Hello"}), event])).warnings
    assert any("novel" in warning for warning in warnings)


@pytest.mark.parametrize(
    "item",
    [
        {"type": "computer_call", "action": {"type": "type", "text": WORDS}},
        {"type": "message", "content": [{"type": "output_text", "text": WORDS}]},
    ],
)
def test_an_item_that_came_in_no_deltas_is_counted_once(item):
    added, done = ({"type": f"response.output_item.{step}", "item": item} for step in ("added", "done"))
    assert 200 <= pg.replay(streams.raw([added, done, done]), "gpt-4o").tokens <= 230
