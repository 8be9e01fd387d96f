"""From a table's records to rows."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

from promptgauge.errors import InputError
from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import NOT_UTF8, LeftOut, known
from promptgauge.usage.importers.sources import Options
from promptgauge.usage.importers.table.cells import Ambiguous, Cells, is_nothing
from promptgauge.usage.importers.table.columns import KINDS, USAGE_FIELDS, match_columns
from promptgauge.usage.schema import TYPES, Row

TITLE = "table"
_LARGEST_WINDOW = 2_100_000
_MOST_COLUMNS = 1000
_ROW_NUMBER = re.compile(r"\d{1,9}")
_TOTAL = re.compile(r"(.+ |sub)?(totals?|sum|summe|gesamt(summe|ergebnis)?)( ?:| \(.*\))?", re.IGNORECASE)


class Table:
    """`sample` is the table's first records, from which its columns are matched."""

    def __init__(self, sample: list[Json], options: Options, all_records: Callable[[], Iterator[Json]]) -> None:
        self.sample = [flattened(record) for record in sample]
        self.header = list(dict.fromkeys(heading for record in self.sample for heading in record))[:_MOST_COLUMNS]
        self._options = options
        self._cells = Cells(options, lambda kind: _survey(kind, self.columns, map(flattened, all_records())))
        self._lenient = Cells(replace(options, dates=None, decimal="point"), lambda kind: iter(["13/1/2026"]))
        self._match()

    @property
    def has_usage(self) -> bool:
        return any(name in self.columns for name in USAGE_FIELDS)

    def notes(self) -> list[str]:
        notes = {
            "No column names the model, so the rows have no price.": "model"
            not in {*self.columns, *self._options.fill},
            "No column gives the date, so the rows are priced at today's rates.": "time" not in self.columns,
            "No column gives the output tokens, so the cost is of the input alone.": "output_tokens"
            not in self.columns,
            "No column gives the input tokens, so the cost is of the output alone.": (
                self.columns.keys().isdisjoint({"input_tokens", "uncached_input_tokens"})
            ),
            "The rows are read as totals of many requests.": self.holds_totals and "requests" not in self.columns,
        }
        return [note for note, applies in notes.items() if applies and self.has_usage]

    def questions(self) -> dict[str, str]:
        """The options that the sample cannot be read without, each with the reason."""
        questions: dict[str, str] = {}
        for (_, heading, read), record in product(self._readers, self.sample):
            try:
                read(record.get(heading))
            except Ambiguous as error:
                questions.setdefault(error.option, str(error))
            except (ValueError, OverflowError, TypeError):
                continue
        return questions

    def preview(self, most: int) -> list[Row]:
        """The first sound rows, as they would be imported."""
        found: list[Row] = []
        for record in self.sample[:100]:
            with suppress(InputError):
                if not isinstance(row := self.row(record), LeftOut):
                    found.append(row)
        return found[:most]

    def row(self, record: Json) -> Row | LeftOut:
        """The row is checked already. Raises Ambiguous for the whole table, and any other InputError for the row."""
        record = flattened(record)
        if not record.keys() <= self._seen and len(self.header) < _MOST_COLUMNS:  # JSON may bring a column late
            self.header += [heading for heading in record if heading not in self._seen]
            self.sample.append(record)
            self._match()
        if self._is_total(record):
            return LeftOut("holding the table's own total")
        row: Row = {}
        for name, heading, read in self._readers:
            try:
                if (value := read(record.get(heading))) is not None:
                    row[name] = value
            except Ambiguous:
                raise
            except UnicodeError:
                raise InputError(NOT_UTF8) from None
            except (ValueError, OverflowError, TypeError):
                wanted = self._cells.readers[KINDS[name]][1]
                raise InputError(f"{heading[:60]} should be {wanted}, not “{str(record[heading])[:40]}”.") from None
        return self._completed(row)

    def _match(self) -> None:
        matched = match_columns(self.header, self._fits)
        if "input_tokens" in matched and "uncached_input_tokens" not in matched and self._cache_exceeds_input(matched):
            matched["uncached_input_tokens"] = matched.pop("input_tokens")
        chosen = {name: heading and self._heading(heading) for name, heading in self._options.columns.items()}
        matched = {name: heading for name, heading in matched.items() if heading not in chosen.values()}
        self.columns: dict[str, str] = known(matched | chosen)
        self._seen = set(self.header)
        self._readers = [(name, heading, self._cells.readers[KINDS[name]][0]) for name, heading in self.columns.items()]
        self._model = self.columns.get("model", "")
        self._thoughts_apart = "thoughts" in self.columns.get("reasoning_tokens", "").lower()  # as Gemini has them
        self.holds_totals = "requests" in self.columns or self._looks_like_totals()

    def _heading(self, wanted: str) -> str:
        found = [heading for heading in self.header if heading.casefold() == wanted.strip().casefold()]
        if not found:
            raise InputError(f"There is no column “{wanted}”. The columns are {', '.join(self.header)[:400]}.")
        return wanted if wanted in found else found[0]

    def _fits(self, name: str, heading: str) -> bool:
        filled = [record[heading] for record in self.sample if not is_nothing(record.get(heading))][:50]
        if KINDS[name] == "VARCHAR":
            return not any(isinstance(cell, list | dict | bytes) for cell in filled)
        return sum(_glance(self._lenient, KINDS[name], cell) is not None for cell in filled) * 2 >= len(filled)

    def _sampled(self, columns: dict[str, str], name: str) -> list[int]:
        """A field's numbers, with 12.000 read as the sample's other cells show."""
        cells = Cells(self._options, lambda kind: _survey(kind, columns, self.sample))
        return [_glance(cells, "BIGINT", record.get(columns.get(name, ""))) or 0 for record in self.sample]

    def _cache_exceeds_input(self, matched: dict[str, str]) -> bool:
        """Which shows that the table's input leaves out the cache."""
        columns = [self._sampled(matched, name) for name in ("input_tokens", "cache_read_tokens", "cache_write_tokens")]
        cached = [0 < given < read + written for given, read, written in zip(*columns, strict=True) if read + written]
        return sum(cached) * 10 > len(cached)

    def _looks_like_totals(self) -> bool:
        """Sums by day, as providers' consoles export them, must not be priced as single long requests."""
        sizes = self._sampled(
            self.columns, "input_tokens" if "input_tokens" in self.columns else "uncached_input_tokens"
        )
        is_from_anthropic = not self._seen.isdisjoint({"usage_date_utc", "starting_at"})
        return is_from_anthropic or sum(size > _LARGEST_WINDOW for size in sizes) * 10 > len(sizes)

    def _is_total(self, record: Json) -> bool:
        model = record.get(self._model)
        if model and type(model) is str:
            return _says_total(model)
        opening = next((cell for cell in record.values() if not is_nothing(cell)), None)
        return isinstance(opening, str) and _says_total(opening)

    def _completed(self, row: Row) -> Row | LeftOut:
        if "clock" in row and (clock := row.pop("clock")) and "time" in row and row["time"].year < 9999:
            row["time"] += clock
        if "cache_write_5m_tokens" in row:
            row.setdefault("cache_write_tokens", row.pop("cache_write_5m_tokens") + row.get("cache_write_1h_tokens", 0))
        cached = row.get("cache_read_tokens", 0) + row.get("cache_write_tokens", row.get("cache_write_1h_tokens", 0))
        if "uncached_input_tokens" in row:
            row.setdefault("input_tokens", row.pop("uncached_input_tokens") + cached)
        if cached > row.get("input_tokens", cached):
            raise InputError(
                "More input is cached than there is input. Is the input column the input without the cache?"
            )
        if self._thoughts_apart and "reasoning_tokens" in row:
            row["output_tokens"] = row.get("output_tokens", 0) + row["reasoning_tokens"]
        if row.get("service_tier") == "batch":
            row["batch"] = True
        if "input_tokens" not in row and "output_tokens" not in row and row.get("status") != "error":
            if self.holds_totals and "model" not in row:
                return LeftOut("for periods with no usage")
            if "unreported" not in row:
                raise InputError("This row has no input or output tokens.")
        if "model" in self.columns and "time" in self.columns and row.keys().isdisjoint({"model", "time", "id"}):
            raise InputError("This row has neither a model nor a time, so it may be a total.")
        if "time" not in row and _ROW_NUMBER.fullmatch(row.get("id", "")):
            del row["id"]  # next month's file starts at 1 again
        if self.holds_totals:
            row.setdefault("requests", None)
        if "input_tokens" not in row or ("output_tokens" not in row and "output_tokens" in self.columns):
            row.setdefault("unreported", row.get("status") != "error")
        if "status" not in self.columns:
            row["status"] = "ok"
        return row


