"""The button that downloads the summary as one HTML file."""

import streamlit as st

from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.reports.saved_budgets import load_budgets
from promptgauge.reports.selection import select
from promptgauge.reports.summary import summary
from promptgauge.reports.summary_page import summary_page
from promptgauge.ui.usage_page.view import LogView


def report_button(view: LogView, other: Model | None = None) -> None:
    """Offer the report, which with `other` also prices that model. It is worked out only on a click."""
    try:
        saved, obstacle = load_budgets(view.home), None
    except InputError:
        saved, obstacle = [], "The saved budgets cannot be read. The Budget section says why."

    def content() -> str:
        with select(view.home, view.filters) as selection:
            return summary_page(selection, saved, summary(selection, saved, other), demo=view.is_demo)

    st.download_button(
        "Download a report with this model" if other else "Download a report",
        content,
        "usage-report.html",
        "text/html",
        help=obstacle or "One file for the filtered requests, to send round or print.",
        disabled=bool(obstacle),
        on_click="ignore",
        icon=":material/description:",
    )
