"""Real forks and signals, while logged calls are still being counted."""

import signal
import subprocess
import sys

import pytest

from tests.streaming import streams
from tests.support.exchanges import REQUEST, completion, stored
from tests.support.loopback import Reply, loopback

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Forks a process that has threads.")]

OPENING = f"""
import os, signal, sys, threading, time, openai, promptgauge as pg
def call(feature, **more):
    client = openai.OpenAI(api_key="k", base_url=sys.argv[1], max_retries=0)
    return pg.logged(client, feature=feature).chat.completions.create(**{REQUEST}, **more)
def in_child(work):
    if (pid := os.fork()) == 0:
        signal.alarm(100)
        work()
        sys.exit()
    return pid
def wait_for(*children):
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(children)
"""


def run(code, status=0):
    def answer(call):
        if call.body.get("stream"):
            return Reply(events=streams.sse({**event, "id": ""} for event in streams.openai_chat()))
        return completion(id(call))

    with loopback(answer) as server:
        command = [sys.executable, "-W", "ignore", "-c", OPENING + code, server.url]
        done = subprocess.run(command, timeout=300, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (status, "")


def test_workers_forked_just_after_a_call_count_their_own_rows_once():
    run("""
from promptgauge.recording import inbox
call("master")
time.sleep(0.02)  # the thread is now importing and loading a vocabulary
wait_for(*[in_child(lambda: [call("worker") for _ in range(3)]) for _ in range(3)])
pg.UsageLog().flush()
assert [inbox.is_finished(file) for file in inbox.folder(pg.UsageLog().home).glob("*.jsonl")].count(False) == 2
call("master")
""")
    assert stored("feature, system_tokens") == [("master", 3)] * 2 + [("worker", 3)] * 9


def test_a_parent_that_leaves_a_daemon_loses_nothing():
    run("""
for _ in range(5):
    call("parent")
wait_for(in_child(lambda: call("daemon")))
os._exit(0)
""")
    assert stored("feature") == [("daemon",)] + [("parent",)] * 5


def test_a_stream_that_is_open_at_the_fork_is_logged_by_the_parent_alone():
    run("""
stream = call("parent", stream=True)
next(stream)
wait_for(in_child(lambda: None))
list(stream)
""")
    assert stored("feature, unreported") == [("parent", False)]


def test_a_fork_that_gives_up_waiting_leaves_a_child_that_logs_usage_alone():
    run("""
from promptgauge.core import lifecycle
lifecycle.MAX_FORK_SECONDS, entered = 0.05, threading.Event()
def hold():
    with lifecycle.no_fork():
        entered.set()
        threading.Event().wait()
threading.Thread(target=hold, daemon=True).start()
entered.wait()
wait_for(in_child(lambda: call("child")))
""")
    assert stored("feature, input_tokens, system_tokens") == [("child", 1000, None)]


def test_recording_imports_no_database_or_dashboard():
    run(f"""
call("logged")
list(call("streamed", stream=True))
log = pg.UsageLog()
assert log.record({REQUEST}, {completion()}) and log.flush()
assert not {{"duckdb", "pyarrow", "pandas", "streamlit"}} & sys.modules.keys()
""")
    assert len(stored("id")) == 3


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_in_a_burst_loses_no_call_that_returned(name):
    burst = f"""
from concurrent.futures import ThreadPoolExecutor
client = pg.logged(openai.OpenAI(api_key="k", base_url=sys.argv[1]))
def work(number):
    answer = client.chat.completions.create(**{REQUEST}, stream=number % 2 == 1)
    list(answer)
list(ThreadPoolExecutor(4).map(work, range(100)))
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
os.kill(os.getpid(), signal.{name})
"""
    run(burst, status=-getattr(signal, name))
    assert stored("count(*), count(cost_usd)") == [(100, 100)]
