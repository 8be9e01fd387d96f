"""The month's spend against a budget."""

import streamlit as st

from promptgauge.core.display import plural, usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.reports import budgets as reports
from promptgauge.reports.grouping import noun
from promptgauge.reports.saved_budgets import SavedBudget, budget_for, load_budgets, save_budget
from promptgauge.reports.summary import saved_standing
from promptgauge.store.filters import describe_names
from promptgauge.ui.hosting import change_button
from promptgauge.ui.usage_page import cost_figures
from promptgauge.ui.usage_page.filters import grouping_title, groupings
from promptgauge.ui.usage_page.tables import Columns, group_columns, report_table
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import clear_errors, escape, headline

_COLUMNS: Columns = {
    "status": ("Status", "text"),
    "month_usd": ("Spent in the month", "total"),
    "projected_usd": ("Projected", "total"),
    "budget_usd": ("Budget", "total"),
}
_MAX_SENTENCES = 3


def show(view: LogView) -> None:
    """Judge a typed or saved budget for the filtered requests, and list the saved ones."""
    saved = saved_budgets(view)
    answer = st.container()
    own = budget_for(saved, view.filters)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.number_input(
            "A month's budget, in US dollars",
            min_value=0.01,
            value=None,
            step=10.0,
            placeholder=f"Saved: {usd_total(own)}" if own else "Such as 500",
            key="budget",
            bind="query-params",
            width=260,
        )
        by = st.selectbox(
            "For",
            groupings(view, ("customer", "feature", "model")),
            index=None,
            format_func=lambda name: f"Each {grouping_title(name)}",
            placeholder="All of these requests",
            key="budget_by",
            bind="query-params",
            width=240,
        )
        why_not = "The demo's budgets cannot be changed." if view.is_demo else None
        if change_button("Save this budget", icon=":material/save:", disabled=view.is_demo or not typed, help=why_not):
            with clear_errors():
                save_budget(view.home, typed, by, view.filters)
                st.rerun()
    with answer:
        if usd := typed or own:
            _standing(view, usd, by)
        else:
            headline("Enter a budget to see where this month is heading.")
    _saved(view, saved)


def saved_budgets(view: LogView) -> list[SavedBudget]:
    """Read the saved budgets. If their file is damaged, say so and go on without them."""
    try:
        return load_budgets(view.home)
    except InputError as error:
        st.error(escape(str(error)), icon=":material/error:")
        return []


def _standing(view: LogView, usd: float, by: str | None) -> None:
    rows, ahead = view.get(reports.budget, usd, by), view.get(reports.outlook)
    broken = [row for row in rows if reports.is_broken(row)]
    if by:
        headline(f"Over or heading over {usd_total(usd)}: {len(broken):,} of {plural(len(rows), noun(by))}.")
    else:
        headline(reports.describe_standing(rows[0], scope=describe_names(view.filters)))
    for gap in reports.describe_gaps(rows, ahead):
        st.warning(escape(gap), icon=":material/warning:")
    if by:
        lines = [row | {"status": reports.STATUSES[row["budget_status"]]} for row in rows]
        report_table(lines, {**group_columns(by), **_COLUMNS}, f"budget-by-{by}")
    elif rows[0]["month_usd"] is not None:
        cost_figures.month_to_date(view.get(reports.month_by_day), ahead, rows[0])
    st.caption(escape(reports.describe_outlook(ahead)))


def _saved(view: LogView, saved: list[SavedBudget]) -> None:
    if saved:
        st.markdown("#### Saved budgets", anchors=False)
    for place, each in enumerate(saved):
        with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
            st.markdown(_summed_up(each, view.get(saved_standing, [each])), width="stretch")
            if change_button("Remove", key=f"remove budget {place} {each}", type="tertiary", disabled=view.is_demo):
                with clear_errors():
                    save_budget(view.home, None, each.by, each.filters)
                    st.rerun()


def _summed_up(saved: SavedBudget, rows: list[Row]) -> str:
    broken = [row for row in rows if reports.is_broken(row)]
    status = rows[0]["budget_status"]  # the worst
    badge = f":{'red' if broken else 'green' if status == 'within' else 'gray'}-badge[{reports.STATUSES[status]}]"
    sentences = [row["sentence"] for row in (broken or rows[:1])[:_MAX_SENTENCES]]
    if len(broken) > _MAX_SENTENCES:
        sentences.append(f"So are {len(broken) - _MAX_SENTENCES:,} more.")
    return f"{badge} **{escape(f'{usd_total(saved.usd)} for {saved.title}')}**  \n{escape(' '.join(sentences))}"
