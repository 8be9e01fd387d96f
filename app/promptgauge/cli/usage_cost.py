"""`promptgauge usage cost`, `budget` and `summary`: where the money goes, and where it is heading."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.catalog import Model, resolve
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import OVER, print_json, print_table, print_text, say
from promptgauge.cli.usage_filters import Customers, Features, GroupBy, Labels, Models, RunNames, Since, Until, chosen
from promptgauge.cli.usage_tables import NO_ROWS, PrintedColumns, print_rows, say_if_approximate
from promptgauge.core.display import number, percent, plural, usd, usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.reports import budgets, change, trend
from promptgauge.reports import cost as costs
from promptgauge.reports import other_model_wording as wording
from promptgauge.reports.crossed import MAX_COLUMNS, crossed, summed
from promptgauge.reports.grouping import UNLABELLED, Grouping, noun
from promptgauge.reports.selection import select
from promptgauge.store.filters import Filters, describe_names
from promptgauge.usage_log import UsageLog

app = typer.Typer()

_AsModel = Annotated[
    str | None, typer.Option("--as", metavar="MODEL", help="What the same requests would have cost on this model.")
]
_SPENT: PrintedColumns = {
    "requests": ("Requests", number),
    "cost_usd": ("Cost", usd_total),
    "per_request_usd": ("Per request", usd),
}
# Each of these is shown where the total has the figure that it is listed under.
_OPTIONAL: dict[str, PrintedColumns] = {
    **{
        f"{unit}s": {
            f"{unit}s": (f"{unit.capitalize()}s", number),
            f"per_{unit}_mean_usd": (f"Per {unit}", usd),
            f"per_{unit}_p95_usd": ("p95", usd),
        }
        for unit in ("document", "run")
    },
    "cache_read_tokens": {"cache_hit_rate": ("Cache hits", percent)},
    "cache_savings_usd": {"cache_savings_usd": ("Cache savings", usd_total)},
    "unpriced": {"unpriced": ("Unpriced", number)},
    "with_cost_note": {"with_cost_note": ("With a note", number)},
}
_EFFECTS: PrintedColumns = {
    "as_price_effect_usd": ("From prices", usd_total),
    "as_tokenizer_effect_usd": ("From tokens", usd_total),
    "as_over_limit": ("Would not fit", number),
}
_BUDGET: PrintedColumns = {
    "budget_usd": ("Budget", usd_total),
    "month_usd": ("Spent in the month", usd_total),
    "projected_usd": ("Projected", usd_total),
    "budget_status": ("Status", budgets.STATUSES.__getitem__),
}


@app.command()
def cost(
    by: GroupBy = None,
    as_model: _AsModel = None,
    invoice: Annotated[float | None, typer.Option(metavar="USD", help="Compare the total with an invoice.")] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="USD", help="A month's budget, for each group with --by. Exit 1 if over or heading over."),
    ] = None,
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
    as_json: AsJson = False,
) -> None:
    """What the provider's usage cost, and why that changed.

    Example: promptgauge usage cost --by customer --by month --since 2026-01-01
    """
    log, filters = UsageLog(), chosen(since, until, model, feature, customer, run, label)
    names = Grouping.of(by).names
    if as_json:
        rows = log.cost(by=names, invoice=invoice, budget=budget, as_model=as_model, **filters)
        print_json(rows)
    else:
        target = None if as_model is None else resolve(as_model)
        rows = log.cost(by=names, invoice=None if names else invoice, budget=budget, **filters)
        if not any(row["requests"] for row in rows):
            say(NO_ROWS)
        else:
            (total,) = log.cost(invoice=invoice, **filters) if names else rows
            _print_costs(rows, total, names)
            _print_paragraph(_cautions(log, total, filters))
            if target:
                _print_move(log, target, names, filters)
            else:
                _print_paragraph(_trend(log, filters))
        if budget is not None:
            _print_budget(log, rows, names, filters)
    say_if_approximate(rows)
    if budget is not None:
        _exit_if_broken(rows)


@app.command()
def budget(
    amount: Annotated[float | None, typer.Argument(metavar="[USD]", help="Save this many dollars a month.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the budget with these filters and groups.")] = False,
    by: GroupBy = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Save a monthly budget. With no amount, check the saved ones, and exit 1 if any is over or heading over.

    Example: promptgauge usage budget 500 --feature search
    """
    log, filters = UsageLog(), chosen(None, None, model, feature, customer, run, label)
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
            ahead = budgets.outlook(selection)
        print_text("\n".join(row["sentence"] for row in rows))
        _print_paragraph([budgets.describe_outlook(ahead), *budgets.describe_stop(ahead)])
    return _exit_if_broken(rows)


