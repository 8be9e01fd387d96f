"""The calls of any number of logs, each once, in the order in which they were sent."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import PurePath
from typing import Any

from promptgauge.apis.responses.captured import stored_response
from promptgauge.catalog.logged_names import model_name
from promptgauge.core.bounds import plain_json
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.identity import call_key, derived_id, digest, fullness, part_shared_ids
from promptgauge.core.notices import Notice, of_kind
from promptgauge.core.response import Response
from promptgauge.core.schema import TYPES
from promptgauge.core.times import read_time
from promptgauge.core.values import checked
from promptgauge.logs.base import NAMED_LABELS, Record, known, object_in
from promptgauge.logs.files import Damaged, LogFile, find_files, uploaded
from promptgauge.logs.formats import has_id
from promptgauge.logs.reading import Reading, related_files
from promptgauge.logs.records import as_record
from promptgauge.logs.sharing import SharingReader

_LONGEST_PATH = 4096


@dataclass
class ExchangeLog:
    exchanges: list[Exchange] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)  # of the calls, by which another file's repeats are known
    problems: list[str] = field(default_factory=list)  # each names its file and line
    notices: list[Notice] = field(default_factory=list)  # about the costs
    others: list[LogFile] = field(default_factory=list)  # the files that are no logs, such as a single request


def files_of(source: Any) -> list[LogFile]:
    """Give the files of a path, text, bytes, a list of records or of paths, or a mapping of file names to bytes."""
    if isinstance(source, Mapping) and source and all(isinstance(data, bytes) for data in source.values()):
        return [uploaded(name, data) for name, data in source.items()]
    items = source if isinstance(source, list | tuple) else [source]
    if items and all(map(_is_path, items)):
        files = find_files(items)
        names = Counter(PurePath(file.name).name for file in files)
        return [replace(file, name=name) if names[name := PurePath(file.name).name] == 1 else file for file in files]
    if isinstance(source, str | bytes):
        return [uploaded("", source.encode(errors="replace") if isinstance(source, str) else source)]
    return [replace(uploaded("", b""), records=lambda: _listed(items))]


def gather(files: Sequence[LogFile]) -> ExchangeLog:
    """Read the files' calls, and join the records of each. Requests are left unread, for `read_requests`."""
    log, related = ExchangeLog(), related_files(files)
    calls: dict[str, Exchange] = {}
    for file in files:
        try:
            reading = Reading(replace(file), related)  # a copy, so that a workbook that it opens is let go
        except InputError as error:
            if isinstance(error, Damaged) and len(files) > 1:  # one alone may be a request in another language
                log.problems.append(f"{file.name}: {error}")
                continue
            reading = None
        if reading is None or not reading.has_calls:
            log.others.append(file)
            continue
        try:
            keyed = list(_keyed(reading))
        except InputError as error:
            log.problems.append(f"{file.name}: {error}" if file.name else str(error))
            continue
        if doubtful := sum(key in calls and _is_unmarked(exchange) for key, exchange in keyed):
            rows = plural(doubtful, "record")
            log.problems.append(f"{file.name}: left out {rows} with no time and no id that another file has too.")
        for key, exchange in keyed:
            calls[key] = _joined(calls[key], exchange) if key in calls else exchange
        place = f"{file.name}, line" if file.name else "Item" if file.records else "Line"
        log.problems += [f"{place} {row.line}: {row.reason}" for row in reading.report.bad_rows]
        log.notices += [notice for notice in of_kind(reading.report.notices, "cost") if notice not in log.notices]
    log.exchanges, log.keys = list(calls.values()), set(calls)
    if all(exchange.time for exchange in log.exchanges):
        log.exchanges.sort(key=lambda exchange: exchange.time or 0)
    return log


