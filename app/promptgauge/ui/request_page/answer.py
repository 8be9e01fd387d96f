"""The page's first screenful: a sentence, the error's explanation, the bars and a verdict for each model."""

import math
from collections.abc import Sequence

import streamlit as st

from promptgauge.catalog import Model
from promptgauge.core import display
from promptgauge.counting import Breakdown
from promptgauge.counting.wording import confirmation, method, shared_warnings, summary
from promptgauge.diagnosis.cache_use import mark_warnings
from promptgauge.ui import state
from promptgauge.ui.request_page.bars import show_bars
from promptgauge.ui.request_page.rejection import offer_to_fit, show_rejection
from promptgauge.ui.widgets import VERDICT_BADGES, clear_errors, escape, headline
from promptgauge.vocab import is_loaded

_LONG_REQUEST = 50_000  # tokens, from which each model is worth a progress step
_CARDS_IN_A_ROW = 5
_NARROWEST_CARD = 175  # pixels


def count_and_draw(models: Sequence[Model]) -> list[Breakdown]:
    """Count on each model, and draw the answer. Those counted before the first slow model are drawn meanwhile."""
    answer, chart, waiting = st.empty(), st.empty(), st.empty()
    breakdowns: list[Breakdown] = []
    is_drawn = False
    for done, model in enumerate(models):
        is_long = not breakdowns or breakdowns[0].total > _LONG_REQUEST
        if not state.is_counted(model) and (is_long or not is_loaded(model.vocabulary)):
            if breakdowns and not is_drawn:
                is_drawn = True
                with chart:
                    show_bars(breakdowns, key="first_bars")
            waiting.progress(done / len(models), f"Counting for {escape(model.name)}")
        with clear_errors():
            breakdowns.append(state.breakdown(model))
    waiting.empty()
    if breakdowns:
        with answer.container():
            with st.container(horizontal=True, vertical_alignment="center"):
                headline(summary(breakdowns))
                offer_to_fit(breakdowns)
            show_rejection(breakdowns)
        with chart:
            show_bars(breakdowns, key="bars")
    return breakdowns


def show_verdicts(breakdowns: Sequence[Breakdown]) -> None:
    width = math.ceil(len(breakdowns) / math.ceil(len(breakdowns) / _CARDS_IN_A_ROW))  # rows of even length
    cards = st.grid(width, min_column_width=_NARROWEST_CARD, border=True)
    for index, breakdown in enumerate(breakdowns):
        with cards.container(gap="xxsmall", key=f"verdict_{index}"):
            _card(breakdown)
    for warning in (warning for breakdown in breakdowns for warning in mark_warnings(breakdown)):
        st.markdown(f":orange[:material/warning:] {escape(warning)}")
    if warnings := shared_warnings(breakdowns):
        st.caption("  \n".join(f":material/info: {escape(warning)}" for warning in warnings))


def _card(breakdown: Breakdown) -> None:
    st.markdown(f"**{escape(breakdown.model)}**")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.metric("Input tokens", f"{breakdown.total:,}", label_visibility="collapsed", width="content")
        st.markdown(VERDICT_BADGES[breakdown.verdict], width="content")
    at_least = "at least " if breakdown.high is None and breakdown.cost_usd is not None else ""
    binding = breakdown.basis.limits.binding
    limit = f"{binding.tokens:,}, " if binding else ""
    facts = [
        f"{display.token_range(breakdown.low, breakdown.high)} tokens",
        f"Input cost: {at_least}{display.usd(breakdown.cost_usd)}",
        f"Limit: {limit}{state.shown().origin_of_limit(breakdown)}",
        f"Method: {method(breakdown)}",
    ]
    st.markdown(escape(f"{breakdown.reason} {confirmation(breakdown)}"))
    st.caption("  \n".join(map(escape, facts)), help=display.METHOD_MEANINGS[breakdown.method])
