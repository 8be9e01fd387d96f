"""The options that choose and group logged requests."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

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


def with_filters(*left_out: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `_filters`, but for those left out, in place of its parameter `filters`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [each for name, each in signature(command).parameters.items() if name != "filters"]
        options = [each for name, each in signature(_filters).parameters.items() if name not in left_out]

        @wraps(command)
        def run(**given: Any) -> None:
            filters = _filters(**{each.name: given.pop(each.name) for each in options})
            command(filters, **given)

        parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own, *options)]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def _filters(
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
) -> Filters:
    """Turn the options into the library's filters."""
    labels: dict[str, list[str]] = {}
    for pair in label or []:
        name, _, value = pair.partition("=")
        if not (name and value):
            raise InputError(f"--label should be a name and a value, such as release=2.4, not {pair!r}.")
        labels.setdefault(name, []).append(value)
    return Filters(since=since, until=until, model=model, feature=feature, customer=customer, run=run, labels=labels)
