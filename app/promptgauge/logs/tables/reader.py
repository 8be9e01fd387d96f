"""From a table's records to what each states, under the usage table's names."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

from promptgauge.apis.responses.reported import UNSETTLED, settle_total, to_usage
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.identity import is_placeholder
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.core.values import typed
from promptgauge.logs.base import LeftOut, known
from promptgauge.logs.checks import packed_figures, unread_figures
from promptgauge.logs.files import ReadOptions
from promptgauge.logs.tables import totals
from promptgauge.logs.tables.cells import CURES, Ambiguous, Cells, is_nothing
from promptgauge.logs.tables.columns import (
    LABEL,
    USAGE_FIELDS,
    kind_of,
    says_only_input,
)
from promptgauge.logs.tables.flattening import flattened
from promptgauge.logs.tables.matching import Matching
from promptgauge.logs.tables.sums import PivotLabels, Sums, find_sums, is_one_request, says_total

TITLE = "table"
SAMPLE_RECORDS = 1000
_ROW_NUMBER = re.compile(r"\d{1,9}")
_CACHE_HIT = re.compile(r"(.*\.)?(is[_ ]?)?(cached|(from[_ ]?cache)|cache[_ ]?hit)", re.IGNORECASE)
_NAMING = frozenset({"model", "time", "id", "feature", "customer", "document"})
_LONGEST_KEY_NAME = 32
_OPTIONAL = ("logged_cost_usd", "app_estimate")  # a cost does not rest on these
_OPENROUTER = "model_permaslug"  # a heading that only its exports have
_OWN_KEYS_COST = "byok_usage_inference"  # what the host charged for a call on the user's own key
_REMARK = LeftOut("holding only a title or a note")
_OWN_TOTAL = LeftOut("holding the table's own total")


class Table:
    """`sample` is the table's first records, from which its columns are matched."""

    def __init__(self, sample: list[Json], options: ReadOptions, all_records: Callable[[], Iterator[Json]]) -> None:
        self._first_records = [flattened(record) for record in sample]
        self._is_normalised = any(isinstance(record.get("usage"), dict) for record in sample)  # by its API's reader
        self._pivot = PivotLabels(self._first_records)
        self._matching = Matching(list(self._pivot.all_filled(self._first_records)), options)
        self._options = options
        self._all_records = all_records
        self._restart()
        self._cells = Cells(options, lambda kind: _survey(kind, self.columns, map(flattened, all_records())))
        self._choose_readers()
        self._study_sample()

    @property
    def sample(self) -> list[Json]:
        return self._matching.sample

    @property
    def header(self) -> list[str]:
        return self._matching.header

    @property
    def columns(self) -> dict[str, str]:
        return self._matching.columns

    @property
    def unread(self) -> list[str]:
        return self._matching.unread

    @property
    def is_export(self) -> bool:
        return self._matching.is_export

    @property
    def has_usage(self) -> bool:
        return any(name in self.columns for name in USAGE_FIELDS)

    @property
    def fills_labels(self) -> bool:
        """Whether this is a pivot table, whose rows take labels from those above."""
        return self.sample != self._first_records

    def notices(self) -> list[Notice]:
        """Say what the table lacks, and what was assumed of it."""
        named = {*self.columns, *self._options.fill}
        assumed = {
            "No column names the model, so the rows have no price.": "model" not in named,
            "No column gives the date, so the rows are priced at today's rates.": "time" not in named,
            "No column gives the output tokens, so the cost is of the input alone.": "output_tokens" not in named,
            "No column gives the input tokens, so the cost is of the output alone.": (
                named.isdisjoint({"input_tokens", "uncached_input_tokens"})
            ),
            "This is OpenRouter's export, so it is the provider of every row, whichever host served it.": (
                _OPENROUTER in self._matching.seen and "provider" in self.columns
            ),
            "The rows are read as totals of many requests.": self.holds_totals and "requests" not in named,
            "The input is read as leaving out the cache, which is added to it.": self._cache_is_apart,
            "The input is read as leaving out the cache. If it includes it, use --cache included.": (
                self._cache_is_in_doubt and "input_tokens" not in named
            ),
            "The input is read as including the cache. If it leaves it out, as Anthropic's does, use --cache apart.": (
                self._cache_is_in_doubt and "input_tokens" in named
            ),
            "Each run's tokens grow with every row. If they are running totals, the cost is far too high.": (
                self._may_be_running
            ),
            "Some rows are marked as cached, and are priced in full. If a gateway answered them, they were free.": any(
                str(record.get(heading)).lower() == "true"
                for heading in filter(_CACHE_HIT.fullmatch, self.header if "cache_read_tokens" not in named else ())
                for record in self.sample
            ),
        }
        return [Notice(text, "cost") for text, applies in assumed.items() if applies and self.has_usage]

    def check(self, *, is_json: bool = False) -> None:
        """Raise InputError if the rows cannot be read until the user says how."""
        if not self.has_usage:
            raise InputError(
                f"No column of input or output tokens was found among: {', '.join(self.header)[:400]}. "
                "Name it, as in --column input_tokens=HEADING. "
                "A provider's cost export is for `promptgauge usage reconcile`."
            )
        if is_json and self.unread and not self._options.columns:
            raise InputError(
                "This JSON is in no known format, and it is not clear what these fields count: "
                f"{', '.join(self.unread)[:400]}. Name them, as in --column cache_read_tokens=FIELD."
            )
        for option, why in self._questions.items():  # the others are asked at their line
            raise InputError(f"{why}. Use {CURES[option]}.")

    def questions(self) -> dict[str, str]:
        """The options that the sample cannot be read without, each with the reason."""
        questions = dict(self._questions)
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
        for record in self._first_records[:100]:
            with suppress(InputError):
                if not isinstance(row := self.row(record), LeftOut):
                    found.append(row)
        self._restart()
        return found[:most]

    def adds_to_its_cells(self) -> bool:
        """Say whether the figures themselves show cache or thinking to be apart, which version 2 did not see."""
        names = [name for name in ("input_tokens", "output_tokens") if name in self.columns]
        if "thoughts" in self.columns.get("reasoning_tokens", "").lower() or not (
            self._matching.total or self._matching.has_loose_fields
        ):
            return False
        cells = sum(
            self._matching.count(record.get(self.columns[name])) or 0 for record in self.sample[:100] for name in names
        )
        return sum(row.get(name, 0) for row in self.preview(100) for name in names) > cells

    def closing_notices(self) -> list[Notice]:
        """Say what was met in the rows."""
        notices = [
            Notice(f"Left blank {plural(cells, 'cell')} of “{heading[:60]}” that could not be read.")
            for heading, cells in self._odd_cells.items()
        ]
        if self._doubtful_sums:
            notices.append(
                Notice(
                    "1 row has exactly the tokens of two beside it, and is counted. Remove it if it is a total.", "cost"
                )
            )
        return notices

    def _restart(self) -> None:
        self._place = -1  # of the record that is being read
        self._pivot.restart()
        self._odd_cells: Counter[str] = Counter()
        self._doubtful_sums = False

    def row(self, record: Json) -> Row | LeftOut:
        """The row is checked already. Raises Ambiguous for the whole table, and any other InputError for the row."""
        record = self._pivot.filled(flattened(record))
        self._place += 1
        if self._matching.extend(record):
            self._choose_readers()
        if self._says_total(record.get(self._matching.model)) and not self.is_export:
            return _OWN_TOTAL
        row: Row = {}
        for name, heading, read in self._readers:
            try:
                if (value := read(record.get(heading))) is not None:
                    row[name] = value
            except Ambiguous:
                raise
            except (ValueError, OverflowError, TypeError):
                if name == "time" and self._says_total(record[heading]):
                    return _OWN_TOTAL
                if name in _OPTIONAL:
                    self._odd_cells[heading] += 1
                    continue
                if _is_remark(record):
                    return _REMARK
                wanted = self._cells.readers[kind_of(name)][1]
                raise InputError(f"{heading[:60]} should be {wanted}.") from None
        if self.is_export:
            self._gather_labels(row)
            return {"requests": None, **row}
        if self._matching.has_loose_fields:
            self._combine(row)
        if _OPENROUTER in self._matching.seen:
            self._bill_by_openrouter(row, record)
        elif row.get("logged_cost_usd") == 0:  # which is what a log writes where it has no price
            del row["logged_cost_usd"]
        if self._matching.total or self.unread or self._matching.packed:
            self._account_for(row, record)
        if _cached(row) > row.get("input_tokens", math.inf):
            raise InputError("More input is cached than there is input. Does the input column leave out the cache?")
        if not is_one_request(row):
            if row.keys().isdisjoint({"input_tokens", "output_tokens", "time", "model"}) and _is_remark(record):
                return _REMARK
            if self._is_total(row, record):
                return _OWN_TOTAL
        return self._completed(row, record)

    def _account_for(self, row: Row, record: Json) -> None:
        """Hold a row to its stated total, and name the counts in it that are not read."""
        unread = [heading for heading in self.unread if self._matching.count(record.get(heading))]
        total = self._matching.count(record.get(self._matching.total or ""))
        is_without_cache = total == row.get("input_tokens", 0) - _cached(row) + row.get("output_tokens", 0)
        if total and not (self._options.cache or (is_without_cache and "uncached_input_tokens" in self.columns)):
            facts = {"model": self._options.fill.get("model"), **row, "unread": unread}
            if not settle_total(facts, total):
                unread = unread or [UNSETTLED]
            row |= {
                name: facts[name] for name in ("input_tokens", "output_tokens", "reasoning_tokens") if name in facts
            }
        if packed := self._matching.packed:
            unread += unread_figures(packed_figures({one: record.get(one) for one in packed}), to_usage(row))
        if unread:
            row["unread_usage"] = ", ".join(unread)[:400]

    def _choose_readers(self) -> None:
        self._readers = [(name, heading, self._reader(kind_of(name))) for name, heading in self.columns.items()]

    def _use(self, columns: dict[str, str]) -> None:
        self._matching.use(columns)
        self._choose_readers()

    def _reader(self, kind: str) -> Callable[[Any], Any]:
        return _verbatim if self.is_export and kind in ("VARCHAR", "STATUS") else self._cells.readers[kind][0]

    def _study_sample(self) -> None:
        """Settle what no single row shows: whether the input includes the cache, and whether the rows are totals."""
        self._questions: dict[str, str] = {}
        self._cache_is_apart = self._cache_is_in_doubt = False
        self.holds_totals = self._may_hold_totals = self._may_be_running = False
        if self.is_export:
            return
        is_apart_by_name = says_only_input(self.columns.get("uncached_input_tokens", ""))
        if is_apart_by_name and self._options.cache == "included":
            self._use({name.removeprefix("uncached_"): heading for name, heading in self.columns.items()})
        cells = Cells(self._options, lambda kind: _survey(kind, self.columns, self.sample))
        every = [self._glimpse(cells, record) for record in self.sample]
        self._sample_sums = find_sums(every)
        plain = [n for n, row in enumerate(every) if not (row["says_total"] or n in self._sample_sums.certain)]
        places = plain or range(len(every))
        sample, glimpsed = [self.sample[n] for n in places], [every[n] for n in places]
        self._usual_names = [name for name in _NAMING if sum(name in row for row in glimpsed) * 2 > len(glimpsed)]
        self._sample_input = sum(every[n].get("input_tokens", 0) for n in plain)
        if "input_tokens" in self.columns and "uncached_input_tokens" not in self.columns:
            self._settle_cache(glimpsed)
        if is_apart_by_name or ("uncached_input_tokens" not in self.columns and not self._is_normalised):
            is_told = self._options.cache or self._matching.total or "uncached_input_tokens" in self._options.columns
            self._cache_is_in_doubt = not is_told and self._goes_against_custom(glimpsed, is_apart=is_apart_by_name)
        self._may_be_running = totals.only_grow(glimpsed)
        kind = self._options.rows or totals.what_rows_are(sample, glimpsed, self.columns)
        self.holds_totals, self._may_hold_totals = kind == "totals", kind is None
        for size in map(totals.size_of, glimpsed if kind is None else []):
            if totals.LONG_REQUEST < size <= totals.LARGEST_WINDOW:
                self._questions.setdefault("rows", _long_or_total(size))

    def _glimpse(self, cells: Cells, record: Json) -> Row:
        """What can be read of a record without asking anything."""
        lenient = self._matching.lenient
        row = {
            name: (cells if kind_of(name) == "BIGINT" else lenient).glance(kind_of(name), record.get(heading))
            for name, heading in self.columns.items()
        }
        is_labelled = any(map(self._says_total, (_opening(record), record.get(self._matching.time))))
        return known(row | {"id": row.get("id") if _is_id(row.get("id") or "") else None, "says_total": is_labelled})

    def _settle_cache(self, glimpsed: list[Row]) -> None:
        """More cache than input shows that the input leaves it out, but only if that is the rule in this table."""
        sizes = [(row.get("input_tokens", 0), _cached(row)) for row in glimpsed if _cached(row)]
        exceeding = sum(0 < given < cached for given, cached in sizes)
        is_whole_table = len(self.sample) < SAMPLE_RECORDS
        is_the_rule = exceeding * 2 > len(sizes) and (exceeding > 1 or is_whole_table)
        if self._options.cache == "apart" or (is_the_rule and not self._options.cache):
            self._cache_is_apart = True
            self._use({("uncached_" + n if n == "input_tokens" else n): heading for n, heading in self.columns.items()})
        elif not (self._options.cache or self._matching.total) and exceeding > max(1, len(sizes) / 10):
            self._questions["cache"] = (
                f"In {exceeding:,} of {len(sizes):,} rows with a cache, it is larger than the input"
            )

    def _goes_against_custom(self, glimpsed: list[Row], *, is_apart: bool) -> bool:
        """Say whether only its heading shows what the input is, while its model's provider has it the other way."""
        cached = [row for row in glimpsed if _cached(row)]
        # An input that leaves out the cache is often below it, and one that includes it is often just above.
        if any(_cached(row) > row.get("uncached_input_tokens", math.inf) for row in cached):
            return False
        if not is_apart and all(_cached(row) > 0.95 * row.get("input_tokens", 0) for row in cached):
            return False
        models = {str(row.get("model", self._options.fill.get("model", ""))).lower() for row in cached}
        return any(("claude" in model) != is_apart for model in models if model)

    @staticmethod
    def _says_total(cell: Any) -> bool:
        return type(cell) is str and says_total(cell)

    def _is_total(self, row: Row, record: Json) -> bool:
        """A customer may be called Total, and a total may have no label, so the figures have their say."""
        is_labelled = self._says_total(_opening(record))
        names = [row.get(name) for name in self._usual_names]
        may_be_sum = is_labelled or None in names or any(map(self._says_total, names))
        sums = self._all_sums if may_be_sum or self._sample_sums.certain else self._sample_sums
        self._doubtful_sums |= self._place in sums.doubtful
        if self._place in sums.certain:
            return True
        if not is_labelled or "model" in row or ("time" in row and not self._matching.model):
            return False
        if _NAMING.isdisjoint(row) or ("time" not in row and (self._matching.model or self._matching.time)):
            return True
        if self._matching.model or row.get("input_tokens", 0) >= max(self._sample_input, 1):
            raise InputError("This row may be a total, though it is not the sum of the rows above it.")
        return False

    @cached_property
    def _all_sums(self) -> Sums:
        """A long table is read once more for these, but only if something in it looks like a sum."""
        if len(self._first_records) < SAMPLE_RECORDS:
            return self._sample_sums
        records = self._pivot.all_filled(map(flattened, self._all_records()))
        return find_sums(self._glimpse(self._cells, record) for record in records)

    def _combine(self, row: Row) -> None:
        """Turn the fields that are no columns of `usage` into those that are."""
        if "clock" in row and (clock := row.pop("clock")) and "time" in row and row["time"].year < 9999:
            row["time"] += clock
        if "cache_write_5m_tokens" in row:
            row.setdefault("cache_write_tokens", row.pop("cache_write_5m_tokens") + row.get("cache_write_1h_tokens", 0))
        if "uncached_input_tokens" in row:
            row.setdefault("input_tokens", row.pop("uncached_input_tokens") + _cached(row))
        total = self._matching.total
        outweighs_output = not total and row.get("reasoning_tokens", 0) > row.get("output_tokens", math.inf)
        if outweighs_output or (self._matching.thoughts_apart and "reasoning_tokens" in row):
            row["output_tokens"] = row.get("output_tokens", 0) + row["reasoning_tokens"]
        if "tier" in row:
            row.setdefault("service_tier", row.pop("tier"))
        if row.get("service_tier", "").lower() == "batch":
            row["batch"] = True
        if "speed" in row and row.pop("speed") == "fast":
            row["service_tier"] = "fast"
        if self._matching.labels:
            self._gather_labels(row)

    def _bill_by_openrouter(self, row: Row, record: Json) -> None:
        """Its column for the provider names the host that it picked, whose prices do not apply."""
        row["provider"] = "openrouter"
        try:
            upstream = self._reader("DOUBLE")(record.get(_OWN_KEYS_COST))
        except Ambiguous:
            raise
        except (ValueError, OverflowError, TypeError):
            raise InputError(f"{_OWN_KEYS_COST} should be an amount in dollars.") from None
        if upstream:
            row["logged_cost_usd"] = row.get("logged_cost_usd", 0) + upstream

    def _gather_labels(self, row: Row) -> None:
        labels = row.pop("labels", {})
        for name in self._matching.labels:
            if name in row:
                labels[name.removeprefix(LABEL)] = _without_secret(name, row.pop(name))
        if labels:
            row["labels"] = dict(sorted(labels.items()))

    def _completed(self, row: Row, record: Json) -> Row | LeftOut:
        if "input_tokens" not in row and "output_tokens" not in row and row.get("status") != "error":
            if self.holds_totals and "model" not in row:
                return LeftOut("for periods with no usage")
            if "unreported" not in row:
                raise InputError("This row has no input or output tokens.")
        if "model" in self.columns and "time" in self.columns and row.keys().isdisjoint({"model", "time", "id"}):
            raise InputError("This row has neither a model nor a time, so it may be a total.")
        if "id" in row and not _is_id(row["id"]):
            del row["id"]
        size = row.get("input_tokens", 0)
        if self.holds_totals or (size > totals.LARGEST_WINDOW and not self._options.rows):
            row.setdefault("requests", None)
        elif size > totals.LONG_REQUEST and self._may_hold_totals:
            raise InputError(f"This may be one long request or the total of many. Use {CURES['rows']}.")
        if "input_tokens" not in row or ("output_tokens" not in row and "output_tokens" in self.columns):
            row.setdefault("unreported", row.get("status") != "error")
        if self.columns.get("status") not in record:
            row["status"] = "ok"
        return row


