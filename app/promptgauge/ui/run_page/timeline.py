"""The context and the cost, call by call. A click on a call opens it on the Request page."""

from typing import NamedTuple

import plotly.graph_objects as go
import streamlit as st

from promptgauge.core import display
from promptgauge.core.notices import Notice
from promptgauge.inputs import read_request
from promptgauge.runs import Call, Run
from promptgauge.runs.wording import CAUSE_TITLES, UNSEEN
from promptgauge.ui import charts, state
from promptgauge.ui.session import TabState

_MAX_BARS = 60  # beyond this the gaps between bars would be under a pixel wide, so calls are drawn as areas
_REACH = 1.5  # a limit further out than this many contexts would squash the chart, so it is named instead
_MAX_LABELS = 4
# History has three layers, since more shades of one blue cannot be told apart.
_HISTORY_LAYERS = (
    ("User text", ("user",), charts.HISTORY_SHADES["user"][1], ""),
    ("Answers and tool calls", ("assistant", "thinking", "tool_call"), "#12405E", "/"),
    ("Tool results", ("tool_result",), charts.COMPONENT_COLOURS["history"], ""),
)
_COST_SHARES = {
    "cache_read_usd": ("Cache reads", "#B9BBEE"),
    "cache_write_usd": ("Cache writes", charts.ACCENT_COLOUR),
    "input_usd": ("Uncached input", "#B8A800"),
    "output_usd": ("Output", charts.NEUTRAL_COLOUR),
    "fees_usd": ("Fees", "#5B6675"),
}

clicked_call = TabState("run_clicked_call", int)  # its number, or 0


class _Layer(NamedTuple):
    title: str
    colour: str
    values: list[float]
    pattern: str = ""


def show_context(run: Run) -> None:
    """Draw each call's tokens by component, with the limit and the compactions."""
    calls = run.calls
    layers = [_Layer(UNSEEN, "rgba(138, 148, 160, 0.45)", [call.unseen_tokens or 0 for call in calls])]
    components, histories = [call.components for call in calls], [call.history for call in calls]
    for component, title in display.COMPONENT_TITLES.items():
        if component == "history":
            for name, kinds, shade, pattern in _HISTORY_LAYERS:
                layers.append(_Layer(name, shade, [sum(each.get(k, 0) for k in kinds) for each in histories], pattern))
        else:
            layers.append(_Layer(title, charts.COMPONENT_COLOURS[component], [each[component] for each in components]))
    figure = _stacked(calls, layers)
    top = max(max(call.tokens, call.counted_tokens or 0) for call in calls) or 1
    limits = [call.limit for call in calls]
    nearest = min(filter(None, limits), default=None)
    if nearest and nearest <= _REACH * top:
        top = max(top, nearest)
        line = {"color": charts.LIMIT_COLOUR, "width": 2, "dash": "dash", "shape": "hv"}
        edges = [number + 0.5 for number in range(len(calls) + 1)]
        figure.add_scatter(name="Limit", x=edges, y=[*limits, limits[-1]], mode="lines", line=line, hoverinfo="skip")
    elif nearest:
        text = f"Limit: {nearest:,} ↑"
        corner = {"x": 0, "y": 1, "xref": "paper", "yref": "paper", "xanchor": "left"}
        figure.add_annotation(text=text, showarrow=False, bgcolor=charts.PAPER, **corner)
    compacted = [call for call in calls if call.follows_compaction]
    failed = {call.call: call.tokens + top / 25 for call in calls if call.failure}
    _add_markers(figure, "Failed", "x", charts.LIMIT_COLOUR, failed)
    _add_markers(
        figure, "Compaction", "triangle-down", charts.INK, {call.call: call.tokens + top / 25 for call in compacted}
    )
    hovers = [
        _hover(
            call,
            f"{call.tokens:,} tokens",
            [f"{layer.title}: {layer.values[at]:,}" for layer in layers[::-1] if layer.values[at]],
        )
        for at, call in enumerate(calls)
    ]
    figure.update_layout(yaxis={"title": "Tokens", "tickformat": ","})
    _show(figure, run, hovers, 1.08 * top, key="run_context", alt="Tokens in each call, by component")


