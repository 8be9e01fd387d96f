"""An open log with its filters, through which every report sends its queries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import GROUPINGS, By, Grouping, Groups
from promptgauge.store.dialect import CLICKHOUSE_ROUNDING, ROUNDING_NOTE
from promptgauge.store.filters import NAMED, Filters, names_chosen, where
from promptgauge.store.protocol import Store

REQUESTS = "coalesce(requests, 1)"  # a row of totals that gives no number holds at least one
_LABELS_NAMED = 20
_ALIKE_NAMED = 5


@dataclass(frozen=True)
class Selection:
    """In its queries, `selected` holds the rows that pass the filters, with the grouping's keys as more columns."""

    store: Store
    filters: Filters
    grouping: Grouping = field(default_factory=Grouping)

    def rows(self, query: str, **parameters: Any) -> list[Row]:
        """Run a report's query. Nothing else in the reports touches the database."""
        kept, values = where(self.filters)
        selected = f"(SELECT {', '.join(['*', *self.grouping.columns])} FROM usage WHERE {kept}) AS selected"
        return self.store.query(
            query.replace("FROM selected", f"FROM {selected}"), values | self.grouping.labels | parameters
        )

    def groups(
        self, measures: str, *, order: str = "count(*)", source: str = "selected", most: int = 0, **parameters: Any
    ) -> Groups:
        """Work out `measures` for each group, or once where there is no grouping. `source` keeps the keys."""
        keys = self.grouping.keys
        query = f"SELECT {', '.join([*keys, measures])} FROM {source}"
        if keys:
            query += f" GROUP BY {', '.join(keys)} ORDER BY {self.grouping.order(order)}"
        rows = self.rows(f"{query} LIMIT {most:d}" if most else query, **parameters)
        return {tuple([row.pop(key) for key in keys]): row for row in rows}

    def report(self, measures: str, **options: Any) -> list[Row]:
        """Give `groups` as a report's rows."""
        return self.grouping.named(self.groups(measures, **options))

    def by(self, by: By) -> Self:
        """Group the same rows in another way. A name that is neither a grouping nor a label in the log is refused."""
        grouping = Grouping.of(by)
        for label in grouping.labels.values():
            if not self.rows("SELECT 1 FROM usage WHERE label_named($name) IS NOT NULL LIMIT 1", name=label):
                known = [*GROUPINGS, *label_names(self.whole())]
                raise InputError(f"A report cannot be grouped by {label[:100]!r}. Use one of {', '.join(known)}.")
        return replace(self, grouping=grouping)

    def between(self, since: datetime | None, until: datetime | None) -> Self:
        """Choose the same names in another period."""
        return replace(self, filters={**self.filters, "since": since, "until": until})

    def filtered(self, filters: Filters) -> Self:
        """Choose other rows of the same log."""
        return replace(self, filters=filters, grouping=Grouping())

    def whole(self) -> Self:
        """Choose every row of the log."""
        return self.filtered({})


@contextmanager
def select(home: Path, filters: Filters) -> Iterator[Selection]:
    """Open the log in `home`. Bad filters are refused first."""
    from promptgauge.store.opening import open_store  # here, so that only a report loads a database

    where(filters)
    with open_store(home) as store:
        yield Selection(store, filters)


def rounding_notes(selection: Selection) -> list[str]:
    """Say that percentiles are approximate, if the log is so large that they are."""
    return [ROUNDING_NOTE] if selection.store.dialect is CLICKHOUSE_ROUNDING else []


def case_notes(selection: Selection) -> list[str]:
    """Point out customers that differ only in case, where the rows are grouped or chosen by customer."""
    chosen = {name.casefold() for name in names_chosen(selection.filters).get("customer", ())}
    if not chosen and "customer" not in selection.grouping.names:
        return []
    spellings = defaultdict(list)
    for row in selection.filtered({**selection.filters, "customer": None}).rows(
        "SELECT DISTINCT customer FROM selected"
    ):
        if row["customer"] and (not chosen or row["customer"].casefold() in chosen):
            spellings[row["customer"].casefold()].append(row["customer"][:60])
    alike = sorted(" and ".join(sorted(names)) for names in spellings.values() if len(names) > 1)
    more = f"; and {len(alike) - _ALIKE_NAMED:,} more" * (len(alike) > _ALIKE_NAMED)
    sentence = f"These customers differ only in case, and are counted apart: {'; '.join(alike[:_ALIKE_NAMED])}{more}."
    return [sentence] if alike else []


def inline_table(name: str, rows: Sequence[Row]) -> tuple[str, dict[str, Any]]:
    """Give a few rows from Python as a subquery to join, with its parameters. No value may be None."""
    columns = ", ".join(f"${name}_{column}[place] AS {column}" for column in rows[0])
    parameters = {f"{name}_{column}": [row[column] for row in rows] for column in rows[0]}
    places = {f"{name}_places": list(range(1, len(rows) + 1))}
    return f"(SELECT {columns} FROM (SELECT each_item(${name}_places) AS place)) AS {name}", parameters | places


def extent(selection: Selection) -> Row:
    """Count the rows, and those that have each label, and give the time that they span."""
    labelled = ", ".join(f"count({column}) AS with_{column}" for column in (*NAMED, "document"))
    return selection.rows(
        f"""SELECT count(*) AS "rows", count(system_tokens) AS with_components, count(time) AS dated,
                   min(time) AS "first", max(time) AS "last", {labelled}
            FROM selected"""
    )[0]


def label_names(selection: Selection) -> list[str]:
    """List the commonest free labels."""
    found = selection.rows(
        f"""SELECT name FROM (SELECT each_key(labels) AS name FROM selected)
            GROUP BY name ORDER BY count(*) DESC, name LIMIT {_LABELS_NAMED}"""
    )
    return [row["name"] for row in found]


def commonest(selection: Selection, label: str, most: int) -> list[str]:
    """List the commonest values of a column or a free label."""
    found = selection.by(label).groups("count(*) AS n", most=most + 1)
    return [name for (name,) in found if name is not None][:most]
