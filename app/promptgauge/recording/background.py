"""Recording without making the caller wait: the usage is written at once, and a thread adds the counts.

Both are whole lines with one id, which the store makes one row. So however a process ends, it can lose only counts.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.apis.streams.stream_ends import read_ends, stream_text
from promptgauge.catalog import resolve_or_estimate
from promptgauge.core import lifecycle
from promptgauge.core.response import Response
from promptgauge.core.schema import Row
from promptgauge.core.values import checked, now
from promptgauge.recording import capture as capturing
from promptgauge.recording import rows
from promptgauge.recording.process import this_process
from promptgauge.recording.recorder import CountColumns, Recorder, counted, outcome, read_or_warn, warning, write
from promptgauge.streaming import replay


class Snapshot(NamedTuple):
    """A request as it was sent."""

    request: Any
    characters: int


class Streamed(NamedTuple):
    """The body of a streamed response, as far as it was read."""

    body: bytes | bytearray


def snapshot(request: Any) -> Snapshot:
    """Copy a request as it is now, whatever its sender does to it later. Texts are shared, not copied."""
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
    address: str = "",
    count: CountColumns | None = None,
    **given: Any,
) -> Response | None:
    """Write a call's usage now, and its counts soon. Gives the response as it was read, and never raises.

    Args:
        request: As for `Recorder.record`, or a `snapshot` taken when it was sent.
        response: As for `Recorder.record`, or `Streamed`.
        error: What broke the response off.
        capture: An exchange log to write the whole call to as well.
        is_fetched: The response is an earlier call's, and is logged only if that ran in the background and has ended.
        address: Where the call went, which says who served it if nothing else does.
        count: Gives the request's columns, in place of the usual count.
        given: Columns, such as feature, customer, run, provider and time.
    """
    with logging_call(log):
        sent = snapshot(request)
        read, cut_short = _read(response, error)
        if is_fetched and (read.is_pending or read.is_background is False or not read.id):
            return read
        if not (is_fetched or given.get("time")):
            given["time"] = now()
        if isinstance(response, Streamed):
            given |= {"streamed": True, "unreported": True if cut_short else None}
        row = outcome(sent.request, read, given)
        if address:
            row = rows.host_columns(address, row) | row
        write(log, row)
        if capture:
            with warning("The exchange is not captured"):
                capturing.capture(capture, sent.request, read, row)
        if sent.request is not None or cut_short:
            job = partial(_add_counts, log, row, sent.request, None if passages is None else [*passages], count)
            this_process().count_later(partial(job, cut_short), sent.characters + len(cut_short))
        return read
    return None


@contextmanager
def logging_call(log: Recorder) -> Iterator[None]:
    """Turn a fault in logging a call into a warning, and a flush that is false."""
    with warning("The call is not logged"):
        try:
            yield
        except Exception:
            this_process().note_lost_call(log.home)
            raise


def _read(answer: Any, error: BaseException | None) -> tuple[Response, bytes | bytearray]:
    """Read what came back. Also gives the body of a stream that ended before its final usage."""
    cut_short: bytes | bytearray = b""
    if isinstance(answer, Streamed):
        ends = read_ends(answer.body)
        response = ends.response
        if not ends.is_reported and ends.api:
            cut_short = answer.body  # any output figure is from along the way, and not the last
            response = replace(response, usage=replace(response.usage, output_tokens=None))
    else:
        response = read_or_warn(error if answer is None and error else answer)
    if error is not None:
        response = replace(response, error=str(error) or type(error).__name__)
    return response, cut_short


def _add_counts(
    log: Recorder,
    row: Row,
    request: Any,
    passages: Sequence[str] | None,
    count: CountColumns | None,
    stream: bytes | bytearray,
) -> None:
    counts = counted(log, request, row.get("model"), passages, count)
    if stream and lifecycle.is_safe():
        with lifecycle.no_fork(), warning("The stream's output could not be counted"):
            tokens = replay(stream_text(stream), resolve_or_estimate(row.get("model", ""))).tokens
            counts |= checked({"counted_output_tokens": tokens})
    if counts:
        write(log, row | counts)
