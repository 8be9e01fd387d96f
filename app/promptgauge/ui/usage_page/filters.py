"""The filters above a report. They live in the URL, so a view can be shared."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import streamlit as st

from promptgauge.ui.usage_page.view import View
from promptgauge.usage.reports.selection import LABELS, Filters, commonest, extent

_LISTED = 500  # any other name can be typed
_CUSTOM = "Choose dates"


def filtered(view: View, labels: tuple[str, ...] = LABELS) -> View:
    whole = view.get(extent)
    with st.container(horizontal=True, vertical_alignment="center"):
        since, until = _period() if whole["dated"] else (None, None)
        chosen = {label: _names(view, label) for label in labels if whole[f"with_{label}"]}
    filters = Filters(
        since=since,
        until=until,
        model=chosen.get("model"),
        feature=chosen.get("feature"),
        customer=chosen.get("customer"),
    )
    if (since or until) and (undated := whole["rows"] - whole["dated"]):
        st.caption(f"Rows with no time, {undated:,} in all, are left out while a period is chosen.")
    return replace(view, filters=filters) if any(filters.values()) else view


def grouping(view: View, key: str, choices: tuple[str, ...]) -> str:
    """One of the `choices` that the log has values for."""
    known = view.get(extent)
    offered = [name for name in choices if known["dated" if name == "month" else f"with_{name}"]] or ["model"]
    if len(offered) == 1:
        return offered[0]
    chosen = st.segmented_control(
        "Group by",
        offered,
        default=offered[0],
        required=True,
        format_func=lambda name: f"By {name}",
        key=key,
        bind="query-params",
        label_visibility="collapsed",
    )
    return chosen if chosen in offered else offered[0]


def _period() -> tuple[date | None, date | None]:
    today = datetime.now(UTC).date()
    last_month = today.replace(day=1) - timedelta(days=1)
    periods: dict[str, tuple[date | None, date | None]] = {
        "All time": (None, None),
        **{f"Last {days} days": (today - timedelta(days=days - 1), None) for days in (7, 30, 90)},
        "This month": (today.replace(day=1), None),
        "Last month": (last_month.replace(day=1), last_month),
    }
    chosen = st.selectbox(
        "Period", [*periods, _CUSTOM], key="period", bind="query-params", label_visibility="collapsed", width=160
    )
    if chosen != _CUSTOM:
        return periods[chosen]
    since = _day("From", "since")
    st.caption("to", width="content")
    return since, _day("To", "until")


def _day(label: str, key: str) -> date | None:
    return st.date_input(
        label, None, key=key, bind="query-params", format="YYYY-MM-DD", label_visibility="collapsed", width=150
    )


def _names(view: View, label: str) -> list[str]:
    return st.multiselect(
        label.capitalize(),
        view.get(commonest, label, _LISTED),
        key=label,
        bind="query-params",
        placeholder=f"All {label}s",
        accept_new_options=True,
        select_all=False,
        label_visibility="collapsed",
    )