def show_costs(run: Run) -> None:
    """Draw each call's cost by what it paid for, with its miss."""
    calls = run.calls
    layers = [
        _Layer(title, colour, [float(getattr(call.cost, share)) if call.cost else 0 for call in calls])
        for share, (title, colour) in _COST_SHARES.items()
    ]
    figure = _stacked(calls, layers)
    top = max(float(call.cost.usd) for call in calls if call.cost) or 1
    misses = [(call, call.miss) for call in calls if call.miss]
    heights = {call.call: (call.cost_usd or 0) + top / 20 for call, _ in misses}
    _add_markers(figure, "Cache miss", "x", charts.LIMIT_COLOUR, heights)
    labelled: list[int] = []
    for call, miss in sorted(misses, key=lambda each: -(each[1].cost_usd or 0)):
        if all(abs(call.call - other) > len(calls) / _MAX_LABELS for other in labelled):
            labelled.append(call.call)
            figure.add_annotation(
                text=f"{CAUSE_TITLES[miss.cause]}<br>+{display.usd_total(miss.cost_usd)}",
                x=call.call,
                y=heights[call.call],
                xanchor=("left", "center", "right")[3 * (call.call - 1) // len(calls)],
                yanchor="bottom",
                yshift=6,
                showarrow=False,
                font={"color": charts.LIMIT_COLOUR, "size": 12},
            )
    hovers = []
    for at, call in enumerate(calls):
        lines = [f"{layer.title}: {display.usd(layer.values[at])}" for layer in layers[::-1] if layer.values[at]]
        if call.miss:
            lines.append(f"<b>Miss: {CAUSE_TITLES[call.miss.cause].lower()}, +{display.usd(call.miss.cost_usd)}</b>")
        hovers.append(_hover(call, display.usd(call.cost_usd), lines))
    figure.update_layout(yaxis={"title": "Cost", "tickprefix": "$", "tickformat": ",.2f" if top > 0.05 else ""})
    _show(figure, run, hovers, (1.3 if misses else 1.08) * top, key="run_costs", alt="The cost of each call")


def open_call(run: Run, number: int) -> None:
    """Go to the Request page with a call's request."""
    call = run.calls[number - 1]
    body = run.body_of(call)
    if body is None:
        st.info(f"The log does not hold the request of call {number}.", icon=":material/info:")
        return
    request = read_request(body)
    request.model = call.model
    if call.exchange.is_partial:
        request.notices.append(
            Notice("The log leaves out part of this prompt, such as the system prompt and the tools", "unseen")
        )
    state.open_request(request, f"Call {number} of {run.name}", error=call.failure or "")


def _stacked(calls: list[Call], layers: list[_Layer]) -> go.Figure:
    figure, numbers = go.Figure(), [call.call for call in calls]
    for title, colour, values, shape in layers:
        if not any(values):
            continue
        pattern = {"shape": shape, "fillmode": "overlay", "fgcolor": "white", "size": 5, "solidity": 0.25}
        common = {"name": title, "x": numbers, "y": values}
        if len(calls) <= _MAX_BARS:
            figure.add_bar(marker={"color": colour, "line_width": 0, "pattern": pattern}, width=0.86, **common)
        else:
            line = {"width": 0, "shape": "hvh"}
            figure.add_scatter(
                stackgroup="calls", fillcolor=colour, fillpattern=pattern, mode="lines", line=line, **common
            )
    return figure.update_traces(hoverinfo="skip")


def _add_markers(figure: go.Figure, name: str, symbol: str, colour: str, heights: dict[int, float]) -> None:
    if heights:
        marker = {"symbol": symbol, "size": 9, "color": colour}
        figure.add_scatter(
            name=name, x=list(heights), y=list(heights.values()), mode="markers", marker=marker, hoverinfo="skip"
        )


def _hover(call: Call, total: str, lines: list[str]) -> str:
    return "<br>".join([f"<b>Call {call.call}: {'failed' if call.failure else total}</b>", *lines])


def _show(figure: go.Figure, run: Run, hovers: list[str], top: float, *, key: str, alt: str) -> None:
    numbers = [call.call for call in run.calls]
    # A clear column over each call takes its hover and its click, however low or thin the call is drawn.
    figure.add_bar(
        x=numbers,
        y=[top] * len(numbers),
        base=0,
        width=1,
        offset=-0.5,
        marker={"color": "rgba(0, 0, 0, 0)", "line_width": 0},
        hovertext=hovers,
        hovertemplate="%{hovertext}<extra></extra>",
        showlegend=False,
    )
    figure.update_layout(
        barmode="stack",
        hoverlabel={"bgcolor": "#1B2430", "font_color": "white"},
        legend={"itemclick": False, "itemdoubleclick": False},
        xaxis={
            "title": "Call",
            "range": [0.5, len(numbers) + 0.5],
            "dtick": 1 if len(numbers) < 10 else None,
            "fixedrange": True,
        },
        yaxis={"range": [0, top], "fixedrange": True},
    )
    clicks = charts.on_click(key, lambda point: clicked_call.set(int(point["x"])))
    charts.show(figure, alt=alt, height=380, **clicks)