@app.command()
def summary(
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report to send round.")] = None,
    as_model: _AsModel = None,
    since: Since = None,
    until: Until = None,
    model: Models = None,
    feature: Features = None,
    customer: Customers = None,
    run: RunNames = None,
    label: Labels = None,
    as_json: AsJson = False,
) -> None:
    """The spend, what changed and why, and the alerts.

    Example: promptgauge usage summary --html march.html --since 2026-03-01 --until 2026-03-31
    """
    filters = chosen(since, until, model, feature, customer, run, label)
    (found,) = UsageLog().summary(html=html, as_model=as_model, **filters)
    total, changed = found["total"], found["change"]
    if as_json:
        print_json([found])
    elif not total["requests"]:
        say(NO_ROWS)
    else:
        print_text(f"{plural(total['requests'], 'request')} cost {usd_total(total['cost_usd'])}.")
        _print_paragraph(found["cautions"])
        _print_paragraph([change.describe_change(changed), change.describe_causes(changed)] if changed else [])
        _print_paragraph(found["alerts"])
        if moved := found["other_model"]:
            _print_move_in_words(moved["total"], moved["notes"])
    if html:
        say(f"The report is in {html}.")


def _print_costs(rows: Sequence[Row], total: Row, by: Sequence[str]) -> None:
    if len(by) == 2 and len((table := crossed(rows, *by)).columns) <= MAX_COLUMNS:
        totals = {name: summed([row for row in rows if row[by[1]] == name]) for name in table.columns}
        lines = [
            [
                title or UNLABELLED,
                *(costs.describe_cost(cells[name]) if name in cells else "" for name in table.columns),
                costs.describe_cost(summed(list(cells.values()))),
            ]
            for title, cells in [*table.lines.items(), ("Total", totals)]
        ]
        print_table([noun(by[0]).capitalize(), *(name or UNLABELLED for name in table.columns), "Total"], lines)
        return
    columns = dict(_SPENT)
    for figure, more in _OPTIONAL.items():
        columns |= more if total[figure] else {}
    print_rows(_with_total(rows, total, by), by, columns)


def _with_total(rows: Sequence[Row], total: Row, by: Sequence[str]) -> list[Row]:
    return [*rows, total | dict.fromkeys(by, "") | {by[0]: "Total"}] if by else [total]


def _cautions(log: UsageLog, total: Row, filters: Filters) -> list[str]:
    with select(log.home, filters) as selection:
        notes = costs.cost_notes(selection) if total["with_cost_note"] else []
    gap = [costs.describe_invoice(total["invoice_gap"])] if "invoice_gap" in total else []
    return [*costs.cautions(total), *notes, *costs.claims(total), *gap]


def _trend(log: UsageLog, filters: Filters) -> list[str]:
    with select(log.home, filters) as selection:
        changed, jumped = change.change(selection), trend.jumps(selection)
    sentences = [change.describe_change(changed), change.describe_causes(changed)] if changed else []
    return [*sentences, *map(trend.describe_jump, jumped)]


def _print_move(log: UsageLog, target: Model, by: Sequence[str], filters: Filters) -> None:
    from promptgauge.reports.other_model import comparison, overall

    with select(log.home, filters) as selection:
        rows, notes = comparison(selection, target, by)
    total = overall(rows)
    if by:
        print_text()
        lines = [row | {"as": wording.money_range(row)} for row in _with_total(rows, total, by)]
        print_rows(lines, by, {"cost_usd": ("As logged", usd_total), "as": (f"On {target.name}", str), **_EFFECTS})
    _print_move_in_words(total, notes)


def _print_move_in_words(total: Row, notes: Sequence[str]) -> None:
    _print_paragraph([wording.describe_move(total), *wording.describe_effects(total)])
    _print_paragraph([wording.ASSUMPTION, *wording.move_cautions(total), *notes])


def _print_budget(log: UsageLog, rows: Sequence[Row], by: Sequence[str], filters: Filters) -> None:
    with select(log.home, filters) as selection:
        ahead = budgets.outlook(selection)
    if by and rows:
        print_text()
        print_rows(rows, by, _BUDGET)
    standing = [budgets.describe_standing(row, by) for row in rows if budgets.is_broken(row) or not by]
    _print_paragraph([*standing, budgets.describe_outlook(ahead), *budgets.describe_gaps(rows, ahead)])


def _print_paragraph(sentences: Sequence[str]) -> None:
    if any(sentences):
        print_text("\n".join(["", *filter(None, sentences)]))


def _exit_if_broken(rows: Sequence[Row]) -> None:
    if any(map(budgets.is_broken, rows)):
        raise typer.Exit(OVER)