def read_requests(exchanges: Sequence[Exchange]) -> list[str]:
    """Read each call's body into its `request`, and say which cannot be read."""
    reader, problems = SharingReader(), []
    for number, exchange in reversed(list(enumerate(exchanges, 1))):
        try:
            request = reader.request_of(exchange)
        except InputError as error:
            request = None
            problems.append(f"The request of call {number} cannot be read. {error}")
        exchange.model = exchange.model or (request.model if request else _named_model(exchange.body))
        exchange.request = request
        if exchange.history is None:
            exchange.body = request.body if request else None
    return problems[::-1]


def _keyed(reading: Reading) -> Iterator[tuple[str, Exchange]]:
    """Yield a file's calls, each with the key that its row has in the usage log."""
    seen: Counter[bytes] = Counter()
    table, keys, calls, exchanges = reading.table, [], [], []
    for exchange in reading.exchanges():
        if exchange.response is None and exchange.body is None:
            _read_stated(exchange)
        response = exchange.response or Response()
        call_id = exchange.id or response.id
        if exchange.digest or not has_id(exchange) or (table and table.holds_totals and exchange.time):
            content = exchange.digest or digest(repr(exchange.stated))
            seen[content] += 1
            call_id = derived_id(content, seen[content])
        facts = {
            "id": call_id,
            "time": exchange.time or response.time,
            "model": model_name(exchange.model or _named_model(exchange.body), response.model),
            "customer": exchange.labels.get("customer"),
        }
        calls.append(known(facts) | response.usage.reported())
        keys.append(exchange.stated.get("row_key") or call_key(calls[-1]))
        exchanges.append(exchange)
    if table:
        part_shared_ids(calls, keys, is_export=table.is_export)
    yield from zip(keys, exchanges, strict=True)


def _is_unmarked(exchange: Exchange) -> bool:
    """Say whether nothing tells a call from an equal one."""
    return not (has_id(exchange) or exchange.time or (exchange.response and exchange.response.time))


def _read_stated(exchange: Exchange) -> None:
    """Fill in an exchange from its table's row. An import has no need to, and is the quicker for it."""
    row = checked({name: value for name, value in exchange.stated.items() if name in TYPES})
    error = row.get("error_kind", "an error") if row.get("status") == "error" else None
    exchange.response = replace(stored_response(row), error=error)
    exchange.id, exchange.run, exchange.model = row.get("id"), row.get("run"), row.get("requested_model")
    exchange.time = read_time(row["time"]) if "time" in row else None
    exchange.labels = row.get("labels", {}) | known({name: row.get(name) for name in NAMED_LABELS})
    exchange.project = exchange.labels.get("project")


def _joined(earlier: Exchange, later: Exchange) -> Exchange:
    """Join two records of a call. It keeps its first place and the fullest request, and takes the fuller response."""
    fuller = max(earlier, later, key=lambda one: fullness(one.response.usage.reported() if one.response else {}))
    earlier.response, earlier.stated = fuller.response or earlier.response or later.response, fuller.stated
    if later.body is not None and (earlier.body is None or (earlier.is_partial and not later.is_partial)):
        earlier.body, earlier.history, earlier.is_partial = later.body, later.history, later.is_partial
    for name in ("model", "provider", "time", "run", "conversation", "project", "project_parents", "first_prompt"):
        setattr(earlier, name, getattr(earlier, name) or getattr(later, name))
    return earlier


def _named_model(body: Any) -> str | None:
    """Find the model of a request that is not read, so that its usage can still be priced."""
    model = object_in(body).get("model")
    return model if isinstance(model, str) else None


def _is_path(source: Any) -> bool:
    """Take any short line that is not JSON for a path, so that a mistyped one is not counted as a prompt."""
    if isinstance(source, str):
        return 0 < len(source) < _LONGEST_PATH and source.isprintable() and not source.lstrip().startswith(("{", "["))
    return isinstance(source, PathLike)


def _listed(items: Sequence[Any]) -> Iterator[Record]:
    for number, item in enumerate(items, 1):
        try:
            yield number, as_record(plain_json(item))
        except InputError as error:
            yield number, str(error)
