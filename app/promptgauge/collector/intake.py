"""Keeping a request's rows. When a method here returns, its rows are synced to disk."""

import logging
import re
import sqlite3
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from promptgauge.catalog.calibration import Calibration, load_calibration
from promptgauge.collector import span_memory
from promptgauge.collector.bodies import Refusal
from promptgauge.collector.loader import Loader
from promptgauge.collector.reading import BatchReader, RejectedRecord
from promptgauge.collector.span_memory import RecentContext, SpanMemory
from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.logs.otel.calls import CallSpan, call_spans
from promptgauge.logs.otel.otlp import OtelSpan
from promptgauge.recording import inbox

MAX_BACKLOG = 1024**3  # bytes in the inbox that the store has not taken

# OpenTelemetry's exporters give a batch ten seconds in all, and drop it at once if told to wait for longer.
_RETRY_SECONDS = 5
_HANDOVER_SECONDS = 3.0  # for a collector that is stopping to let go of the folder
_WARNING_SECONDS = 60.0
_NOTE_SECONDS = 3600.0
_MAX_REMEMBERED = 10_000  # services, or topics of warnings
_MAX_NAMED = 3

_logger = logging.getLogger("promptgauge")


class Receipt(NamedTuple):
    rows: int
    rejected: list[RejectedRecord]
    notes: list[str]


class Intake:
    """The one collector of the state folder `home`. Any number of threads may call it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._claim = FileLock(
            home / "collector.lock", timeout=_HANDOVER_SECONDS, thread_local=False, mode=paths.file_mode(home)
        )
        spans = home / span_memory.FILE
        try:
            paths.make_home(home)
            self._claim.acquire()
            self._memory = SpanMemory(spans)
        except Timeout:
            raise InputError(f"Another collector is using {home}. Give each its own PROMPTGAUGE_HOME.") from None
        except OSError as error:
            raise InputError(f"{home} cannot hold the usage log: {error.strerror}. Set PROMPTGAUGE_HOME.") from None
        except sqlite3.Error as error:
            raise InputError(f"{spans} cannot be used: {error}. Deleting it loses no row.") from None
        self._inbox = inbox.SyncedWriter(home)
        self._context = RecentContext()
        self._with_calls: set[str] = set()  # the services that have sent any
        self._turn = threading.Lock()
        self._warned: dict[str, float] = {}
        self._failed: dict[str, Callable[[], int]] = {}  # the last write of each kind, if it failed
        self._loader = Loader(home)

    def take_spans(self, spans: list[OtelSpan]) -> Receipt:
        """Keep the spans or events that are calls to a model, apart from those that repeat others."""
        reader = BatchReader(self.calibration())
        read = reader.spans(self._context.completed(list(call_spans(spans))))

        def write() -> int:
            with self._memory.taking(read) as lines:
                reader.check((call for call, _ in read), self._memory.tree)
                return self._inbox.write(lines)

        self._write("spans", write)
        return self._receipt(sum(1 for _, row in read if row), reader, self._without_calls(read))

    def take_records(self, records: list[tuple[int, Any]]) -> Receipt:
        """Keep the rows of numbered inbox lines or log records."""
        reader = BatchReader(self.calibration())
        lines = [inbox.write_line(row) for row in reader.records(records)]
        self._write("lines", lambda: self._inbox.write(lines))
        return self._receipt(len(lines), reader, [])

    def check_room(self) -> None:
        """Refuse for now if too much waits for the store."""
        if self._loader.backlog > MAX_BACKLOG:
            message = f"More than {MAX_BACKLOG / 1024**3:g} GB of rows wait for the store. Try again."
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, _RETRY_SECONDS)

    def check_health(self) -> None:
        """Refuse while posts are refused. A write that failed is tried again, since no post may come to find out."""
        self.check_room()
        for kind, write in list(self._failed.items()):
            self._write(kind, write)

    def warn(self, topic: str, message: str, pause: float = _WARNING_SECONDS) -> None:
        """Tell the operator, at most once in `pause` seconds for a topic, since few exporters show their answers."""
        now = time.monotonic()
        if now >= self._warned.get(topic, now):
            if len(self._warned) > _MAX_REMEMBERED:
                self._warned.clear()
            self._warned[topic] = now + pause
            _logger.warning("%s", message)

    def close(self) -> bool:
        """Bring the store up to date if it can be, and let go of the folder. False if the store is still at work."""
        with self._turn:
            self._memory.close()
            self._context.close()
            self._inbox.close()
        self._claim.release()  # first, so that a successor need not wait for the store
        return self._loader.stop()

    def calibration(self) -> Calibration | None:
        """Give the saved calibration, or None with a warning if it cannot be read."""
        try:
            return load_calibration(self._home)
        except InputError as error:
            self.warn("calibration", f"The calibration is not applied: {error}")
            return None

    def _without_calls(self, read: list[tuple[CallSpan, Row | None]]) -> list[str]:
        """Name the services that have sent no call yet. Most of any service's spans are rightly no calls."""
        services = [(str(call.span.attributes.get("service.name", "unknown_service"))[:80], row) for call, row in read]
        if len(self._with_calls) > _MAX_REMEMBERED:
            self._with_calls.clear()
        self._with_calls.update(service for service, row in services if row)
        return [
            f"Nothing has been kept from the service {service!a} so far: none of its spans or events has token counts."
            for service in sorted({service for service, _ in services} - self._with_calls)[:_MAX_NAMED]
        ]

    def _receipt(self, rows: int, reader: BatchReader, more_notes: list[str]) -> Receipt:
        if reader.rejected:
            count, reason = len(reader.rejected), reader.rejected[0].reason
            self.warn("rejected", f"Rejected {count:,} of a request's spans or lines. The first: {reason}")
        notes = reader.notes() + more_notes
        for note in notes:
            self.warn(re.sub(r"[\d,]+ \w+|\d+%", "", note), note, _NOTE_SECONDS)  # one topic, whatever its counts
        return Receipt(rows, reader.rejected, notes)

    def _write(self, kind: str, write: Callable[[], int]) -> None:
        """Run a write that gives its size. Running one twice adds nothing."""
        with self._turn:
            try:
                size = write()
            except (OSError, sqlite3.Error) as error:
                self._failed[kind] = write
                message = f"The collector cannot write to its disk: {getattr(error, 'strerror', error)}. Try again."
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, _RETRY_SECONDS) from None
            self._loader.note(size)
            if size or self._failed.get(kind) is write:  # a post with no rows proves nothing
                self._failed.pop(kind, None)
