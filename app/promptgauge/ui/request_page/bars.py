"""One stacked bar a model, on a shared axis, with the output reserve and the limit."""

from collections.abc import Sequence

import plotly.graph_objects as go

from promptgauge import display
from promptgauge.counting import Breakdown
from promptgauge.ui import charts

_REACH = 2.2  # a limit or reserve further out than this many requests would squash the bars, so it is named instead


def show_bars(breakdowns: Sequence[Breakdown], key: str) -> None:
    rows = list(range(len(breakdowns)))
    edge = _axis_end(breakdowns)
    figure = go.Figure()
    for component, title in display.COMPONENT_TITLES.items():
        tokens = [breakdown.components[component] for breakdown in breakdowns]
        figure.add_bar(
            name=title,
            x=tokens,
            y=rows,
            text=[f"{count:,}" if count / edge > 0.07 else "" for count in tokens],
            customdata=[count / max(b.total, 1) for count, b in zip(tokens, breakdowns, strict=True)],
            marker_color=charts.COMPONENT_COLOURS[component],
            textfont_color=charts.INK_ON[charts.COMPONENT_COLOURS[component]],
            hovertemplate=f"{title}: %{{x:,}} tokens (%{{customdata:.0%}})<extra></extra>",
        )
    if any(reserves := [_reserve(breakdown) for breakdown in breakdowns]):
        figure.add_bar(
            name="Output reserve",
            x=[min(reserve, max(edge - b.total, 0)) for reserve, b in zip(reserves, breakdowns, strict=True)],
            y=rows,
            text=[_reserve_label(breakdown, edge) for breakdown in breakdowns],
            customdata=reserves,
            marker_color="rgba(138, 148, 160, 0.28)",
            textfont_color=charts.ink(),
            hovertemplate="Output reserve: %{customdata:,} tokens<extra></extra>",
        )
    figure.update_traces(orientation="h", width=0.56, textposition="inside", insidetextanchor="middle", textangle=0)
    drawn = [(row, limit) for row, b in enumerate(breakdowns) if (limit := _limit(b)) and limit <= edge]
    figure.add_scatter(
        name="Limit",
        x=[limit for _, limit in drawn],
        y=[row for row, _ in drawn],
        mode="markers",
        marker={"symbol": "line-ns", "size": 28, "line": {"width": 3, "color": charts.LIMIT_COLOUR}},
        hovertemplate="Limit: %{x:,} tokens<extra></extra>",
    )
    for row, breakdown in enumerate(breakdowns):
        text = _fullness(breakdown, edge)
        figure.add_annotation(
            text=text, x=1, xref="paper", xanchor="left", xshift=6, y=row, align="left", showarrow=False, opacity=1
        )
    figure.update_layout(
        barmode="stack",
        margin={"r": 90},
        xaxis={"range": [0, edge], "title": "Tokens", "showgrid": True, "tickformat": ","},
        yaxis={
            "tickvals": rows,
            "ticktext": [charts.label(breakdown.model, 28) for breakdown in breakdowns],
            "range": [len(rows) - 0.5, -0.5],
            "showgrid": False,
            "zeroline": False,
            "tickfont": {"color": charts.ink(), "size": 13},
        },
    )
    charts.show(figure, alt="Tokens by component for each model, with its limit", height=90 + 52 * len(rows), key=key)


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


def _shares_window(breakdown: Breakdown) -> bool:
    """Whether the limit that binds also has to hold the answer."""
    return breakdown.room is None or breakdown.room != breakdown.basis.limits.input_cap


def _limit(breakdown: Breakdown) -> int | None:
    return breakdown.basis.limits.window if _shares_window(breakdown) else breakdown.room


def _reserve(breakdown: Breakdown) -> int:
    """Against an input cap the reserve doesn't count, so drawing it would show an overflow that isn't one."""
    return breakdown.basis.limits.reserve if _shares_window(breakdown) else 0


def _reserve_label(breakdown: Breakdown, edge: float) -> str:
    reserve = _reserve(breakdown)
    return "" if reserve / edge < 0.07 else f"{reserve:,}{' →' if breakdown.total + reserve > edge else ''}"


def _fullness(breakdown: Breakdown, edge: float) -> str:
    if (limit := _limit(breakdown)) is None:
        return "no known limit"
    share = (breakdown.total + _reserve(breakdown)) / limit
    shown = "under 1%" if share < 0.01 else f"{share:.1%}" if 0.99 < share < 1.01 else f"{share:.0%}"
    colour = charts.LIMIT_COLOUR if share > 1 else charts.ink()
    return f"<b style='color:{colour}'>{shown}</b> of<br>{limit:,}{' →' if limit > edge else ''}"