def _survey(kind: str, columns: dict[str, str], records: Iterable[Json]) -> Iterator[str]:
    headings = [heading for name, heading in columns.items() if kind_of(name) == kind]
    for record in records if headings else ():
        yield from (cell for heading in headings if isinstance(cell := record.get(heading), str))


def _cached(row: Row) -> int:
    return int(row.get("cache_read_tokens", 0) + row.get("cache_write_tokens", row.get("cache_write_1h_tokens", 0)))


def _is_id(text: str) -> bool:
    """Row numbers are not: the next file starts at 1 again, and sorting a sheet changes them."""
    return bool(text) and not _ROW_NUMBER.fullmatch(text) and not is_placeholder(text)


def _opening(record: Json) -> Any:
    return next((cell for cell in record.values() if not is_nothing(cell)), None)


def _is_remark(record: Json) -> bool:
    """Whether a row has one text at most, as a title or a note does."""
    filled = [cell for cell in record.values() if not is_nothing(cell)]
    return len(record) > 2 and (
        not filled or (len(filled) == 1 and isinstance(filled[0], str) and not filled[0][:1].isdigit())
    )


def _long_or_total(size: int) -> str:
    return f"{size:,} input tokens could be one long request, which may cost more a token, or the total of many"


def _verbatim(cell: Any) -> str | None:
    return None if cell is None or cell == "" else str(typed("id", cell))


def _without_secret(name: str, value: str) -> str:
    """A column of API keys may hold their names or the keys themselves."""
    is_secret = value.startswith(("sk-", "AIza")) or (name.endswith("key") and len(value) > _LONGEST_KEY_NAME)
    return f"…{value[-4:]}" if is_secret else value
