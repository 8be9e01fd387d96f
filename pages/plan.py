"""What a chat or an agent will cost, before it has any traffic."""

import streamlit as st

from promptgauge.planning import Plan
from promptgauge.planning.report import as_html, reports
from promptgauge.ui import plan_page, state
from promptgauge.ui.report import show_report
from promptgauge.ui.widgets import page_header

page_header("Plan", "What a chat or an agent will cost, before it has any traffic.")
controls, answer = st.container(key="answer_first").columns([1, 2], gap="medium")

with controls:
    start = plan_page.starting_point()
    state.model_picker(wrap=True)
    shape, volume, cache = plan_page.settings(start)

with answer:
    if not (models := state.models()):
        st.info("Choose at least one model.")
        st.stop()
    sample = plan_page.sample_of(start)
    plan = Plan(sample, shape, volume, plan_page.conversations(sample, models, shape), cache=cache)

costs, *details = reports(plan)
show_report(costs, answer)
answer.download_button(
    "Download the plan",
    lambda: as_html(plan),
    "plan.html",
    "text/html",
    on_click="ignore",
    icon=":material/download:",
    help="One HTML file to send round or print. It holds none of the sample's text.",
)
for report in details:
    st.markdown(f"#### {report.title}", anchors=False)
    show_report(report)
