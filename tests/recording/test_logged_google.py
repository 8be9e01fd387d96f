"""The real google-genai SDK, logged while it calls a loopback server."""

import asyncio
import gc
import json

import pytest
from google import genai
from google.genai import errors

import promptgauge as pg
from tests.support.exchanges import stored
from tests.support.loopback import Reply, loopback

ASKED = {"model": "gemini-2.5-flash", "contents": "When does the lease end?"}
USAGE = {"promptTokenCount": 1000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40, "totalTokenCount": 1100}
USD = pytest.approx((1000 * 0.3 + 100 * 2.5) / 1e6)
INTERACTION = {
    "id": "v1_0123456789abcdef",
    "model": "gemini-2.5-flash",
    "status": "completed",
    "steps": [],
    "usage": {"total_input_tokens": 1000, "total_output_tokens": 60, "total_thought_tokens": 40},
}


def sse(*events):
    return Reply(events=[f"data: {json.dumps(event)}\n\n" for event in events])


def answer(call):
    if "countTokens" in call.path:
        return {"totalTokens": 7}
    if "interactions" in call.path:
        delta = {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": "In May."}}
        ended = {"event_type": "interaction.completed", "interaction": INTERACTION}
        return sse(delta, ended) if call.body and call.body.get("stream") else INTERACTION
    said = {"content": {"role": "model", "parts": [{"text": "In May."}]}}
    last = {"candidates": [{**said, "finishReason": "STOP"}], "usageMetadata": USAGE}
    return sse({"candidates": [said]}, {"candidates": [said]}, last) if "stream" in call.path else last


def plain_client(server):
    return genai.Client(api_key="secret-key", http_options={"base_url": server.url})


def logged_rows(columns):
    assert pg.UsageLog().flush(120)
    return stored(columns)


def test_calls_streams_and_chats_are_logged_and_counting_is_not(caplog):
    with loopback(answer) as server:
        client = pg.logged(plain_client(server), feature="chat")
        assert isinstance(client, genai.Client)
        assert client.models.generate_content(**ASKED).text == "In May."
        assert len(list(client.models.generate_content_stream(**ASKED))) == 3
        client.chats.create(model=ASKED["model"]).send_message(ASKED["contents"])
        assert client.models.count_tokens(**ASKED).total_tokens == 7
    counted = pg.count({**ASKED, "contents": [{"role": "user", "parts": [{"text": ASKED["contents"]}]}]}).total
    assert logged_rows("streamed, model, feature, cost_usd, estimated_tokens") == [
        (streamed, "gemini-2.5-flash", "chat", USD, counted) for streamed in (True, None, None)
    ]
    assert [record for record in caplog.records if record.name == "promptgauge"] == []


def test_async_calls_are_logged_through_the_client_or_its_aio():
    async def work(aio):
        await aio.models.generate_content(**ASKED)
        assert len([chunk async for chunk in await aio.models.generate_content_stream(**ASKED)]) == 3

    with loopback(answer) as server:
        plain = plain_client(server)
        asyncio.run(work(pg.logged(plain_client(server)).aio))
        asyncio.run(work(pg.logged(plain.aio)))
    assert logged_rows("cost_usd") == [(USD,)] * 4


def test_a_copy_that_is_dropped_leaves_the_connection_open_and_the_original_unlogged():
    with loopback(answer) as server:
        plain = plain_client(server)
        client = pg.logged(plain, feature="chat")
        pg.logged(client, customer="acme").models.generate_content(**ASKED)
        gc.collect()
        client.models.generate_content(**ASKED)
        plain.models.generate_content(**ASKED)
    assert logged_rows("feature, customer") == [("chat", "acme"), ("chat", None)]
    assert server.calls[1].body == server.calls[2].body


def test_a_stream_that_is_left_has_our_count():
    with loopback(answer) as server:
        chunks = pg.logged(plain := plain_client(server)).models.generate_content_stream(**ASKED)
        next(chunks)
        del chunks
        gc.collect()
        plain.close()
    assert logged_rows("status, unreported, counted_output_tokens") == [("ok", True, 3)]


def test_a_refusal_is_raised_where_it_would_be_and_logged():
    message = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
    with loopback(lambda call: Reply({"error": {"code": 400, "message": message}}, 400)) as server:
        client = pg.logged(plain_client(server))
        with pytest.raises(errors.ClientError):
            client.models.generate_content(**ASKED)
        with pytest.raises(errors.ClientError):
            list(client.models.generate_content_stream(**ASKED))
    assert logged_rows("error_kind, rejected_tokens") == [("context", 1_200_000)] * 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["whole", "streamed", "async", "fetched"])
def test_an_interaction_is_logged(way):
    asked = {"model": ASKED["model"], "input": ASKED["contents"]}
    with loopback(answer) as server:
        client = pg.logged(plain_client(server), feature="agent")
        if way == "whole":
            assert client.interactions.create(**asked).status == "completed"
        elif way == "streamed":
            assert len(list(client.interactions.create(**asked, stream=True))) == 2
        elif way == "async":
            asyncio.run(client.aio.interactions.create(**asked))
        else:
            client.interactions.get(INTERACTION["id"])
    assert logged_rows("id, feature, output_tokens, cost_usd") == [(INTERACTION["id"], "agent", 100, USD)]


def test_embeddings_are_logged_with_what_usage_there_is(caplog):
    def embedded(call):
        if ":predict" in call.path:
            return {
                "predictions": [{"embeddings": {"values": [0.5], "statistics": {"token_count": n}}} for n in (2, 1)]
            }
        return {"embeddings": [{"values": [0.5]}] * 2}

    with loopback(embedded) as server:
        vertex = genai.Client(vertexai=True, api_key="k", http_options={"base_url": server.url})
        for plain, model in ((vertex, "text-embedding-005"), (plain_client(server), "gemini-embedding-001")):
            got = pg.logged(plain).models.embed_content(model=model, contents=["One two", "three"])
            assert got.embeddings[1].values == [0.5]
    assert logged_rows("input_tokens, unreported, estimated_tokens") == [
        (3, False, 3),
        (None, True, 3),
    ]
    assert caplog.text == ""
