"""Where the money goes."""

import streamlit as st

from promptgauge.catalog import user_models
from promptgauge.core.display import percent, plural, usd, usd_total
from promptgauge.core.schema import Row
from promptgauge.reports import cost as reports
from promptgauge.reports.change import change, describe_causes, describe_change
from promptgauge.reports.crossed import MAX_COLUMNS, crossed, summed
from promptgauge.reports.grouping import UNLABELLED, noun
from promptgauge.reports.saved_budgets import budget_for
from promptgauge.reports.trend import describe_jump, jumps, trend
from promptgauge.ui.hosting import is_hosted
from promptgauge.ui.usage_page import cost_figures
from promptgauge.ui.usage_page.budget import saved_budgets
from promptgauge.ui.usage_page.filters import grouping, grouping_title, groupings
from promptgauge.ui.usage_page.tables import Columns, group_columns, report_table
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import escape, headline

_GROUPINGS = ("feature", "customer", "model", "month")
_UNITS_LISTED = 10_000
_MODELS_NAMED = 5
_MAX_JUMPS = 3
_TOTALS: Columns = {
    "cost_usd": ("Cost", "total"),
    "requests": ("Requests", "number"),
    "input_tokens": ("Input tokens", "number"),
    "output_tokens": ("Output tokens", "number"),
}
# Each of these is shown where the total has the figure that it is listed under.
_GAPS: dict[str, Columns] = {
    "unpriced": {"unpriced": ("Unpriced requests", "number")},
    "with_cost_note": {"with_cost_note": ("With a cost note", "number")},
}
_OPTIONAL: dict[str, Columns] = {
    "per_request_usd": {"per_request_usd": ("Per request", "usd")},
    "documents": {"documents": ("Documents", "number"), "per_document_mean_usd": ("Per document", "usd")},
    "runs": {"runs": ("Runs", "number"), "per_run_mean_usd": ("Per run", "usd")},
    "cache_read_tokens": {"cache_hit_rate": ("Cache hit rate", "percent")},
    "cache_savings_usd": {"cache_savings_usd": ("Saved by caching", "total")},
    **_GAPS,
}


def show(view: LogView) -> None:
    """The chart is drawn first, because in a large log the figures per document take seconds."""
    answer, cautions = st.container(), st.container()
    by = grouping(view, "cost_by", _GROUPINGS)
    stacked = groupings(view, _GROUPINGS[:-1])[0] if by == "month" else by
    drawn = view.get(trend, stacked)
    if drawn.series:
        cost_figures.spend_over_time(drawn, stacked, budget_for(saved_budgets(view), view.filters))
    changed = view.get(change)
    spent = view.get(reports.spending, by)
    with answer:
        headline(describe_change(changed) if changed else _sentence(spent, by))
        if changed:
            st.markdown(escape(describe_causes(changed)))
            for jump in view.get(jumps)[:_MAX_JUMPS]:
                st.warning(escape(describe_jump(jump)), icon=":material/trending_up:")
    if changed:
        st.markdown(f"#### {escape(_sentence(spent, by))}", anchors=False)
    key_figures = st.container()
    cost_figures.cost_bars(spent, by)
    (total,) = view.get(reports.cost)
    with key_figures:
        _figures(total, changed)
    with cautions:
        _cautions(view, total)
    _groups(view, by, total)
    for unit in ("document", "run"):
        _units(view, unit, total)
    _invoice(total)


def _sentence(rows: list[Row], by: str) -> str:
    requests, unpriced, cost = (sum(row[name] or 0 for row in rows) for name in ("requests", "unpriced", "cost_usd"))
    if all(row["cost_usd"] is None for row in rows):
        return f"No cost is known for {plural(requests, 'request')}."
    spent = f"{plural(requests - unpriced, 'priced request' if unpriced else 'request')} cost {usd_total(cost)}."
    top = max(rows, key=lambda row: row["cost_usd"] or 0)
    if len(rows) == 1 or top[by] is None or not cost:
        return spent
    return f"{spent} The dearest {noun(by)} is {top[by][:60]}, with {percent(top['cost_usd'] / cost)}."


