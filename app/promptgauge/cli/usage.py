"""`promptgauge usage`: reports on the usage log."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from promptgauge.catalog import resolve
from promptgauge.cli import usage_import, usage_store
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import OVER, print_json, print_table, print_text, say
from promptgauge.cli.report import print_reports
from promptgauge.cli.usage_filters import GroupBy, with_filters
from promptgauge.core import paths
from promptgauge.core.display import usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.report import Report
from promptgauge.core.schema import Row
from promptgauge.reports import budgets, shares
from promptgauge.reports import cost as costs
from promptgauge.reports import drift as drifts
from promptgauge.reports.change import change
from promptgauge.reports.risk import coverage_report, risk_report
from promptgauge.reports.selection import Selection, select
from promptgauge.reports.trend import jumps, trend_report
from promptgauge.store.filters import Filters, describe_names
from promptgauge.store.sql import CUT_SHORT, run_query
from promptgauge.usage_log import UsageLog

app = typer.Typer(help="Import logged usage, and report on it.", no_args_is_help=True)
app.add_typer(usage_import.app)
app.add_typer(usage_store.app)

_NO_ROWS = "No logged request matches. Add some with `promptgauge usage import FILE`, or widen the filters."
_WORST_LISTED = 5
_AsModel = Annotated[
    str | None, typer.Option("--as", metavar="MODEL", help="What the same requests would have cost on this model.")
]


@app.command()
@with_filters()
def cost(
    filters: Filters,
    by: GroupBy = None,
    as_model: _AsModel = None,
    invoice: Annotated[float | None, typer.Option(metavar="USD", help="Compare the total with an invoice.")] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="USD", help="A month's budget, for each group with --by. Exit 1 unless within it."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """What the provider's usage cost, and why that changed.

    Example: promptgauge usage cost --by customer --by month --since 2026-01-01
    """
    from promptgauge.reports.other_model import comparison, move_report

    def reports(selection: Selection) -> list[Report | None]:
        names = selection.by(by).grouping.names
        return [
            costs.cost_report(selection, by),
            None if invoice is None else costs.invoice_report(selection, invoice),
            move_report(*comparison(selection, resolve(as_model), by), names)
            if as_model
            else trend_report(change(selection), jumps(selection)),
            None if budget is None else budgets.budget_report(selection, budget, by),
        ]

    if as_json:
        _print_rows(UsageLog().cost(by=by, invoice=invoice, budget=budget, as_model=as_model, **filters))
    else:
        _print(filters, reports)
    if budget is not None:
        with select(paths.home(), filters) as selection:
            _exit_unless_within(budgets.budget(selection, budget, by) or budgets.budget(selection, budget))


@app.command()
@with_filters("since", "until")
def budget(
    filters: Filters,
    amount: Annotated[float | None, typer.Argument(metavar="[USD]", help="Save this many dollars a month.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the budget with these filters and groups.")] = False,
    by: GroupBy = None,
    as_json: AsJson = False,
) -> None:
    """Save a monthly budget. With no amount, check the saved ones, and exit 1 unless all are surely kept.

    Example: promptgauge usage budget 500 --feature search
    """
    log = UsageLog()
    if amount is not None and remove:
        raise InputError("Give an amount to save a budget, or --remove, but not both.")
    if amount is not None or remove:
        log.save_budget(amount, by=by, **filters)
        return say("The budget is removed." if remove else f"A budget of {usd_total(amount)} a month is saved.")
    if by or describe_names(filters):
        raise InputError("Filters and --by say which budget to save or remove. Give an amount or --remove with them.")
    rows = log.budgets()
    if as_json:
        print_json(rows)
    elif not rows:
        say("No budget is saved. Save one with `promptgauge usage budget USD`.")
    else:
        with select(log.home, {}) as selection:
            print_reports(budgets.saved_report(selection, rows))
    return _exit_unless_within(rows)


@app.command()
@with_filters()
def summary(
    filters: Filters,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report to send round.")] = None,
    as_model: _AsModel = None,
    as_json: AsJson = False,
) -> None:
    """The spend, what changed and why, and the alerts.

    Example: promptgauge usage summary --html march.html --since 2026-03-01 --until 2026-03-31
    """
    from promptgauge.reports.summary import summary_reports

    log = UsageLog()
    (found,) = log.summary(html=html, as_model=as_model, **filters)
    if as_json:
        print_json([found])
    else:
        _print(filters, lambda selection: summary_reports(selection, budgets.load_budgets(log.home), found))
    if html:
        say(f"The report is in {html}.")


@app.command()
@with_filters()
def report(
    filters: Filters,
    by: GroupBy = None,
    largest: Annotated[bool, typer.Option("--largest", help="Only the largest 5% of requests.")] = False,
    as_json: AsJson = False,
) -> None:
    """Each component's mean and p95 share and tokens.

    Example: promptgauge usage report --by feature --since 2026-03-01
    """

    def reports(selection: Selection) -> list[Report]:
        table = shares.shares_table(selection, by, largest=largest)
        return [replace(shares.shares_report(selection, largest=largest), table=table)]

    return _print_rows(UsageLog().shares(by=by, largest=largest, **filters)) if as_json else _print(filters, reports)


@app.command()
@with_filters()
def risk(filters: Filters, by: GroupBy = None, as_json: AsJson = False) -> None:
    """How full the window is, rejections, and how much of the passages was sent.

    Example: promptgauge usage risk --by feature
    """

    def reports(selection: Selection) -> list[Report | None]:
        worst = [coverage_report(selection, name, _WORST_LISTED) for name in ("feature", "document") if not by]
        return [risk_report(selection, by), *worst]

    return _print_rows(UsageLog().risk(by=by, **filters)) if as_json else _print(filters, reports)


@app.command()
@with_filters()
def drift(
    filters: Filters,
    days: Annotated[int, typer.Option(metavar="N", help="The window: the log's last N days.")] = drifts.DAYS,
    threshold: Annotated[float, typer.Option(metavar="SHARE", help="Alert when this far low.")] = drifts.THRESHOLD,
    as_json: AsJson = False,
) -> None:
    """Exit 1 if estimates run low against the provider's counts, or over 1% of calls are rejected as too long.

    Example: promptgauge usage drift --days 3 --threshold 0.04
    """
    from promptgauge.calibration import in_use_notes

    with select(paths.home(), filters) as selection:
        found = drifts.drift(selection, days, threshold)
    if as_json:
        print_json(found.rows)
    else:
        print_reports(drifts.drift_report(found, in_use_notes(found.rows)))
    if found.alerts:
        raise typer.Exit(OVER)


@app.command()
@with_filters("since", "until", "model")
def reconcile(
    filters: Filters,
    files: Annotated[list[Path], typer.Argument(help="OpenAI's or Anthropic's usage or cost exports, as CSV or JSON.")],
    tolerance: Annotated[str, typer.Option(metavar="SHARE", help="Exit 1 if the gap is more of the bill.")] = "1%",
    as_json: AsJson = False,
) -> None:
    """Say why the provider's figures differ from the log. Adds no rows.

    Example: promptgauge usage reconcile cost.csv usage.csv --tolerance 2%
    """
    from promptgauge.logs.files import find_files
    from promptgauge.reports import reconciling

    share, bills = reconciling.read_tolerance(tolerance), reconciling.read_bills(find_files(files))
    with select(paths.home(), filters) as selection:
        found = [reconciling.reconcile(selection, bill) for bill in bills]
    if as_json:
        print_json([row for each in found for row in each.rows])
        for notice in (notice for each in found for notice in each.notices):
            say(str(notice))
    else:
        print_reports(
            *(report for each in found for report in reconciling.reconcile_reports(each, share, _WORST_LISTED))
        )
    if any(each.is_over(share) for each in found):
        raise typer.Exit(OVER)


@app.command()
def sql(query: Annotated[str, typer.Argument(help="One SELECT on the table usage.")], as_json: AsJson = False) -> None:
    """Run one SELECT.

    Example: promptgauge usage sql "SELECT model, sum(cost_usd) FROM usage GROUP BY model"
    """
    table, cut_short = run_query(UsageLog().home, query)
    rows = table.to_pylist(maps_as_pydicts="strict")
    if as_json:
        print_json(_finite(rows))
    else:
        lines = [["NULL" if cell is None else str(cell) for cell in row.values()] for row in rows]
        print_table(table.column_names, lines)
    if cut_short:
        say(CUT_SHORT)


@app.command()
@with_filters()
def export(
    filters: Filters,
    folder: Annotated[Path, typer.Argument(help="Gets month=YYYY-MM/usage.parquet.")] = Path("usage-export"),
) -> None:
    """Write the log as Parquet, one file a month.

    Example: promptgauge usage export warehouse/usage --since 2026-03-01
    """
    files = UsageLog().export(folder, **filters)
    return print_text("\n".join(map(str, files))) if files else say(_NO_ROWS)


def _print(filters: Filters, reports: Callable[[Selection], Sequence[Report | None]]) -> None:
    """Print reports on the chosen requests, or say that there are none. A bad option is refused either way."""
    with select(paths.home(), filters) as selection:
        found, has_rows = reports(selection), selection.rows("SELECT 1 FROM selected LIMIT 1")
    return print_reports(*found) if has_rows else say(_NO_ROWS)


def _print_rows(rows: Sequence[Row]) -> None:
    print_json(rows)
    if rows and "p95_note" in rows[0]:
        say(rows[0]["p95_note"])


def _exit_unless_within(rows: Sequence[Row]) -> None:
    if any(map(budgets.needs_attention, rows)):
        raise typer.Exit(OVER)


def _finite(value: Any) -> Any:
    """Turn infinities into null. Dividing by zero gives infinity in DuckDB, and JSON has no word for it."""
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
