"""The options that choose logged requests."""

from typing import Annotated

import typer

Since = Annotated[str | None, typer.Option(metavar="DATE", help="From this day, in UTC, such as 2026-03-01.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this day.")]
Models = Annotated[list[str] | None, typer.Option("--model", "-m", metavar="NAME", help="Only this model. Repeatable.")]
Features = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this feature. Repeatable.")]
Customers = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this customer. Repeatable.")]
