"""Where logged tokens and money go."""

import streamlit as st

from promptgauge.reports.drift import rejections
from promptgauge.reports.selection import extent
from promptgauge.reports.shares import WHY_NO_COMPONENTS
from promptgauge.ui.usage_import import show_import, show_import_status
from promptgauge.ui.usage_page import sections
from promptgauge.ui.usage_page.sql import show_sql
from promptgauge.ui.usage_page.view import LogView, filtered
from promptgauge.ui.widgets import escape, example_note, page_header
from promptgauge.usage_log import UsageLog

top = st.container(horizontal=True, vertical_alignment="bottom")
with top:
    page_header("Usage", "Where your logged tokens and money go.")

log = UsageLog()
note, alarm = st.container(), st.container()
with st.container():  # first, so that an import that ends meanwhile is never reported above older figures
    show_import_status(log)
show_import(log)

whole = LogView.of(log.home)
if not whole.get(extent)["rows"]:
    with note:
        example_note("Your log is empty, so these figures are generated. Import a file to see your own.", badge="Demo")
    whole = LogView.demo()
view = filtered(whole)
with top:
    sections.report_button(view)
with alarm:
    for alert in view.get(rejections).alerts:
        st.error(escape(f"{alert} Risk and Drift have more."), icon=":material/block:")

tabs = {
    "Shares": sections.show_shares,
    "Cost": sections.show_cost,
    "Budget": sections.show_budget,
    "Reconcile": sections.show_reconcile,
    "Another model": sections.show_other_model,
    "Risk": sections.show_risk,
    "Drift": sections.show_drift,
    "SQL": show_sql,
}
if not whole.get(extent)["with_components"]:
    del tabs["Shares"]

# Only the open section is worked out, which keeps a log of millions of rows quick.
drawn = st.tabs(list(tabs), key="section", on_change="rerun", bind="query-params")
for tab, show in zip(drawn, tabs.values(), strict=True):
    if tab.open:
        with tab:
            if show in (show_sql, sections.show_reconcile) or view.get(extent)["rows"]:
                show(view)
            else:
                st.info("No request matches these filters. Widen the period, or clear a filter.")

if "Shares" not in tabs:
    st.caption(f"This log cannot show which part of a prompt takes the most. {WHY_NO_COMPONENTS}")
