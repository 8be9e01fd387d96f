"""The SQL box."""

import pandas as pd
import streamlit as st

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.schema import COLUMNS
from promptgauge.store import opening as store
from promptgauge.store.dialect import CLICKHOUSE, DUCKDB
from promptgauge.store.sql import CUT_SHORT, Answer, run_query, why_off
from promptgauge.store.sql.starters import starters
from promptgauge.ui.session import memo
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import escape, table


def show_sql(view: LogView) -> None:
    """Run the user's own query, starting from a chosen one."""
    off = why_off(view.home)
    if off:
        st.info(escape(off), icon=":material/lock:")
        return
    database, dialect = ("ClickHouse", CLICKHOUSE) if store.address(view.home) else ("DuckDB", DUCKDB)
    queries = starters(dialect)
    starter = st.selectbox("Start from", list(queries), key="starter", persist_state="session", width=320)
    with st.form("sql", border=False):
        query = st.text_area(
            f"One SELECT on the table `usage`, in {database}'s SQL. The filters above don't apply.",
            queries[starter],
            height="content",
            key=f"query {starter}",
            persist_state="session",
        )
        st.form_submit_button("Run", type="primary", icon=":material/play_arrow:")
    # Kept for this browser tab alone, since an answer can be large and a failure slow.
    answer = memo("sql", (view.home, view.revision, query), lambda: _answer(view, query), spinner="Running the query…")
    if isinstance(answer, str):
        st.error(escape(answer), icon=":material/error:")
    else:
        table(answer.with_lists_as_json().to_pandas(types_mapper=pd.ArrowDtype), "query", placeholder="NULL")
        st.caption(escape(CUT_SHORT) if answer.cut_short else f"{plural(len(answer.table), 'row')}.")
    with st.expander("The columns of `usage`"):
        st.dataframe(pd.DataFrame(COLUMNS).rename(columns=str.capitalize), hide_index=True)


def _answer(view: LogView, query: str) -> Answer | str:
    """Run a query, or say why it cannot be run."""
    try:
        return run_query(view.home, query)
    except InputError as error:
        return str(error)
