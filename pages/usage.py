"""Where logged tokens and money go."""

import streamlit as st

from promptgauge.reports.demo import demo_home
from promptgauge.reports.selection import extent, rounding_note
from promptgauge.ui.usage_import import show_import, show_import_status
from promptgauge.ui.usage_page import budget, cost, drift, other_model, risk, shares, sql
from promptgauge.ui.usage_page.filters import filtered
from promptgauge.ui.usage_page.report import report_button
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import example_note, page_header
from promptgauge.usage_log import UsageLog

top = st.container(horizontal=True, vertical_alignment="bottom")
with top:
    page_header("Usage", "Where your logged tokens and money go.")

log = UsageLog()
note = st.container()
with st.container():  # first, so that an import that ends meanwhile is never reported above older figures
    show_import_status(log)
show_import(log)

whole = LogView.of(log.home)
if not whole.get(extent)["rows"]:
    with note:
        example_note("Your log is empty, so these figures are generated. Import a file to see your own.", badge="Demo")
    whole = LogView.of(demo_home(), is_demo=True)
view = filtered(whole)
with top:
    report_button(view)

sections = {
    "Shares": shares,
    "Cost": cost,
    "Budget": budget,
    "Another model": other_model,
    "Risk": risk,
    "Drift": drift,
    "SQL": sql,
}
if not whole.get(extent)["with_components"]:
    del sections["Shares"]

# Only the open section is worked out, which keeps a log of millions of rows quick.
tabs = st.tabs(list(sections), key="section", on_change="rerun", bind="query-params")
for tab, section in zip(tabs, sections.values(), strict=True):
    if tab.open:
        with tab:
            if section is sql or view.get(extent)["rows"]:
                section.show(view)
            else:
                st.info("No request matches these filters. Widen the period, or clear a filter.")

if rounded := whole.get(rounding_note):
    st.caption(rounded)
if "Shares" not in sections:
    st.caption(f"This log cannot show which part of a prompt takes the most. {shares.WHY_NO_COMPONENTS}")
