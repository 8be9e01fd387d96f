"""The main figures of every report together, and the alerts among them."""

from collections.abc import Sequence
from dataclasses import replace

from promptgauge.catalog import Model
from promptgauge.core import html_report
from promptgauge.core.display import COMPONENT_COLOURS, COMPONENT_TITLES, number, plural, usd_total
from promptgauge.core.report import Chart, Column, KeyFigure, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.reports import budgets, cost, drift, other_model, trend
from promptgauge.reports.budgets import SavedBudget
from promptgauge.reports.change import change
from promptgauge.reports.grouping import group_columns
from promptgauge.reports.periods import describe_days, logged_period
from promptgauge.reports.risk import TOO_LONG
from promptgauge.reports.selection import Selection, case_notes, rounding_notes
from promptgauge.reports.shares import mean_shares
from promptgauge.store.filters import describe_names, names_chosen

_LARGEST = 10
_MAX_ALERTS = 5  # of each kind
_SHARE = Column("share", "Share", "percent")


def summary(selection: Selection, saved: Sequence[SavedBudget], other: Model | None = None) -> Row:
    """Give the spend, its change, the largest customers and features, the shares, the budgets and the alerts.

    With `other`, it also gives what the same requests would have cost on that model.
    """
    (total,) = cost.cost(selection)
    logged = logged_period(selection)
    standing = budgets.saved_standing(selection, _that_apply(selection, saved))
    jumped = trend.jumps(selection)
    # Another spelling of a chosen customer may be someone else, of whom a report to send round must not tell.
    alike = [] if selection.filters.get("customer") else case_notes(selection.by("customer"))
    moved = None
    if other and total["requests"]:
        features, in_all, notes = other_model.comparison(selection, other, "feature")
        moved = {"total": in_all, "features": features[:_LARGEST], "notes": notes}
    return {
        "since": logged and logged.since.date().isoformat(),
        "until": logged and logged.last_day.isoformat(),
        "total": total,
        "change": change(selection),
        "jumps": jumped,
        "customers": cost.spending(selection, "customer", _LARGEST),
        "features": cost.spending(selection, "feature", _LARGEST),
        "shares": mean_shares(selection)[0],
        "budgets": standing,
        "alerts": _alerts(selection, standing, jumped) if total["requests"] else [],
        "cautions": [*cost.cost_cautions(selection, total), *alike, *rounding_notes(selection)],
        "other_model": moved,
    }


def summary_reports(selection: Selection, saved: Sequence[SavedBudget], found: Row) -> list[Report]:
    """Give the selection's `summary`, which is `found`, as the sections of one document."""
    total, scope = found["total"], describe_names(selection.filters)
    period = describe_days(found["since"], found["until"]) if found["since"] else "Requests with no dates"
    figures = [KeyFigure("Spend", usd_total(total["cost_usd"])), KeyFigure("Requests", number(total["requests"]))]
    by = "feature" if any(row["feature"] for row in found["features"]) else "model"
    chart = trend.spend_chart(selection, by, budgets.budget_for(saved, selection.filters))
    moved = found["other_model"]
    opening = f"{period}{f', for {scope}' if scope else ''}: {cost.describe_total(total)}"
    sections = {
        "": Report(opening, notices=notices(cost=found["cautions"]), figures=[*figures, *cost.key_figures(total)]),
        "Alerts": Report(
            details=[] if found["alerts"] else ["There are none."], notices=notices(alert=found["alerts"])
        ),
        "Spend over time": (chart or found["change"]) and trend.trend_report(found["change"], chart=chart),
        "Budgets": found["budgets"] and budgets.saved_report(selection, found["budgets"]),
        "The largest customers": _largest(found["customers"], "customer", total),
        "The largest features": _largest(found["features"], "feature", total),
        "On another model": moved
        and other_model.move_report(moved["features"], moved["total"], moved["notes"], ["feature"]),
        "What the average prompt is made of": _average_prompt(found["shares"]),
    }
    return [replace(report, title=title) for title, report in sections.items() if report]


def summary_page(selection: Selection, saved: Sequence[SavedBudget], found: Row, *, is_demo: bool = False) -> str:
    """Write `summary_reports` as one HTML file, for someone who will never open the dashboard."""
    return html_report.render_reports(
        summary_reports(selection, saved, found),
        title="LLM spend (generated demo data)" if is_demo else "LLM spend",
        footer="Costs are the providers' reported usage at the prices of its date, in US dollars. Days are in UTC.",
    )


def _that_apply(selection: Selection, saved: Sequence[SavedBudget]) -> Sequence[SavedBudget]:
    """Choose the budgets to show. A summary of one customer must not tell of the others."""
    if not names_chosen(selection.filters):
        return saved
    usd = budgets.budget_for(saved, selection.filters)
    return [] if usd is None else [SavedBudget(usd, (), selection.between(None, None).filters)]


def _alerts(selection: Selection, standing: Sequence[Row], jumped: Sequence[Row]) -> list[str]:
    drifted = drift.drift(selection)
    rejections = drifted.rejections.alerts
    rejected = selection.rows(f"SELECT count(*) AS n FROM selected WHERE {TOO_LONG}")[0]["n"]
    return [
        *rejections,
        *_first([row["sentence"] for row in standing if budgets.needs_attention(row)], "not within budget"),
        *_first([trend.describe_jump(row) for row in jumped], "dearer for each request"),
        *_first(drifted.alerts[len(rejections) :], "estimated too low"),
        *([f"Rejected as too long: {plural(rejected, 'request')}."] if rejected and not rejections else []),
        *budgets.outlook(selection).alerts,
    ]


def _first(sentences: Sequence[str], what: str) -> list[str]:
    more = len(sentences) - _MAX_ALERTS
    return [*sentences[:_MAX_ALERTS], f"Also {what}: {more:,} more."] if more > 0 else list(sentences)


def _largest(rows: Sequence[Row], by: str, total: Row) -> Report | None:
    if not any(row[by] for row in rows):
        return None
    whole = total["cost_usd"]
    lines = [
        row | {"share": row["cost_usd"] / whole if whole and row["cost_usd"] is not None else None} for row in rows
    ]
    columns = [*group_columns(by), Column("requests", "Requests"), Column("cost_usd", "Cost", "total"), _SHARE]
    columns += [Column("unpriced", "Unpriced")] * any(row["unpriced"] for row in rows)
    return Report(chart=cost.cost_bars(rows, by), table=Table(f"largest-{by}s", columns, lines))


def _average_prompt(shares: Row) -> Report | None:
    if not shares["with_components"]:
        return None
    rows = [{"component": title, "share": shares[name]} for name, title in COMPONENT_TITLES.items()]
    bars = Series("Share", {place: row["share"] for place, row in enumerate(rows)}, list(COMPONENT_COLOURS.values()))
    counted, tokens = plural(shares["with_components"], "request"), number(shares["mean_tokens"])
    return Report(
        notices=notices(note=[f"From the {counted} logged with a prompt, which average {tokens} tokens."]),
        chart=Chart("Mean share of a request", "percent", [bars], list(COMPONENT_TITLES.values())),
        table=Table("shares", [Column("component", "Component", "text"), _SHARE], rows),
    )
