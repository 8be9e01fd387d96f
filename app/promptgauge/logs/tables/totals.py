"""Whether each of a table's rows is one request or the total of many."""

import re
from collections import Counter
from typing import Literal

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.logs.tables.cells import is_month
from promptgauge.logs.tables.sums import SUM_OF, is_one_request

LARGEST_WINDOW = 2_100_000
LONG_REQUEST = 200_000  # from here on, a single request may cost more for each token

_MIN_RISES = 5
_OF_A_PERIOD = frozenset({"usage_date_utc", "starting_at"})  # as Anthropic's console and API name it
_PERIOD = re.compile(r"month|monat|mois|week|quarter|period", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\s.,'$€£%+-]*")


def what_rows_are(sample: list[Json], rows: list[Row], columns: dict[str, str]) -> Literal["requests", "totals"] | None:
    """Tell from a table's first records, and what was read of them, what each row is. None if nothing shows it."""
    counts = [row["requests"] for row in rows if "requests" in row]
    if counts:
        return "requests" if set(counts) == {1} else "totals"
    is_summed = SUM_OF.match(columns.get("input_tokens", "")) or not _OF_A_PERIOD.isdisjoint(sample[0])
    if is_summed or _most([size_of(row) > LARGEST_WINDOW for row in rows]):
        return "totals"
    if _most(list(map(is_one_request, rows))):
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


def _exceeds_its_window(row: Row) -> bool:
    """By far, since some accounts have a longer window than the one that is listed."""
    model = known_model(row.get("model")) if size_of(row) > LONG_REQUEST else None
    return bool(model and model.window and size_of(row) > 5 * model.window)


def _is_name(cell: object) -> bool:
    return isinstance(cell, str) and not _FIGURE.fullmatch(cell)


def _most(answers: list[bool]) -> bool:
    return sum(answers) * 2 > len(answers)


def only_grow(rows: list[Row]) -> bool:
    """Say whether each run's input and output rise from row to row, more often than chance would have it."""
    latest: dict[object, tuple[int, int]] = {}
    rises = 0
    for row in (row for row in rows if "run" in row):
        run, figures = (row["run"], row.get("model")), (size_of(row), row.get("output_tokens", 0))
        before = latest.get(run, figures)
        if figures != before and (figures[0] < before[0] or figures[1] <= before[1]):
            return False
        rises += figures != before
        latest[run] = figures
    return rises >= _MIN_RISES
