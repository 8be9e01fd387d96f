import pytest

import promptgauge as pg
from promptgauge.clients.access import access_to
from promptgauge.clients.live import live_stream
from promptgauge.errors import ProviderError
from tests.streaming.sdks import long, short
from tests.support.loopback import Reply, loopback

KEY = "sk-made-up"


def ask(provider, server, model="gpt-4o", prompt="Hello", **options):
    counter = pg.StreamCounter("gpt-4o", **options)
    list(pg.watch(live_stream(access_to(provider, key=KEY, address=server.url), model, prompt, 64), counter))
    return counter


@pytest.mark.parametrize(
    ("provider", "path", "header", "more"),
    [
        ("anthropic", "/v1/messages", ("x-api-key", KEY), {}),
        (
            "openai",
            "/chat/completions",
            ("authorization", f"Bearer {KEY}"),
            {"stream_options": {"include_usage": True}},
        ),
    ],
)
def test_it_asks_for_a_stream_with_usage_and_a_hard_limit(provider, path, header, more):
    with loopback(short) as server:
        counter = ask(provider, server)
    (call,) = server.calls
    messages = [{"role": "user", "content": "Hello"}]
    assert call.body == {"model": "gpt-4o", "messages": messages, "stream": True, "max_tokens": 64, **more}
    assert (call.path, header in call.headers.items()) == (path, True)
    assert (counter.text, counter.stage, counter.tokens) == ("Hello world, 你好", "reported", 40)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_it_hangs_up_at_the_cap(provider):
    with loopback(long) as server:
        assert ask(provider, server, cap=30).stopped
        assert server.calls[0].done.wait(30) and server.calls[0].hung_up


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply({}, 401), "refused the key"),
        (Reply({"error": {"message": f"No such model for {KEY}"}}, 404), "404: No such model for …"),
        (Reply(b"<html>", 502), "answered 502"),
        (Reply({}, 307, {"location": "/elsewhere"}), "answered 307"),
        (Reply(events=["data: {"], headers={"content-length": "999"}), "hung up"),
    ],
)
def test_a_failure_is_a_plain_message_without_the_key(reply, message):
    with loopback(lambda call: reply) as server, pytest.raises(ProviderError, match=message):
        ask("openai", server)
    assert len(server.calls) == 1


def test_nothing_is_sent_without_a_prompt():
    with loopback(short) as server, pytest.raises(pg.InputError, match="needs a model and a prompt"):
        ask("openai", server, prompt=" ")
    assert server.calls == []
