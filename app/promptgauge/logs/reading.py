"""A whole log, or a folder of them, as exchanges in the order in which they were sent."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from promptgauge.core.bounds import plain_json
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.text import decode
from promptgauge.logs import format_of
from promptgauge.logs.base import LogFormat, object_in
from promptgauge.logs.exchanges import Exchanges
from promptgauge.logs.files import LogFiles, loaded
from promptgauge.logs.sharing import SharingReader

_PlacedValue = tuple[str, Any]  # where it stands, and its value or the InputError of why it has none


@dataclass
class ExchangeLog:
    exchanges: list[Exchange] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each names its file and line


def read_exchanges(source: Any) -> ExchangeLog | None:
    """Read the calls of a log, each once. None if the source is no log, as a single request is not.

    `source` is a path, text, bytes, a list of records or of paths, or a mapping of file names to their bytes.
    """
    log = ExchangeLog()
    calls: dict[object, tuple[str, Exchange]] = {}
    unknown: list[str] = []
    is_log = False
    for name, records in _files(loaded(source)):
        records = _with_bare_requests(records)
        if any(isinstance(record, dict) and format_of(record) for _, record in records):
            is_log = True
            _read_file(records, calls, log.problems)
        else:
            unknown.append(f"{name} is not a log or a transcript, and was left out.")
    if not is_log:
        return None
    log.problems += unknown
    placed = list(calls.values())
    if all(exchange.time for _, exchange in placed):
        placed.sort(key=lambda call: call[1].time or 0)
    log.exchanges = _with_requests(placed, log.problems)
    return log


def _read_file(records: list[_PlacedValue], calls: dict[object, tuple[str, Exchange]], problems: list[str]) -> None:
    readers: dict[type[LogFormat], LogFormat] = {}
    for place, record in records:
        try:
            if not isinstance(record, dict):
                raise record if isinstance(record, InputError) else InputError("This is not a JSON object.")
            log_format = format_of(record)
            if log_format is None and any(known.IS_TRANSCRIPT for known in readers):
                continue  # an agent's own bookkeeping, of which each version has new kinds
            if log_format is None:
                raise InputError("This record holds no request, response or usage.")
            if log_format not in readers:
                readers[log_format] = log_format(lambda: (item for _, item in records if isinstance(item, dict)))
            for found in readers[log_format].read(record):
                if isinstance(found, Exchange):
                    _keep(calls, place, found, may_repeat=log_format is not Exchanges)
                elif isinstance(found, InputError):
                    problems.append(f"{place}: {found}")
        except (InputError, RecursionError) as error:
            problems.append(f"{place}: {error}")


def _keep(calls: dict[object, tuple[str, Exchange]], place: str, exchange: Exchange, *, may_repeat: bool) -> None:
    """Add a call. One that is logged again keeps its first place and request, and takes the fuller response."""
    call_id = exchange.id or (exchange.response.id if exchange.response else None)
    if call_id not in calls:
        calls[call_id or exchange] = place, exchange
        return
    first_place, earlier = calls[call_id]
    if not may_repeat and exchange.body not in (None, earlier.body):  # two calls under one id
        calls[exchange] = place, exchange
        return
    fuller = max(earlier, exchange, key=lambda one: (one.response and one.response.usage.output_tokens) or 0)
    calls[call_id] = first_place, replace(earlier, body=earlier.body or exchange.body, response=fuller.response)


def _with_requests(placed: list[tuple[str, Exchange]], problems: list[str]) -> list[Exchange]:
    reader, exchanges, unread = SharingReader(), [], []
    for place, exchange in reversed(placed):
        try:
            request = None if exchange.body is None else reader.read(exchange.body, exchange.run)
        except InputError as error:
            request = None
            unread.append(f"{place}: The request cannot be read. {error}")
        model = exchange.model or (request.model if request else _named_model(exchange.body))
        exchanges.append(replace(exchange, request=request, body=request.body if request else None, model=model))
    problems += reversed(unread)
    return exchanges[::-1]


def _named_model(body: Any) -> str | None:
    """Find the model of a request that cannot be read, so that its usage can still be priced."""
    model = object_in(body).get("model")
    return model if isinstance(model, str) else None


def _with_bare_requests(records: list[_PlacedValue]) -> list[_PlacedValue]:
    """Take several requests, one to a line, as an exchange log with no usage."""
    bare = {place for place, record in records if _is_bare_request(record)}
    if len(bare) < 2:
        return records
    return [(place, {"request": record} if place in bare else record) for place, record in records]


def _is_bare_request(record: Any) -> bool:
    if not isinstance(record, dict) or format_of(record):
        return False
    return "messages" in record or "contents" in record or {"model", "input"} <= record.keys()


def _files(source: Any) -> Iterator[tuple[str, list[_PlacedValue]]]:
    if isinstance(source, LogFiles):
        yield from ((name, _records(data, f"{name}, line")) for name, data in source.items())
    elif isinstance(source, str | bytes):
        yield "The text", _records(source, "Line")
    else:
        items = source if isinstance(source, list | tuple) else [source]
        yield "The list", [(f"Item {number}", _plain(item)) for number, item in enumerate(items, 1)]


def _plain(item: Any) -> Any:
    try:
        return plain_json(item)
    except InputError as error:
        return error


def _records(content: str | bytes, place: str) -> list[_PlacedValue]:
    """Read one JSON value, or else a value on each line.

    UTF-8 is left to the JSON parser, so that a character that was torn in writing spoils only its own line.
    """
    if isinstance(content, bytes) and b"\0" in content[:4]:  # UTF-16, whose lines cannot be found in its bytes
        try:
            content = decode(content)
        except InputError as error:
            return [(f"{place} 1", error)]
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    whole = _parsed(data)
    if isinstance(whole, list):
        return [(f"{place} 1, item {number}", item) for number, item in enumerate(whole, 1)]
    if isinstance(whole, dict):
        return [(f"{place} 1", whole)]
    lines = (line.strip(b"\t ,") for line in data.splitlines())
    return [(f"{place} {number}", _parsed(line)) for number, line in enumerate(lines, 1) if line]


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        return InputError(f"This is not valid JSON: {error.msg.lower().removesuffix(' at')} at column {error.colno}.")
    except UnicodeError:
        return InputError("This is not UTF-8 text, or it was cut short.")
    except (ValueError, RecursionError):
        return InputError("This JSON is nested too deeply, or holds a number that is too long.")
