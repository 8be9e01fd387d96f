"""Where agents' tokens and money went, as a whole and call by call."""

import streamlit as st

from promptgauge.core.display import plural
from promptgauge.core.text import well_formed
from promptgauge.ui.run_page.details import show_calls, show_costliest, show_misses
from promptgauge.ui.run_page.inputs import follow, show_inputs
from promptgauge.ui.run_page.summary import chosen_run, scroll_to_opened, show_rejected, show_summary
from promptgauge.ui.run_page.timeline import clicked_call, open_call, show_context, show_costs
from promptgauge.ui.run_page.what_if import show_what_if
from promptgauge.ui.widgets import escape, example_note, headline, page_header

MAX_PROBLEMS = 2000

page_header("Run", "Where your agents' tokens and money went, and what to change.")
log = show_inputs()

if log.recording:
    follow(log)
elif log.input:
    st.caption(escape(log.input.title("Pasted log")))
else:
    example_note("A made-up coding agent works on two projects. Paste, upload or open your own runs above.")
if log.is_waiting:
    st.info("Nothing has been recorded yet.", icon=":material/hourglass_empty:")
    st.stop()
summary = log.summary()
with st.container():  # as one block, all of which goes while another log is read
    if summary.problems:
        with st.expander(
            f"{plural(len(summary.problems), 'problem')} in the log. The rest was read.", icon=":material/warning:"
        ):
            st.text(well_formed("\n".join(summary.problems[:MAX_PROBLEMS])))
    show_rejected(log, summary)
    name = chosen_run(log, summary)
    if name is None:
        show_summary(log, summary)
        st.stop()

    run = log.run(name)
    if number := clicked_call.take():
        open_call(run, number)

    headline(run.summary)
    if any(call.cost for call in run.calls):
        context, costs = st.columns(2, gap="medium")
        with context:
            show_context(run)
        with costs:
            show_costs(run)
    else:
        show_context(run)
    st.caption(escape(" ".join(["Click a call to open it on the Request page.", *run.notes])))
    st.markdown("\n".join(f"- {escape(finding)}" for finding in run.findings))

    SECTIONS = {
        "What cost most": show_costliest,
        "Cache misses": show_misses,
        "What if": show_what_if,
        "Calls": show_calls,
    }
    for tab, show in zip(st.tabs(list(SECTIONS), key="run_tab", on_change="rerun"), SECTIONS.values(), strict=True):
        if tab.open:
            with tab:
                show(run)
scroll_to_opened()
