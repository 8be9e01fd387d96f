"""The recorder changes nothing on the wire, and forwards only what it should."""

import os
import socket
from contextlib import contextmanager
from queue import Queue

import httpx2
import pytest

from promptgauge.proxy.server import PassThrough, listen
from promptgauge.proxy.upstreams import point_at

BODY = b'{ "model":"claude-sonnet-5",\n"messages":[] }'
HEAD = b"X-Api-KEY: secret\r\naccept: */*\r\nX-Twice: 1\r\nx-twice: 2\r\nContent-Length: %d\r\n\r\n" % len(BODY)
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


@contextmanager
def passing():
    """Yield a connection to the pass-through, with the calls that it kept and the problems that it reported."""
    listener, calls, problems = listen(0), Queue(), []
    server = PassThrough(point_at("", [], os.environ).upstreams, calls.put, problems.append)
    with server.serving(listener), socket.create_connection(listener.getsockname(), timeout=20) as caller:
        yield caller, calls, problems


def post(target=b"/anthropic/v1/messages", host=b"127.0.0.1", extra=b""):
    return b"POST " + target + b" HTTP/1.1\r\nHost: " + host + b"\r\n" + extra + HEAD + BODY


def until(connection, end=None):
    """Read up to `end`, or to the connection's end."""
    data = b""
    while not (end and data.endswith(end)) and (more := connection.recv(65536)):
        data += more
    return data


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 200 Fine\r\nREQUEST-id: 7\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\nContent-Length: 3\r\n\r\nend",
        b"HTTP/1.1 529 Overloaded\r\nretry-after: 3\r\nContent-Encoding: br\r\nContent-Length: 5\r\n\r\n\xff\x00end",
        b"HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:9/\r\nContent-Length: 3\r\n\r\nend",
    ],
)
def test_both_sides_get_the_others_bytes_twice_on_one_connection(raw_upstream, answer):
    heard = []

    def talk(connection):
        while request := until(connection, BODY):
            heard.append(request)
            connection.sendall(answer)

    with raw_upstream(talk) as port, passing() as (caller, _, problems):
        for _ in range(2):
            caller.sendall(post(b"/anthropic/v1/messages?beta=true&key=a%2Fb"))
            assert until(caller, b"end") == answer
    assert heard == [post(b"/v1/messages?beta=true&key=a%2Fb", b"127.0.0.1:%d" % port)] * 2
    assert problems == []


def test_a_stream_is_passed_on_as_it_arrives_and_breaks_where_the_upstreams_does(raw_upstream):
    may_go_on = Queue()

    def talk(connection):
        until(connection, BODY)
        connection.sendall(CHUNKED + b"5\r\nfirst\r\n")
        may_go_on.get(timeout=20)
        connection.sendall(b"6\r\nsecond\r\n")

    with raw_upstream(talk), passing() as (caller, calls, problems):
        caller.sendall(post())
        assert until(caller, b"first\r\n") == CHUNKED + b"5\r\nfirst\r\n"
        may_go_on.put(True)
        assert until(caller) == b"6\r\nsecond\r\n"  # with no last chunk, which would say that it was whole
        call = calls.get(timeout=20)
    assert (call.response.plain(), call.is_whole) == (b"firstsecond", False)
    assert problems == ["The connection to 127.0.0.1 failed (RemoteProtocolError)."]


@pytest.mark.parametrize("said", [b"", CHUNKED + b"5\r\nfirst\r\n"])
def test_a_caller_that_hangs_up_closes_a_silent_upstream(raw_upstream, said):
    events = Queue()

    def talk(connection):
        until(connection, BODY)
        connection.sendall(said)
        events.put("asked")
        events.put(connection.recv(1))

    with raw_upstream(talk), passing() as (caller, calls, _):
        caller.sendall(post())
        assert events.get(timeout=20) == "asked"
        caller.close()
        assert events.get(timeout=20) == b""
        assert calls.get(timeout=20).request.plain() == BODY


def test_a_websocket_is_tunnelled_and_said_to_be_unrecorded(raw_upstream):
    switched = b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

    def talk(connection):
        until(connection, b"\r\n\r\n")
        connection.sendall(switched)
        connection.sendall(until(connection, b"ping").replace(b"i", b"o"))

    with raw_upstream(talk), passing() as (caller, _, problems):
        caller.sendall(
            b"GET /anthropic/live HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        )
        assert until(caller, b"\r\n\r\n") == switched
        caller.sendall(b"ping")
        assert until(caller) == b"pong"
    assert problems == ["A WebSocket was passed on, but what it carries is not recorded."]


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (post(extra=b"Origin: https://example.com\r\n"), b"403"),
        (post(extra=b"Sec-Fetch-Site: cross-site\r\n"), b"403"),
        (post(host=b"rebound.example:80"), b"403"),
        (post(host=b"127.0.0.1.example"), b"403"),
        (post(b"http://127.0.0.1:9/anthropic/v1/messages"), b"404"),
        (post(b"/anthropic@127.0.0.1:9/v1/messages"), b"404"),
        (post(b"/v1/messages"), b"404"),
    ],
)
def test_web_pages_and_other_addresses_are_refused(raw_upstream, request_, status):
    reached = []
    with raw_upstream(reached.append), passing() as (caller, calls, problems):
        caller.sendall(request_)
        assert until(caller, b"}}").split()[1] == status
    assert (reached, calls.empty(), len(problems)) == ([], True, 1)


@pytest.mark.parametrize("target", [b"//other.example/x", b"/../../x", b"/@other.example", b"?@other.example", b""])
def test_no_path_leads_to_another_host(target):
    upstream = point_at("", [], {"OPENAI_BASE_URL": "https://gateway.example/team/v1"}).upstreams["/openai/v1"]
    assert upstream.address_of(target, httpx2.Headers()).netloc == b"gateway.example"


def test_only_this_machine_can_connect():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
