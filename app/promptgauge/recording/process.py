"""All that recording keeps open in a process, and the order in which an exit closes it."""

import logging
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from time import monotonic

from promptgauge.core import lifecycle
from promptgauge.core.schema import Row
from promptgauge.recording import inbox
from promptgauge.recording.sending.routes import SendingRoute
from promptgauge.recording.sending.sender import Sender
from promptgauge.recording.worker import Worker

EXIT_COUNTING_SECONDS = 15.0
EXIT_SENDING_SECONDS = 5.0

_logger = logging.getLogger("promptgauge")


class RecordingProcess:
    """A log is named by its state folder, and by the route to its collector if it has one."""

    def __init__(self) -> None:
        self.worker = Worker()
        self.open_streams: dict[Callable[[], None], object] = {}  # each key logs its stream as far as it was read
        self._writers: dict[tuple[Path, SendingRoute | None, bool], inbox.Writer] = {}
        self._senders: dict[SendingRoute, Sender] = {}
        self._incomplete: set[Path] = set()
        self._warned: set[Hashable] = set()
        self._is_closed = False

    def append(self, home: Path, route: SendingRoute | None, row: Row) -> None:
        """Write a checked row. After an OSError it waits in memory for the next row, a flush or the exit."""
        # The worker has files of its own. A signal handler may wait for it while interrupting a caller's write.
        key = home, route, threading.current_thread() is self.worker.thread
        if key not in self._writers:
            self._writers.setdefault(key, inbox.Writer(home, route.subfolder if route else ""))
        self._writers[key].append(row)
        if route and self._is_closed:
            self.sender(route).send_at_exit(EXIT_SENDING_SECONDS)
        elif route:
            self.sender(route).wake()

    def count_later(self, job: Callable[[], object], characters: int) -> None:
        """Have the worker run a job. Where Python is exiting, or has no threads left, the caller runs it."""
        try:
            if self._is_closed:
                job()
            elif not self.worker.put(job, characters):
                self.warn_once("busy", "Calls come faster than they can be counted, so some get no components.")
        except RuntimeError:
            job()

    def sender(self, route: SendingRoute) -> Sender:
        """Give the sender of a route's rows."""
        if route not in self._senders:
            self._senders.setdefault(route, Sender(route, [each.spool for each in list(self._senders)]))
        return self._senders[route]

    def note_lost_call(self, home: Path) -> None:
        """Remember that a call got no row, so that no flush says that every call has one."""
        self._incomplete.add(home)

    def warn_once(self, topic: Hashable, message: str) -> None:
        """Warn of something that would otherwise be said for every call."""
        if topic not in self._warned:
            self._warned.add(topic)
            _logger.warning("%s", message)

    def flush(self, home: Path, route: SendingRoute | None, timeout: float | None) -> bool:
        """Count, write and send what waits for a log, and say whether it has every call."""
        start = monotonic()
        steps = [self.worker.wait(timeout), home not in self._incomplete]
        steps += [writer.flush() for key, writer in list(self._writers.items()) if key[:2] == (home, route)]
        if route:
            steps.append(self.sender(route).flush(None if timeout is None else timeout - (monotonic() - start)))
        return all(steps)

    def close(self) -> None:
        """Finish each stage before the one that it feeds. A call that is logged after this does all of them itself."""
        for finish in list(self.open_streams):
            finish()
        self._is_closed = True
        self.worker.wait(EXIT_COUNTING_SECONDS)
        for writer in list(self._writers.values()):
            writer.flush()
        for sender in list(self._senders.values()):
            sender.send_at_exit(EXIT_SENDING_SECONDS)


def this_process() -> RecordingProcess:
    """Give the recording state of the process that asks."""
    return lifecycle.owned(RecordingProcess)
