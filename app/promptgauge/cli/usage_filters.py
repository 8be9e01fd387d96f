"""The options that choose and group logged requests."""

from typing import Annotated

import typer

from promptgauge.core.errors import InputError
from promptgauge.reports.grouping import GROUPINGS
from promptgauge.store.filters import Filters

Since = Annotated[str | None, typer.Option(metavar="DATE", help="From this day, in UTC, such as 2026-03-01.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this day.")]
Models = Annotated[list[str] | None, typer.Option("--model", "-m", metavar="NAME", help="Only this model. Repeatable.")]
Features = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this feature. Repeatable.")]
Customers = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this customer. Repeatable.")]
RunNames = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this run. Repeatable.")]
Labels = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only this free label, such as release=2.4. Repeatable.")
]
GroupBy = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help=f"A row for each {', '.join(GROUPINGS)} or free label. Repeatable."),
]


def chosen(
    since: Since, until: Until, model: Models, feature: Features, customer: Customers, run: RunNames, label: Labels
) -> Filters:
    """Turn the options into the library's filters."""
    labels: dict[str, list[str]] = {}
    for pair in label or []:
        name, _, value = pair.partition("=")
        if not (name and value):
            raise InputError(f"--label should be a name and a value, such as release=2.4, not {pair!r}.")
        labels.setdefault(name, []).append(value)
    return Filters(since=since, until=until, model=model, feature=feature, customer=customer, run=run, labels=labels)
