"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from promptgauge.core.text import well_formed

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_csv(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> bytes:
    """Write CSV with a byte-order mark, without which Excel misreads UTF-8. An unknown value is an empty cell."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return well_formed(file.getvalue()).encode("utf-8-sig")


def _cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value
