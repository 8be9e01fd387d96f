"""Rows that sum other rows of their table, and pivot tables, which name each group only once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from operator import add, sub
from typing import Any, NamedTuple

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.logs.tables.cells import is_nothing

SUM_OF = re.compile(r"(sum of|summe von|somme de|suma de|soma de|somma di|som van)\b|sum(me)?[ (_]", re.IGNORECASE)

_TOTAL = re.compile(
    r"(.+ |sub-?|sous-)?(total[se]?|totaal|sum|suma|summe|gesamt(summe|ergebnis)?|ergebnis|zwischensumme|итого?|всего"
    r"|razem|[合小総总][計计])( ?:| \(.*\))?|all|overall|total g[ée]n[ée]ral",
    re.IGNORECASE,
)
_ROW_LABELS = re.compile(r"row labels|zeilenbeschriftungen|étiquettes de lignes|etiquetas de fila", re.IGNORECASE)
_FIGURES = ("input_tokens", "uncached_input_tokens", "output_tokens")
_GROUPINGS = ("model", "time", "feature", "customer", "document")
_OF_A_CALL = frozenset({"model", "time"})  # a call may well have no customer, but it has these
_TELLING_DIGITS = 6  # that are not trailing zeros. A sum with so many does not come about by chance

_Figures = tuple[int, ...]
_NOTHING: _Figures = (0,) * len(_FIGURES)


@lru_cache(maxsize=256)
def says_total(cell: str) -> bool:
    """Whether a label is a word for a total. A customer may be called so too."""
    return len(cell) < 100 and bool(_TOTAL.fullmatch(cell.strip()))


def is_one_request(row: Row) -> bool:
    """Whether a row has an id or a time of day, which no sum has."""
    time = row.get("time")
    return "id" in row or "clock" in row or bool(time and (time.hour or time.minute or time.second))


class Sums(NamedTuple):
    """Rows by their place in the table."""

    certain: set[int]
    doubtful: set[int]  # the sum of two round figures, under a name that could be a customer's


class _Line(NamedTuple):
    place: int
    names: dict[str, Any]  # without the words for a total
    figures: _Figures
    is_request: bool
    is_labelled_total: bool


def find_sums(rows: Iterable[Row]) -> Sums:
    """Find each row whose tokens are exactly those of its neighbours, above or below, or of the group that it names."""
    lines = [_line(place, row) for place, row in enumerate(rows)]
    found = Sums(set(), set())
    for step in (1, -1, 1):  # a total at the foot can only be told once the subtotals at the heads are
        sums, doubtful = _sums_after([line for line in lines[::step] if any(line.figures)])
        if len(doubtful) == 1 and not sums:
            found.doubtful.update(doubtful)
        else:
            found.certain.update(sums, doubtful)
            lines = [line for line in lines if line.place not in found.certain]
    return found._replace(doubtful=found.doubtful - found.certain)


def _line(place: int, row: Row) -> _Line:
    names = {name: value for name, value in row.items() if name in _GROUPINGS or name.startswith("labels.")}
    own = {name: value for name, value in names.items() if not (isinstance(value, str) and says_total(value))}
    figures = tuple(row.get(name, 0) for name in _FIGURES)
    return _Line(place, own, figures, is_one_request(row), row.get("says_total", False) or len(own) < len(names))


def _sums_after(lines: Sequence[_Line]) -> tuple[list[int], list[int]]:
    """Give the lines that sum those before them: the certain ones, and those that could be chance."""
    found: dict[bool, list[int]] = {True: [], False: []}
    parts: list[_Line] = []
    so_far = _NOTHING
    starts = {so_far: 0}  # where a sum's range may begin: the running total there, and the number of parts
    groups, usual = _Groups(parts), {name for line in lines for name in _OF_A_CALL & line.names.keys()}
    for line in lines:
        if parts and not line.is_request:
            size = len(parts) - starts.get(tuple(map(sub, so_far, line.figures)), len(parts))
            if not size and (line.is_labelled_total or parts[-1].names.keys() - line.names.keys()):
                size = groups.size_if_sum(line)
            if size and (is_certain := _is_sum(line, parts[-1], size)) is not None:
                found[is_certain].append(line.place)
                starts[so_far] = len(parts)
                continue
        parts.append(line)
        so_far = tuple(map(add, so_far, line.figures))
        if line.is_labelled_total or usual - line.names.keys():  # it may be a sum of the lines after it
            starts[so_far] = len(parts)
    return found[True], found[False]


def _is_sum(line: _Line, last: _Line, size: int) -> bool | None:
    """Judge a line that has the figures of `size` others: True for a sum, False if doubtful, None for chance."""
    lacks = last.names.keys() - line.names.keys()
    if line.is_labelled_total or lacks & _OF_A_CALL:
        return True
    if size < 2 or sum(map(bool, line.figures)) < 2 or line.names.get("time") != last.names.get("time"):
        return None
    return bool(lacks) or size > 2 or sum(len(str(figure).rstrip("0")) for figure in line.figures) >= _TELLING_DIGITS


class _Groups:
    """The totals of a growing list of lines, for each set of columns that a summary is found to group by."""

    def __init__(self, lines: list[_Line]) -> None:
        self._lines = lines
        self._totals: dict[tuple[Any, ...], tuple[int, _Figures]] = {}
        self._taken: defaultdict[tuple[str, ...], int] = defaultdict(int)

    def size_if_sum(self, line: _Line) -> int:
        """Count the lines that have this line's names, if it is their sum."""
        columns = tuple(line.names)
        for each in self._lines[self._taken[columns] :]:
            key = (columns, *map(each.names.get, columns))
            size, figures = self._totals.get(key, (0, _NOTHING))
            self._totals[key] = size + 1, tuple(map(add, figures, each.figures))
        self._taken[columns] = len(self._lines)
        size, figures = self._totals.get((columns, *line.names.values()), (0, _NOTHING))
        return size if figures == line.figures else 0


