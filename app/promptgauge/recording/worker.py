"""The thread that counts logged requests, so that no caller waits for a count."""

import atexit
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import multiprocessing.util
import os
import threading
from collections import deque
from typing import Any, NamedTuple, Protocol

from promptgauge.core import forks

MAX_REQUESTS = 5_000  # waiting to be counted; a call beyond either limit is logged with its usage alone
MAX_CHARACTERS = 64_000_000
MAX_ROWS = 50_000  # waiting in all; beyond this the caller writes its own row
EXIT_SECONDS = 15.0  # for counting at exit; what is left then is logged with its usage alone

_THREAD = "promptgauge-usage"


class Snapshot(NamedTuple):
    request: Any
    characters: int


class Job(Protocol):
    sent: Snapshot

    def write(self, *, counted: bool) -> None: ...

    def let_go_of_text(self) -> None: ...


def put(job: Job) -> None:
    """Have a job written soon."""
    _queue.put(job)


def flush(timeout: float | None = None) -> bool:
    """Wait until all that was submitted is written. False if the time ran out first."""
    return _queue.wait_until_empty(timeout)


class _Queue:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """A forked child has no thread, and its parent's jobs are the parent's to write."""
        self._changed = threading.Condition()
        self._jobs: deque[Job] = deque()  # a job stays here until it is written
        self._requests = self._characters = 0
        self._started = self._closed = False

    def put(self, job: Job) -> None:
        if self._requests >= MAX_REQUESTS or self._characters > MAX_CHARACTERS:
            job.let_go_of_text()
        with self._changed:
            if len(self._jobs) < MAX_ROWS and not self._closed and self._start():
                self._jobs.append(job)
                self._tally(job, 1)
                self._changed.notify_all()
                return
        job.write(counted=self._closed)

    def catch_up(self) -> None:
        """Write what waits now, before a fork. A parent that makes a daemon ends at once, with no normal exit."""
        with self._changed:
            if self._jobs and threading.current_thread().name != _THREAD:
                last = self._jobs[-1]
                self._changed.wait_for(lambda: last not in self._jobs, EXIT_SECONDS)

    def wait_until_empty(self, timeout: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._jobs, timeout)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self.wait_until_empty(EXIT_SECONDS)
        with self._changed:
            for job in self._jobs:  # the one being counted may be written twice, under one id
                job.write(counted=False)

    def _start(self) -> bool:
        if not self._started:
            try:
                threading.Thread(target=self._work, name=_THREAD, daemon=True).start()
            except RuntimeError:  # Python is exiting, or has no threads left
                return False
            self._started = True
            # A child of multiprocessing ends without running atexit.
            multiprocessing.util.Finalize(None, self.close, exitpriority=0)
        return True

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
            with forks.no_fork():
                self._jobs[0].write(counted=True)
            with self._changed:
                self._tally(self._jobs.popleft(), -1)
                self._changed.notify_all()

    def _tally(self, job: Job, sign: int) -> None:
        if job.sent.request is not None:
            self._requests += sign
        self._characters += sign * job.sent.characters


_queue = _Queue()
atexit.register(_queue.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_queue.catch_up, after_in_child=_queue.reset)
