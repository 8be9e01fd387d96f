"""The log that a page shows, and the controls that filter and group it, which live in the URL."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import streamlit as st

from promptgauge.core.values import now
from promptgauge.reports.demo import demo_home
from promptgauge.reports.grouping import FREE_LABEL, GROUPINGS, PERIODS, noun
from promptgauge.reports.selection import Selection, commonest, extent, label_names, select
from promptgauge.store.filters import NAMED, Filters
from promptgauge.store.opening import open_store
from promptgauge.ui.widgets import escape

CUSTOM_PERIOD = "Choose dates"
# Streamlit drops from a link every parameter that the page being left has a widget for. So the Calibration page,
# which the Drift tab links to, has keys of its own.
CALIBRATION_PREFIX = "fit_"
_ALL_TIME = "All time"
_LISTED = 500  # any other name can be typed

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class LogView:
    """A log with its filters. Reports on it are kept until the log changes."""

    home: Path
    revision: str
    filters: Filters = field(default_factory=Filters)
    is_demo: bool = False

    @classmethod
    def of(cls, home: Path) -> Self:
        with open_store(home) as store:
            return cls(home, store.revision())

    @classmethod
    def demo(cls) -> Self:
        return replace(cls.of(demo_home()), is_demo=True)

    def get(
        self,
        report: Callable[Concatenate[Selection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def work() -> Result:
            with select(self.home, self.filters) as selection:
                return report(selection, *args, **kwargs)

        return self.remember((report.__module__, report.__name__, args, kwargs), work)

    def remember(self, key: object, work: Callable[[], Result]) -> Result:
        result: Result = _kept(repr((self, key, now().date())), work)
        return result

    def filter_prefix(self, page_prefix: str) -> str:
        """Give the start of the filters' keys on a page.

        The demo has its own, so that its filters cannot hide the first real rows. Clearing shared ones would not do,
        since a click that is already on its way from the browser sets them again.
        """
        return f"{page_prefix}demo_" if self.is_demo else page_prefix

    def free_labels(self) -> list[str]:
        """List the whole log's free labels, as groupings."""
        return [FREE_LABEL + name for name in replace(self, filters=Filters()).get(label_names)]

    def groupings(self, choices: tuple[str, ...]) -> list[str]:
        """List the `choices` that the selected rows have values for, and the free labels."""
        known = self.get(extent)
        offered = [name for name in choices if known["dated" if name in PERIODS else f"with_{name}"]]
        return [*(offered or ["model"]), *self.free_labels()]


@st.cache_data(max_entries=64, ttl="1h", show_spinner="Reading the log…")
def _kept(key: str, _work: Callable[[], Any]) -> Any:
    return _work()


def filtered(view: LogView, page_prefix: str = "") -> LogView:
    """Draw the filters that the log has values for, and give the view that they choose."""
    whole = view.get(extent)
    offered = [label for label in NAMED if whole[f"with_{label}"]]
    prefix = view.filter_prefix(page_prefix)
    with st.container(horizontal=True, vertical_alignment="center"):
        since, until = _period(prefix) if whole["dated"] else (None, None)
        chosen = {label: _names(view, label, prefix) for label in offered if label != "run"}
        chosen |= _more(view, [label for label in offered if label == "run"] + view.free_labels(), prefix)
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


def grouping(view: LogView, key: str, choices: tuple[str, ...]) -> str:
    """Let the user pick one of the `groupings`."""
    offered = view.groupings(choices)
    if len(offered) == 1:
        return offered[0]
    chosen = st.segmented_control(
        "Group by",
        offered,
        default=offered[0],
        required=True,
        format_func=lambda name: f"By {escape(_title(name))}",
        key=key,
        bind="query-params",
        label_visibility="collapsed",
    )
    return chosen if chosen in offered else offered[0]


def optional_grouping(label: str, offered: list[str], key: str, prefix: str, placeholder: str) -> str | None:
    """Let the user pick one of some groupings, or none."""
    return st.selectbox(
        label,
        offered,
        index=None,
        format_func=lambda name: f"{prefix} {_title(name)}",
        placeholder=placeholder,
        key=key,
        bind="query-params",
        label_visibility="collapsed",
        width=240,
    )


def _title(name: str) -> str:
    """Name a grouping. A free label that is called what a column is keeps its prefix."""
    return name if noun(name) in GROUPINGS else noun(name)


def _more(view: LogView, labels: list[str], prefix: str) -> dict[str, list[str]]:
    """The rarer filters share a button. Their names are listed only once it is open, since a log has many runs."""
    if not labels:
        return {}
    button = st.popover("More filters", icon=":material/filter_list:", key="more_filters", on_change="rerun")
    with button:
        chosen = {label: _names(view, label, prefix, listed=bool(button.open)) for label in labels}
    for label, names in chosen.items():
        if names:
            st.badge(escape(f"{noun(label)}: {', '.join(names)}"[:80]))
    return chosen


def _period(prefix: str) -> tuple[date | None, date | None]:
    today = now().date()
    last_month = today.replace(day=1) - timedelta(days=1)
    periods: dict[str, tuple[date | None, date | None]] = {
        _ALL_TIME: (None, None),
        **{f"Last {days} days": (today - timedelta(days=days - 1), None) for days in (7, 30, 90)},
        "This month": (today.replace(day=1), None),
        "Last month": (last_month.replace(day=1), last_month),
    }
    chosen = st.selectbox(
        "Period",
        [*periods, CUSTOM_PERIOD],
        key=f"{prefix}period",
        bind="query-params",
        label_visibility="collapsed",
        width=160,
    )
    if chosen != CUSTOM_PERIOD:
        return periods[chosen]
    since = _day("From", f"{prefix}since")
    st.caption("to", width="content")
    return since, _day("To", f"{prefix}until")


def _day(label: str, key: str) -> date | None:
    return st.date_input(
        label, None, key=key, bind="query-params", format="YYYY-MM-DD", label_visibility="collapsed", width=150
    )


def _names(view: LogView, label: str, prefix: str, *, listed: bool = True) -> list[str]:
    return st.multiselect(
        escape(noun(label).capitalize()),
        view.get(commonest, label, _LISTED) if listed else [],
        key=prefix + label,
        bind="query-params",
        placeholder=f"All {label}s" if label in NAMED else f"Any {noun(label)}",
        accept_new_options=True,
        select_all=False,
        label_visibility="collapsed",
    )
