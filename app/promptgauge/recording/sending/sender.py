"""The thread that sends a route's rows, and when it does so."""

import atexit
import logging
import multiprocessing.util
import os
import random
import threading
import time
from contextlib import suppress

from promptgauge.core.schema import Row
from promptgauge.recording import inbox
from promptgauge.recording.sending.routes import FOLDER_PREFIX, SendingRoute
from promptgauge.recording.sending.shipping import NotSent, Shipping

GATHER_SECONDS = 1.0  # from a row's writing to its sending, so that rows go in batches
MAX_PAUSE_SECONDS = 30.0  # between tries in an outage, and between looks for what other processes left
EXIT_SECONDS = 5.0

_logger = logging.getLogger("promptgauge")


def append(route: SendingRoute, row: Row) -> None:
    """Write a checked row, to be sent soon."""
    inbox.append(route.home, row, route.subfolder)
    _sender(route).wake()


def resume(route: SendingRoute) -> None:
    """Start sending what earlier processes left, if they left anything."""
    with suppress(OSError):
        if any(route.spool.glob("*.jsonl")):
            _sender(route).wake()


def flush(route: SendingRoute, timeout: float | None) -> bool:
    """Say whether the collector has every row written so far, after trying for `timeout` seconds, or else once."""
    return _sender(route).flush(timeout, is_patient=timeout is not None)


class _Sender:
    """Decides when to ship: soon after a row is written, less and less often in an outage, and at once for a flush."""

    def __init__(self, route: SendingRoute) -> None:
        self._route = route
        self._shipping = Shipping(route)
        self._changed = threading.Condition()
        self._is_started = False
        self._due = time.monotonic() + MAX_PAUSE_SECONDS
        self._begun = self._ended = self._succeeded = 0  # the numbers of the latest tries that have
        self._wanted = 0  # the number of the try that a flush waits for
        self._failures = 0  # in a row
        self._why = ""
        self._not_before = 0.0  # as the collector asked

    def wake(self) -> None:
        with self._changed:
            soon = time.monotonic() + GATHER_SECONDS
            if self._start() and not self._failures and soon < self._due:
                self._due = soon
                self._changed.notify_all()

    def flush(self, timeout: float | None, *, is_patient: bool) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        if not self._start():
            return self._try()
        with self._changed:
            first = self._begun + 1  # a try that has begun may have missed the last row
            while True:
                self._wanted = self._begun + 1
                self._changed.notify_all()
                has_ended = self._changed.wait_for(
                    lambda: self._ended >= self._wanted or self._succeeded >= first, _left(deadline)
                )
                if self._succeeded >= first:
                    return True
                if not (has_ended and is_patient):
                    return False
                pause = max(GATHER_SECONDS / 2, self._not_before - time.monotonic())
                self._changed.wait_for(lambda: self._succeeded >= first, min(pause, _left(deadline) or 0))

    def _start(self) -> bool:
        with self._changed:
            if not self._is_started:
                try:
                    threading.Thread(target=self._work, name="promptgauge-sender", daemon=True).start()
                except RuntimeError:  # Python is exiting, or has no threads left
                    return False
                self._is_started = True
                # A child of multiprocessing ends without running atexit. The background recorder's turn is at 0.
                multiprocessing.util.Finalize(None, _send_at_exit, exitpriority=-1)
            return True

    def _work(self) -> None:
        self._point_out_strays()
        while True:
            with self._changed:
                while self._wanted <= self._begun and time.monotonic() < self._due:
                    self._changed.wait(self._due - time.monotonic())
            self._try()

    def _try(self) -> bool:
        with self._changed:
            self._begun += 1
            self._due = time.monotonic() + MAX_PAUSE_SECONDS
        try:
            self._shipping.send_all()
        except Exception as error:
            self._note_failure(error)
            return False
        with self._changed:
            self._ended = self._succeeded = self._begun
            if self._failures:  # rows that came meanwhile woke nobody
                self._due = time.monotonic() + GATHER_SECONDS
            self._failures, self._why = 0, ""
            self._changed.notify_all()
        return True

    def _note_failure(self, error: Exception) -> None:
        if str(error) != self._why:
            _logger.warning("Rows for %s wait in %s: %s.", self._route.address, self._route.spool, error)
        with self._changed:
            self._failures, self._why = self._failures + 1, str(error)
            asked = error.retry_after if isinstance(error, NotSent) else 0
            pause = min(GATHER_SECONDS * 2 ** min(self._failures - 1, 10), MAX_PAUSE_SECONDS)
            self._not_before = time.monotonic() + min(asked, MAX_PAUSE_SECONDS)
            self._due = max(self._not_before, time.monotonic() + pause * random.uniform(0.5, 1))
            self._ended = self._begun
            self._changed.notify_all()

    def _point_out_strays(self) -> None:
        """After a change of address, nothing else would ever look at them."""
        with suppress(OSError):
            files = inbox.folder(self._route.home).glob(f"{FOLDER_PREFIX}*/*.jsonl")
            for other in {file.parent for file in files} - {route.spool for route in [self._route, *_senders]}:
                _logger.warning(
                    "Rows for another address wait in %s. Move them to %s to send them.", other, self._route.spool
                )


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)


def _sender(route: SendingRoute) -> _Sender:
    if route not in _senders:
        _senders.setdefault(route, _Sender(route))
    return _senders[route]


def _send_at_exit() -> None:
    """Try once, briefly. What is left is sent by the next process to use the folder."""
    inbox.catch_up()
    while _senders:
        _, sender = _senders.popitem()
        sender.flush(EXIT_SECONDS, is_patient=False)


_senders: dict[SendingRoute, _Sender] = {}
atexit.register(_send_at_exit)  # before the background recorder registers, and so run after it
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_senders.clear)  # a child has none of the threads
