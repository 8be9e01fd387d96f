"""The SQL box."""

import pandas as pd
import streamlit as st

from promptgauge.display import plural
from promptgauge.ui.usage_page.view import View
from promptgauge.ui.widgets import clear_errors, escape, table
from promptgauge.usage.schema import COLUMNS
from promptgauge.usage.sql import CUT_SHORT, run_query
from promptgauge.usage.sql.starters import STARTERS


def show(view: View) -> None:
    starter = st.selectbox("Start from", list(STARTERS), key="starter", persist_state="page", width=320)
    with st.form("sql", border=False):
        query = st.text_area(
            "One SELECT on the table `usage`, in DuckDB's SQL. The filters above don't apply.",
            STARTERS[starter],
            height="content",
            key=f"query {starter}",
            persist_state="page",
        )
        st.form_submit_button("Run", type="primary", icon=":material/play_arrow:")
    with clear_errors(), st.spinner("Running the query…"):
        answer = _last_answer(view, query)
        table(answer[0], "query", placeholder="NULL")
        st.caption(escape(CUT_SHORT) if answer[1] else f"{plural(len(answer[0]), 'row')}.")
    with st.expander("The columns of `usage`"):
        st.dataframe(pd.DataFrame(COLUMNS).rename(columns=str.capitalize), hide_index=True)


def _last_answer(view: View, query: str) -> tuple[pd.DataFrame, bool]:
    """Kept for this browser tab alone, since an answer can be large."""
    key = (view.home, view.revision, query)
    if st.session_state.get("sql_key") != key:
        answer = run_query(view.home, query)
        frame = answer.table.to_pandas(types_mapper=pd.ArrowDtype)
        st.session_state.update(sql_key=key, sql_answer=(frame, answer.cut_short))
    kept: tuple[pd.DataFrame, bool] = st.session_state["sql_answer"]
    return kept
