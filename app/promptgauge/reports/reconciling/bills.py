"""A provider's usage or cost export, read as lines to set against the log. Nothing is stored."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from promptgauge.catalog.logged_names import known_model
from promptgauge.catalog.units import Share
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.core.values import now, utc
from promptgauge.logs.files import LogFile, ReadOptions
from promptgauge.logs.records import read_records
from promptgauge.logs.tables.cells import Ambiguous, Cells, is_nothing
from promptgauge.logs.tables.reader import Table
from promptgauge.logs.tables.sums import says_total
from promptgauge.reports.periods import DAY, Period
from promptgauge.store.filters import midnight

PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic"}

# Each field's headings, best first. A spreadsheet may have rounded OpenAI's Unix times.
_STARTS = ("start_time_iso", "start_time", "starting_at", "usage_date_utc", "date", "day")
_ENDS = ("end_time_iso", "end_time", "ending_at")
_DOLLARS = ("amount_value", "value", "cost_usd")  # `value` is inside OpenAI's `amount`
_FIGURES = re.compile(
    r"(^|_)(amount|value|quantity|usd|requests|count|images|characters|seconds|sessions|bytes)$|tokens"
)
_KINDS: dict[Share, re.Pattern[str]] = {  # the first that matches
    "fees": re.compile(r"web.search"),
    "cache_write": re.compile(r"cache.(write|creation)"),
    "cache_read": re.compile(r"cache.read|(?<!un)cached"),
    "output": re.compile(r"output"),
    "input": re.compile(r"input"),
}
_FINE_TUNE = re.compile(r"ft[:-]([^:]*).*")
_VERSION_LAST = re.compile(r"claude (\w+) (3[\d.]*)", re.IGNORECASE)  # the catalog has claude-3-5-haiku
_HAS_MORE = re.compile(r'"has_more"\s*:\s*(true|false)')
_REFRESHED = re.compile(r'"data_refreshed_at"\s*:\s*"([^"]*)"')
_NEARLY_A_DAY = timedelta(hours=23)  # as when the clocks go forward
_MAX_DAYS = 3660


class Line(NamedTuple):
    """One line of an export. A cost export's has `usd`, and a usage export's has `usage`."""

    day: date
    model: str | None  # None where the export is not split by model, and for an item
    kind: Share | None = None
    item: str | None = None  # what was billed, if not tokens or searches
    usd: float | None = None
    list_usd: float | None = None  # before any discount
    tokens: float | None = None
    usage: Row | None = None  # in the log's columns

    @property
    def size(self) -> float:
        usage = self.usage or {}
        return float(abs(self.usd or 0) + usage.get("input_tokens", 0) + usage.get("output_tokens", 0))


@dataclass
class Bill:
    """What one provider's exports say."""

    provider: str
    lines: list[Line] = field(default_factory=list)
    days: dict[date, Period] = field(default_factory=dict)  # all that they cover, with or without usage
    taken: datetime = field(default_factory=now)  # they know nothing of later calls
    terms: set[str] = field(default_factory=set)  # which of batch, service_tier and region the usage is split by
    is_in_cents: bool = False  # each amount was rounded
    omits_priority: bool = False
    notices: list[Notice] = field(default_factory=list)


class _File(NamedTuple):
    name: str
    split_by: frozenset[str]  # the columns that tell its lines apart
    lines: dict[tuple[Any, ...], Line]  # by the line's time and labels
    bill: Bill  # without the lines
    has_more: bool


def read_bills(files: Sequence[LogFile]) -> list[Bill]:
    """Read exports, and join those of each provider. Raises InputError for any line that cannot be read."""
    if not files:
        raise InputError("Give at least one of the provider's usage or cost exports.")
    by_provider = defaultdict(list)
    for file in files:
        try:
            read = _read(file)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
        by_provider[read.bill.provider].append(read)
    return [_joined(own) for own in by_provider.values()]


@lru_cache(maxsize=1024)
def model_key(name: str) -> str:
    """Give one spelling for a model, however a log or an export names it. Bills name a fine-tune by its base."""
    if tuned := _FINE_TUNE.fullmatch(name):
        return f"ft:{model_key(tuned[1])}"
    model = known_model(name) or known_model(_VERSION_LAST.sub(r"claude \2 \1", name))
    return model.id if model else name.lower()