def _survey(kind: str, columns: dict[str, str], records: Iterable[Json]) -> Iterator[str]:
    headings = [heading for name, heading in columns.items() if KINDS[name] == kind]
    for record in records if headings else ():
        yield from (cell for heading in headings if isinstance(cell := record.get(heading), str))


def _glance(cells: Cells, kind: str, cell: Any) -> Any:
    try:
        return cells.readers[kind][0](cell)
    except (ValueError, OverflowError, TypeError):
        return None


def flattened(record: Json) -> Json:
    """Nested objects as dotted headings, and a provider's usage object as the columns that it means."""
    if dict not in map(type, record.values()):
        return record
    flat: Json = {}
    pending = [("", record)]
    for prefix, fields in pending:
        for key, value in fields.items():
            if not isinstance(value, dict):
                flat[prefix + key] = value
            elif key == "usage" and not prefix and (usage := _usage(value)):
                flat |= usage
            elif prefix.count(".") < 3:
                pending.append((f"{prefix}{key}.", value))
    return flat


@lru_cache(maxsize=256)
def _says_total(cell: str) -> bool:
    return len(cell) < 100 and bool(_TOTAL.fullmatch(cell.strip()))


def _usage(usage: Json) -> Json:
    try:
        columns = known(rows.usage_columns(usage))
    except InputError:  # its cells are then read one by one, and the bad one named
        return {}
    return {} if columns.pop("unreported") else {name: columns[name] for name in TYPES if name in columns}
