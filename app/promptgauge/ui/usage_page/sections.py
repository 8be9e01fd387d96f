"""The Usage page's tabs. Each draws its controls, asks the library for reports, and shows them."""

from dataclasses import replace
from typing import Any

import streamlit as st

from promptgauge.calibration import in_use_notes
from promptgauge.catalog import DASHBOARD_MODELS, Model, known_models
from promptgauge.core import paths
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.display import usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.paths import ROOT
from promptgauge.logs.files import find_files, uploaded
from promptgauge.reports import budgets, cost, drift, other_model, reconciling, risk, shares, trend
from promptgauge.reports.change import change
from promptgauge.reports.demo import demo_bill
from promptgauge.reports.grouping import FREE_LABEL, By, noun
from promptgauge.reports.reconciling.compare import Reconciliation
from promptgauge.reports.selection import select
from promptgauge.reports.summary import summary, summary_page
from promptgauge.store.filters import Filters, names_chosen
from promptgauge.ui.hosting import change_button, chosen_model
from promptgauge.ui.inputs import Input, InputBoxes, add_files
from promptgauge.ui.report import show_report, show_table
from promptgauge.ui.session import TabState, memo
from promptgauge.ui.usage_page.view import CALIBRATION_PREFIX, CUSTOM_PERIOD, LogView, grouping, optional_grouping
from promptgauge.ui.widgets import clear_errors, escape, example_note, headline

_COST_GROUPINGS = ("feature", "customer", "model", "month")
_UNITS_LISTED = 10_000
_FULLEST_LISTED = 200
_MAX_LINKS = 4
_BADGE_COLOURS = {"over": "red", "heading_over": "red", "unknown": "gray", "within": "green"}

_exports = TabState("bill_exports", Input)


def show_shares(view: LogView) -> None:
    """Show which component takes the most: in all, by group, over time and in the largest requests."""
    report = view.get(shares.shares_report)
    show_report(report)
    if not (report.chart and (table := view.get(shares.shares_table))):
        return
    show_table(table)
    st.markdown("#### Who uses what", anchors=False)
    by = grouping(view, "shares_by", ("feature", "model", "customer"))
    show_report(view.get(shares.groups_report, by))
    detail = st.expander(f"Mean and p95 for each {escape(noun(by))}", key="shares_detail", on_change="rerun")
    if detail.open and (table := view.get(shares.shares_table, by)):
        with detail:
            show_table(table)
    show_report(view.get(shares.over_time_report), is_minor=True)
    show_report(view.get(shares.largest_report), is_minor=True)


def show_cost(view: LogView) -> None:
    """Show the trend first, because in a large log the figures per document take seconds."""
    answer = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        by = grouping(view, "cost_by", _COST_GROUPINGS)
        others = [name for name in view.groupings(_COST_GROUPINGS) if name != by]
        across = optional_grouping(
            "Split the table again", others, "cost_across", "And by", "Split the table again by…"
        )
    stacked = view.groupings(_COST_GROUPINGS[:-1])[0] if by == "month" else by
    chart = view.get(trend.spend_chart, stacked, budgets.budget_for(_saved_budgets(view), view.filters))
    names = [by, across] if across else [by]
    if changed := view.get(change):
        show_report(trend.trend_report(changed, view.get(trend.jumps), chart), answer)
        show_report(view.get(cost.cost_report, names), is_minor=True)
    else:
        show_report(view.get(cost.cost_report, names), answer)
        show_report(trend.trend_report(None, chart=chart))
    for unit in cost.UNITS:
        show_report(view.get(cost.dearest_report, unit, _UNITS_LISTED), is_minor=True)
    label = "The invoice's total for the same period, in US dollars"
    if invoice := st.number_input(label, min_value=0.01, value=None, key="invoice", persist_state="session", width=380):
        show_report(view.get(cost.invoice_report, invoice), is_minor=True)
    st.caption("Every cost here is the provider's reported usage, at the prices of its date.")


def show_budget(view: LogView) -> None:
    """Judge a typed budget for the filtered requests, or else a saved one, and list the saved ones."""
    saved, answer = _saved_budgets(view), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.number_input(
            "A month's budget, in US dollars",
            min_value=0.01,
            value=None,
            step=10.0,
            placeholder="As saved" if saved else "Such as 500",
            key="budget",
            bind="query-params",
            width=260,
        )
        choices = view.groupings(("customer", "feature", "model"))
        by = optional_grouping("For", choices, "budget_by", "Each", "All of these requests")
        why_not = "The demo's budgets cannot be changed." if view.is_demo else None
        if change_button("Save this budget", icon=":material/save:", disabled=view.is_demo or not typed, help=why_not):
            _save_budget(view, typed, by, view.filters)
    if report := view.get(budgets.budget_report, typed or saved, by):
        show_report(report, answer)
    else:
        with answer:
            headline(f"Enter a budget{f' for each {noun(by)}' if by else ''} to see where this month is heading.")
    if saved:
        st.markdown("#### Saved budgets", anchors=False)
    for place, each in enumerate(saved):
        rows = view.get(budgets.saved_standing, [each])
        worst, title = rows[0]["budget_status"], escape(f"{usd_total(each.usd)} for {each.title}")
        badge = f":{_BADGE_COLOURS[worst]}-badge[{budgets.STATUSES[worst]}]"
        with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
            st.markdown(f"{badge} **{title}**  \n{escape(' '.join(budgets.describe_saved(rows)))}", width="stretch")
            if change_button("Remove", key=f"remove budget {place} {each}", type="tertiary", disabled=view.is_demo):
                _save_budget(view, None, each.by, each.filters)


