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
) -> None:
    """Copy this machine's DuckDB log to ClickHouse. Repeating it adds only what is new.

    Example: promptgauge usage copy --to clickhouse://writer:PASSWORD@db.internal/promptgauge
    """
    from promptgauge.store import managing

    target = StoreAddress.from_environment(STORE) if to is None else StoreAddress.read(to, "--to")
    if target is None or context.args:
        raise InputError(f"Name the store to copy to, with --to URL or in {STORE}.")
    with progress("Copying") as advance:
        copied = managing.copy(paths.home(), target, advance)
    if not copied.rows:
        return say(f"The log in {paths.home()} has no rows to copy.")
    return print_text(
        f"Added {copied.added:,} of the log's {plural(copied.rows, 'row')} to {target}, as import {copied.import_id}."
        + (" It had the others already." if copied.added < copied.rows else "")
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
    from promptgauge.store import managing
    from promptgauge.store import opening as store

    home, filters = paths.home(), Filters(since=since, until=until, customer=customer)
    count = 0 if yes else managing.count_to_delete(home, filters)
    if not yes:
        what = f"{plural(count, 'row')} from {store.address(home) or store.database_path(home)}"
        if not count:
            return say("No row matches, so nothing was deleted.")
        if not sys.stdin.isatty():
            raise InputError(f"This would delete {what} for good. Add --yes to do it.")
        if not typer.confirm(f"Delete {what} for good?", err=True):
            return say("Nothing was deleted.")
    return print_text(f"Deleted {plural(managing.delete(home, filters), 'row')}.")


@app.command()
def reprice(since: Since = None, until: Until = None) -> None:
    """Price the rows in ClickHouse again, with this machine's prices. A DuckDB log does that by itself.

    Example: promptgauge usage reprice --since 2026-03-01
    """
    from promptgauge.store import managing

    managing.reprice(paths.home(), Filters(since=since, until=until))
    print_text("The rows have this machine's prices.")
