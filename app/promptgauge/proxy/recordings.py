"""One recording from its start to its end, and the recordings that were made before."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.proxy.server import PassThrough, listen
from promptgauge.proxy.upstreams import point_at
from promptgauge.proxy.writer import Writer

_FOLDER = "recordings"


class Recording:
    """The calls that pass through the recorder while `started` lasts. They are added to the exchange log `out`."""

    def __init__(self, command: Sequence[str], out: Path | None, *, feature: str | None = None, port: int = 0) -> None:
        self._listener = listen(port)
        self._feature = feature
        self.launch = point_at(f"http://127.0.0.1:{self._listener.getsockname()[1]}", command, os.environ)
        self.out = _private_log(out, command)
        self._start = self.out.stat().st_size
        self.problems: Counter[str] = Counter()
        self.requests = self.calls = 0  # known at the end

    @contextmanager
    def started(self) -> Iterator[None]:
        """Forward and record. When this ends, every call is in the log, and a log that is empty is removed."""
        writer = Writer(self.out, self._feature, self._report)
        server = PassThrough(self.launch.upstreams, writer.keep, self._report)
        try:
            with server.serving(self._listener):
                yield
        finally:
            writer.close()
            self.requests, self.calls = server.requests, writer.calls
            with suppress(OSError):
                if not self.out.stat().st_size:
                    self.out.unlink()

    def written(self) -> Path | bytes:
        """Give the log if this recording began it, or else the lines that it added. Empty if there are none."""
        with suppress(OSError), self.out.open("rb") as log:
            log.seek(self._start)
            return log.read() if self._start else self.out
        return b""

    def save_rejected(self, body: Json, error: str) -> Path:
        """Write a rejected call beside the log, as one record that `count` and `fit` take."""
        file = self.out.with_suffix(".rejected.json")
        with open(file, "w", encoding="utf-8", opener=paths.opener) as opened:
            json.dump({"request": body, "error": error}, opened, indent=2)
        return file

    def _report(self, problem: str) -> None:
        self.problems[problem] += 1


def recent_recordings() -> list[Path]:
    """List the logs that `promptgauge record` wrote and that still exist, the latest first."""
    logs = {entry.resolve() for entry in (paths.home() / _FOLDER).glob("*.jsonl") if entry.is_file()}
    return sorted(logs, key=lambda log: log.stat().st_mtime, reverse=True)


def _private_log(out: Path | None, command: Sequence[str]) -> Path:
    """Make the log, or take up one that exists, for its owner alone. One outside the state folder is linked there."""
    program = re.sub(r"\W+", "-", Path(command[0]).stem) if command else "calls"
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{program}-{os.getpid()}.jsonl"
    try:
        log = out.expanduser().absolute() if out else paths.make_subfolder(paths.home(), _FOLDER) / name
        if log.exists() and not (log.is_file() and _is_exchange_log(log)):
            raise InputError(f"{log} exists, and is not an exchange log. Name another file.")
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch(0o600)
        log.chmod(0o600)
    except OSError as error:
        raise InputError(f"The log cannot be written to {error.filename}: {error.strerror}.") from None
    if out:
        with suppress(OSError):  # it is then only missing from the Run page's list
            (paths.make_subfolder(paths.home(), _FOLDER) / name).symlink_to(log)
    return log


def _is_exchange_log(file: Path) -> bool:
    with file.open("rb") as opened:
        return b'{"time":'.startswith(opened.read(8))
