"""The request's cache marks."""

import pandas as pd
import streamlit as st

from promptgauge.core.text import well_formed
from promptgauge.counting import Breakdown
from promptgauge.diagnosis.cache_use import marked_prefixes
from promptgauge.ui.widgets import escape, table


def show_marks(breakdown: Breakdown) -> None:
    """List each mark with the prefix that it caches on this model."""
    marks = marked_prefixes(breakdown)
    if not marks:
        st.caption(escape(f"The request has cache marks, but {breakdown.model} is not known to follow them."))
        return
    frame = pd.DataFrame(
        {
            "Mark": well_formed(mark.path),
            "Tokens up to it": mark.tokens,
            "Kept for": f"{mark.lifetime // 60:,} minutes",
            "Cached": "No: below the model's minimum" if mark.is_too_short else "Yes",
        }
        for mark in marks
    )
    numbers = {"Tokens up to it": st.column_config.NumberColumn(format="localized")}
    table(frame, "cache_marks", column_config=numbers, alt="The request's cache marks")
    st.caption("A later request reads the prompt up to a mark from the cache, if nothing before the mark has changed.")
