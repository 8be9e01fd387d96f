"""How close requests come to their limit."""

import streamlit as st

from promptgauge.core.display import number, percent, plural
from promptgauge.core.schema import Row
from promptgauge.reports.risk import NEAR, as_shown, fullest, fullness_bands, risk
from promptgauge.ui.usage_page import figures
from promptgauge.ui.usage_page.filters import grouping
from promptgauge.ui.usage_page.tables import Columns, group_columns, report_table
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import headline

_FULLEST_LISTED = 200
_COLUMNS: Columns = {
    "requests": ("Requests", "number"),
    "fullness_mean": ("Mean room used", "percent"),
    "fullness_p95": ("p95 room used", "percent"),
    "near_limit": ("Near the limit", "number"),
    "rejected": ("Rejected", "number"),
}
_DROPPED: Columns = {"trimmed": ("Trimmed", "number"), "dropped_passages": ("Passages dropped", "number")}
_REQUEST: Columns = {
    "time": ("Time (UTC)", "text"),
    "model": ("Model", "label"),
    "feature": ("Feature", "label"),
    "customer": ("Customer", "label"),
    "tokens": ("Input tokens", "number"),
    "input_room": ("Room", "number"),
    "fullness": ("Room used", "percent"),
    "status": ("Status", "text"),
    "id": ("Id", "text"),
}


def show(view: LogView) -> None:
    (total,) = view.get(risk)
    headline(_sentence(total))
    if total["with_limit"]:
        figures.fullness_bars(view.get(fullness_bands))
    st.markdown(" ".join(_details(total)))
    by = grouping(view, "risk_by", ("feature", "model", "customer"))
    columns: Columns = {**group_columns(by), **_COLUMNS, **(_DROPPED if total["fitted"] else {})}
    report_table(as_shown(view.get(risk, by)), columns, f"risk-by-{by}")
    if total["near_limit"]:
        listing = st.expander("The fullest requests", key="risk_detail", on_change="rerun")
        if listing.open:
            with listing:
                report_table(view.get(fullest, _FULLEST_LISTED), _REQUEST, "fullest-requests")


def _sentence(total: Row) -> str:
    rejected = f"{number(total['rejected'])} {'was' if total['rejected'] == 1 else 'were'} rejected as too long"
    if not total["with_limit"]:
        return f"No limit is known for these requests, and {rejected}."
    if total["near_limit"] or total["rejected"]:
        return f"{plural(total['near_limit'], 'request')} used {NEAR:.0%} or more of the room, and {rejected}."
    subject = "No request"
    if total["with_limit"] < total["requests"]:
        subject = f"Of {plural(total['with_limit'], 'request')} with a known limit, none"
    return f"{subject} came near its limit: the fullest used {percent(total['fullness_max'])} of its room."


def _details(total: Row) -> list[str]:
    details = []
    if total["trimmed"]:
        details.append(
            f"{percent(total['trimmed'] / total['fitted'])} of {plural(total['fitted'], 'fitted request')} lost "
            f"passages: {total['dropped_mean']:.1f} each on average, and {total['dropped_passages']:,} in all."
        )
    elif total["fitted"]:
        details.append(f"None of {plural(total['fitted'], 'fitted request')} lost a passage.")
    if total["rate_limited"]:
        details.append(f"{plural(total['rate_limited'], 'request')} met a rate limit, which is not the window.")
    if 0 < total["with_limit"] < total["requests"]:
        details.append(f"The chart has the {total['with_limit']:,} of {total['requests']:,} whose limit is known.")
    return details
