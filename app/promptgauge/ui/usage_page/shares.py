"""Which component takes the most."""

import streamlit as st

from promptgauge.core.display import COMPONENT_TITLES, number, percent, plural
from promptgauge.core.parts import COMPONENTS
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import noun
from promptgauge.reports.selection import extent
from promptgauge.reports.shares import describe_shift, leader, mean_shares, overall_shares, p95_tokens, shares, with_p95
from promptgauge.ui.usage_page import figures
from promptgauge.ui.usage_page.filters import grouping
from promptgauge.ui.usage_page.tables import Columns, group_columns, report_table
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import escape, headline

WHY_NO_COMPONENTS = "A request has components if it was logged with its prompt, for a model that promptgauge knows."
_COLUMNS: Columns = {
    "component": ("Component", "text"),
    "mean": ("Mean share", "percent"),
    "p95": ("p95 share", "percent"),
    "of_total": ("Of all tokens", "percent"),
    "mean_tokens": ("Mean tokens", "number"),
    "p95_tokens": ("p95 tokens", "number"),
}


def show(view: LogView) -> None:
    total = view.get(overall_shares)
    if not total["with_components"]:
        st.info(f"None of these requests has components. {WHY_NO_COMPONENTS} Their cost is under Cost.")
        return
    first = leader(total)
    share, title = total["shares"][first], COMPONENT_TITLES[first]
    is_whole = total["with_components"] == total["requests"]
    headline(
        f"{title} {'take' if title.endswith('s') else 'takes'} the most: {percent(share['mean'])} of the average "
        f"request, and {percent(share['of_total'])} of {'all' if is_whole else 'the counted'} input tokens."
    )
    counted = f"{total['with_components']:,} of {plural(total['requests'], 'request')} have components."
    st.markdown(f":gray[{counted}]" if is_whole else f"{counted} :gray[{WHY_NO_COMPONENTS}]")
    figures.share_bars(total["shares"])
    report_table(_by_component(with_p95(total, view.get(p95_tokens))), _COLUMNS, "shares")
    _groups(view)
    _over_time(view)
    _largest(view, total)


def _groups(view: LogView) -> None:
    st.markdown("#### Who uses what", anchors=False)
    by = grouping(view, "shares_by", ("feature", "model", "customer"))
    means = view.get(mean_shares, by)
    drawn = means[: figures.MAX_BARS]
    figures.stacked_shares([row[by] for row in drawn], drawn, alt=f"Mean shares by {noun(by)}")
    if len(means) > len(drawn):
        st.caption(f"The {len(drawn)} with the most requests, of {len(means):,}. The table has them all.")
    detail = st.expander(f"Mean and p95 for each {escape(noun(by))}", key="shares_detail", on_change="rerun")
    if detail.open:
        rows = [row | line for row in view.get(shares, by) if row["with_components"] for line in _by_component(row)]
        columns: Columns = {**group_columns(by), "with_components": ("Requests", "number"), **_COLUMNS}
        with detail:
            report_table(rows, columns, f"shares-by-{by}")


def _over_time(view: LogView) -> None:
    known = view.get(extent)
    if not known["dated"]:
        return
    days = (known["last"] - known["first"]).days
    period = "day" if days <= 120 else "week" if days <= 730 else "month"
    if len(rows := [row for row in view.get(mean_shares, period) if row[period]]) > 1:
        st.markdown(f"#### The average request, {period} by {period}", anchors=False)
        st.markdown(describe_shift(rows, period))
        figures.shares_over_time(rows, period)


def _largest(view: LogView, total: Row) -> None:
    largest = view.get(overall_shares, largest=True)
    first, tokens = leader(largest), sum(largest["tokens"][name]["mean"] for name in COMPONENTS)
    st.markdown("#### The largest 5% of requests", anchors=False)
    st.markdown(
        f"They average {number(tokens)} tokens. Their largest component is {COMPONENT_TITLES[first].lower()}, "
        f"at {percent(largest['shares'][first]['mean'])}."
    )
    means: list[Row] = [{name: row["shares"][name]["mean"] for name in COMPONENTS} for row in (total, largest)]
    figures.stacked_shares(["All requests", "Largest 5%"], means, alt="Mean shares in all and in the largest requests")


def _by_component(row: Row) -> list[Row]:
    return [
        {"component": title, **row["shares"][name], **{f"{key}_tokens": n for key, n in row["tokens"][name].items()}}
        for name, title in COMPONENT_TITLES.items()
    ]
