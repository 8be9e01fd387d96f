"""What comes below the answer. Only the open tab is worked out."""

from collections.abc import Callable, Sequence

import streamlit as st

from promptgauge.apis.editing.edits import can_edit
from promptgauge.core.paths import ROOT
from promptgauge.counting import Breakdown
from promptgauge.diagnosis import has_document, rate_limits_from
from promptgauge.ui import state
from promptgauge.ui.diagnosis import show_findings, show_gap, show_rejection
from promptgauge.ui.request_page.cache import show_marks
from promptgauge.ui.request_page.confirm import show_confirm
from promptgauge.ui.request_page.parts import show_components, show_parts
from promptgauge.ui.request_page.rendered import show_rendered
from promptgauge.ui.request_page.tools import show_tools
from promptgauge.ui.widgets import escape

_GAP = "Why it is more than you counted"


def show_details(breakdowns: Sequence[Breakdown]) -> None:
    """Draw the error's diagnosis, the way to the Fit page, and the tables and tabs."""
    source = state.source()
    rejection = source.rejection
    rejected = next((each for each in breakdowns if source.rejection_by(each.basis.model)), None)
    if rejection and rejected:
        show_rejection(rejection, rejected)
    elif rejection:
        st.info(escape(f"The error is taken to be {source.error_model}'s, which is not shown, so it was not used."))
    elif source.error_text:
        st.info("The pasted error is not about length, so it was not used.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _offer_to_fit(breakdowns, rejected)
        if rejection:
            _choose_rejecter(breakdowns)
    if rejection and rejected and rejection.kind != "output_cap" and has_document(rejected):
        show_gap(rejected, rejection)
    st.subheader("Tokens by component", anchor=False)
    show_components(breakdowns)
    _closer_look(breakdowns, rejected)


def _offer_to_fit(breakdowns: Sequence[Breakdown], rejected: Breakdown | None) -> None:
    source = state.source()
    over = [each for verdict in ("over", "tight") for each in breakdowns if each.verdict == verdict]
    label, first = "Make it fit", rejected if rejected in over else next(iter(over), None)
    if rejected and rate_limits_from(source.rejection, rejected):
        label, first = "Fit it to the rate limit", rejected
    elif rejected and source.rejection and source.rejection.kind == "output_cap":
        first = rejected
    if first and can_edit(source.request) and st.button(label, type="primary", icon=":material/content_cut:"):
        source.fit_model = first.model
        st.switch_page(ROOT / "pages" / "fit.py")


def _choose_rejecter(breakdowns: Sequence[Breakdown]) -> None:
    source = state.source()
    names = list(dict.fromkeys([*(each.model for each in breakdowns), source.error_model]))
    key = state.shown_as("error_model", source.error_model)

    def store() -> None:
        source.error_model = st.session_state[key]

    st.selectbox("The error came from", names, key=key, on_change=store, width=260)


@st.fragment  # so that a click here does not redraw the charts above
def _closer_look(breakdowns: Sequence[Breakdown], rejected: Breakdown | None) -> None:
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
    if rejected or not has_document(breakdown):  # with an error, it is shown above
        del sections[_GAP]
    if not breakdown.basis.request.cache_marks:
        del sections["Cache marks"]
    for tab, show in zip(st.tabs(list(sections), key="request_tab", on_change="rerun"), sections.values(), strict=True):
        if tab.open:
            with tab:
                show()