class PivotLabels:
    """Gives each row of a pivot table the labels of the groups that it is in. Any other table is left as it is."""

    def __init__(self, sample: list[Json]) -> None:
        headings = list(sample[0]) if sample else []
        # A compact pivot table has every level's labels in its first column.
        self._mixed = headings[0] if headings and _ROW_LABELS.fullmatch(headings[0]) else None
        self._levels: list[str] = []
        self._above: Json = {}
        if self._mixed:
            self._levels = list(dict.fromkeys(self._level_of(record.get(self._mixed)) for record in sample))
        elif _is_pivot(sample):
            self._levels = headings[: next((n for n, one in enumerate(headings) if _holds_figures(one)), 0)]

    def restart(self) -> None:
        """Go back to the table's first row."""
        self._above = {}

    def all_filled(self, records: Iterable[Json]) -> Iterator[Json]:
        """Give a whole table's records with their labels, without losing the place of `filled`."""
        other = copy(self)
        other.restart()
        return map(other.filled, records)

    def filled(self, record: Json) -> Json:
        """Give the next record with its labels."""
        if not self._levels:
            return record
        if self._mixed:
            label = record.get(self._mixed)
            figures = {heading: cell for heading, cell in record.items() if heading != self._mixed}
            record = {**dict.fromkeys(self._levels), self._level_of(label): label, **figures}
        first = next((n for n, level in enumerate(self._levels) if not is_nothing(record.get(level))), 0)
        is_total = says_total(str(record.get(self._levels[first])))
        if not (self._mixed and is_total):
            record = record | {level: self._above.get(level) for level in self._levels[:first]}
        # Only a real pivot table gives a group's name a row of its own. Elsewhere such a row is a title.
        is_title = not any(SUM_OF.match(name) or (_holds_figures(name) and cell) for name, cell in record.items())
        self._above = {} if (is_total and not first) or is_title else record
        return record

    @staticmethod
    def _level_of(label: Any) -> str:
        return "Model" if known_model(str(label).strip()) else "labels.group"


def _is_pivot(sample: list[Json]) -> bool:
    """A blank label elsewhere means that there is none, so it takes a pivot table's headings or its subtotals."""
    if any(SUM_OF.match(heading) for heading in (sample[0] if sample else ())):
        return True
    labels = {label for record in sample if isinstance(label := next(iter(record.values()), None), str) and label}
    return any(says_total(label) and label.rpartition(" ")[0] in labels for label in labels)


def _holds_figures(heading: str) -> bool:
    return bool(SUM_OF.match(heading)) or "token" in heading.lower()
