"""The filters above a report. They live in the URL, so a view can be shared."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import streamlit as st

from promptgauge.reports.grouping import FREE_LABEL, GROUPINGS, PERIODS, noun
from promptgauge.reports.selection import commonest, extent, label_names
from promptgauge.store.filters import NAMED, Filters
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import escape

_LISTED = 500  # any other name can be typed
_ALL_TIME, _CUSTOM = "All time", "Choose dates"


def filtered(view: LogView, labels: tuple[str, ...] = NAMED) -> LogView:
    """Draw the filters that the log has values for, and give the view that they choose."""
    whole = view.get(extent)
    offered = [label for label in labels if whole[f"with_{label}"]]
    # Another log's names would match nothing here, so the demo's filters go when the first import replaces it.
    if st.session_state.setdefault("filtered_log", view.home) != view.home:
        _clear()
    with st.container(horizontal=True, vertical_alignment="center"):
        since, until = _period() if whole["dated"] else (None, None)
        chosen = {label: _names(view, label) for label in offered if label != "run"}
        chosen |= _more(view, [label for label in offered if label == "run"] + free_labels(view))
    # Only now, since a click that cuts this run short brings back the filters that the browser still shows.
    st.session_state["filtered_log"] = view.home
    filters = Filters(
        since=since,
        until=until,
        model=chosen.get("model"),
        feature=chosen.get("feature"),
        customer=chosen.get("customer"),
        run=chosen.get("run"),
        labels={noun(label): names for label, names in chosen.items() if label.startswith(FREE_LABEL) and names},
    )
    if (since or until) and (undated := whole["rows"] - whole["dated"]):
        st.caption(f"Rows with no time, {undated:,} in all, are left out while a period is chosen.")
    return replace(view, filters=filters) if any(filters.values()) else view


def free_labels(view: LogView) -> list[str]:
    """List the whole log's free labels, as groupings."""
    return [FREE_LABEL + name for name in replace(view, filters=Filters()).get(label_names)]


def groupings(view: LogView, choices: tuple[str, ...]) -> list[str]:
    """List the `choices` that the selected rows have values for, and the free labels."""
    known = view.get(extent)
    offered = [name for name in choices if known["dated" if name in PERIODS else f"with_{name}"]]
    return [*(offered or ["model"]), *free_labels(view)]


def grouping(view: LogView, key: str, choices: tuple[str, ...]) -> str:
    """Let the user pick one of the `groupings`."""
    offered = groupings(view, choices)
    if len(offered) == 1:
        return offered[0]
    chosen = st.segmented_control(
        "Group by",
        offered,
        default=offered[0],
        required=True,
        format_func=lambda name: f"By {escape(grouping_title(name))}",
        key=key,
        bind="query-params",
        label_visibility="collapsed",
    )
    return chosen if chosen in offered else offered[0]


def grouping_title(name: str) -> str:
    """Name a grouping. A free label that is called what a column is keeps its prefix."""
    return name if noun(name) in GROUPINGS else noun(name)


def _clear() -> None:
    for key in list(st.session_state):
        if key in NAMED or str(key).startswith(FREE_LABEL):
            st.session_state[key] = []
    st.session_state["period"] = _ALL_TIME


def _more(view: LogView, labels: list[str]) -> dict[str, list[str]]:
    """The rarer filters share a button. Their names are listed only once it is open, since a log has many runs."""
    if not labels:
        return {}
    button = st.popover("More filters", icon=":material/filter_list:", key="more_filters", on_change="rerun")
    with button:
        chosen = {label: _names(view, label, listed=bool(button.open)) for label in labels}
    for label, names in chosen.items():
        if names:
            st.badge(escape(f"{noun(label)}: {', '.join(names)}"[:80]))
    return chosen


def _period() -> tuple[date | None, date | None]:
    today = datetime.now(UTC).date()
    last_month = today.replace(day=1) - timedelta(days=1)
    periods: dict[str, tuple[date | None, date | None]] = {
        _ALL_TIME: (None, None),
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


def _names(view: LogView, label: str, *, listed: bool = True) -> list[str]:
    return st.multiselect(
        escape(noun(label).capitalize()),
        view.get(commonest, label, _LISTED) if listed else [],
        key=label,
        bind="query-params",
        placeholder=f"All {label}s" if label in NAMED else f"Any {noun(label)}",
        accept_new_options=True,
        select_all=False,
        label_visibility="collapsed",
    )
