"""`promptgauge usage`: reports on the usage log."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from promptgauge.cli import usage_cost, usage_import, usage_store
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import OVER, print_json, print_table, print_text, say
from promptgauge.cli.usage_filters import Customers, Features, GroupBy, Labels, Models, RunNames, Since, Until, chosen
from promptgauge.cli.usage_tables import NO_ROWS, PrintedColumns, print_rows, say_if_approximate
from promptgauge.core.display import COMPONENT_TITLES, number, percent, plural
from promptgauge.reports import drift as drifts
from promptgauge.reports.grouping import UNLABELLED, Grouping, noun
from promptgauge.reports.risk import as_shown
from promptgauge.store.sql import CUT_SHORT, run_query
from promptgauge.usage_log import UsageLog

app = typer.Typer(help="Import logged usage, and report on it.", no_args_is_help=True)
app.add_typer(usage_import.app)
app.add_typer(usage_cost.app)
app.add_typer(usage_store.app)

_RISK_COLUMNS: PrintedColumns = {
    "requests": ("Requests", number),
    "fullness_mean": ("Room used", percent),
    "fullness_p95": ("p95", percent),
    "near_limit": ("Near limit", number),
    "rejected": ("Rejected", number),
    "rate_limited": ("Rate-limited", number),
    "trimmed": ("Trimmed", number),
    "dropped_passages": ("Passages dropped", number),
}


@app.command()
def report(
    by: GroupBy = None,
    largest: Annotated[bool, typer.Option("--largest", help="Only the largest 5% of requests.")] = False,
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Each component's mean and p95 share and tokens.

    Example: promptgauge usage report --by feature --since 2026-03-01
    """
    filters = chosen(since, until, model, feature, customer, run, label)
    rows = UsageLog().shares(by=by, largest=largest, **filters)
    say_if_approximate(rows)
    if as_json:
        return print_json(rows)
    requests, counted = (sum(row[name] for row in rows) for name in ("requests", "with_components"))
    if not requests:
        return say(NO_ROWS)
    if not counted:
        return say("These requests were logged without their prompts, so have no components. Try `usage cost`.")
    groups = Grouping.of(by).names
    lines = [
        [
            *(row[group] or UNLABELLED for group in groups),
            title,
            *(percent(row["shares"][name][measure]) for measure in ("mean", "p95", "of_total")),
            *(number(row["tokens"][name][measure]) for measure in ("mean", "p95")),
        ]
        for row in rows
        if row["with_components"]
        for name, title in COMPONENT_TITLES.items()
    ]
    names = [*(noun(group).capitalize() for group in groups), "Component"]
    measures = ["Mean share", "p95 share", "Of all tokens", "Mean tokens", "p95 tokens"]
    print_table([*names, *measures], lines, text_columns=len(names))
    return print_text(f"\n{counted:,} of {plural(requests, 'request')} have components.")


@app.command()
def risk(
    by: GroupBy = None,
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
    as_json: AsJson = False,
) -> None:
    """How full the window is, rejections, and dropped passages.

    Example: promptgauge usage risk --by feature
    """
    rows = UsageLog().risk(by=by, **chosen(since, until, model, feature, customer, run, label))
    say_if_approximate(rows)
    if as_json:
        return print_json(rows)
    if not any(row["requests"] for row in rows):
        return say(NO_ROWS)
    return print_rows(as_shown(rows), Grouping.of(by).names, _RISK_COLUMNS)


@app.command()
def drift(
    days: Annotated[int, typer.Option(metavar="N", help="The window: the log's last N days.")] = drifts.DAYS,
    threshold: Annotated[float, typer.Option(metavar="SHARE", help="Alert when this far low.")] = drifts.THRESHOLD,
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Exit 1 if estimates run low against the provider's counts.

    Example: promptgauge usage drift --days 3 --threshold 0.04
    """
    filters = chosen(since, until, model, feature, customer, run, label)
    rows = UsageLog().drift(days=days, threshold=threshold, **filters)
    if as_json:
        print_json(rows)
    else:
        from promptgauge.calibration import in_use_notes

        print_text("\n".join(drifts.summary(rows, days, threshold)))
        for note in in_use_notes(rows):
            say(note)
    if rows and not as_json:
        print_text()
        lines = [
            [drifts.place(row), row["estimate"], number(row["requests"]), percent(row["error"], signed=True)]
            for row in rows
        ]
        print_table(["Where", "Estimate by", "Requests", "Mean error"], lines, text_columns=2)
    if any(row["alert"] for row in rows):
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
def export(
    folder: Annotated[Path, typer.Argument(help="Gets month=YYYY-MM/usage.parquet.")] = Path("usage-export"),
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
) -> None:
    """Write the log as Parquet, one file a month.

    Example: promptgauge usage export warehouse/usage --since 2026-03-01
    """
    files = UsageLog().export(folder, **chosen(since, until, model, feature, customer, run, label))
    return print_text("\n".join(map(str, files))) if files else say(NO_ROWS)


def _finite(value: Any) -> Any:
    """Turn infinities into null. Dividing by zero gives infinity in DuckDB, and JSON has no word for it."""
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
