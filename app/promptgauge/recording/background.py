"""Recording without making the caller wait: a thread counts the requests and writes the rows."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.apis.streams.stream_ends import read_ends, stream_text
from promptgauge.catalog import resolve_or_estimate
from promptgauge.core import forks
from promptgauge.core.response import Response
from promptgauge.core.schema import Row
from promptgauge.core.values import checked, now
from promptgauge.recording import worker
from promptgauge.recording.capture import capture
from promptgauge.recording.recorder import Recorder, outcome, read_or_warn, warning, write
from promptgauge.recording.worker import Snapshot
from promptgauge.streaming import replay

NOT_LOGGED = "The call is not logged"

_SETTLED = object()


class Streamed(NamedTuple):
    """The body of a streamed response, as far as it was read."""

    body: bytes | bytearray


@dataclass(eq=False)
class _WaitingCall:
    log: Recorder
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
    log: Recorder,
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
        worker.put(_WaitingCall(log, snapshot(request), response, given, passages, error, capture, is_fetched))
