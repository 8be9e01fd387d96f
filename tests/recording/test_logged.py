"""The real SDKs, logged while they call a loopback server."""

import asyncio
import base64
import gc
import json
import logging
import subprocess
import sys
import threading

import anthropic
import httpx2
import openai
import pydantic
import pytest

import promptgauge as pg
from promptgauge.recording import background
from promptgauge.recording.process import this_process
from tests.streaming import streams
from tests.streaming.sdks import CHAT, CLAUDE, RESPONSE, STREAMS, client_for, events_for, long, opened, short
from tests.support.loopback import Reply, loopback

CALLS = {
    "anthropic": lambda client: client.messages.create(**CLAUDE),
    "anthropic beta": lambda client: client.beta.messages.create(**CLAUDE),
    "anthropic raw": lambda client: client.messages.with_raw_response.create(**CLAUDE),
    "anthropic with options": lambda client: client.with_options(timeout=50).messages.create(**CLAUDE),
    "openai": lambda client: client.chat.completions.create(**CHAT),
    "openai raw": lambda client: client.with_raw_response.chat.completions.create(**CHAT),
    "openai parse": lambda client: client.chat.completions.parse(**CHAT),
    "openai responses": lambda client: client.responses.create(**RESPONSE),
}
TOO_LONG = {"error": {"type": "invalid_request_error", "message": "prompt is too long: 250000 tokens > 200000 maximum"}}


def whole(call, finish="stop"):
    reply = {"id": f"reply_{id(call)}", "model": call.body.get("model")}
    if "/chat/" in call.path:
        choice = {"index": 0, "message": {"role": "assistant", "content": "In May."}, "finish_reason": finish}
        return {**reply, "choices": [choice], "usage": {"prompt_tokens": 25, "completion_tokens": 40}}
    content = [{"type": "text", "text": "In May."}]
    return {**reply, "content": content, "output": [], "usage": {"input_tokens": 25, "output_tokens": 40}}


@pytest.fixture
def log(home):
    yield pg.UsageLog(home)
    this_process().worker.wait()


def rows(log, columns):
    assert this_process().worker.wait(120)
    return [tuple(row.values()) for row in log.sql(f"SELECT {columns} FROM usage ORDER BY time")]


def run(way, server, log, is_async, work, consume=None):
    client = pg.logged(client_for(way, server, is_async=is_async), log, feature=way)

    async def run_async():
        async with client:
            result = await opened(work(client))
            return [event async for event in consume(result)] if consume else result

    if is_async:
        return asyncio.run(run_async())
    with client:
        return list(consume(work(client))) if consume else work(client)


@pytest.mark.parametrize("is_async", [False, True])
def test_each_way_to_call_is_logged_once_with_its_count(log, is_async):
    with loopback(whole) as server:
        for way, call in CALLS.items():
            run(way, server, log, is_async, call)
    counts = [pg.count(call.body).total for call in server.calls]
    assert rows(log, "feature, estimated_tokens, input_tokens, output_tokens, cost_usd > 0, unreported") == [
        (way, count, 25, 40, True, False) for way, count in zip(CALLS, counts, strict=True)
    ]


def test_the_client_sends_and_returns_what_it_would_have(log):
    with loopback(lambda call: {**whole(call), "id": "m1"}) as server:
        plain = client_for("anthropic", server)
        client = pg.logged(plain, log)
        assert type(client) is anthropic.Anthropic
        assert client.messages.create(**CLAUDE) == plain.messages.create(**CLAUDE)
    logged_call, plain_call = server.calls
    assert (logged_call.body, logged_call.headers) == (plain_call.body, plain_call.headers)


def test_labels_are_added_for_one_call_and_the_original_is_left_alone(log):
    with loopback(whole) as server:
        plain = client_for("openai", server)
        client = pg.logged(plain, log, feature="chat")
        CALLS["openai"](pg.logged(client, customer="acme", document="lease.pdf", app_estimate=12))
        CALLS["openai"](client)
        CALLS["openai"](plain)
        client.moderations.create(input="Not a call to a model")
    assert rows(log, "feature, customer, document, app_estimate") == [
        ("chat", "acme", "lease.pdf", 12),
        ("chat", None, None, None),
    ]


