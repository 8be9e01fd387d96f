import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from google.rpc.status_pb2 import Status

from promptgauge.collector import bodies, intake, loader, server, span_memory
from promptgauge.core.errors import InputError
from promptgauge.recording import inbox
from tests.support.collector import as_protobuf, export, span

JSON = {"content-type": "application/json"}
PROTOBUF = {"content-type": "application/x-protobuf"}
GZIP = {"content-encoding": "gzip"}
EXCHANGE = {
    "time": "2026-09-01T12:00:00Z",
    "request": {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello there"}]},
    "usage": {"prompt_tokens": 9, "completion_tokens": 2},
}


def lines(*records):
    return "\r\n".join(record if isinstance(record, str) else json.dumps(record) for record in records)


def test_lines_are_kept_once_and_bad_ones_are_named(collector):
    timeless = {key: value for key, value in EXCHANGE.items() if key != "time"}
    inbox_line = {"promptgauge_usage": 2, "id": "call-1", "input_tokens": 50}
    body = "\ufeff" + lines(EXCHANGE, EXCHANGE, "", "{oops", inbox_line, timeless, export(span(1, tokens=5)))
    for _ in range(2):
        answer = collector.client.post("/v1/usage", content=body).json()
        assert (answer["accepted"], [each["line"] for each in answer["rejected"]]) == (3, [4, 6, 7])
    assert collector.rows("input_tokens, history_tokens") == [(9, 2), (9, 2), (50, None)]


def test_one_object_or_a_list_may_span_lines(collector):
    for number, body in enumerate([{**EXCHANGE, "id": "one"}, [{**EXCHANGE, "id": "a"}, {**EXCHANGE, "id": "b"}]], 1):
        assert collector.client.post("/v1/usage", content=json.dumps(body, indent=2)).json()["accepted"] == number
    assert collector.client.post("/v1/usage", content="time,tokens\n").status_code == 400


def test_the_answer_follows_the_sync(collector, monkeypatch):
    synced = []
    monkeypatch.setattr(inbox.os, "fsync", lambda descriptor: synced.append(inbox.os.fstat(descriptor)))
    collector.send(export(span(1, tokens=10)))
    [file] = inbox.folder(collector.home).glob("*.jsonl")
    assert (synced[-1].st_ino, synced[-1].st_size) == (file.stat().st_ino, file.stat().st_size)
    assert file.parent.stat().st_ino in [status.st_ino for status in synced]


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        pytest.param(b"{oops", JSON, 400, id="not JSON"),
        pytest.param(b'{"resourceLogs": []}', JSON, 400, id="logs"),
        pytest.param(b"[" * 100_000, JSON, 400, id="deep"),
        pytest.param(b"\xff\xff\xff", PROTOBUF, 400, id="not protobuf"),
        pytest.param(b"{}", JSON | GZIP, 400, id="not gzip"),
        pytest.param(gzip.compress(b"{}")[:-4], JSON | GZIP, 400, id="cut gzip"),
        pytest.param(gzip.compress(b" " * 2**20) * 4096, JSON | GZIP, 413, id="4 GB unpacked"),
        pytest.param(gzip.compress(b"[]," * 2**20) * 20, JSON | GZIP, 413, id="empty lists"),
        pytest.param(gzip.compress(b'"ab",' * 2**20) * 5, JSON | GZIP, 413, id="short texts"),
        pytest.param(gzip.compress(b"\x0a\x00" * 2**20) * 30, PROTOBUF | GZIP, 413, id="empty messages"),
        pytest.param(b"{}", JSON | {"content-length": str(2**30)}, 413, id="said to be large"),
        pytest.param(b"{}", {"content-type": "text/plain"}, 415, id="text"),
        pytest.param(b"{}", JSON | {"content-encoding": "zstd"}, 415, id="zstd"),
        pytest.param(b"{}", JSON | {"origin": "https://example.com"}, 403, id="a web page"),
    ],
)
def test_refusals_say_why_in_the_senders_encoding(collector, body, headers, status):
    answer = collector.client.post("/v1/traces", content=body, headers=headers)
    assert answer.status_code == status and "retry-after" not in answer.headers
    is_protobuf = headers["content-type"] == PROTOBUF["content-type"]
    message = Status.FromString(answer.content).message if is_protobuf else answer.json()["message"]
    assert message.endswith(".")


