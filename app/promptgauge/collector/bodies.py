"""A request's body as spans or records, within the collector's limits."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any, TypeVar

from promptgauge.core.bounds import plain_json
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.logs.otel import otlp, protobuf
from promptgauge.logs.otel.otlp import OtelSpan

MAX_BYTES = 64 * 1024 * 1024  # packed or unpacked, as the OTLP specification recommends
MAX_RECORDS = 100_000
MAX_VALUES = 4_000_000  # parsing turns two bytes into an object of a hundred or more
MAX_ATTRIBUTE_CHARACTERS = 2 * MAX_BYTES  # with each span's copy of its resource's

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
SPANS, LOGS = "Spans", "Logs"  # as they end the names of OTLP's fields

# Values are counted by these before anything is parsed. In protobuf, a short message's length is such a byte.
_VALUE_MARKS = {JSON: b"{[,", PROTOBUF: bytes(range(32))}
_ENTRY_CHARACTERS = 32  # what an attribute takes in memory besides its text

_Item = TypeVar("_Item")


class Refusal(Exception):
    """A request of which nothing is kept. With `retry_after`, in seconds, the sender should try it again."""

    def __init__(self, status: HTTPStatus, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


def too_large(limit: str = f"{MAX_BYTES // 2**20} MB") -> Refusal:
    """Make the refusal of a body that is over a limit."""
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body has more than {limit}. Send smaller batches.")


def unpacked(body: bytes) -> bytes:
    """Undo gzip, going no further than shows that the body is too large."""
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("The body is not whole gzip data, though Content-Encoding says gzip.") from None
    if len(content) > MAX_BYTES:
        raise too_large()
    return content


def spans_in(body: bytes, media_type: str, signal: str) -> list[OtelSpan]:
    """Read an OTLP export, whose `signal` is SPANS or LOGS."""
    _check_values(body, media_type)
    if media_type == PROTOBUF:
        return _bounded(_within_size(protobuf.spans_in(body) if signal == SPANS else protobuf.events_in(body)))
    export = _parsed(body)
    if not isinstance(export, dict) or (export and not isinstance(export.get(f"resource{signal}"), list)):
        raise InputError(f'The body is not an OTLP export in JSON, which is {{"resource{signal}": […]}}.')
    try:
        return _bounded(_within_size(otlp.spans_in(export)))
    except RecursionError:
        raise InputError("An attribute is nested too deeply.") from None


def records_in(body: bytes) -> list[tuple[int, Any]]:
    """Read JSON Lines, or one JSON object or list, as numbered records. A line that is not JSON gives None."""
    _check_values(body, JSON)
    whole = _parsed(body)
    if isinstance(whole, dict | list):
        return _bounded(enumerate(whole if isinstance(whole, list) else [whole], 1))
    if body.count(b"\n") > MAX_RECORDS:
        raise too_large(f"{MAX_RECORDS:,} lines")
    return list(_lines(body))


def request_in(body: bytes) -> Json:
    """Read one request to a model."""
    _check_values(body, JSON)
    request = plain_json(_parsed(body))
    if not isinstance(request, dict):
        raise InputError("The body is not a JSON object.")
    return request


def _lines(body: bytes) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.BytesIO(body), 1):
        if line.strip():
            yield number, _parsed(line)


def _parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _check_values(body: bytes, media_type: str) -> None:
    if len(body) > MAX_VALUES and len(body) - len(body.translate(None, _VALUE_MARKS[media_type])) > MAX_VALUES:
        raise too_large(f"{MAX_VALUES:,} values")


def _within_size(spans: Iterable[OtelSpan]) -> Iterator[OtelSpan]:
    """Pass spans on until they are too large. Each has its resource's attributes, so a small body can be gigabytes."""
    characters = 0
    for span in spans:
        characters += len(repr(span.attributes)) + _ENTRY_CHARACTERS * len(span.attributes)
        if characters > MAX_ATTRIBUTE_CHARACTERS:
            megabytes = MAX_ATTRIBUTE_CHARACTERS // 2**20
            raise too_large(f"{megabytes} MB of attributes, counting a resource's once for each of its spans")
        yield span


def _bounded(items: Iterable[_Item]) -> list[_Item]:
    taken = list(islice(items, MAX_RECORDS + 1))
    if len(taken) > MAX_RECORDS:
        raise too_large(f"{MAX_RECORDS:,} spans or records")
    return taken
