"""Posting a spool's lines to the collector, and remembering how far each file has been answered for."""

import codecs
import gzip
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from promptgauge.core import lifecycle, paths
from promptgauge.recording import inbox
from promptgauge.recording.sending.routes import LINES_PATH, TOKEN_VARIABLE, SendingRoute

ANSWER_SECONDS = 10.0

_BATCH_BYTES = 512 * 1024

_logger = logging.getLogger("promptgauge")


class NotSent(Exception):
    """The collector has not answered for some lines. `retry_after` is the seconds that it asked us to wait."""

    def __init__(self, why: str, retry_after: float = 0) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class Shipping:
    """Empties a spool into its collector."""

    def __init__(self, route: SendingRoute) -> None:
        self._route = route
        self._client: Any = None
        self.has_rejected = False

    def send_all(self) -> None:
        """Send every whole line that is in the spool. Raises NotSent or OSError."""
        if not self._route.has_files():
            return
        spool = paths.make_subfolder(self._route.home, inbox.FOLDER, self._route.subfolder)
        try:
            with FileLock(spool / "sending.lock", timeout=ANSWER_SECONDS, mode=paths.file_mode(spool)):
                for file in sorted(spool.glob("*.jsonl")):
                    self._send_file(file)
        except Timeout:
            raise NotSent("another process is still sending") from None

    def _send_file(self, file: Path) -> None:
        if not os.access(file, os.R_OK):  # another user's, and theirs to send
            return
        is_finished = inbox.is_finished(file)  # asked first, so that no line can follow
        progress = file.with_suffix(".sent")
        try:
            position = int(progress.read_bytes())
        except (OSError, ValueError):  # sending a line again does no harm
            position = 0
        for lines in _batches(file, position):
            if kept := [line for line in lines if not line.isspace()]:  # the others were erased
                self._keep_rejected(file, kept, self._post(kept))
            position += sum(map(len, lines))
            with suppress(OSError), open(progress, "wb", opener=paths.opener) as note:
                note.write(b"%d" % position)
        if is_finished:
            for path in (progress, inbox.lock_path(file), file):
                path.unlink(missing_ok=True)

    def _post(self, lines: list[bytes]) -> list[Any]:
        """Give what the collector rejected, having kept the rest."""
        headers = {"content-type": "application/x-ndjson", "content-encoding": "gzip"}
        if self._route.token:
            headers["authorization"] = f"Bearer {self._route.token}"
        content = gzip.compress(b"".join(lines), compresslevel=1)
        try:
            answer = self._http().post(self._route.address + LINES_PATH, content=content, headers=headers)
        except Exception as error:  # whose own words may quote a header
            raise NotSent(f"it cannot be reached, or did not answer ({type(error).__name__})") from None
        with suppress(ValueError, LookupError, TypeError):  # a proxy's sign-in page says 200 too
            receipt = answer.json()
            if answer.status_code in (200, 400) and receipt["accepted"] + len(receipt["rejected"]) > 0:
                return list(receipt["rejected"])
        if answer.status_code in (401, 403):
            raise NotSent(f"it answered {answer.status_code}. Set {TOKEN_VARIABLE} to the collector's token")
        if answer.status_code in (429, 503):
            wait = answer.headers.get("retry-after", "")
            raise NotSent(f"it is behind ({answer.status_code})", float(wait) if wait.isdecimal() else 0)
        raise NotSent(f"it answered {answer.status_code}, and not as a promptgauge collector does")

    def _keep_rejected(self, file: Path, lines: list[bytes], rejected: list[Any]) -> None:
        if rejected:
            kept = file.with_suffix(".unread")
            with open(kept, "ab", opener=paths.opener) as unread:
                unread.writelines(lines[each["line"] - 1] for each in rejected)
            self.has_rejected = True
            _logger.warning(
                "The collector rejected %d lines, kept in %s. %s", len(rejected), kept, rejected[0]["reason"]
            )

    def _http(self) -> Any:
        if self._client is None:
            with lifecycle.no_fork():
                import httpx2

                codecs.lookup("idna")  # which connecting would import, and a child forked then would never find
                self._client = httpx2.Client(timeout=ANSWER_SECONDS)
        return self._client


def _batches(file: Path, position: int) -> Iterator[list[bytes]]:
    lines: list[bytes] = []
    size = 0
    for line in inbox.whole_lines(file, position):
        lines.append(line)
        size += len(line)
        if size >= _BATCH_BYTES:
            yield lines
            lines, size = [], 0
    if lines:
        yield lines
