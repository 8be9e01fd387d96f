"""Totals in a table: a sheet whose every row sums many requests, and a row that sums the rows above it."""

import re
from collections import Counter
from datetime import time
from functools import lru_cache
from typing import Literal

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.logs.tables.cells import is_month

LARGEST_WINDOW = 2_100_000
LONG_REQUEST = 200_000  # from here on, a single request may cost more for each token

_OF_A_PERIOD = frozenset({"usage_date_utc", "starting_at"})  # as Anthropic's console and API name it
_PERIOD = re.compile(r"month|monat|mois|week|quarter|period", re.IGNORECASE)
_SUM_OF = re.compile(r"sum(me)?[ (_]", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\s.,'$€£%+-]*")
_TOTAL = re.compile(r"(.+ |sub)?(totals?|sum|summe|gesamt(summe|ergebnis)?)( ?:| \(.*\))?", re.IGNORECASE)


def what_rows_are(sample: list[Json], rows: list[Row], columns: dict[str, str]) -> Literal["requests", "totals"] | None:
    """Tell from a table's first records, and what was read of them, what each row is. None if nothing shows it."""
    counts = [row["requests"] for row in rows if "requests" in row]
    if counts:
        return "requests" if set(counts) == {1} else "totals"
    is_summed = _SUM_OF.match(columns.get("input_tokens", "")) or not _OF_A_PERIOD.isdisjoint(sample[0])
    if is_summed or _most([size_of(row) > LARGEST_WINDOW for row in rows]):
        return "totals"
    if _most(["id" in row or "clock" in row or ("time" in row and row["time"].time() != time.min) for row in rows]):
        return "requests"
    if _most(list(map(_exceeds_its_window, rows))):
        return "totals"
    when = columns.get("time", "")
    names = [[record.get(when), *(cell for cell in record.values() if _is_name(cell))] for record in sample]
    groups = Counter(map(repr, names))
    if len(rows) > 2 and len(groups) * 2 <= len(sample) and when:  # a sheet of totals has one row for each group
        return "requests"
    is_by_period = _PERIOD.search(when) or _most([is_month(record.get(when)) for record in sample])
    return "totals" if is_by_period and len(groups) == len(sample) else None


def size_of(row: Row) -> int:
    return int(row.get("input_tokens") or row.get("uncached_input_tokens") or 0)


@lru_cache(maxsize=256)
def says_total(cell: str) -> bool:
    return len(cell) < 100 and bool(_TOTAL.fullmatch(cell.strip()))


class RunningSums:
    """The tokens of the rows so far, and of those since the last subtotal."""

    def __init__(self) -> None:
        self._input = self._output = 0
        self._at_subtotal = (0, 0)

    def add(self, row: Row) -> None:
        self._input += row.get("input_tokens", 0)
        self._output += row.get("output_tokens", 0)

    def close_with(self, row: Row) -> bool:
        """Say whether `row` is their total or subtotal. If so, the next subtotal starts here."""
        whole = (self._input, self._output)
        part = (self._input - self._at_subtotal[0], self._output - self._at_subtotal[1])
        is_sum = any(whole) and (row.get("input_tokens", 0), row.get("output_tokens", 0)) in (whole, part)
        if is_sum:
            self._at_subtotal = whole
        return is_sum

    def are_within(self, row: Row) -> bool:
        return 0 < self._input <= row.get("input_tokens", 0)


def _exceeds_its_window(row: Row) -> bool:
    """By far, since some accounts have a longer window than the one that is listed."""
    model = known_model(row.get("model")) if size_of(row) > LONG_REQUEST else None
    return bool(model and model.window and size_of(row) > 5 * model.window)


def _is_name(cell: object) -> bool:
    return isinstance(cell, str) and not _FIGURE.fullmatch(cell)


def _most(answers: list[bool]) -> bool:
    return sum(answers) * 2 > len(answers)
