"""Loading the collector's inbox into the store, apart from the requests, which so never wait for the store."""

import logging
import threading
from contextlib import suppress
from pathlib import Path

from promptgauge.core.errors import InputError
from promptgauge.recording import inbox
from promptgauge.store.opening import open_store

PAUSE_SECONDS = 5.0
_STOP_SECONDS = 60.0

_logger = logging.getLogger("promptgauge")


class Loader:
    """A thread that brings the store up to date whenever rows wait."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._written = _inbox_bytes(home)  # only `note` adds to this, and only the thread to `_moved`
        self._moved = 0
        self._failure = ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="promptgauge-loader", daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        """The bytes of inbox lines that the store is not known to have."""
        return self._written - self._moved

    def note(self, written: int) -> None:
        """Count bytes that were just written to the inbox. One thread at a time may call this."""
        self._written += written

    def stop(self) -> bool:
        """Move what waits, and say whether the thread has ended. What is left stays in the inbox."""
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)
        return not self._thread.is_alive()

    def _work(self) -> None:
        self._move()
        while not self._stopping.wait(PAUSE_SECONDS):
            self._move()
        self._move()

    def _move(self) -> None:
        written = self._written
        if written == self._moved:
            return
        try:
            with open_store(self._home):  # which takes the inbox in
                pass
        except Exception as error:
            failure = str(error) if isinstance(error, InputError) else repr(error)
            if failure != self._failure:
                _logger.warning("Rows wait in %s until the store takes them. %s", inbox.folder(self._home), failure)
            self._failure = failure
            return
        if self._failure:
            _logger.warning("The store has taken the rows that waited.")
        self._moved, self._failure = written, ""


def _inbox_bytes(home: Path) -> int:
    size = 0
    for file in inbox.folder(home).glob("*.jsonl"):
        with suppress(FileNotFoundError):  # a report has just taken it in
            size += file.stat().st_size
    return size
