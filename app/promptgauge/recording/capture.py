"""Writing whole exchanges, prompt text included, to a file that the user named."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from promptgauge.apis.responses.captured import without_secrets, write_response
from promptgauge.core.bounds import plain_json
from promptgauge.core.response import Response
from promptgauge.core.schema import Row
from promptgauge.inputs.rejections import read_rejection

_COLUMNS = ("id", "run", "labels", "feature", "customer", "document", "provider", "app_estimate")


def capture(path: Path, request: Any, response: Response, row: Row) -> None:
    """Append one line of an exchange log. It has the id of the call's row, so importing it counts nothing twice."""
    if response.error and not read_rejection(response.error):  # some hosts quote the key that they refuse
        response = replace(response, error="The call failed.")
    line = {
        "time": f"{row['time'].isoformat()}Z",
        **{name: row[name] for name in _COLUMNS if name in row},
        "request": without_secrets(plain_json(request)),
        "response": write_response(replace(response, region=row.get("region"))),
    }
    _append(path, json.dumps(line, separators=(",", ":")).encode() + b"\n")


def _append(path: Path, line: bytes) -> None:
    """Write all of the line or none, in turn with other threads and processes. Only its owner can read a new file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        start = file.seek(0, os.SEEK_END)
        if start:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a writer was killed in mid-line
                line = b"\n" + line
        try:
            rest = memoryview(line)
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(start)
            raise
