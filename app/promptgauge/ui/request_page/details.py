"""What comes below the answer. Only the open tab is worked out."""

from collections.abc import Callable, Sequence

import streamlit as st

from promptgauge.counting import Breakdown
from promptgauge.diagnosis import has_document, may_explain
from promptgauge.ui import state
from promptgauge.ui.request_page.cache import show_marks
from promptgauge.ui.request_page.confirm import show_confirm
from promptgauge.ui.request_page.diagnosis import show_findings, show_gap
from promptgauge.ui.request_page.parts import show_components, show_parts
from promptgauge.ui.request_page.rejection import rejected_among
from promptgauge.ui.request_page.rendered import show_rendered
from promptgauge.ui.request_page.tools import show_tools
from promptgauge.ui.widgets import escape

_GAP = "Why it is more than you counted"


def show_details(breakdowns: Sequence[Breakdown]) -> None:
    """Draw the steps from the user's own count to the provider's, and the tables and tabs."""
    rejection, rejected = state.shown().rejection, rejected_among(breakdowns)
    explained = rejected if rejection and rejected and may_explain(rejected, rejection) else None
    if explained:
        show_gap(explained, rejection)
    st.subheader("Tokens by component", anchor=False)
    show_components(breakdowns)
    _closer_look(breakdowns, explained)


@st.fragment  # so that a click here does not redraw the charts above
def _closer_look(breakdowns: Sequence[Breakdown], explained: Breakdown | None) -> None:
    if not all(state.is_counted(breakdown.basis.model) for breakdown in breakdowns):  # a part was moved
        st.rerun()
    by_name = {breakdown.model: breakdown for breakdown in breakdowns}
    name = st.pills("A closer look at", list(by_name), default=breakdowns[0].model, required=True, format_func=escape)
    breakdown = by_name.get(name, breakdowns[0])
    sections: dict[str, Callable[[], None]] = {
        "Parts": lambda: show_parts(breakdown),
        _GAP: lambda: show_gap(breakdown, None),
        "Tools": lambda: show_tools(breakdowns),
        "Savings": lambda: show_findings(breakdown),
        "Cache marks": lambda: show_marks(breakdown),
        "Rendered prompt": lambda: show_rendered(breakdown),
        "Confirm": lambda: show_confirm(breakdown),
    }
    if explained or not has_document(breakdown):  # it is shown above
        del sections[_GAP]
    if not breakdown.basis.request.cache_marks:
        del sections["Cache marks"]
    for tab, show in zip(st.tabs(list(sections), key="request_tab", on_change="rerun"), sections.values(), strict=True):
        if tab.open:
            with tab:
                show()
