"""Whether the estimates have drifted."""

import streamlit as st

from promptgauge.calibration import in_use_notes
from promptgauge.core.paths import ROOT
from promptgauge.core.schema import Row
from promptgauge.reports import drift as reports
from promptgauge.ui.usage_page import figures
from promptgauge.ui.usage_page.tables import Columns, report_table
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import escape, headline

_MAX_ALERTS = 4
_COLUMNS: Columns = {
    "place": ("Where", "text"),
    "estimate": ("Estimate by", "text"),
    "requests": ("Recent requests", "number"),
    "error": ("Mean error", "percent"),
    "since": ("Alert", "text"),
}


def show(view: LogView) -> None:
    errors = view.get(reports.history)
    if not errors:
        st.info(
            "Drift needs requests that have both an estimate and the provider's count. Log requests with their "
            "prompts, or import a table that has a column for your application's estimate."
        )
        return
    answer = st.container()
    with st.container(horizontal=True):
        days = st.number_input("Window, in days", 1, 365, reports.DAYS, key="days", bind="query-params", width=170)
        low = st.number_input(
            "Alert at, % low",
            0.1,
            99.0,
            reports.THRESHOLD * 100,
            1.0,
            "%.1f",
            "low",
            bind="query-params",
            width=170,
        )
    threshold = low / 100
    rows = reports.drift(errors, days=days, threshold=threshold)
    with answer:
        first, *others = reports.summary(rows, days, threshold)
        headline(first)
        for alert in others[: _MAX_ALERTS - 1]:
            st.warning(escape(alert), icon=":material/trending_down:")
        _chart(errors, rows, threshold)
        _cure(view, rows, is_usual=(days, threshold) == (reports.DAYS, reports.THRESHOLD))
    lines = [row | {"place": reports.place(row), "since": f"since {row['since']}" * row["alert"]} for row in rows]
    report_table(lines, _COLUMNS, "drift")


def _cure(view: LogView, rows: list[Row], *, is_usual: bool) -> None:
    """Name the corrections in use, and lead from an alert to the Calibration page."""
    for note in in_use_notes(rows, view.home):
        st.info(escape(note), icon=":material/check_circle:")
    if rows[0]["alert"]:
        st.caption("A request that seems to fit may be rejected.")
    if onsets := [row["since"] for row in rows if row["alert"] and row["estimate"] == "promptgauge"]:
        # The page finds the usual alerts by itself, each with its own day.
        period = {} if is_usual and not view.filters else {"period": "Choose dates", "since": min(onsets)}
        label = "Fit a correction on the days since the alert"
        st.page_link(ROOT / "pages" / "calibration.py", label=label, icon=":material/tune:", query_params=period)


def _chart(errors: reports.History, rows: list[Row], threshold: float) -> None:
    """The alerts are drawn, and then the busiest."""
    days = errors | reports.by_model(errors)
    drawn = sorted(rows, key=lambda row: (not row["alert"], -row["requests"]))[: len(figures.LINE_COLOURS)]
    lines = [
        (
            reports.place(row) + " (application)" * (row["estimate"] == "application"),
            row["alert"],
            days[reports.Series(*(row[name] for name in reports.Series._fields))],
        )
        for row in drawn
    ]
    figures.error_lines(lines, threshold)
