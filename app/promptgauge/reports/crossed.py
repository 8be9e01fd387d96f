"""Costs with two groupings as one table, such as customer by month."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from promptgauge.core.schema import Row
from promptgauge.reports.grouping import PERIODS

MAX_COLUMNS = 14  # beyond this, a list of the pairs is easier to read

Name = str | None


class Crossed(NamedTuple):
    columns: list[Name]
    lines: dict[Name, dict[Name, Row]]  # a pair with no requests has no cell


def crossed(rows: Sequence[Row], down: str, across: str) -> Crossed:
    """Arrange a cost report's rows with a line for each `down` and a column for each `across`."""
    lines: dict[Name, dict[Name, Row]] = {name: {} for name in _ordered(rows, down)}
    for row in rows:
        lines[row[down]][row[across]] = row
    return Crossed(_ordered(rows, across), lines)


def summed(cells: Sequence[Row]) -> Row:
    """Add up cells' costs. The sum is None where all are."""
    costs = [cell["cost_usd"] for cell in cells if cell["cost_usd"] is not None]
    gaps = {name: sum(cell[name] for cell in cells) for name in ("unpriced", "with_cost_note")}
    return {"cost_usd": sum(costs) if costs else None, **gaps}


def _ordered(rows: Sequence[Row], by: str) -> list[Name]:
    costs: dict[Name, float] = defaultdict(float)
    for row in rows:
        costs[row[by]] += row["cost_usd"] or 0
    if by in PERIODS:
        return sorted(costs, key=lambda name: (name is None, name))
    return sorted(costs, key=lambda name: -costs[name])
