"""The rows that a report is about, and the ways to group them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from promptgauge.errors import InputError
from promptgauge.request import COMPONENTS
from promptgauge.text import well_formed
from promptgauge.usage.schema import Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, Expression

UNLABELLED = "(none)"  # how a group without a name reads
LABELS = ("model", "feature", "customer")
PERIODS = ("day", "week", "month")
GROUPINGS = (*LABELS, "document", "model_id", "provider", "language", "content_type", "method", *PERIODS)

LOCAL_TOTAL = f"({' + '.join(f'{component}_tokens' for component in COMPONENTS)})"
REQUESTS = "coalesce(requests, 1)"  # a row of totals that gives no number holds at least one


class Filters(TypedDict, total=False):
    """Times are in UTC, and a day given as `until` is included. None, or an empty list, keeps everything."""

    since: date | str | None
    until: date | str | None
    model: str | Sequence[str] | None
    feature: str | Sequence[str] | None
    customer: str | Sequence[str] | None


class Selection:
    """An open log, in which the view `selected` holds the rows that pass the filters."""

    def __init__(self, connection: "DuckDBPyConnection") -> None:
        self.connection = connection

    def rows(self, query: str, **parameters: Any) -> list[Row]:
        result = self.connection.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, values, strict=True)) for values in result.fetchall()]

    def grouped(self, measures: str, by: str | None, *, order: str, source: str = "selected") -> list[Row]:
        """One row in all, or one for each value of `by`."""
        if by is None:
            return self.rows(f"SELECT {measures} FROM {source}")
        key = group_key(by)
        ordering = order_of(by, order)
        rows = self.rows(f"SELECT {key} AS {by}, {measures} FROM {source} GROUP BY {key} ORDER BY {ordering}")
        return [{**row, by: group_value(row[by], by)} for row in rows] if by in PERIODS else rows


def group_key(by: str | None) -> str:
    if by is None:
        return "NULL::VARCHAR"
    if by not in GROUPINGS:
        raise InputError(f"A report cannot be grouped by {by!r}. Use one of {', '.join(GROUPINGS)}.")
    return f"date_trunc('{by}', time)::DATE" if by in PERIODS else by


def order_of(by: str | None, measure: str) -> str:
    """Periods by date, and other groups by `measure`, the largest first."""
    return group_key(by) if by in PERIODS else f"{measure} DESC, {group_key(by)}"


def group_value(key: Any, by: str | None) -> Any:
    """A period is named by its first day, or as 2026-03."""
    if key is None or by not in PERIODS:
        return key
    return key.isoformat()[: 7 if by == "month" else 10]


@contextmanager
def select(home: Path, filters: Filters) -> Iterator[Selection]:
    from promptgauge.usage import store  # a service that only records never loads the database

    conditions = list(_conditions(filters))
    with store.connect(home) as connection:
        selected = connection.table("usage")
        for condition in conditions:
            selected = selected.filter(condition)
        connection.register("selected", selected)
        yield Selection(connection)


def extent(selection: Selection) -> Row:
    """How many rows there are, and the time that they span."""
    return selection.rows(
        f"""SELECT count(*) AS rows, count(system_tokens) AS with_components, count(time) AS dated,
                   min(time) AS first, max(time) AS last, {", ".join(f"count({c}) AS with_{c}" for c in LABELS)},
                   count(document) AS with_document
            FROM selected"""
    )[0]


def commonest(selection: Selection, label: str, most: int) -> list[str]:
    found = selection.rows(
        f"SELECT {group_key(label)} AS name FROM selected WHERE name NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 "
        "LIMIT $most",
        most=most,
    )
    return [row["name"] for row in found]


def _conditions(filters: Filters) -> "Iterator[Expression]":
    """Expressions, not SQL text, so that a customer's name is only ever a value."""
    from duckdb import ColumnExpression as Column
    from duckdb import ConstantExpression as Value

    given: dict[str, Any] = dict(filters)
    if unknown := given.keys() - Filters.__annotations__:
        raise TypeError(f"{unknown.pop()!r} is not a filter. Use {', '.join(Filters.__annotations__)}.")
    since, until = _moment(given.get("since"), "since"), _moment(given.get("until"), "until")
    if since and until and since >= until:
        raise InputError(f"The period ends before it starts: {given['since']} to {given['until']}.")
    if since:
        yield Column("time") >= Value(since)
    if until:
        yield Column("time") < Value(until)
    for label in LABELS:
        if chosen := given.get(label):
            names = chosen if isinstance(chosen, list | tuple | set | frozenset) else [chosen]
            values = [Value(well_formed(str(name))) for name in names]
            matches = Column(label).isin(*values)
            yield matches | Column("model_id").isin(*values) if label == "model" else matches


def _moment(value: date | str | None, bound: str) -> datetime | None:
    if value is None:
        return None
    try:
        if not isinstance(value, date):
            value = (date if len(value) <= len("2026-03-31") else datetime).fromisoformat(value)
        if isinstance(value, datetime):
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return datetime.combine(value, time()) + timedelta(days=bound == "until")
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{bound} should be a date such as 2026-03-31, not {value!r}.") from None
