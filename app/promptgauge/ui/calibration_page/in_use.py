"""The calibration that is applied now."""

import streamlit as st

from promptgauge.display import plural
from promptgauge.ui.usage_page.tables import Columns, report_table
from promptgauge.ui.widgets import escape
from promptgauge.usage.calibration import applied, remove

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
    newest = max(row["fitted_on"] for row in rows)
    title = f"The calibration of {newest} is applied to {plural(len(rows), 'model')}"
    with st.expander(title, icon=":material/check_circle:"):
        report_table(rows, _COLUMNS, "calibration-in-use")
        if st.button("Remove the calibration", icon=":material/delete:"):
            remove()
            st.rerun()
    if stale := [f"{row['model']}: {row['status']}." for row in rows if row["status"] != "in use"]:
        st.warning(escape(" ".join(stale)), icon=":material/schedule:")