def test_the_caller_does_not_wait_for_the_count_and_may_change_its_messages(log, monkeypatch):
    release, counted = threading.Event(), background.counted
    monkeypatch.setattr(background, "counted", lambda *arguments: release.wait(60) and counted(*arguments))
    messages = [{"role": "user", "content": "Hello"}]
    with loopback(whole) as server:
        client = pg.logged(client_for("anthropic", server), log)
        for _ in range(2):
            reply = client.messages.create(**{**CLAUDE, "messages": messages})
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": "And then?"}]
            messages[0]["content"] += " there" * 50
    assert not this_process().worker.wait(0)
    release.set()
    assert rows(log, "estimated_tokens") == [(pg.count(call.body).total,) for call in server.calls]


@pytest.mark.slow
@pytest.mark.parametrize("is_async", [False, True])
def test_a_rejection_reaches_the_caller_and_is_logged(log, is_async):
    with loopback(lambda call: Reply(TOO_LONG, 400)) as server:
        for call in (CALLS["anthropic"], STREAMS["anthropic create"]):
            with pytest.raises(anthropic.BadRequestError):
                run("anthropic", server, log, is_async, call)
    assert (
        rows(log, "status, error_kind, rejected_tokens, model") == [("error", "context", 250000, CLAUDE["model"])] * 2
    )


def test_a_call_that_is_retried_is_one_row(log):
    busy = Reply({}, 529, {"retry-after-ms": "1"})
    with loopback(lambda call: busy if len(server.calls) < 3 else whole(call)) as server:
        CALLS["anthropic"](pg.logged(client_for("anthropic", server, max_retries=2), log))
    assert (len(server.calls), rows(log, "status")) == (3, [("ok",)])


def test_an_answer_that_the_sdk_refuses_to_parse_was_still_billed(log):
    class Lease(pydantic.BaseModel):
        ends: str

    with loopback(lambda call: whole(call, "length")) as server, pytest.raises(openai.LengthFinishReasonError):
        pg.logged(client_for("openai", server), log).chat.completions.parse(**CHAT, response_format=Lease)
    assert rows(log, "output_tokens, stop_reason, tools_tokens > 0") == [(40, "length", True)]


def test_a_log_that_cannot_be_written_is_only_a_warning(tmp_path, caplog):
    (blocked := tmp_path / "file").touch()
    with loopback(whole) as server, caplog.at_level(logging.WARNING, "promptgauge"):
        assert CALLS["openai"](pg.logged(client_for("openai", server), pg.UsageLog(blocked))).usage.prompt_tokens == 25
        this_process().worker.wait()
    assert "cannot be written" in caplog.text
    blocked.unlink()  # the record is tried again at exit


@pytest.mark.parametrize("broken", ["call.snapshot", "stainless.tap", "call.submit", "call.Streamed"])
def test_a_fault_in_the_wrapper_is_only_a_warning(log, monkeypatch, caplog, broken):
    monkeypatch.setattr(f"promptgauge.recording.wrappers.{broken}", None)
    with loopback(short) as server:
        assert len(list(STREAMS["openai create"](pg.logged(client_for("openai", server), log)))) == 6
    with loopback(lambda call: Reply(TOO_LONG, 400)) as server, pytest.raises(openai.BadRequestError):
        CALLS["openai"](pg.logged(client_for("openai", server), log))
    assert "not logged" in caplog.text
    assert not log.flush()


def test_what_is_not_a_client_or_a_log_is_refused(log):
    client = openai.OpenAI(api_key="k", base_url="http://127.0.0.1")
    with pytest.raises(pg.InputError, match="Anthropic or OpenAI client, not Chat"):
        pg.logged(client.chat, log)
    with pytest.raises(pg.InputError, match="UsageLog after the client"):
        pg.logged(client, "chat")


