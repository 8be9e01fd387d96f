import copy
import subprocess
import sys
import threading

import pytest

import promptgauge as pg
from promptgauge.recording import background, rows, worker
from promptgauge.recording.process import this_process
from tests.support.exchanges import REQUEST, completion, stored


@pytest.fixture
def gate(monkeypatch):
    """Counting waits until this is set."""
    opened, count = threading.Event(), rows.request_columns
    monkeypatch.setattr(rows, "request_columns", lambda *args, **more: opened.wait(120) and count(*args, **more))
    yield opened
    opened.set()
    this_process().worker.wait()


@pytest.mark.parametrize(("bound", "value"), [("MAX_JOBS", 2), ("MAX_CHARACTERS", 60)])
def test_beyond_a_bound_calls_keep_their_usage_and_are_not_counted(gate, monkeypatch, bound, value):
    monkeypatch.setattr(worker, bound, value)
    log = pg.UsageLog()
    for number in range(5):
        background.submit(log, REQUEST, {"prompt_tokens": number})
    assert not log.flush(timeout=0)
    gate.set()
    assert log.flush()
    background.submit(log, REQUEST, {"prompt_tokens": 5})
    assert log.flush()
    assert stored("input_tokens, model, system_tokens") == [
        (number, "gpt-4o", 3 if number in (0, 1, 5) else None) for number in range(6)
    ]


def test_the_request_is_counted_as_it_was_sent(gate):
    request = copy.deepcopy(REQUEST)
    background.submit(pg.UsageLog(), request, completion())
    request["messages"].append({"role": "assistant", "content": "In May."})
    gate.set()
    this_process().worker.wait()
    assert stored("estimated_tokens") == [(pg.count(REQUEST).total,)]


def run(code):
    opening = f"""
import promptgauge as pg
from promptgauge.recording import background, process, rows
def submit(number):
    background.submit(pg.UsageLog(), {REQUEST}, {{"prompt_tokens": number}})
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", opening + code], check=True, timeout=300)


@pytest.mark.slow
def test_the_queue_is_counted_and_written_at_exit():
    run("process.EXIT_COUNTING_SECONDS = 200\nfor number in range(20): submit(number)")
    assert stored("input_tokens, system_tokens") == [(number, 3) for number in range(20)]


def test_counting_that_hangs_does_not_hold_up_the_exit_or_lose_usage():
    run("""
import threading
process.EXIT_COUNTING_SECONDS = 0.1
rows.request_columns = lambda *args, **more: threading.Event().wait()
for number in range(3): submit(number)
""")
    assert stored("input_tokens, system_tokens") == [(number, None) for number in range(3)]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Forks a process that has threads.")
def test_a_forked_child_writes_its_own_calls_and_not_its_parents():
    run("""
import multiprocessing
process.EXIT_COUNTING_SECONDS = 200
submit(0)
submit(1)
child = multiprocessing.get_context("fork").Process(target=submit, args=[2])
child.start()
child.join()
""")
    assert stored("input_tokens, system_tokens") == [(0, 3), (1, 3), (2, 3)]


@pytest.mark.slow
def test_a_call_that_an_exit_handler_makes_is_counted_whenever_that_was_registered():
    run("""
import atexit, multiprocessing.util
atexit.register(submit, 1)
multiprocessing.util.Finalize(None, submit, [2], exitpriority=-5)
submit(0)
""")
    assert stored("input_tokens, system_tokens") == [(0, 3), (1, 3), (2, 3)]


@pytest.mark.skipif(sys.platform == "win32", reason="Sends a signal.")
def test_a_signal_handler_can_flush_in_the_middle_of_a_write():
    run("""
import os, signal, threading
from promptgauge.recording import inbox
write = inbox._File.write
def interrupted(file, line):
    if b'"input_tokens":1' in line and threading.current_thread() is threading.main_thread():
        inbox._File.write = write
        signal.raise_signal(signal.SIGTERM)
    write(file, line)
inbox._File.write = interrupted
signal.signal(signal.SIGTERM, lambda *_: os._exit(0 if pg.UsageLog().flush() else 1))
submit(0)
submit(1)
os._exit(2)
""")
    assert stored("input_tokens, system_tokens") == [(0, 3), (1, None)]
