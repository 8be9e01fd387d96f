"""The thread that sends a route's rows, and when it does so."""

import logging
import random
import threading
import time
from contextlib import suppress
from pathlib import Path

from promptgauge.recording import inbox
from promptgauge.recording.sending.routes import FOLDER_PREFIX, SendingRoute
from promptgauge.recording.sending.shipping import NotSent, Shipping

GATHER_SECONDS = 1.0  # from a row's writing to its sending, so that rows go in batches
MAX_PAUSE_SECONDS = 30.0  # between tries in an outage, and between looks for what other processes left

_logger = logging.getLogger("promptgauge")


class Sender:
    """Decides when to ship: soon after a row is written, less and less often in an outage, and at once for a flush."""

    def __init__(self, route: SendingRoute, other_spools: list[Path]) -> None:
        self._route = route
        self._spools_in_use = {route.spool, *other_spools}
        self._shipping = Shipping(route)
        self._changed = threading.Condition()
        self._is_started = self._has_given_up = False
        self._due = time.monotonic() + MAX_PAUSE_SECONDS
        self._begun = self._ended = self._succeeded = 0  # the numbers of the latest tries that have
        self._wanted = 0  # the number of the try that a flush waits for
        self._failures = 0  # in a row
        self._why = ""
        self._not_before = 0.0  # as the collector asked

    def wake(self) -> None:
        """Have the spool sent soon."""
        with self._changed:
            soon = time.monotonic() + GATHER_SECONDS
            if self._start() and not self._failures and soon < self._due:
                self._due = soon
                self._changed.notify_all()

    def flush(self, timeout: float | None) -> bool:
        """Say whether the collector has every row so far, after trying for `timeout` seconds, or else once."""
        return self._send_now(timeout, is_patient=timeout is not None) and not self._shipping.has_rejected

    def send_at_exit(self, timeout: float) -> None:
        """Try briefly, and not again after a failure. What is left is sent by the next process to use the folder."""
        self._has_given_up = self._has_given_up or not self._send_now(timeout, is_patient=False)

    def _send_now(self, timeout: float | None, *, is_patient: bool) -> bool:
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
            for other in {file.parent for file in files} - self._spools_in_use:
                _logger.warning(
                    "Rows for another address wait in %s. Move them to %s to send them.", other, self._route.spool
                )


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)
