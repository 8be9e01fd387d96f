"""Writing calls to the log, in a process of its own, so that no work or fault there can hold a call up."""

import logging
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

from promptgauge.core.response import Response
from promptgauge.inputs.rejections import read_rejection
from promptgauge.proxy.calls import WireCall
from promptgauge.recording import background
from promptgauge.recording.capture import capture
from promptgauge.recording.recorder import Recorder, outcome, warning
from promptgauge.recording.rows import host_columns

MAX_WAITING_BYTES = 1 << 29

_logger = logging.getLogger("promptgauge")


class Writer:
    """The near end of that process. `report` gets a sentence for each fault, from another thread."""

    def __init__(self, out: Path, feature: str | None, report: Callable[[str], None]) -> None:
        self.calls = 0
        self._report = report
        self._waiting: SimpleQueue[WireCall | None] = SimpleQueue()
        self._bytes_given = self._bytes_sent = 0  # each has one writing thread
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(out), feature or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of the terminal's Ctrl+C. It ends when its input does
        )
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._send, self._hear)]
        for thread in self._threads:
            thread.start()

    def keep(self, call: WireCall) -> None:
        """Have a call written soon."""
        self.calls += 1
        if self._bytes_given - self._bytes_sent > MAX_WAITING_BYTES:
            self._report("A call is not recorded, since calls came faster than they could be written.")
        else:
            self._bytes_given += call.request.size
            self._waiting.put(call)

    def close(self) -> None:
        """Wait until every call is written."""
        self._waiting.put(None)
        for thread in self._threads:
            thread.join()
        if status := self._process.wait():
            self._report(f"The process that writes the log ended early, with status {status}. Calls may be missing.")

    def _send(self) -> None:
        pipe = cast(IO[bytes], self._process.stdin)
        for call in iter(self._waiting.get, None):
            with suppress(OSError):  # `close` reports that the process is gone
                pickle.dump(call, pipe)
                pipe.flush()
            self._bytes_sent += call.request.size
        with suppress(OSError):
            pipe.close()

    def _hear(self) -> None:
        with cast(IO[bytes], self._process.stdout) as lines:
            for line in lines:
                self._report(line.decode(errors="replace").strip())


def _write(call: WireCall, out: Path, feature: str, recorder: Recorder) -> None:
    request, response = None, Response()
    with warning("A request was forwarded, but cannot be read"):
        request = call.read_request()
    with warning("A response was forwarded, but cannot be read"):
        response = call.read_response()
    if (call.status or 0) >= 400 and not read_rejection(response.error or ""):  # its words may quote a key
        _logger.warning("A call was answered with status %d.", call.status)
    row = outcome(request, response, {"time": call.time, "feature": feature or None})
    row = host_columns(call.address, row) | row
    with warning(f"A call is not in {out}"):
        capture(out, request, response, row)
    if feature:
        given: dict[str, Any] = {name: row.get(name) for name in ("id", "time", "feature")}
        background.submit(recorder, request, response, address=call.address, streamed=call.is_stream, **given)


def _main(out: str, feature: str) -> None:
    _logger.addHandler(logging.StreamHandler(sys.stdout))
    recorder = Recorder(send_to=None if feature else "")
    with suppress(EOFError, pickle.UnpicklingError):  # the recorder has ended, or was killed
        while True:
            _write(pickle.load(sys.stdin.buffer), Path(out), feature, recorder)
    recorder.flush()


if __name__ == "__main__":
    _main(*sys.argv[1:])