def _figures(total: Row, changed: Row | None) -> None:
    shown: list[tuple[str, str, str | None]] = []
    if total["per_request_usd"] is not None:
        shown.append(("Per request", usd(total["per_request_usd"]), None))
    for unit in ("document", "run"):
        if total[f"{unit}s"]:
            p95 = f"19 in 20 at most {usd(total[f'per_{unit}_p95_usd'])}"
            shown.append((f"Per {unit}", usd(total[f"per_{unit}_mean_usd"]), p95))
    if total["cache_hit_rate"] is not None:
        rates = [percent(changed[period]["cache_hit_rate"]) for period in ("before", "after")] if changed else []
        moved = f"lately {rates[1]}, and {rates[0]} before" if rates else None
        shown.append(("Cache hit rate", percent(total["cache_hit_rate"]), moved))
    if total["cache_savings_usd"]:
        shown.append(("Saved by caching", usd_total(total["cache_savings_usd"]), "against no caching"))
    with st.container(horizontal=True):
        for label, figure, detail in shown:
            with st.container(border=True, width="stretch" if shown[2:] else 260, height="stretch", gap=None):
                st.metric(label, escape(figure))
                if detail:
                    st.caption(escape(detail))


def _groups(view: LogView, by: str, total: Row) -> None:
    others = [name for name in groupings(view, _GROUPINGS) if name != by]
    across = st.selectbox(
        "Split the table again",
        others,
        index=None,
        format_func=lambda name: f"And by {grouping_title(name)}",
        placeholder="Split the table again by…",
        key="cost_across",
        bind="query-params",
        label_visibility="collapsed",
        width=240,
    )
    if across:
        _two_ways(view, by, across, total)
    else:
        columns = {**group_columns(by), **_TOTALS, **_present(_OPTIONAL, total)}
        report_table(view.get(reports.cost, by), columns, f"cost-by-{by}")


def _two_ways(view: LogView, down: str, across: str, total: Row) -> None:
    rows, name = view.get(reports.spending, [down, across]), f"cost-by-{down}-and-{across}"
    table = crossed(rows, down, across)
    if len(table.columns) > MAX_COLUMNS:
        figures = {key: _TOTALS[key] for key in ("cost_usd", "requests")}
        report_table(rows, {**group_columns(down, across), **figures, **_present(_GAPS, total)}, name)
        return
    lines = [
        {
            down: title,
            **{f"at {at}": cells[each]["cost_usd"] if each in cells else 0 for at, each in enumerate(table.columns)},
            **summed(list(cells.values())),
        }
        for title, cells in table.lines.items()
    ]
    costs: Columns = {f"at {at}": (each or UNLABELLED, "total") for at, each in enumerate(table.columns)}
    report_table(
        lines, {**group_columns(down), **costs, "cost_usd": ("Total", "total"), **_present(_GAPS, total)}, name
    )


def _present(optional: dict[str, Columns], total: Row) -> Columns:
    return {key: column for figure, columns in optional.items() if total[figure] for key, column in columns.items()}


def _cautions(view: LogView, total: Row) -> None:
    notes = reports.cautions(total)
    if total["unpriced"] and (models := [row["model"] or "no model" for row in view.get(reports.unpriced_models)]):
        named = ", ".join(name[:60] for name in models[:_MODELS_NAMED])
        more = f" and {len(models) - _MODELS_NAMED:,} more" if len(models) > _MODELS_NAMED else ""
        where = "models.toml" if is_hosted() else user_models.path()
        notes.insert(1, f"No price is known for {named}{more}. You can give your own in {where}.")
    if total["with_cost_note"]:
        notes += view.get(reports.cost_notes)
    if notes:
        st.warning(escape(" ".join(notes)), icon=":material/warning:")


def _units(view: LogView, unit: str, total: Row) -> None:
    if rows := view.get(reports.dearest, unit, _UNITS_LISTED):
        st.markdown(f"#### Cost per {unit}, the dearest first", anchors=False)
        columns: Columns = {**group_columns(unit), **_TOTALS, "cost_usd": ("Cost", "usd"), **_present(_GAPS, total)}
        report_table(rows, columns, f"cost-by-{unit}")
        if len(rows) == _UNITS_LISTED:
            st.caption(f"The dearest {len(rows):,}. `promptgauge usage cost --by {unit}` lists them all.")


def _invoice(total: Row) -> None:
    st.markdown("#### Against the invoice", anchors=False)
    invoice = st.number_input(
        "The invoice's total for the same period, in US dollars",
        min_value=0.01,
        value=None,
        key="invoice",
        persist_state="session",
        width=380,
    )
    if invoice:
        gap = reports.invoice_gap(total["cost_usd"], invoice)
        tell = st.success if gap is not None and abs(gap) <= reports.INVOICE_AIM else st.warning
        tell(escape(reports.describe_invoice(gap)))
    basis = "Every cost here is the provider's reported usage, at the prices of its date."
    st.caption(escape(" ".join([basis, *reports.claims(total)])))