def show_other_model(view: LogView) -> None:
    """Compare the filtered requests' cost with their cost on a chosen model."""
    names = list(dict.fromkeys([DASHBOARD_MODELS[0], *(model.name for model in known_models())]))
    choice = st.container(horizontal=True, vertical_alignment="bottom")
    name = choice.selectbox(
        "Price the same requests on", names, key="as", bind="query-params", accept_new_options=True, width=340
    )
    answer = st.container()
    by = grouping(view, "as_by", _COST_GROUPINGS)
    with clear_errors():
        model = chosen_model(name or names[0])
        show_report(other_model.move_report(*view.get(other_model.comparison, model, by), [by]), answer)
        with choice:
            report_button(view, model)


def show_risk(view: LogView) -> None:
    """Show how close requests come to their limit, and what was cut from them."""
    answer = st.container()
    by = grouping(view, "risk_by", ("feature", "model", "customer", "document"))
    show_report(view.get(risk.risk_report, by), answer)
    if by != "document":
        show_report(view.get(risk.coverage_report, "document", _FULLEST_LISTED), is_minor=True)
    listing = st.expander("The requests near their limit", key="risk_detail", on_change="rerun")
    if listing.open:
        with listing:
            show_table(view.get(risk.fullest, _FULLEST_LISTED))


def show_drift(view: LogView) -> None:
    """Show whether estimates run low, and lead from each model's alert to the Calibration page."""
    answer = st.container()
    with st.container(horizontal=True):
        options: dict[str, Any] = {"bind": "query-params", "width": 170}
        days = st.number_input("Window, in days", 1, 365, drift.DAYS, key="days", **options)
        low = st.number_input("Alert at, % low", 0.1, 99.0, drift.THRESHOLD * 100, 1.0, "%.1f", "low", **options)
    found = view.get(drift.drift, days, low / 100)
    show_report(drift.drift_report(found, in_use_notes(found.rows, view.home)), answer)
    onsets: dict[str, Any] = {}
    for row in found.rows:
        if row["runs_low"] and row["estimate"] == "promptgauge" and row["model"]:
            onsets[row["model"]] = min(onsets.setdefault(row["model"], row["since"]), row["since"])
    chosen = names_chosen(view.filters)
    chosen |= {FREE_LABEL + label: names for label, names in chosen.pop("labels", {}).items()}
    for model, since in list(onsets.items())[:_MAX_LINKS]:
        query = chosen | {"model": model}
        # With the usual settings and no period, that page finds the alert by itself.
        if (days, found.threshold) != (drift.DAYS, drift.THRESHOLD) or view.filters:
            until = view.filters.get("until")
            query |= {"period": CUSTOM_PERIOD, "since": since, **({"until": str(until)} if until else {})}
        query = {view.filter_prefix(CALIBRATION_PREFIX) + name: value for name, value in query.items()}
        label = escape(f"Fit a correction for {model} on the days since {since}")
        answer.page_link(ROOT / "pages" / "calibration.py", label=label, icon=":material/tune:", query_params=query)


def show_reconcile(view: LogView) -> None:
    """Compare the log with the provider's exports, or until there are any, the demo log with a made-up one."""
    given = _exports.get()
    boxes = InputBoxes("bill", given, _exports.set)
    upload, settings = st.columns(2)
    with upload:
        boxes.upload("OpenAI's or Anthropic's usage or cost exports. No rows are added.", MAX_BYTES, merge=add_files)
    with settings, st.container(horizontal=True):
        boxes.path("Or a file or folder on this computer")
        options: dict[str, Any] = {"key": "tolerance", "bind": "query-params", "width": 150}
        tolerance = st.number_input("Tolerance, %", 0.0, 99.0, 100 * reconciling.TOLERANCE, 0.5, "%.1f", **options)
    boxes.files()
    if not given:
        example_note("A made-up export against a made-up log. Upload yours to compare it with your log.")
        log = LogView.demo()
    elif view.is_demo:
        log = LogView.of(paths.home())
    else:  # the export decides the days and the models
        log = replace(view, filters={**view.filters, "since": None, "until": None, "model": None})

    def compare() -> list[Reconciliation]:
        held = given.files if given else {"example.csv": demo_bill()}
        bills = reconciling.read_bills(
            find_files([given.path]) if given.path else [uploaded(*file) for file in held.items()]
        )
        with select(log.home, log.filters) as selection:
            return [reconciling.reconcile(selection, bill) for bill in bills]

    with clear_errors():
        for found in memo("reconciled", (given, log), compare, spinner="Comparing…"):
            for place, report in enumerate(reconciling.reconcile_reports(found, tolerance / 100)):
                show_report(report, is_minor=place > 0)


def report_button(view: LogView, other: Model | None = None) -> None:
    """Offer the report, which with `other` also prices that model. It is worked out only on a click."""
    try:
        saved, obstacle = budgets.load_budgets(view.home), None
    except InputError:
        saved, obstacle = [], "The saved budgets cannot be read. The Budget section says why."

    def content() -> str:
        with select(view.home, view.filters) as selection:
            return summary_page(selection, saved, summary(selection, saved, other), is_demo=view.is_demo)

    st.download_button(
        "Download a report with this model" if other else "Download a report",
        content,
        "usage-report.html",
        "text/html",
        help=obstacle or "One file for the filtered requests, to send round or print.",
        disabled=bool(obstacle),
        on_click="ignore",
        icon=":material/description:",
    )


def _saved_budgets(view: LogView) -> list[budgets.SavedBudget]:
    """Read the saved budgets. If their file is damaged, say so and go on without them."""
    with clear_errors():
        return budgets.load_budgets(view.home)
    return []


def _save_budget(view: LogView, usd: float | None, by: By, filters: Filters) -> None:
    with clear_errors():
        budgets.save_budget(view.home, usd, by, filters)
        st.rerun()
