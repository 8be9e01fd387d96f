"""The main figures of every report together, and the alerts among them."""

from collections.abc import Sequence

from promptgauge.catalog import Model
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.recording.schema import Row
from promptgauge.reports import budgets, cost, drift, risk
from promptgauge.reports.change import change
from promptgauge.reports.other_model import comparison, overall
from promptgauge.reports.periods import logged_period
from promptgauge.reports.saved_budgets import SavedBudget, budget_for
from promptgauge.reports.selection import Selection, rounding_note
from promptgauge.reports.shares import mean_shares
from promptgauge.reports.trend import describe_jump, jumps
from promptgauge.store.filters import describe_names, names_chosen

_LARGEST = 10
_MAX_ALERTS = 5  # of each kind


def summary(selection: Selection, saved: Sequence[SavedBudget], other: Model | None = None) -> Row:
    """Give the spend, its change, the largest customers and features, the shares, the budgets and the alerts.

    With `other`, it also gives what the same requests would have cost on that model.
    """
    (total,) = cost.cost(selection)
    logged = logged_period(selection)
    standing = saved_standing(selection, _that_apply(selection, saved))
    jumped = jumps(selection)
    notes = cost.cost_notes(selection) if total["with_cost_note"] else []
    rounded = rounding_note(selection)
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
        "cautions": [*cost.cautions(total), *notes, *([rounded] if rounded else [])],
        "other_model": _on_model(selection, other) if other and total["requests"] else None,
    }


def _on_model(selection: Selection, model: Model) -> Row:
    features, notes = comparison(selection, model, "feature")
    return {"total": overall(features), "features": features[:_LARGEST], "notes": notes}


def saved_standing(selection: Selection, saved: Sequence[SavedBudget]) -> list[Row]:
    """Judge saved budgets, each with its own filters, in the month in which the selection's period ends."""
    rows = []
    for each in saved:
        own = selection.filtered({**each.filters, "until": selection.filters.get("until")})
        try:
            judged = budgets.budget(own, each.usd, each.by)
        except InputError:  # no row has its label any more
            judged = []
        judged = judged or [dict.fromkeys(each.by) | row for row in budgets.no_group(own, each.usd)]
        scope = describe_names(each.filters)
        for row in judged:
            sentences = [budgets.describe_standing(row, each.by, scope), *budgets.describe_missing_costs([row])]
            rows.append({"budget": each.title, **row, "sentence": " ".join(sentences)})
    return rows


def _that_apply(selection: Selection, saved: Sequence[SavedBudget]) -> Sequence[SavedBudget]:
    """A summary of one customer must not tell of the others."""
    if not names_chosen(selection.filters):
        return saved
    usd = budget_for(saved, selection.filters)
    return [] if usd is None else [SavedBudget(usd, (), selection.between(None, None).filters)]


def _alerts(selection: Selection, standing: Sequence[Row], jumped: Sequence[Row]) -> list[str]:
    drifting = [row for row in drift.drift(drift.history(selection)) if row["alert"]]
    rejected = risk.rejected(selection)
    return [
        *_first([row["sentence"] for row in standing if budgets.is_broken(row)], "over or heading over budget"),
        *_first([describe_jump(row) for row in jumped], "dearer for each request"),
        *_first([drift.describe_alert(row) for row in drifting], "estimated too low"),
        *([f"Rejected as too long: {plural(rejected, 'request')}."] if rejected else []),
        *budgets.describe_stop(budgets.outlook(selection)),
    ]


def _first(sentences: Sequence[str], what: str) -> list[str]:
    more = len(sentences) - _MAX_ALERTS
    return [*sentences[:_MAX_ALERTS], f"Also {what}: {more:,} more."] if more > 0 else list(sentences)