@pytest.mark.slow
def test_calls_are_flushed_at_exit(log):
    script = f"""
import sys, openai, promptgauge as pg
client = pg.logged(openai.OpenAI(api_key="k", base_url=sys.argv[1]))
client.chat.completions.create(**{json.dumps(CHAT)})
next(left_open := client.chat.completions.create(**{json.dumps(CHAT)}, stream=True))
"""
    with loopback(lambda call: long(call) if call.body.get("stream") else whole(call)) as server:
        done = subprocess.run([sys.executable, "-c", script, server.url], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert rows(log, "history_tokens, unreported") == [(6, False), (6, True)]


def numbered(answer):
    """Each stream gets an id of its own, or the log takes them for one request."""

    def reply(call):
        given = answer(call)
        given.events = (event.replace('1", "', f'{id(call)}", "', 1) for event in given.events)
        return given

    return reply


@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_is_logged_with_its_usage(log, is_async):
    with loopback(numbered(lambda call: Reply(events=streams.sse(events_for(call, text=[" word"] * 50))))) as server:
        for way, call in STREAMS.items():
            run(way, server, log, is_async, call, lambda stream: pg.watch(stream, pg.StreamCounter()))
    assert rows(log, "feature, input_tokens, output_tokens, streamed, unreported, history_tokens > 0") == [
        (way, 25, 40, True, False, True) for way in STREAMS
    ]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.slow
def test_a_stream_closed_at_the_cap_is_unreported_and_counted(log, is_async):
    with loopback(numbered(long)) as server:
        for way, call in STREAMS.items():
            run(way, server, log, is_async, call, lambda stream: pg.watch(stream, pg.StreamCounter("gpt-4o", cap=30)))
    assert rows(log, "input_tokens, output_tokens, unreported, counted_output_tokens >= 21, status") == [
        (25 if way.startswith("anthropic") else None, None, True, True, "ok") for way in STREAMS
    ]
    assert all(call.done.wait(30) and call.hung_up for call in server.calls)


def test_a_stream_without_usage_has_our_count_and_no_cost(log):
    with loopback(lambda call: Reply(events=streams.sse(streams.openai_chat(output=None)))) as server:
        list(STREAMS["openai create"](pg.logged(client_for("openai", server), log)))
    assert "stream_options" not in server.calls[0].body
    assert rows(log, "unreported, counted_output_tokens, output_tokens, cost_usd") == [(True, 5, None, None)]


def test_bedrocks_binary_frames_are_read(log):
    """The SDK needs botocore for these, so the reader is given them directly."""
    events = list(streams.anthropic([" word"] * 50))
    payloads = [base64.b64encode(json.dumps(event).encode()) for event in events]
    frames = [b'\0\0\1\xff:event-type chunk{"bytes":"%s","p":"abc"}\x9c\n' % payload for payload in payloads]
    for number, sent in enumerate((frames, frames[:23])):
        background.submit(log, CLAUDE, background.Streamed(b"".join(sent)), id=f"call {number}")
    assert rows(log, "input_tokens, output_tokens, counted_output_tokens") == [
        (25, 40, None),
        (25, None, pg.replay(streams.raw(events[:23])).tokens),
    ]


def test_an_error_in_mid_stream_is_logged(log):
    events = [*list(streams.anthropic())[:5], {"type": "error", "error": {"message": "Overloaded"}}]
    with loopback(lambda call: Reply(events=streams.sse(events))) as server, pytest.raises(anthropic.APIError):
        list(STREAMS["anthropic create"](pg.logged(client_for("anthropic", server), log)))
    assert rows(log, "status, input_tokens, output_tokens, unreported") == [("error", 25, None, True)]


@pytest.mark.slow
def test_a_stream_that_is_forgotten_is_logged(log):
    with loopback(short) as server:
        STREAMS["openai create"](pg.logged(client_for("openai", server), log))
        gc.collect()
    assert rows(log, "model, streamed, unreported") == [("gpt-4o", True, True)]


def test_a_cancelled_call_is_still_cancelled(log):
    async def cancel(client):
        async with client, asyncio.timeout(None) as limit:
            async for _ in await STREAMS["anthropic create"](client):
                limit.reschedule(0)

    with loopback(long) as server, pytest.raises(TimeoutError):
        asyncio.run(cancel(pg.logged(client_for("anthropic", server, is_async=True), log)))
    assert rows(log, "input_tokens, unreported") == [(25, True)]


def test_a_run_and_labels_are_kept_and_added_to(log):
    with loopback(whole) as server:
        client = pg.logged(client_for("openai", server), log, run="r1", labels={"release": "2.1", "team": "a"})
        CALLS["openai"](client)
        CALLS["openai"](pg.logged(client, labels={"team": "b", "customer": "acme"}))
    assert rows(log, "run, customer, labels['release'], labels['team'], cardinality(labels)") == [
        ("r1", None, "2.1", "a", 2),
        ("r1", "acme", "2.1", "b", 2),
    ]
    with pytest.raises(pg.InputError, match="labels should be a mapping"):
        pg.logged(client, labels=["release"])


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.slow
def test_a_background_response_is_logged_once_when_it_is_retrieved(log, caplog, is_async):
    waiting = {"id": "resp_0123456789abcdef", "object": "response", "model": "gpt-4o", "background": True, "output": []}
    usage = {"input_tokens": 1000, "output_tokens": 100}
    done = {**waiting, "status": "completed", "usage": usage}
    other = {**done, "id": "resp_made_elsewhere_01", "background": False}
    replies = iter([{**waiting, "status": "queued"}, {**waiting, "status": "in_progress"}, done, done, other])
    with loopback(lambda call: next(replies)) as server:
        run("openai", server, log, is_async, lambda client: client.responses.create(**RESPONSE, background=True))
        assert rows(log, "unreported, cost_usd") == [(True, None)]
        for _ in range(4):
            fetch = lambda client: pg.logged(client, feature="poll", customer="b").responses.retrieve("r")  # noqa: E731
            run("openai", server, log, is_async, fetch)
    assert rows(log, "feature, unreported, cost_usd, history_tokens > 0") == [
        ("openai", False, pytest.approx(0.0035), True)
    ]
    assert caplog.text == ""


def answering(address, body):
    """A client for a real address, whose calls never leave memory."""
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=body))
    return openai.OpenAI(api_key="k", base_url=address, http_client=httpx2.Client(transport=transport))


