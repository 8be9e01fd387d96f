import gzip
import json
import pickle
import subprocess
import sys
import threading

import pytest

from promptgauge.core.errors import InputError
from promptgauge.recording import inbox
from promptgauge.recording.process import this_process
from promptgauge.usage_log import UsageLog
from tests.support.loopback import Reply, loopback

REQUEST = {"model": "gpt-4o", "messages": [{"role": "user", "content": "The merger with Initech"}]}
USAGE = {"usage": {"prompt_tokens": 12, "completion_tokens": 3}}


@pytest.fixture(autouse=True)
def senders(monkeypatch):
    """A test's threads outlive it, and must never try a port that is no longer its own."""
    monkeypatch.setattr(this_process(), "_senders", {})
    yield
    for each in this_process()._senders.values():
        each._shipping.send_all = lambda: None


def rows_in(call):
    return [json.loads(line) for line in gzip.decompress(call.body).splitlines()]


def accept(call):
    return {"accepted": len(rows_in(call)), "rejected": []}


def sent_ids(server):
    return [row["id"] for call in server.calls for row in rows_in(call)]


def test_rows_go_counted_and_without_text_and_not_into_the_local_log(home, monkeypatch):
    with loopback(accept) as server:
        monkeypatch.setenv("PROMPTGAUGE_SEND_TO", f"{server.url}/")
        monkeypatch.setenv("PROMPTGAUGE_TOKEN", "the-token\n")
        log = pickle.loads(pickle.dumps(UsageLog()))
        assert log.record(REQUEST, USAGE, id="a")
        assert UsageLog(send_to="").sql("SELECT id FROM usage") == []
        assert log.flush()
        assert log.record(REQUEST, USAGE, id="b") and log.flush()
    call = server.calls[0]
    assert (call.path, call.headers["authorization"]) == ("/v1/usage", "Bearer the-token")
    assert sent_ids(server) == ["a", "b"]
    assert rows_in(call)[0]["history_tokens"] == 5 and "Initech" not in str(rows_in(call))
    assert "the-token" not in repr(log) + repr(vars(log))


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Reply({"message": "the-token"}, 401), "PROMPTGAUGE_TOKEN"),
        (Reply({}, 503, {"retry-after": "1"}), "behind"),
        (Reply(b"<html>Sign in</html>"), "not as a promptgauge collector"),
        (Reply({}, 400), "400"),
    ],
)
@pytest.mark.slow
def test_rows_wait_through_an_outage_with_one_warning(reply, says, monkeypatch, caplog):
    monkeypatch.setenv("PROMPTGAUGE_TOKEN", "the-token")
    replies = [reply] * 3
    with loopback(lambda call: replies.pop() if replies else accept(call)) as server:
        log = UsageLog(send_to=server.url)
        assert log.record(None, USAGE, id="a")
        assert not log.flush()
        assert log.flush(timeout=60)
    assert sent_ids(server) == ["a"] * 4
    [warning] = caplog.messages
    assert says in warning and "the-token" not in warning


def test_recording_goes_on_while_the_collector_hangs():
    has_call, may_answer = threading.Event(), threading.Event()
    with loopback(lambda call: has_call.set() or (may_answer.wait() and accept(call))) as server:
        log = UsageLog(send_to=server.url)
        log.record(None, USAGE, id="first")
        assert has_call.wait(60)  # with no flush
        assert all(log.record(None, USAGE, id=f"call-{n}") for n in range(100))
        assert not log.flush(timeout=0.05)
        may_answer.set()
        assert log.flush(timeout=60)
    assert len(set(sent_ids(server))) == 101


def test_a_rejected_line_is_kept_and_holds_nothing_up(home, caplog):
    with loopback(lambda call: {"accepted": 1, "rejected": [{"line": 2, "reason": "Upgrade."}]}) as server:
        log = UsageLog(send_to=server.url)
        with this_process().sender(log._route)._changed:  # so that both go in one batch
            log.record(None, USAGE, id="a")
            log.record(None, USAGE, id="b")
        assert not log.flush()
    [kept] = home.rglob("*.unread")
    assert json.loads(kept.read_bytes())["id"] == "b"
    assert "Upgrade." in caplog.text


@pytest.mark.parametrize("address", ["collector:4318", "http://me:secret@host", "http://host?key=secret", "http://h:x"])
def test_an_unusable_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError, match="such as http://collector:4318") as error:
        UsageLog(send_to=address)
    assert "secret" not in str(error.value)


FORKING = """
import multiprocessing, os, sys, warnings
from promptgauge import UsageLog
from promptgauge.recording import background

warnings.simplefilter("ignore", DeprecationWarning)
log = UsageLog(send_to=sys.argv[1])

def record(name):
    background.submit(log, None, {"usage": {"input_tokens": 1}}, id=name)

for n in range(5):
    record(f"parent-{n}")
    log.flush(timeout=0.01)  # the fork then meets a send under way
    child = multiprocessing.get_context("fork").Process(target=record, args=[f"child-{n}"])
    child.start()
    child.join()
    assert child.exitcode == 0
record("last")
"""


@pytest.mark.slow
def test_forked_children_and_a_normal_exit_send_their_rows(home):
    with loopback(lambda call: Reply(accept(call), delay=0.1)) as server:
        run = subprocess.run([sys.executable, "-c", FORKING, server.url], capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (0, "")
    assert sorted(sent_ids(server)) == sorted(
        ["last", *(f"{who}-{n}" for who in ("parent", "child") for n in range(5))]
    )


def test_an_erased_row_is_not_sent_and_holds_nothing_up(home):
    with loopback(accept) as server:
        log = UsageLog(send_to=server.url)
        with this_process().sender(log._route)._changed:
            log.record(None, USAGE, id="a", customer="acme")
            inbox.erase(home, inbox.RowsToErase(customers=["acme"]))
        assert log.flush()
        assert log.record(None, USAGE, id="b") and log.flush()
    assert sent_ids(server) == ["b"]
