"""CSV as spreadsheets save it: any separator, with titles above the header and blank rows anywhere."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.logs.base import TOO_LONG, Record
from promptgauge.logs.tables.columns import USAGE_FIELDS, distinct_headings, match_columns

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 40  # rows
_MAX_COLUMNS = 1000

csv.field_size_limit(MAX_BYTES)  # a cell may hold a whole prompt


def delimited_records(head: str, lines: Iterator[str | None]) -> Iterator[Record]:
    """`head` is the start of the text that `lines` gives, with None for a line that is too long."""
    separator, header_line, header = _find_header(head.replace("\r\n", "\n").replace("\r", "\n").split("\n"))
    matched = match_columns(header, lambda *_: True)
    needed = max((header.index(matched[name]) + 1 for name in USAGE_FIELDS if name in matched), default=0)
    header_cells: list[str] | str = ""
    for line, cells in _rows(lines, separator):
        if line <= header_line:
            header_cells = cells
        elif isinstance(cells, str):
            yield line, cells
        elif cells == header_cells or not any(map(str.strip, cells)):  # joined files repeat the header
            continue
        elif len(cells) > len(header) and "".join(cells[len(header) :]).strip():
            yield (
                line,
                f"This row has {len(cells)} cells and the header {len(header)}. Quote any “{separator}” in a cell.",
            )
        elif len(cells) < needed:
            yield line, f"This row has only {len(cells)} of the header's {len(header)} cells."
        else:
            yield line, dict(zip(header, cells, strict=False))


def _rows(lines: Iterator[str | None], separator: str) -> Iterator[tuple[int, list[str] | str]]:
    """A quote that is never closed costs its own row: the lines that it swallowed are read again."""
    again: deque[str | None] = deque()
    taken: list[str | None] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, "")) != "":
            taken.append(line)
            if line is None:
                raise csv.Error
            yield line

    number = 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield number, TOO_LONG if taken == [None] else "A quote in this row is not closed, or has text after it."
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()


def _find_header(lines: list[str]) -> tuple[str, int, list[str]]:
    """The row with the most known headings. If none has two, the first that is as wide as the rows below."""
    rows = [
        (separator, line, [cell.strip() for cell in cells])
        for separator in _SEPARATORS
        for line, cells in islice(_rows((f"{line}\n" for line in lines), separator), _HEADER_WITHIN)
        if not isinstance(cells, str) and 1 < len(cells) <= _MAX_COLUMNS and any(cells)
    ]
    if not rows or "\0" in lines[0]:
        raise InputError(
            "This is not a table, JSON or Parquet. A table needs a header row, and commas, semicolons or tabs."
        )
    known = [len(match_columns(cells, lambda *_: True)) for _, _, cells in rows]
    if max(known) >= 2:
        separator, line, cells = rows[known.index(max(known))]
    else:
        shapes = Counter((separator, len(cells)) for separator, _, cells in rows)
        shape = max(shapes, key=lambda shape: shapes[shape] * shape[1])
        alike = [row for row in rows if (row[0], len(row[2])) == shape]
        separator, line, cells = next((row for row in alike if sum(map(bool, row[2])) > shape[1] / 2), alike[0])
    return separator, line, distinct_headings(cells)
