"""The thread that counts logged requests, so that no caller waits for a count."""

# Tokenizers need these two, which hook forks and the exit, and so cannot first be imported during either.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import threading
from collections import deque
from collections.abc import Callable

MAX_JOBS = 5_000
MAX_CHARACTERS = 64_000_000  # of the text that waiting jobs hold


class Worker:
    """Runs jobs in turn. A job must not raise."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: deque[tuple[Callable[[], object], int]] = deque()  # a job stays here until it is done
        self._characters = 0
        self.thread: threading.Thread | None = None

    def put(self, job: Callable[[], object], characters: int) -> bool:
        """Have a job run soon. False if too much waits already. Raises RuntimeError if no thread can be started."""
        with self._changed:
            if len(self._jobs) >= MAX_JOBS or self._characters > MAX_CHARACTERS:
                return False
            if self.thread is None:
                thread = threading.Thread(target=self._work, name="promptgauge-usage", daemon=True)
                thread.start()
                self.thread = thread
            self._jobs.append((job, characters))
            self._characters += characters
            self._changed.notify_all()
            return True

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until every job is done. False if the time ran out first."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._jobs, timeout)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
            self._jobs[0][0]()
            with self._changed:
                self._characters -= self._jobs.popleft()[1]
                self._changed.notify_all()
