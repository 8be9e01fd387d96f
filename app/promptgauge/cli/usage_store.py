"""`promptgauge usage copy`, `delete` and `reprice`."""

import sys
from typing import Annotated

import typer

from promptgauge.cli.output import print_text, progress, say
from promptgauge.cli.usage_filters import Customers, Since, Until
from promptgauge.core import paths
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.store.clickhouse.address import STORE, StoreAddress
from promptgauge.store.filters import Filters

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True})  # or the refusal of a bare URL would repeat its password
def copy(
    context: typer.Context,
    to: Annotated[str | None, typer.Option(metavar="URL", help=f"The ClickHouse store. By default {STORE}.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Put these totals in place of the store's.")] = False,
) -> None:
    """Copy this machine's DuckDB log to ClickHouse. Repeating it adds only what is new.

    Example: promptgauge usage copy --to clickhouse://writer:PASSWORD@db.internal/promptgauge
    """
    from promptgauge import importing

    target = StoreAddress.from_environment(STORE) if to is None else StoreAddress.read(to, "--to")
    if target is None or context.args:
        raise InputError(f"Name the store to copy to, with --to URL or in {STORE}.")
    with progress("Copying") as advance:
        copied = importing.copy(paths.home(), target, advance, replace=replace)
    if not copied.id:
        return say(f"The log in {paths.home()} has no rows to copy.")
    rows = copied.added + copied.updated + copied.repeated
    return print_text(
        f"Added {copied.added:,} of the log's {plural(rows, 'row')} to {target}, as import {copied.id}."
        + (" It had the others already." if copied.added < rows else "")
    )


@app.command()
def delete(
    since: Since = None,
    until: Until = None,
    customer: Customers = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete without asking.")] = False,
) -> None:
    """Delete the rows of a period or a customer. It cannot be undone.

    Example: promptgauge usage delete --until 2025-12-31
    """
    from promptgauge.collector import span_memory
    from promptgauge.store import opening

    home, filters = paths.home(), Filters(since=since, until=until, customer=customer)
    count = 0 if yes else opening.count_to_delete(home, filters)
    if not yes:
        what = f"{plural(count, 'row')} from {opening.address(home) or opening.database_path(home)}"
        if not count:
            return say("No row of the log matches. To clear rows that wait for a collector too, add --yes.")
        if not sys.stdin.isatty():
            raise InputError(f"This would delete {what} for good. Add --yes to do it.")
        if not typer.confirm(f"Delete {what} for good?", err=True):
            return say("Nothing was deleted.")
    count = opening.delete(home, filters)
    span_memory.erase(home, opening.lines_to_erase(filters))
    return print_text(f"Deleted {plural(count, 'row')}.")


@app.command()
def reprice(since: Since = None, until: Until = None) -> None:
    """Price the rows in ClickHouse again, with this machine's prices. A DuckDB log does that by itself.

    Example: promptgauge usage reprice --since 2026-03-01
    """
    from promptgauge.store import opening

    opening.reprice(paths.home(), Filters(since=since, until=until))
    print_text("The rows have this machine's prices.")