def test_a_body_of_unstated_length_or_too_many_spans_is_refused(collector, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_RECORDS", 2)
    three = export(span(1), span(2), span(3))
    assert collector.client.post("/v1/traces", content=as_protobuf(three), headers=PROTOBUF).status_code == 413
    monkeypatch.setattr(bodies, "MAX_BYTES", 100)
    assert collector.client.post("/v1/usage", content=iter([b" " * 60] * 2)).status_code == 413


def test_a_small_body_whose_spans_share_a_large_resource_is_refused(collector):
    sent = export(*(span(number, tokens=5) for number in range(1, 200)))
    sent["resourceSpans"][0]["resource"]["attributes"][0]["value"]["stringValue"] = "x" * 2**20
    assert collector.client.post("/v1/traces", json=sent).status_code == 413
    assert collector.client.post("/v1/traces", content=as_protobuf(sent), headers=PROTOBUF).status_code == 413


def test_a_token_is_required_once_set_and_never_shown(collector, caplog):
    collector.restart(token="right-token")
    for path in ("/v1/traces", "/v1/usage"):
        for sent in ("", "Bearer wrong-token", "Basic right-token", "right-token"):
            answer = collector.client.post(path, json={}, headers={"authorization": sent})
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
            assert "-token" not in answer.text + caplog.text
    assert collector.client.post("/v1/traces", json={}, headers={"authorization": "bearer right-token"}).is_success


def test_it_will_not_listen_beyond_this_machine_without_a_token(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda place, family: place)
    with pytest.raises(InputError, match="PROMPTGAUGE_TOKEN"):
        server.listen("0.0.0.0", 4318, None)
    assert server.listen("0.0.0.0", 4318, "token") == ("0.0.0.0", 4318)


def test_a_port_or_a_folder_in_use_is_a_plain_error(collector, monkeypatch):
    with server.listen("127.0.0.1", 0, None) as taken, pytest.raises(InputError, match="already in use"):
        server.listen("127.0.0.1", taken.getsockname()[1], None)
    monkeypatch.setattr(intake, "_HANDOVER_SECONDS", 0)
    with pytest.raises(InputError, match="Another collector"):
        intake.Intake(collector.home)


def test_a_locked_store_stops_nothing_until_the_backlog_is_full(collector, monkeypatch):
    monkeypatch.setattr(loader, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(intake, "MAX_BACKLOG", 2000)
    collector.restart()
    with FileLock(collector.home / "usage.lock"):
        answers = [collector.client.post("/v1/traces", json=export(span(n, tokens=10))) for n in range(1, 21)]
        assert collector.client.get("/health").status_code == 503
    taken = sum(answer.is_success for answer in answers)
    assert taken > 5
    assert {(answer.status_code, answer.headers["retry-after"]) for answer in answers[taken:]} == {(503, "5")}
    for _ in range(6000):
        if collector.client.get("/health").is_success:
            break
        time.sleep(0.01)
    collector.send(export(span(99, tokens=10)))
    assert len(collector.rows()) == taken + 1


def test_with_too_many_requests_in_hand_it_says_to_come_back(collector, monkeypatch):
    monkeypatch.setattr(server, "MAX_WAITING", 1)
    has_begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(bodies, "spans_in", lambda *_: has_begun.set() or (may_end.wait() and []))
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(collector.send, {})
        has_begun.wait()
        answer = collector.client.post("/v1/traces", json={})
        may_end.set()
    assert (answer.status_code, answer.headers["retry-after"], slow.result()) == (429, "1", {})
    collector.send({})


@pytest.mark.parametrize(("path", "body"), [("/v1/traces", export(span(1, tokens=9))), ("/v1/usage", EXCHANGE)])
def test_health_fails_while_posts_do_and_recovers_without_one(collector, monkeypatch, path, body):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(inbox._File, "write", full)
        assert collector.client.post(path, json=body).status_code == 503
        collector.send({})
        answer = collector.client.get("/health")
        assert answer.status_code == 503 and "No space left" in answer.text
    assert collector.client.get("/health").status_code == 200
    assert collector.client.post(path, json=body).status_code == 200
    assert collector.rows() == [(9,)]


def test_an_erased_customer_is_in_none_of_a_running_collectors_files(collector):
    for number, name in enumerate(["Initech", "b"], 1):
        collector.send(export(span(number, tokens=9, attributes={"customer": name})))
    for erase in (inbox.erase, span_memory.erase):
        erase(collector.home, inbox.RowsToErase(customers=["Initech"]))
    assert not [file for file in collector.home.rglob("*.*") if b"Initech" in file.read_bytes()]
    collector.send(export(span(3, tokens=9, attributes={"customer": "c"})))
    assert collector.rows("customer") == [("b",), ("c",)]