def _read(file: LogFile) -> _File:
    if file.size > MAX_BYTES:
        raise InputError(f"An export may have at most {MAX_BYTES // 2**20} MB. Export fewer days, or daily totals.")
    notices: list[Notice] = []
    records = []
    for number, record in read_records(file, notices):
        if isinstance(record, str):
            raise InputError(f"Line {number}: {record}")
        records.append((number, dict(_leaves(record))))
    plain = [record for _, record in records]
    headings = frozenset(heading for record in plain for heading in record)
    start = next((heading for heading in _STARTS if heading in headings), None)
    is_cost = "amount" in headings or not headings.isdisjoint(_DOLLARS)
    table = Table(plain, ReadOptions(rows="totals"), lambda: iter(plain)) if start else None
    if table is None or not (is_cost or table.has_usage or all(not _has_figures(record) for record in plain)):
        raise InputError(
            "This is not a usage or cost export of OpenAI or Anthropic: it needs a day, and tokens or an amount. "
            "Images, audio and tools are compared through the cost export."
        )

    def survey(kind: str) -> Iterator[str]:
        wanted = {"TIMESTAMP": (*_STARTS, *_ENDS), "DOUBLE": (*_DOLLARS, "list_price_usd", "quantity")}.get(kind, ())
        return (cell for record in plain for name in wanted if isinstance(cell := record.get(name), str))

    has_commas = any("," in cell for cell in survey("DOUBLE"))
    cells, lines = Cells(ReadOptions(decimal=None if has_commas else "point"), survey), {}
    bill = Bill("", notices=notices)
    for number, record in records:
        if any(isinstance(cell := record.get(name), str) and says_total(cell) for name in _STARTS):
            continue
        try:
            day = _add_period(
                bill.days, _cell(record, _STARTS, "TIMESTAMP", cells), _cell(record, _ENDS, "TIMESTAMP", cells)
            )
            if _has_figures(record):
                line = _cost_line(day, record, cells) if is_cost else _usage_line(day, table.row(record))
                key: tuple[Any, ...] = tuple(sorted(_labels(record).items()))
                while key in lines:  # lines that differ in a column that was left out
                    key = (*key, "again")
                lines[key] = line
        except InputError as error:
            raise InputError(f"Line {number}: {error}") from None
    _fill_gaps(bill.days)
    bill.provider = _provider(headings, list(lines.values()))
    amounts = [line.usd for line in lines.values() if line.usd is not None]
    bill.is_in_cents = bool(amounts) and all(abs(100 * usd - round(100 * usd)) < 1e-6 for usd in amounts)
    bill.omits_priority = "amount" in headings and "list_amount" not in headings
    bill.terms = {
        term for line in lines.values() for term in ("batch", "service_tier", "region") if term in (line.usage or {})
    }
    text = file.start(MAX_BYTES).decode("utf-8", "replace").replace("\0", "")  # a page's own fields are in no record
    if file.path:
        bill.taken = min(bill.taken, datetime.fromtimestamp(file.path.stat().st_mtime, UTC).replace(tzinfo=None))
    for moment in _REFRESHED.findall(text):
        with suppress(ValueError):
            bill.taken = min(bill.taken, utc(moment))
    pages = _HAS_MORE.findall(text)
    split_by = frozenset(name for record in plain for name in _labels(record))
    return _File(file.name, split_by, lines, bill, bool(pages) and "false" not in pages)


def _leaves(record: Json) -> Iterator[tuple[str, Any]]:
    """Give a record's fields by their own names, however deep. No export uses one name for two figures."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value)
        else:
            value = " ".join(value.split()) if isinstance(value, str) else value
            yield re.sub(r"\W+", "_", name.lower()).strip("_"), None if value == "--" or is_nothing(value) else value


def _labels(record: Json) -> dict[str, str]:
    return {name: str(cell) for name, cell in record.items() if cell is not None and not _FIGURES.search(name)}


def _has_figures(record: Json) -> bool:
    return any(cell is not None and _FIGURES.search(name) for name, cell in record.items())


def _cell(record: Json, headings: Sequence[str], kind: str, cells: Cells) -> Any:
    """Read the first of some columns that has a value. An amount may be a credit, and OpenAI writes 0 as 0E-6176."""
    heading = next((heading for heading in headings if record.get(heading) is not None), None)
    if heading is None:
        return None
    cell, (read, wanted) = record[heading], cells.readers[kind]
    try:
        if kind != "DOUBLE":
            return read(cell)
        text = re.sub(r"^0E-\d+$", "0", str(cell).strip())
        size, credits = re.subn(r"^(\$?)[-−]|^\((.*)\)$", r"\1\2", text)
        return read(size) * (-1 if credits else 1)
    except Ambiguous as error:
        raise InputError(f"{error}. Give the export as the provider wrote it.") from None
    except (ValueError, OverflowError, TypeError):
        raise InputError(f"{heading} should be {wanted}.") from None


def _add_period(days: dict[date, Period], start: datetime | None, end: datetime | None) -> date:
    """Note the time that a line covers, and give its day. An export's days may begin at a local midnight."""
    if start is None:
        raise InputError("It has no day.")
    if end is None or end <= start:
        start = midnight(start.date())
        end = start + DAY
    day = (start + DAY / 2).date() if end - start >= _NEARLY_A_DAY else start.date()
    known = days.get(day, Period(start, end))
    days[day] = Period(min(known.since, start), max(known.until, end))
    return day


