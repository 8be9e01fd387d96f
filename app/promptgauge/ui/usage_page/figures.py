"""The charts of shares, risk and drift."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from promptgauge.core.display import COMPONENT_TITLES, percent
from promptgauge.core.parts import COMPONENTS
from promptgauge.core.schema import Row
from promptgauge.reports.drift import Day
from promptgauge.reports.grouping import UNLABELLED
from promptgauge.reports.risk import BANDS, NEAR
from promptgauge.ui import charts
from promptgauge.ui.charts import ACCENT_COLOUR, COMPONENT_COLOURS, LIMIT_COLOUR, NEUTRAL_COLOUR

MAX_BARS = 12
LINE_COLOURS = (ACCENT_COLOUR, NEUTRAL_COLOUR, "#44AA99", "#B8A800", "#AA4499", "#A6761D")  # none is a component's
_SHARE_AXIS = {"tickformat": ".0%", "range": [0, 1]}
_SMALLEST_LABELLED = 0.08


def share_bars(shares: Mapping[str, Row]) -> None:
    """Each component's mean as a bar and its p95 as a mark. p95s don't sum to 100%, so nothing is stacked."""
    ordered = sorted(COMPONENTS, key=lambda name: -shares[name]["mean"])
    means, highs = ([shares[name][measure] for name in ordered] for measure in ("mean", "p95"))
    places = list(range(len(ordered)))
    figure = go.Figure()
    figure.add_bar(
        x=means,
        y=places,
        orientation="h",
        marker_color=[COMPONENT_COLOURS[name] for name in ordered],
        showlegend=False,
        hovertemplate="Mean: %{x:.1%}<extra></extra>",
    )
    figure.add_scatter(
        x=highs,
        y=places,
        mode="markers",
        name="p95: one request in 20 has more",
        marker={"symbol": "diamond", "size": 9, "color": charts.INK},
        error_x={
            "symmetric": False,
            "array": [0] * len(ordered),
            "arrayminus": [high - mean for mean, high in zip(means, highs, strict=True)],
            "color": NEUTRAL_COLOUR,
            "thickness": 1,
            "width": 0,
        },
        showlegend=True,
        cliponaxis=False,
        hovertemplate="p95: %{x:.1%}<extra></extra>",
    )
    figure.update_xaxes(_SHARE_AXIS, range=[0, 1.02], title="Mean share of a request")
    name_bars(figure, [f"{COMPONENT_TITLES[name]}  <b>{percent(shares[name]['mean'])}</b>" for name in ordered])
    charts.show(figure, alt="Each component's mean and p95 share of a request", height=270)


def stacked_shares(names: Sequence[str | None], means: Sequence[Row], *, alt: str) -> None:
    labels = [charts.label(name or UNLABELLED, 28) for name in names]
    figure = go.Figure(layout={"barmode": "stack", "uniformtext": {"minsize": 11, "mode": "hide"}})
    figure.update_layout(showlegend=False, margin_t=0)
    for component, title in COMPONENT_TITLES.items():
        shares = [row[component] for row in means]
        figure.add_bar(
            x=shares,
            y=list(range(len(means))),
            orientation="h",
            name=title,
            marker_color=COMPONENT_COLOURS[component],
            text=[f"{share:.0%}" if share >= _SMALLEST_LABELLED else "" for share in shares],
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
            textfont_color=charts.INK_ON[COMPONENT_COLOURS[component]],
            customdata=labels,
            hovertemplate=f"%{{customdata}}<br>{title}: %{{x:.1%}}<extra></extra>",
        )
    figure.update_xaxes(_SHARE_AXIS)
    name_bars(figure, labels)
    charts.legend([("█", COMPONENT_COLOURS[component], title) for component, title in COMPONENT_TITLES.items()])
    charts.show(figure, alt=alt, height=bars_height(len(means)) - 35)


def shares_over_time(rows: Sequence[Row], period: str) -> None:
    figure = go.Figure(layout={"barmode": "stack", "bargap": 0.08, "hovermode": "x unified"})
    for component, title in COMPONENT_TITLES.items():
        figure.add_bar(
            x=[row[period] for row in rows],
            y=[row[component] for row in rows],
            name=title,
            marker_color=COMPONENT_COLOURS[component],
            hovertemplate="%{y:.1%}",
        )
    figure.update_xaxes(type="date", **day_ticks(len(rows) if period == "day" else None))
    figure.update_yaxes(_SHARE_AXIS)
    charts.show(figure, alt=f"Mean shares by {period}", height=260)


def fullness_bars(bands: Sequence[int]) -> None:
    step = 100 // BANDS
    figure = go.Figure()
    figure.add_bar(
        x=[*(f"{band * step}–{(band + 1) * step}%" for band in range(BANDS)), "Over"],
        y=bands,
        marker_color=[LIMIT_COLOUR if band >= NEAR * BANDS else ACCENT_COLOUR for band in range(len(bands))],
        text=[f"{requests:,}" for requests in bands],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    figure.update_xaxes(title="Input as a share of the window,<br>less the output reserve")
    figure.update_yaxes(title="Requests")
    charts.show(figure, alt="Requests by how full their window was", height=280)


def error_lines(lines: Sequence[tuple[str, bool, Sequence[Day]]], threshold: float) -> None:
    """Each line is a name, whether it alerts, and its days."""
    figure = go.Figure()
    for (name, alerts, days), colour in zip(lines, LINE_COLOURS, strict=False):
        figure.add_scatter(
            x=[day.day for day in days],
            y=[day.error for day in days],
            customdata=[day.requests for day in days],
            mode="lines+markers",
            name=charts.label(name, 60),
            line={"color": colour, "width": 3 if alerts else 1.5},
            marker_size=6 if alerts else 4,
            showlegend=True,
            hovertemplate="%{fullData.name}<br>%{x|%b %-d}: %{y:+.1%} on %{customdata:,} requests<extra></extra>",
        )
    figure.add_hline(0, line={"color": NEUTRAL_COLOUR, "width": 1})
    figure.add_hline(
        -threshold,
        line={"color": LIMIT_COLOUR, "dash": "dash", "width": 1.5},
        annotation={"text": f"Alert below {percent(-threshold)}", "font_color": LIMIT_COLOUR},
        annotation_position="bottom left",
    )
    dates = [day.day for _, _, days in lines for day in days]
    figure.update_xaxes(type="date", **day_ticks((max(dates) - min(dates)).days + 1))
    figure.update_yaxes(tickformat="+.1~%", title="Estimate against the provider's count")
    charts.show(figure, alt="The estimates' mean error each day", height=360)


def day_ticks(days: int | None) -> dict[str, object]:
    """Over a few days Plotly would label hours."""
    return {"dtick": "D1", "tickformat": "%b %-d"} if days and days < 7 else {}


def name_bars(figure: go.Figure, labels: Sequence[str]) -> None:
    """Bars are placed by number, so that names which read alike, or as dates, stay apart and in order."""
    figure.update_yaxes(
        tickvals=list(range(len(labels))),
        ticktext=labels,
        range=[len(labels) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )


def bars_height(bars: int) -> int:
    return 70 + 34 * bars
