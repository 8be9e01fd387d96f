"""One stacked bar a model, on a shared axis, with the output reserve and the limit."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st

from promptgauge.core import display
from promptgauge.counting import Breakdown
from promptgauge.ui import charts

_REACH = 2.2  # a limit or reserve further out than this many requests would squash the bars, so it is named instead
_MIN_LABELLED = 0.07  # of the axis
_RESERVE_COLOUR = "rgba(138, 148, 160, 0.28)"


class _Bar(NamedTuple):
    start: float
    width: float
    figure: str


def show_bars(breakdowns: Sequence[Breakdown], key: str) -> None:
    rows = list(range(len(breakdowns)))
    edge = _axis_end(breakdowns)
    figure = go.Figure()
    starts = [0] * len(rows)
    keys = []
    for title, colour, tokens in _layers(breakdowns):
        keys.append(("█", colour, title))
        shares = [count / max(each.total, 1) for count, each in zip(tokens, breakdowns, strict=True)]
        _add_layer(
            figure,
            [
                _stretch(b, start, count, f"{count:,}", edge)
                for b, start, count in zip(breakdowns, starts, tokens, strict=True)
            ],
            [f"{title}: {count:,} tokens ({share:.0%})" for count, share in zip(tokens, shares, strict=True)],
            name=title,
            marker_color=colour,
            textfont_color=charts.INK_ON[colour],
        )
        starts = [start + count for start, count in zip(starts, tokens, strict=True)]
    if any(reserves := [_reserve(breakdown) for breakdown in breakdowns]):
        keys.append(("█", _RESERVE_COLOUR, "Output reserve"))
        _add_layer(
            figure,
            [_reserve_stretch(breakdown, edge) for breakdown in breakdowns],
            [f"Output reserve: {reserve:,} tokens" for reserve in reserves],
            name="Output reserve",
            marker_color=_RESERVE_COLOUR,
            textfont_color=charts.INK,
        )
    figure.update_traces(orientation="h", width=0.48, textposition="inside", insidetextanchor="middle", textangle=0)
    drawn = [(row, limit) for row, b in enumerate(breakdowns) if (limit := _limit(b)) and limit <= edge]
    figure.add_scatter(
        name="Limit",
        x=[limit for _, limit in drawn],
        y=[row for row, _ in drawn],
        mode="markers",
        marker={"symbol": "line-ns", "size": 28, "line": {"width": 3, "color": charts.LIMIT_COLOUR}},
        hovertemplate="Limit: %{x:,} tokens<extra></extra>",
    )
    for row, breakdown in enumerate(breakdowns):  # above its bar, which on a phone needs the whole width
        text = f"<b>{charts.label(breakdown.model, 28)}</b>\u2002{_fullness(breakdown, edge)}"
        figure.add_annotation(
            text=text, x=0, y=row - 0.24, xanchor="left", yanchor="bottom", showarrow=False, font_color=charts.INK
        )
    figure.update_layout(
        barmode="overlay",
        margin={"t": 0},
        showlegend=False,
        uniformtext={"minsize": 11, "mode": "hide"},
        xaxis={"range": [0, edge], "title": "Tokens", "showgrid": True, "tickformat": ","},
        yaxis={"visible": False, "range": [len(rows) - 0.6, -0.65]},
    )
    with st.container(gap="xsmall"):
        charts.legend([*keys, ("┃", charts.LIMIT_COLOUR, "Limit")] if drawn else keys)
        alt = "Tokens by component for each model, with its limit"
        charts.show(figure, alt=alt, height=55 + 54 * len(rows), key=key)


def _layers(breakdowns: Sequence[Breakdown]) -> Iterator[tuple[str, str, list[int]]]:
    """Each component's title, colour and tokens on each model. A history of several kinds is split into them."""
    for component, title in display.COMPONENT_TITLES.items():
        tokens = [breakdown.components[component] for breakdown in breakdowns]
        kinds = _kinds_of_history(breakdowns) if component == "history" else {}
        if len(kinds) > 1:
            for kind, own in kinds.items():
                name, shade = charts.HISTORY_SHADES[kind]
                yield f"{title}: {name.lower()}", shade, own
                tokens = [rest - count for rest, count in zip(tokens, own, strict=True)]
            title = f"{title}: other"
        if any(tokens):
            yield title, charts.COMPONENT_COLOURS[component], tokens


def _kinds_of_history(breakdowns: Sequence[Breakdown]) -> dict[str, list[int]]:
    sums = {kind: [0] * len(breakdowns) for kind in charts.HISTORY_SHADES}
    for row, breakdown in enumerate(breakdowns):
        for part in breakdown.parts:
            if part.component == "history" and part.kind in sums:
                sums[part.kind][row] += part.tokens
    return {kind: tokens for kind, tokens in sums.items() if any(tokens)}


def _stretch(breakdown: Breakdown, start: float, width: float, figure: str, edge: float) -> list[_Bar]:
    """A stretch of a bar, divided at the limit so that the figure stands on its wider side, clear of the mark."""
    limit = _limit(breakdown) or 0
    sides = [(start, width)]
    if start < limit < start + width:
        sides = sorted([(start, limit - start), (limit, start + width - limit)], key=lambda side: -side[1])
    (first, widest), *rest = sides
    return [_Bar(first, widest, figure if widest / edge > _MIN_LABELLED else ""), *(_Bar(*side, "") for side in rest)]


def _reserve_stretch(breakdown: Breakdown, edge: float) -> list[_Bar]:
    reserve, left = _reserve(breakdown), max(edge - breakdown.total, 0)
    return _stretch(
        breakdown, breakdown.total, min(reserve, left), f"{reserve:,}{' →' if reserve > left else ''}", edge
    )


def _add_layer(figure: go.Figure, rows: list[list[_Bar]], hovers: list[str], **look: Any) -> None:
    bars = [(row, bar) for row, stretch in enumerate(rows) for bar in stretch]
    figure.add_bar(
        y=[row for row, _ in bars],
        base=[bar.start for _, bar in bars],
        x=[bar.width for _, bar in bars],
        text=[bar.figure for _, bar in bars],
        hovertext=[hovers[row] for row, _ in bars],
        hoverinfo="text",
        **look,
    )


def _axis_end(breakdowns: Sequence[Breakdown]) -> float:
    reach = _REACH * max(breakdown.total for breakdown in breakdowns)
    ends = [1.0]
    for breakdown in breakdowns:
        filled, limit = breakdown.total + _reserve(breakdown), _limit(breakdown) or 0
        if filled > limit > 0:  # an overflow is always shown
            ends.append(max(min(filled, 1.5 * limit), breakdown.total))
        else:
            ends += [min(filled, reach), limit if limit <= reach else 0]
    return 1.04 * max(ends)


def _limit(breakdown: Breakdown) -> int | None:
    binding = breakdown.basis.limits.binding
    return binding.tokens if binding else None


def _reserve(breakdown: Breakdown) -> int:
    """Against an input cap the reserve doesn't count, so drawing it would show an overflow that isn't one."""
    limits = breakdown.basis.limits
    return limits.binding.reserved if limits.binding else limits.reserve


def _fullness(breakdown: Breakdown, edge: float) -> str:
    if (limit := _limit(breakdown)) is None:
        return "no known limit"
    share = (breakdown.total + _reserve(breakdown)) / limit
    shown = "under 1%" if share < 0.01 else f"{share:.1%}" if 0.99 < share < 1.01 else f"{share:.0%}"
    text = f"{shown} of {limit:,}{' →' if limit > edge else ''}"
    return f"<b style='color:{charts.LIMIT_COLOUR}'>{text}</b>" if share > 1 else text
