"""Reports' rows as tables in a terminal."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from promptgauge.cli.output import print_table, say
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import UNLABELLED, noun

PrintedColumns = Mapping[str, tuple[str, Callable[[Any], str]]]  # a row's key → its column's title and format

NO_ROWS = "No logged request matches. Add some with `promptgauge usage import FILE`, or widen the filters."


def print_rows(rows: Sequence[Row], by: Sequence[str], columns: PrintedColumns) -> None:
    """Print a line for each row, opening with its group's names."""
    header = [*(noun(name).capitalize() for name in by), *(title for title, _ in columns.values())]
    lines = [
        [
            *(UNLABELLED if row[name] is None else row[name] for name in by),
            *(write(row[name]) for name, (_, write) in columns.items()),
        ]
        for row in rows
    ]
    print_table(header, lines, text_columns=len(by))


def say_if_approximate(rows: Sequence[Row]) -> None:
    """Pass on a report's note that its percentiles are approximate."""
    if rows and "p95_note" in rows[0]:
        say(rows[0]["p95_note"])
