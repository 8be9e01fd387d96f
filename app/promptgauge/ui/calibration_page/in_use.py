"""The calibration that is applied now."""

import streamlit as st

from promptgauge.calibration import applied, remove
from promptgauge.core.display import plural
from promptgauge.ui.hosting import change_button
from promptgauge.ui.usage_page.tables import Columns, report_table
from promptgauge.ui.widgets import escape

_COLUMNS: Columns = {
    "model": ("Model", "text"),
    "status": ("Status", "text"),
    "fitted_on": ("Fitted on", "text"),
    "requests": ("Requests", "number"),
    "tokenizer_version": ("Tokenizer", "text"),
}


def show_in_use() -> None:
    if not (rows := applied()):
        return
    title = f"A correction is saved for {plural(len(rows), 'model')}"
    with st.expander(title, icon=":material/check_circle:"):
        report_table(rows, _COLUMNS, "calibration-in-use")
        with st.container(horizontal=True):
            for model in (row["model"] for row in rows):
                if change_button(
                    escape(f"Remove the correction of {model}"), key=f"remove_{model}", icon=":material/delete:"
                ):
                    remove(models=[model])
                    st.rerun()
    if stale := [f"{row['model']}: {row['status']}." for row in rows if row["status"] != "in use"]:
        st.warning(escape(" ".join(stale)), icon=":material/schedule:")
