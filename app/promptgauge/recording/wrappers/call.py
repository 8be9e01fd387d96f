"""One call of a logged client. Whatever goes wrong here is a warning, and the call goes on."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, Self

from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.core.values import now
from promptgauge.recording.background import Streamed, logging_call, snapshot, submit
from promptgauge.recording.recorder import Recorder


class LogSettings(NamedTuple):
    log: Recorder
    columns: Row  # labels, and what else the caller said of every call
    passages: Sequence[str] | None = None
    capture: Path | None = None


class LoggedCall:
    """As a context, it logs the error that a call raises. `request` is None for fetching an earlier call's result."""

    def __init__(self, settings: LogSettings, request: Json | None, *, is_stream: bool = False) -> None:
        self.unparsed: Any = None  # an answer that was given and billed, whatever the SDK then makes of it
        self._settings, self._is_stream = settings, is_stream
        self._sent = None if request is None else snapshot(request)
        self._time, self._process = now(), os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and self._sent is not None:
            self.answered(self.unparsed or error)

    def answered(self, response: Any, error: BaseException | None = None) -> None:
        """Log what came back, in any form that `read_response` reads."""
        if os.getpid() != self._process:  # a stream that was open at a fork is the parent's to log
            return
        log, columns, passages, capture = self._settings
        is_fetched = self._sent is None
        given = columns if is_fetched else {**columns, "time": self._time}
        with logging_call(self._settings.log):
            submit(
                log,
                self._sent,
                response,
                passages=passages,
                error=error,
                capture=capture,
                is_fetched=is_fetched,
                **given,
            )

    def received(self, body: bytearray, error: BaseException | None) -> None:
        """Log a body as it came over the wire, and what broke it off, if anything did."""
        with logging_call(self._settings.log):
            is_events = self._is_stream and not body.startswith(b"{")  # a refusal is plain JSON
            self.answered(Streamed(body) if is_events else _parsed(body), error)


def _parsed(body: bytearray) -> Any:
    try:
        return json.loads(body)
    except ValueError:  # the caller did not read it all
        return None
