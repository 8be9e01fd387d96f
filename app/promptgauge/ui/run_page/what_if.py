"""The run replayed in other ways, beside what it cost."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from promptgauge.catalog import known_models
from promptgauge.core import display
from promptgauge.runs import Run
from promptgauge.runs.replays import KEPT_RESULTS, LIMITS_OF_A_REPLAY, RESULT_CAP, Replay, chat_model
from promptgauge.runs.wording import change
from promptgauge.ui import charts
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.session import memo
from promptgauge.ui.widgets import clear_errors, download_csv, escape


def show_what_if(run: Run) -> None:
    """Draw the settings, a bar for each replay, and what each one assumes."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        keep = KEPT_RESULTS if run.is_coding_agent else _number_box("Tool results to keep", "run_keep", KEPT_RESULTS, 1)
        cap = _number_box("Cap on a result, in tokens", "run_cap", RESULT_CAP, 1000)
        names = st.multiselect(
            "On other models",
            [model.name for model in known_models()],
            key="run_other_models",
            placeholder="Choose or type a model",
            accept_new_options=True,
            select_all=False,
            persist_state="session",
        )
    models = []
    for name in names:
        with clear_errors():
            models.append(chat_model(chosen_model(name)))
    replays = memo("replays", (run, keep, cap, models), lambda: run.what_if(keep, models, cap), spinner="Replaying")
    if not replays:
        st.caption("The log shows no prompts to replay.")
        return
    is_reported = all(call.is_reported for call in run.calls if not call.failure)
    peak = max(call.tokens for call in run.calls)
    actual = Replay(
        "unchanged", "Actual" if is_reported else "As it ran (predicted)", "", run.cost_usd, None, peak, 0, []
    )
    _show_bars(actual, replays)
    lines = [
        f"- **{escape(each.title)}.** {escape(each.note)}"
        + (f" The largest call has {each.peak_tokens:,} tokens." if each.peak_tokens != peak else "")
        for each in replays
    ]
    st.markdown("\n".join(lines))
    st.caption(LIMITS_OF_A_REPLAY)
    rows = [(each.title, each.cost_usd, each.saving_usd, each.peak_tokens, each.note) for each in [actual, *replays]]
    download_csv(pd.DataFrame(rows, columns=["What if", "Cost", "Saving", "Largest call", "Note"]), "what_if")


def _number_box(label: str, key: str, default: int, step: int) -> int:
    return st.number_input(label, 0, value=default, step=step, key=key, width=190, persist_state="session")


def _show_bars(actual: Replay, replays: list[Replay]) -> None:
    is_foreseen = display.usd_total(actual.cost_usd) == display.usd_total(replays[0].cost_usd)
    shown = [actual, *replays[is_foreseen:]]
    colours = [charts.LIMIT_COLOUR if each.calls_over_limit else charts.ACCENT_COLOUR for each in replays[1:]]
    rows = list(range(len(shown)))
    figure = go.Figure(
        go.Bar(
            x=[each.cost_usd or 0 for each in shown],
            y=rows,
            orientation="h",
            width=0.36,
            marker_color=[charts.NEUTRAL_COLOUR] * (2 - is_foreseen) + colours,
            hoverinfo="skip",
        )
    )
    for row, each in enumerate(shown):
        text = f"{charts.label(each.title, 44)}: <b>{display.usd_total(each.cost_usd)}</b>"
        if each.kind != "unchanged" and each.saving_usd is not None:
            text += f", {change(each)}"
        figure.add_annotation(text=text, x=0, y=row - 0.4, xanchor="left", showarrow=False, font_color=charts.INK)
    figure.update_layout(
        margin={"t": 0},
        xaxis={"tickprefix": "$", "rangemode": "tozero"},
        yaxis={"visible": False, "range": [len(shown) - 0.6, -0.7]},
    )
    charts.show(
        figure, alt="The cost of each replay, beside the actual cost", height=40 + 48 * len(shown), key="run_what_if"
    )