def _fill_gaps(days: dict[date, Period]) -> None:
    """Cover the time between an export's lines, since it leaves out the days and hours that had no usage."""
    order = sorted(days)
    if order and (order[-1] - order[0]).days > _MAX_DAYS:
        raise InputError(f"Its days run from {order[0]} to {order[-1]}, so one of them must be wrong.")
    for day, later in pairwise(order):
        if days[day].until - days[day].since < _NEARLY_A_DAY or days[later].until - days[later].since < _NEARLY_A_DAY:
            days[day] = days[day]._replace(until=max(days[day].until, min(midnight(day) + DAY, days[later].since)))
            days[later] = days[later]._replace(since=max(days[day].until, min(midnight(later), days[later].since)))
        while days[later].since - (start := days[day].until) >= _NEARLY_A_DAY:
            day = (start + DAY / 2).date()
            days[day] = Period(start, min(start + DAY, days[later].since))


def _cost_line(day: date, record: Json, cells: Cells) -> Line:
    currency = record.get("currency") or record.get("amount_currency") or "usd"
    if str(currency).lower() != "usd":
        raise InputError(f"Its amount is in {str(currency)[:10]}, and the log's costs are in US dollars.")
    usd, list_usd = _cell(record, _DOLLARS, "DOUBLE", cells), _cell(record, ["list_price_usd"], "DOUBLE", cells)
    if usd is None:  # Anthropic's APIs give cents
        cents, list_cents = (_cell(record, [name], "DOUBLE", cells) for name in ("amount", "list_amount"))
        if cents is None:
            raise InputError("It has no amount.")
        usd, list_usd = cents / 100, None if list_cents is None else list_cents / 100
    named, what = record.get("model"), record.get("token_type") or record.get("cost_type")
    if item := record.get("line_item"):  # as in "batch api | gpt-5-mini-2025-08-07, cached input"
        subject, _, detail = str(item).rpartition("| ")[2].partition(", ")
        subject = subject.strip().removesuffix(" audio").removesuffix(" text")
        is_model = " " not in subject and (known_model(subject) or _kind(detail) not in (None, "fees"))
        named = subject if is_model else named
        what = (detail or "input") if is_model else item
    elif record.get("cost_type") not in (None, "token", "tokens"):
        what = record["cost_type"]
    elif not (named or what):
        what = record.get("description")
    kind = _kind(str(what or ""))
    if kind is None and what not in (None, "token", "tokens"):
        return Line(day, None, item=str(item or what)[:80], usd=usd)
    per = {"tokens": 1, "1000_tokens": 1000}.get(record.get("quantity_unit") or "")
    quantity = _cell(record, ["quantity"], "DOUBLE", cells) if per else None
    tokens = quantity * per if per and quantity is not None else None
    return Line(day, model_key(str(named)) if named else None, kind, usd=usd, list_usd=list_usd, tokens=tokens)


def _kind(words: str) -> Share | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(words.lower())), None)


def _usage_line(day: date, row: Any) -> Line:
    if not isinstance(row, dict) or not row.get("model"):
        raise InputError("It names no model, so its tokens have no price. Export the usage grouped by model.")
    if "input_tokens" not in row:
        raise InputError("It has no input tokens.")
    return Line(day, model_key(row["model"]), usage=row)


def _provider(headings: frozenset[str], lines: Sequence[Line]) -> str:
    if not headings.isdisjoint({"start_time", "start_time_iso"}):
        return "openai"
    if not headings.isdisjoint({"starting_at", "usage_date_utc"}):
        return "anthropic"
    makers = {model.maker.lower() for line in lines if (model := known_model(line.model))}
    if len(makers) != 1 or not makers <= PROVIDERS.keys():
        raise InputError("Neither its columns nor its models show it to be one export of OpenAI or of Anthropic.")
    return makers.pop()


def _joined(files: Sequence[_File]) -> Bill:
    """Put a provider's files together. Pages and projects add up, and a line that two files have counts once."""
    bill = Bill(files[0].bill.provider, taken=max(file.bill.taken for file in files))
    lines: dict[tuple[Any, ...], tuple[Line, _File]] = {}
    sources: dict[tuple[Any, ...], _File] = {}
    for file in files:
        for key, line in file.lines.items():
            known, other = lines.get(key, (line, file))
            # An earlier export's last day may have been unfinished.
            smaller, its_file = min((known, other), (line, file), key=lambda pair: pair[0].size)
            source = sources.setdefault((line.day, line.usage is None, line.usage and line.model), file)
            is_disputed = known.size != line.size and smaller.day < max(each.day for each in its_file.lines.values())
            if is_disputed or source.split_by != file.split_by:
                raise InputError(
                    f"{(other if is_disputed else source).name} and {file.name} both cover {line.day}, and it cannot "
                    "be told whether they hold the same usage. Give one of them."
                )
            lines[key] = (known, other) if known.size > line.size else (line, file)
        for day, period in file.bill.days.items():
            other_period = bill.days.get(day, period)
            bill.days[day] = Period(min(period.since, other_period.since), max(period.until, other_period.until))
        bill.terms |= file.bill.terms
        bill.is_in_cents |= file.bill.is_in_cents
        bill.omits_priority |= file.bill.omits_priority
        bill.notices += file.bill.notices
    bill.lines = [line for line, _ in lines.values()]
    if all(file.has_more for file in files):
        bill.notices.append(
            Notice("The reply has more pages (`has_more`), so only the days given are compared.", "cost")
        )
    return bill
