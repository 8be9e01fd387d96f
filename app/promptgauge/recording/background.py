"""Recording without making the caller wait: a thread counts the requests and writes the rows."""

import atexit
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import multiprocessing.util
import os
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.apis.streams.stream_ends import read_ends, stream_text
from promptgauge.catalog import resolve_or_estimate
from promptgauge.core import forks
from promptgauge.core.response import Response
from promptgauge.recording.capture import capture
from promptgauge.recording.schema import Row
from promptgauge.recording.values import checked, now
from promptgauge.streaming import replay
from promptgauge.usage_log import UsageLog, outcome, read_or_warn, warning, write

NOT_LOGGED = "The call is not logged"

MAX_REQUESTS = 5_000  # waiting to be counted; a call beyond either limit is logged with its usage alone
MAX_CHARACTERS = 64_000_000
MAX_ROWS = 50_000  # waiting in all; beyond this the caller writes its own row
EXIT_SECONDS = 15.0  # for counting at exit; what is left then is logged with its usage alone

_THREAD = "promptgauge-usage"
_SETTLED = object()


class Snapshot(NamedTuple):
    request: Any
    characters: int


class Streamed(NamedTuple):
    """The body of a streamed response, as far as it was read."""

    body: bytes | bytearray


@dataclass(eq=False)
class _WaitingCall:
    log: UsageLog
    sent: Snapshot
    answer: Any
    given: Row
    passages: Sequence[str] | None
    error: BaseException | None
    capture: Path | None
    is_fetched: bool
    row: Row | None = None  # once settled; it stays None for a call that is not to be logged
    to_count: Streamed | None = None  # a stream that ended before its final usage
    _settling: threading.Lock = field(default_factory=threading.Lock)

    def write(self, *, counted: bool) -> None:
        """Write the row, with our counts or with the usage alone. Written twice, it has one id."""
        with warning(NOT_LOGGED):
            self.settle()
            row, stream = self.row, self.to_count
            if row is None:
                return
            if counted and stream and forks.is_safe():
                with warning("The stream's output could not be counted"):
                    tokens = replay(stream_text(stream.body), resolve_or_estimate(row.get("model", ""))).tokens
                    row = row | checked({"counted_output_tokens": tokens})
            write(self.log, self.sent.request if counted else None, row, self.passages)

    def let_go_of_text(self) -> None:
        with warning(NOT_LOGGED):
            self.settle()
        self.sent, self.to_count = Snapshot(None, 0), None

    def settle(self) -> None:
        """Read the answer and capture the exchange, once."""
        with self._settling:
            answer, self.answer = self.answer, _SETTLED
            if answer is _SETTLED:
                return
            response = self._read(answer)
            if self.is_fetched and (response.is_pending or response.is_background is False or not response.id):
                return
            self.row = outcome(self.sent.request, response, self.given)
            if self.to_count:
                self.row["unreported"] = True
            if self.capture:
                with forks.no_fork(is_awaited=True), warning("The exchange is not captured"):
                    capture(self.capture, self.sent.request, response, self.row)

    def _read(self, answer: Any) -> Response:
        if isinstance(answer, Streamed):
            ends = read_ends(answer.body)
            response = ends.response
            self.given["streamed"] = True
            if not ends.is_reported and ends.api:
                self.to_count = answer  # any output figure is from along the way, and not the last
                response = replace(response, usage=replace(response.usage, output_tokens=None))
        else:
            response = read_or_warn(self.error if answer is None and self.error else answer)
        if self.error is None:
            return response
        return replace(response, error=str(self.error) or type(self.error).__name__)


def snapshot(request: Any) -> Snapshot:
    """The request as it is now, whatever its sender does to it later. Texts are shared, not copied."""
    characters = 0

    def copy(value: Any) -> Any:
        nonlocal characters
        kind = type(value)
        if kind is str:
            characters += len(value)
        elif kind is dict:
            return {key: copy(item) for key, item in value.items()}
        elif kind is list or kind is tuple:
            return [copy(item) for item in value]
        return value

    if isinstance(request, Snapshot):
        return request
    with warning("The request could not be copied, so only its usage is logged"):
        if not (isinstance(request, dict) and isinstance(tools := request.get("tools"), list)):
            return Snapshot(copy(request), characters)
        # Schemas are most of a request's objects, and are not edited between calls.
        return Snapshot({**copy({**request, "tools": None}), "tools": tools.copy()}, characters)
    return Snapshot(None, 0)


def submit(
    log: UsageLog,
    request: Any,
    response: Any,
    *,
    passages: Sequence[str] | None = None,
    error: BaseException | None = None,
    capture: Path | None = None,
    is_fetched: bool = False,
    **given: Any,
) -> None:
    """Log an exchange soon. Never raises.

    Args:
        request: As for `UsageLog.record`, or a `snapshot` taken when it was sent.
        response: As for `UsageLog.record`, or `Streamed`.
        error: What broke the response off.
        capture: An exchange log to write the whole call to as well.
        is_fetched: The response is an earlier call's, and is logged only if that ran in the background and has ended.
        given: Columns, such as feature, customer, run, provider and time.
    """
    with warning(NOT_LOGGED):
        if not (is_fetched or given.get("time")):
            given["time"] = now()
        passages = None if passages is None else [*passages]
        _queue.put(_WaitingCall(log, snapshot(request), response, given, passages, error, capture, is_fetched))


def flush(timeout: float | None = None) -> bool:
    """Wait until all that was submitted is written. False if the time ran out first."""
    return _queue.wait_until_empty(timeout)


class _Queue:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """A forked child has no thread, and its parent's jobs are the parent's to write."""
        self._changed = threading.Condition()
        self._jobs: deque[_WaitingCall] = deque()  # a job stays here until it is written
        self._requests = self._characters = 0
        self._started = self._closed = False

    def put(self, job: _WaitingCall) -> None:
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

    def _tally(self, job: _WaitingCall, sign: int) -> None:
        if job.sent.request is not None:
            self._requests += sign
        self._characters += sign * job.sent.characters


_queue = _Queue()
atexit.register(_queue.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_queue.catch_up, after_in_child=_queue.reset)
