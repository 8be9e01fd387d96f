"""One look for every chart."""

import html
from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from promptgauge.core.display import COMPONENT_COLOURS as COMPONENT_COLOURS
from promptgauge.core.text import well_formed
from promptgauge.ui.session import TabState
from promptgauge.ui.widgets import escape

# History's kinds of part, in stacking order, each with its title and its shade of history's colour.
# Light and dark alternate, so that neighbours stay apart, and none is as dark as the system prompt's blue.
HISTORY_SHADES = {
    "user": ("User text", "#D8EEFC"),
    "assistant": ("Answers", "#93CFF3"),
    "thinking": ("Thinking", "#BCE1F8"),
    "tool_call": ("Tool calls", "#3399D6"),
    "tool_result": ("Tool results", COMPONENT_COLOURS["history"]),
}
INK_ON = {
    **{colour: "white" if name in ("system", "passages") else "#10151C" for name, colour in COMPONENT_COLOURS.items()},
    **{shade: "#10151C" for _, shade in HISTORY_SHADES.values()},
}
LIMIT_COLOUR = "#D55E00"  # limits, alerts and whatever is over
NEUTRAL_COLOUR = "#8A94A0"  # the output reserve, baselines and whatever is not a component
ACCENT_COLOUR = "#6C6FD1"  # a series that is not a component, such as cost
# The colours of the page's text and background. A change of theme runs no script, so style.py has the browser
# put the theme's own in place of these two.
INK, PAPER = "#1B2431", "#FFFFFE"
_LEGEND_GAP = "\u2003"
_CHARACTER_WIDTH = 8  # pixels


def label(text: str, width: int = 40) -> str:
    """Users' text for a chart, where Plotly would read tags in it."""
    text = well_formed(" ".join(text.split()))
    return html.escape(text if len(text) <= width else text[: width - 1] + "…", quote=False)


def pixels_for(figure_text: str) -> int:
    """Give the pixels of margin that a figure needs beyond the longest bar. A share of the axis fails on a phone."""
    return _CHARACTER_WIDTH * (len(figure_text) + 1)


def legend(keys: list[tuple[str, str, str]]) -> None:
    """Draw keys, each a glyph, a colour and a name. On a narrow screen Plotly's own legend takes the plot's room."""
    entries = (
        f':color[{glyph}]{{foreground="{colour}"}}\xa0' + escape(name).replace(" ", "\xa0")
        for glyph, colour, name in keys
    )
    st.markdown(f":small[{_LEGEND_GAP.join(entries)}]")


def start_plotly() -> None:
    """A chart with nothing to see, so that a new tab sets Plotly up while the page is still being worked out."""
    hidden = {"visible": False}
    figure = go.Figure(layout={"xaxis": hidden, "yaxis": hidden, "height": 10})
    st.plotly_chart(figure, config={"staticPlot": True}, alt="Charts are loading")


def on_click(name: str, handle: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
    """Give the keywords for `show` that pass a clicked point to `handle`.

    Each click changes the chart's key, which drops its selection and zoom, so that any point can be clicked next.
    """
    clicks = TabState(f"{name}_clicks", int)
    key = f"{name}_{clicks.get()}"

    def clicked() -> None:
        clicks.set(clicks.get() + 1)
        for point in st.session_state[key]["selection"]["points"][:1]:
            handle(point)

    return {"key": key, "on_select": clicked, "selection_mode": "points"}


def show(figure: go.Figure, *, alt: str, height: int = 320, **chart_options: Any) -> Any:
    """Draw a figure. What the figure sets itself wins over these defaults."""
    own = figure.layout.to_plotly_json()
    own.pop("template", None)
    figure.update_layout(
        height=height,
        margin={"l": 0, "r": 10, "t": 30, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal", "title_text": ""},
        font_size=13,
        dragmode=False,
        hoverlabel_align="left",
        xaxis={"automargin": True, "separatethousands": True, "exponentformat": "none"},
        yaxis={"automargin": True, "separatethousands": True, "exponentformat": "none"},
    )
    figure.update_layout(own)
    return st.plotly_chart(figure, config={"displayModeBar": False}, alt=alt, **chart_options)
