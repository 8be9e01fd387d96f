"""The real SDKs, streaming from a loopback server."""

import asyncio
import json

import anthropic
import pytest

import promptgauge as pg
from promptgauge.streaming.models import wait_for
from tests.streaming import streams
from tests.streaming.sdks import CHAT, CLAUDE, STREAMS, client_for, events_for, long, opened, short
from tests.support.loopback import Reply, loopback


def watch_all(way, server, counter, is_async):
    """The events, and whether the server was hung up on while the client and its stream were still alive."""
    client = client_for(way, server, is_async=is_async)

    def hung_up():
        return server.calls[0].done.wait(30) and server.calls[0].hung_up

    async def run():
        async with client:
            stream = await opened(STREAMS[way](client))
            return [event async for event in pg.watch(stream, counter)], await asyncio.to_thread(hung_up)

    if is_async:
        return asyncio.run(run())
    with client:
        stream = STREAMS[way](client)
        return list(pg.watch(stream, counter)), hung_up()


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("way", STREAMS)
def test_the_connection_is_closed_at_the_cap(way, is_async):
    counter = pg.StreamCounter("gpt-4o", cap=200)
    wait_for(counter.model.vocabulary)
    with loopback(long) as server:
        _, hung_up = watch_all(way, server, counter, is_async)
    assert hung_up
    assert (counter.stopped, counter.stage, counter.tokens) == (True, "counted", 192)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("way", STREAMS)
def test_the_sdks_objects_pass_through_and_count_as_the_raw_stream_does(way, is_async):
    answer = {"thinking": streams.THINKING, "arguments": streams.ARGUMENTS}
    counter = pg.StreamCounter(cap=1000)
    with loopback(lambda call: Reply(events=streams.sse(events_for(call, **answer)))) as server:
        events, _ = watch_all(way, server, counter, is_async)
    replayed = pg.replay(streams.raw(events_for(server.calls[0], **answer)))
    assert len(events) > 10 and all(hasattr(event, "model_dump") for event in events)
    assert (counter.stopped, counter.stage, counter.tokens) == (False, "reported", streams.OUTPUT)
    assert (counter.counted, counter.text, counter.cost_usd) == (replayed.counted, replayed.text, replayed.cost_usd)


def test_leaving_the_loop_closes_the_connection():
    with loopback(long) as server, client_for("openai", server) as client:
        stream = STREAMS["openai create"](client)
        for _ in pg.watch(stream, pg.StreamCounter()):
            break
        assert server.calls[0].done.wait(30) and server.calls[0].hung_up


def test_an_answer_that_has_ended_is_left_to_report_its_usage():
    counter = pg.StreamCounter(cap=30)
    assert list(pg.watch(streams.anthropic(), counter))[-1] == {"type": "message_stop"}
    assert (counter.tokens, counter.should_stop, counter.stopped) == (streams.OUTPUT, True, False)


def test_an_error_reaches_the_caller_and_what_came_is_counted():
    events = [*list(streams.anthropic())[:5], {"type": "error", "error": {"message": "Overloaded"}}]
    counter = pg.StreamCounter("gpt-4o")
    with loopback(lambda call: Reply(events=streams.sse(events))) as server, pytest.raises(anthropic.APIError):
        list(pg.watch(STREAMS["anthropic create"](client_for("anthropic", server)), counter))
    assert (counter.stage, counter.text) == ("counted", "Hello wor")
    assert "Overloaded" in counter.error


def test_plain_text_is_told_from_raw_lines():
    with loopback(short) as server, client_for("anthropic", server).messages.stream(**CLAUDE) as stream:
        assert list(pg.watch(stream.text_stream, counter := pg.StreamCounter("gpt-4o"))) == streams.TEXT
    assert counter.tokens == 5
    raw_lines = streams.raw(streams.anthropic()).split("\n")
    for lines in (raw_lines, ["\n", *raw_lines], [json.dumps(event) + "\n" for event in streams.anthropic()]):
        list(pg.watch(lines, counter := pg.StreamCounter()))
        assert (counter.stage, counter.text) == ("reported", "Hello world, 你好")
    list(pg.watch(["\n", '{"city": "Paris"}'], counter := pg.StreamCounter("gpt-4o")))
    assert counter.text == '\n{"city": "Paris"}'


def test_what_is_not_a_stream_is_refused():
    with loopback(lambda call: {"id": "c1", "choices": []}) as server:
        whole = client_for("openai", server).chat.completions.create(**CHAT)
    for response in (whole, "data: {}", {"stream": []}, None):
        with pytest.raises(pg.InputError, match="takes a stream"):
            pg.watch(response, pg.StreamCounter())
    call = asyncio.sleep(0)
    with pytest.raises(pg.InputError, match="Await"):
        pg.watch(call, pg.StreamCounter())
    call.close()
