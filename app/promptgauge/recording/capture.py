"""Writing whole exchanges, prompt text included, to a file that the user named."""

import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from promptgauge.apis import API_NAMED, format_of, read_body
from promptgauge.apis.requests.accounting import CALL_OPTIONS, Fields, Known, Variants
from promptgauge.apis.responses.captured import write_response
from promptgauge.core import notices
from promptgauge.core.bounds import plain_json
from promptgauge.core.errors import InputError
from promptgauge.core.identity import digest
from promptgauge.core.request import Block, Media, Other, ToolResult
from promptgauge.core.response import Response
from promptgauge.core.schema import Row
from promptgauge.inputs.rejections import read_rejection

_COLUMNS = ("id", "run", "labels", "feature", "customer", "document", "provider", "app_estimate")

LEFT_OUT = "[left out]"

# `known.py` does not look inside these, and a search engine's key or a server's headers may be there.
_CONFIGURATION = ("plugins", "web_search_options")
# The texts and structures that are kept of a configuration, or of a tool that the provider runs.
_SETTINGS = frozenset(
    """type name id model text value effort category threshold engine version server_label server_name
    server_description mcp_server_name allowed_tools require_approval allowed_domains blocked_domains tools description
    search_context_size execution parameters cache_control ttl citations default_config configs""".split()  # noqa: SIM905
)
_BEARER = re.compile(r"(?i)(token|salt)$")  # known fields that are credentials all the same
_CAPTIONS = {"title", "context"}  # of a file, which the model reads as text
_LINK = re.compile(r"(?is)\s*[a-z][a-z0-9+.-]{0,10}://(?:[^/]*@)?(.*)")  # the group is without any password


def capture(path: Path, request: Any, response: Response, row: Row) -> None:
    """Append one line of an exchange log. It has the id of the call's row, so importing it counts nothing twice."""
    if response.error and not read_rejection(response.error):  # some hosts quote the key that they refuse
        response = replace(response, error="The call failed.")
    line = {
        "time": f"{row['time'].isoformat()}Z",
        **{name: row[name] for name in _COLUMNS if name in row},
        "request": None if request is None else known_fields(plain_json(request)),
        "response": write_response(replace(response, region=row.get("region"))),
    }
    _append(path, json.dumps(line, separators=(",", ":")).encode() + b"\n")


def known_fields(body: Any) -> Any:
    """Copy what is known to be a request's prompt or settings. Any other text becomes LEFT_OUT, as it may be a secret.

    The field itself stays, so that the gap shows, and the count's range is open wherever it was.
    """
    format_name = format_of(body) if isinstance(body, dict) else None
    if format_name is None:
        return _settings(body)
    kept = _kept(body, API_NAMED[format_name].KNOWN)
    if not _has_link(kept):
        return kept
    try:
        paths = list(_files(block for message in read_body(kept, format_name).messages for block in message.blocks))
    except InputError:  # then it has no count to keep
        paths = [()]
    for path in paths:
        kept = _without_links(kept, path)
    return kept


def _files(blocks: Iterable[Block]) -> Iterator[notices.Path]:
    """Find the files, and the blocks that are not understood and may be files. No count rests on their links."""
    for block in blocks:
        if isinstance(block, ToolResult):
            yield from _files(block.blocks)
        elif isinstance(block, Media) or (isinstance(block, Other) and not (block.text or block.definitions)):
            yield block.path


def _has_link(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_link, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and bool(_LINK.fullmatch(value))


def _without_links(value: Any, path: notices.Path = ()) -> Any:
    """Replace each link below a path. Any part of one may be a secret, so a short digest only tells them apart."""
    if isinstance(value, dict):
        keys = path[:1] or value.keys() - _CAPTIONS
        return {key: _without_links(it, path[1:]) if key in keys else it for key, it in value.items()}
    if isinstance(value, list):
        return [it if path and at != path[0] else _without_links(it, path[1:]) for at, it in enumerate(value)]
    link = _LINK.fullmatch(value) if isinstance(value, str) else None
    return f"https://left-out.invalid/{digest(link[1]).hex()[:8]}" if link else value


def _kept(value: Any, known: Known, name: str = "") -> Any:
    if isinstance(value, list):
        return [_kept(item, known, name) for item in value]
    if not isinstance(value, dict):
        return value
    fields = known.kinds.get(known.kind_of(value)) if isinstance(known, Variants) else known
    if fields is None:  # a kind that only the provider has: one of its own tools, or else a part of the conversation
        return _settings(value) if name == "tools" else value
    return {key: _kept_field(key, item, fields) for key, item in value.items()}


def _kept_field(key: str, value: Any, fields: Fields) -> Any:
    if key in fields.inside:
        return _kept(value, fields.inside[key], key)
    if key in fields.read:
        is_gemini_tool = "functionDeclarations" in fields.inside
        return _settings(value) if is_gemini_tool or key in _CONFIGURATION else value
    is_known = key in fields.settled or key in fields.opens
    return _settings(value) if is_known and not (key in CALL_OPTIONS.settled or _BEARER.search(key)) else _hidden(value)


def _settings(value: Any) -> Any:
    if isinstance(value, list):
        return [_settings(item) for item in value]
    if isinstance(value, dict):
        return {key: _settings(item) if key in _SETTINGS else _hidden(item) for key, item in value.items()}
    return value


def _hidden(value: Any) -> Any:
    return value if not value or isinstance(value, int | float) else LEFT_OUT


def _append(path: Path, line: bytes) -> None:
    """Write all of the line or none, in turn with other threads and processes. Only its owner can read the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
            mode = os.fstat(file.fileno()).st_mode
            if stat.S_ISREG(mode) and mode & 0o077:
                os.fchmod(file.fileno(), mode & stat.S_IRWXU)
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