@pytest.mark.parametrize(
    ("address", "model", "given", "expected"),
    [
        ("http://localhost:8000/v1", "llama-3.3-70b-versatile", None, ("self_hosted", None, False)),
        ("https://llm.corp.test/v1", "meta-llama/Llama-3.3-70B-Instruct", None, ("self_hosted", None, False)),
        ("http://localhost:4000", "llama-3.3-70b-versatile", "groq", ("groq", None, True)),
        ("http://localhost:4000", "groq/llama-3.3-70b-versatile", None, ("groq", None, True)),
        ("http://localhost:4000", "gpt-4o", None, ("openai", None, True)),
        ("https://api.groq.com/openai/v1", "llama-3.3-70b-versatile", None, ("groq", None, True)),
        ("https://eu.api.openai.com/v1", "gpt-5.4", None, ("openai", "eu", True)),
    ],
)
@pytest.mark.slow
def test_the_address_says_who_served_the_call(log, address, model, given, expected):
    plain = answering("https://api.openai.com/v1", {"model": model, "usage": {"prompt_tokens": 9}})
    client = pg.logged(plain, log, provider=given).with_options(base_url=address)
    client.chat.completions.create(**CHAT | {"model": model})
    assert rows(log, "provider, region, cost_usd IS NOT NULL") == [expected]


def test_an_unknown_model_is_warned_of_once(log, caplog):
    client = pg.logged(answering("http://localhost", {"usage": {"prompt_tokens": 9}}), log)
    for _ in range(3):
        client.chat.completions.create(**CHAT | {"model": "our-finetune"})
    assert rows(log, "input_tokens, history_tokens") == [(9, None)] * 3
    [warning] = caplog.messages
    assert "'our-finetune' is unknown" in warning and "models.toml" in warning


@pytest.mark.parametrize("call_id", ["chatcmpl-7", "unknown", ""])
@pytest.mark.slow
def test_calls_that_share_a_poor_id_are_one_row_each_with_their_counts(log, call_id):
    client = pg.logged(answering("http://localhost", {"id": call_id, "usage": {"prompt_tokens": 9}}), log)
    for _ in range(3):
        CALLS["openai"](client)
    assert rows(log, "input_tokens, history_tokens") == [(9, 6)] * 3


@pytest.mark.slow
@pytest.mark.parametrize("is_async", [False, True])
def test_embeddings_are_logged_and_never_fitted(log, caplog, is_async):
    model, usage = "text-embedding-3-small", {"prompt_tokens": 1000, "total_tokens": 1000}
    ways = [
        lambda client: pg.logged(client, fit={"limit": 2}).embeddings.create(model=model, input=["One two", "three"]),
        lambda client: client.embeddings.with_raw_response.create(model=model, input="One two three"),
        lambda client: client.embeddings.create(model=model, input=[[5, 6], [7]]),
    ]
    with loopback(lambda call: {"model": model, "data": [{"embedding": [0.5, 1]}], "usage": usage}) as server:
        answers = [run("openai", server, log, is_async, way) for way in ways]
    assert answers[0].data[0].embedding == [0.5, 1]
    assert rows(log, "cost_usd, unreported, estimated_tokens") == [
        (pytest.approx(0.00002), False, tokens) for tokens in (3, 3, None)
    ]
    assert caplog.text == ""
