import socket

import pytest

import promptgauge as pg
from promptgauge.clients.access import access_to
from promptgauge.clients.live import LiveCall
from tests.streaming.sdks import long, short
from tests.support.loopback import Reply, loopback

KEY = "sk-made-up"


def ask(provider, server, model="gpt-4o", prompt="Hello", **options):
    call = LiveCall(access_to(provider, key=KEY, address=server.url), model, prompt, 64, **options)
    call.wait()
    return call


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
        counter = ask(provider, server).counter
    (call,) = server.calls
    messages = [{"role": "user", "content": "Hello"}]
    assert call.body == {"model": "gpt-4o", "messages": messages, "stream": True, "max_tokens": 64, **more}
    assert (call.path, header in call.headers.items()) == (path, True)
    assert (counter.text, counter.stage, counter.tokens) == ("Hello world, 你好", "reported", 40)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_it_hangs_up_at_the_cap(provider):
    with loopback(long) as server:
        assert ask(provider, server, cap=30).counter.stopped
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
    with loopback(lambda call: reply) as server:
        assert message in ask("openai", server).failure
    assert len(server.calls) == 1


def test_nothing_is_sent_without_a_prompt():
    with loopback(short) as server, pytest.raises(pg.InputError, match="needs a model and a prompt"):
        ask("openai", server, prompt=" ")
    assert server.calls == []


def test_a_cap_in_dollars_covers_the_prompt_although_the_stream_reports_it_last():
    with loopback(long) as server:
        call = ask("openai", server, prompt="word " * 400, cap_usd=0.002)
    assert call.input_tokens == 408
    assert call.counter.stopped
    assert 0.0017 < call.counter.cost_usd <= 0.002


@pytest.mark.parametrize(
    ("model", "prompt", "message"),
    [
        ("gpt-4o", "word " * 4000, r"Nothing was sent: the prompt's 4,008 tokens cost \$0.01"),
        ("in-house", "Hello", "Nothing was sent: no price is known for in-house"),
        ("ollama/llama3.1", "Hello", "No price is known"),
    ],
    ids=["over already", "unknown model", "no price"],
)
def test_nothing_is_sent_if_a_cap_in_dollars_cannot_hold(model, prompt, message):
    with loopback(short) as server, pytest.raises(pg.InputError, match=message):
        ask("openai", server, model, prompt, cap_usd=0.002)
    assert server.calls == []


@pytest.mark.parametrize("said", [b"", b"HTTP/1.1 200 OK\r\n\r\n: thinking\n\n"], ids=["nothing", "a comment"])
def test_cancelling_closes_the_connection_while_the_provider_is_silent(said):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        call = LiveCall(access_to("openai", key=KEY, address=address), "gpt-4o", "Hello", 64)
        with server.accept()[0] as connection:
            connection.settimeout(30)
            assert connection.recv(65536).startswith(b"POST")
            connection.sendall(said)
            while said and not call.lines and call.is_running:
                call.wait(0.01)
            call.cancel()
            while connection.recv(65536):  # the rest of the request, then the end of the connection
                pass
    call.wait(30)
    assert (call.is_running, call.was_cancelled, call.failure) == (False, True, None)
