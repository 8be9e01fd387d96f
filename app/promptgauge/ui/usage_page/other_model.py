"""What the same requests would have cost on another model."""

import streamlit as st

from promptgauge.catalog import DASHBOARD_MODELS, known_models
from promptgauge.reports import other_model_wording as wording
from promptgauge.reports.cost import cautions
from promptgauge.reports.other_model import comparison, overall
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.usage_page import cost_figures
from promptgauge.ui.usage_page.filters import grouping
from promptgauge.ui.usage_page.report import report_button
from promptgauge.ui.usage_page.tables import Columns, group_columns, report_table
from promptgauge.ui.usage_page.view import LogView
from promptgauge.ui.widgets import clear_errors, escape, headline

_FIRST_CHOICE = DASHBOARD_MODELS[0]
_COLUMNS: Columns = {
    "cost_usd": ("As logged", "total"),
    "as_cost_usd": ("On the other model", "total"),
    "as_low_usd": ("Low", "total"),
    "as_high_usd": ("High", "total"),
    "as_price_effect_usd": ("From prices", "total"),
    "as_tokenizer_effect_usd": ("From tokens", "total"),
    "as_input_tokens": ("Its input tokens", "number"),
    "as_over_limit": ("Would not fit", "number"),
}


def show(view: LogView) -> None:
    """Compare the filtered requests' cost with their cost on a chosen model."""
    names = list(dict.fromkeys([_FIRST_CHOICE, *(model.name for model in known_models())]))
    choice = st.container(horizontal=True, vertical_alignment="bottom")
    name = choice.selectbox(
        "Price the same requests on", names, key="as", bind="query-params", accept_new_options=True, width=340
    )
    answer = st.container()
    by = grouping(view, "as_by", ("feature", "customer", "model", "month"))
    with clear_errors():
        model = chosen_model(name or _FIRST_CHOICE)
        rows, notes = view.get(comparison, model, by)
        total = overall(rows)
        with choice:
            report_button(view, model)
        with answer:
            headline(wording.describe_move(total))
            st.markdown(escape(" ".join(wording.describe_effects(total))))
            if total["as_cost_usd"] is not None:
                cost_figures.move_bars(total)
            if doubts := [*cautions(total), *wording.move_cautions(total), *notes]:
                st.warning(escape(" ".join(doubts)), icon=":material/warning:")
            st.caption(escape(wording.ASSUMPTION))
        report_table(rows, {**group_columns(by), **_COLUMNS}, f"on-another-model-by-{by}")
