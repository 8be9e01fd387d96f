"""The run replayed in other ways, beside what it cost."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from promptgauge.core import display
from promptgauge.runs import Run
from promptgauge.runs.replays import LIMITS_OF_A_REPLAY, Replay
from promptgauge.runs.run import KEPT_RESULTS
from promptgauge.ui import charts
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.run_page.inputs import model_box
from promptgauge.ui.widgets import clear_errors, download_csv, escape


def show_what_if(run: Run) -> None:
    """Draw the settings, a bar for each replay, and what each one assumes."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        keep = st.number_input(
            "Tool results to keep", 0, value=KEPT_RESULTS, key="run_keep", width=170, persist_state="session"
        )
        name = model_box("On another model", "Choose or type a model", key="run_other_model", persist_state="session")
    model = None
    with clear_errors():
        model = chosen_model(name) if name else None
    with st.spinner("Replaying the run"):
        replays = run.what_if(keep, model)
    if not replays:
        st.caption("The log shows no prompts to replay.")
        return
    is_reported = all(call.is_reported for call in run.calls if not call.failure)
    peak = max(call.tokens for call in run.calls)
    actual = Replay("Actual" if is_reported else "As it ran (predicted)", "", run.cost_usd, peak, 0)
    _show_bars(actual, replays)
    lines = [
        f"- **{escape(each.title)}.** {escape(each.note)}"
        + (f" The largest call has {each.peak_tokens:,} tokens." if each.peak_tokens != peak else "")
        for each in replays
    ]
    st.markdown("\n".join(lines))
    st.caption(LIMITS_OF_A_REPLAY)
    rows = [(each.title, each.cost_usd, each.peak_tokens, each.note) for each in [actual, *replays]]
    download_csv(pd.DataFrame(rows, columns=["What if", "Cost", "Largest call", "Note"]), "what_if")


def _show_bars(actual: Replay, replays: list[Replay]) -> None:
    shown = [actual, *replays]
    colours = [charts.LIMIT_COLOUR if each.calls_over_limit else charts.ACCENT_COLOUR for each in replays]
    rows = list(range(len(shown)))
    figure = go.Figure(
        go.Bar(
            x=[each.cost_usd or 0 for each in shown],
            y=rows,
            orientation="h",
            width=0.36,
            marker_color=[charts.NEUTRAL_COLOUR, *colours],
            hoverinfo="skip",
        )
    )
    for row, each in enumerate(shown):
        text = f"{charts.label(each.title, 44)}: <b>{display.usd_total(each.cost_usd)}</b>"
        if each is not actual and each.cost_usd is not None and actual.cost_usd:
            text += f" ({each.cost_usd / actual.cost_usd - 1:+z.0%})"
        figure.add_annotation(text=text, x=0, y=row - 0.4, xanchor="left", showarrow=False, font_color=charts.INK)
    figure.update_layout(
        margin={"t": 0},
        xaxis={"tickprefix": "$", "rangemode": "tozero"},
        yaxis={"visible": False, "range": [len(shown) - 0.6, -0.7]},
    )
    charts.show(
        figure, alt="The cost of each replay, beside the actual cost", height=40 + 48 * len(shown), key="run_what_if"
    )
