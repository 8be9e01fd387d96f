"""The charts of the Documents page."""

import plotly.graph_objects as go
import streamlit as st

from promptgauge.core.display import usd, usd_total
from promptgauge.documents import Quotation, wording
from promptgauge.documents.ratios import Ratio
from promptgauge.tokenizers.tally import RULE_OF_THUMB
from promptgauge.ui import charts

_PARTS = {"Reading the documents": charts.COMPONENT_COLOURS["passages"], "Writing the answers": charts.ACCENT_COLOUR}
_SHAPES = ("circle", "diamond", "square", "triangle-up", "triangle-down", "x", "cross", "star")
_GLYPHS = "●◆■▲▼✕✚★"
_MAX_GROUPS = 12
_LABEL_WIDTH = 150  # pixels beside the longest bar: a share of the axis would be too little on a narrow screen


def monthly_cost(estimate: Quotation) -> None:
    """A bar for each model: reading, then answering, with the range as a whisker."""
    rows = [(each, each.month, each.mean) for each in estimate.summaries if each.month and each.mean]
    if not rows:
        return
    places = list(range(len(rows)))
    answering = [month.likely * each.output_share for each, month, _ in rows]
    reading = [month.likely - cost for (_, month, _), cost in zip(rows, answering, strict=True)]
    figure = go.Figure()
    for (name, colour), costs in zip(_PARTS.items(), (reading, answering), strict=True):
        hover = [f"{name}: {usd_total(cost)} a month" for cost in costs]
        figure.add_bar(x=costs, y=places, name=name, orientation="h", marker_color=colour, hovertext=hover)
    figure.update_traces(hoverinfo="text", width=0.56)
    ends = [month.high or month.likely for _, month, _ in rows]
    for place, (_, month, mean) in enumerate(rows):
        if ends[place] - month.low > max(ends) / 200:
            whisker = {"color": charts.NEUTRAL_COLOUR, "width": 1.5}
            figure.add_scatter(
                x=[month.low, ends[place]],
                y=[place, place],
                mode="lines+markers",
                line=whisker,
                marker={"symbol": "line-ns", "size": 10, "line": whisker},
                hovertext=f"Range: {wording.spread(month, usd_total)}",
                hoverinfo="text",
            )
        # One dollar sign is written as an entity, because Plotly reads what stands between two as a formula.
        text = f"<b>{usd_total(month.likely)}</b> a month<br>{usd(mean.likely)} a document".replace("$", "&#36;")
        figure.add_annotation(
            x=ends[place],
            y=place,
            text=text,
            showarrow=False,
            xanchor="left",
            xshift=8,
            align="left",
        )
    names = [charts.label(each.model, 28) for each, _, _ in rows]
    figure.update_layout(
        barmode="stack",
        xaxis={"tickprefix": "$", "range": [0, max(ends) * 1.02 or 1], "showgrid": False, "nticks": 5},
        margin={"r": _LABEL_WIDTH, "t": 0},
        showlegend=False,
        yaxis={"tickvals": places, "ticktext": names, "autorange": "reversed", "showgrid": False, "zeroline": False},
    )
    figure.update_yaxes(tickfont_size=13)
    whiskers = [("⊢⊣", charts.NEUTRAL_COLOUR, "Likely range")] if len(figure.data) > len(_PARTS) else []
    charts.legend([("█", colour, name) for name, colour in _PARTS.items()] + whiskers)
    charts.show(figure, alt=wording.headline(estimate), height=40 + 68 * len(rows))


def characters_per_token(ratios: list[Ratio]) -> None:
    """A row for each kind of content and a mark for each model, beside the rule of thumb."""
    titles = list(dict.fromkeys(ratio.title for ratio in ratios))[:_MAX_GROUPS]
    models = list(dict.fromkeys(ratio.model for ratio in ratios))
    colours = st.get_option("theme.chartCategoricalColors") or [charts.ACCENT_COLOUR]
    figure, keys = go.Figure(), []
    for index, model in enumerate(models):
        shape, colour = index % len(_SHAPES), colours[index % len(colours)]
        keys.append((_GLYPHS[shape], colour, model))
        own = [ratio for ratio in ratios if ratio.model == model and ratio.title in titles]
        apart = (index - (len(models) - 1) / 2) * 0.5 / len(models)  # or models that share a vocabulary would hide
        figure.add_scatter(
            x=[ratio.characters_per_token for ratio in own],
            y=[titles.index(ratio.title) + apart for ratio in own],
            name=charts.label(model, 28),
            mode="markers",
            marker={"size": 11, "symbol": _SHAPES[shape], "color": colour},
            hovertemplate="%{x:.2f} characters a token",
        )
    for row in range(0, len(titles), 2):
        figure.add_hrect(
            row - 0.5, row + 0.5, fillcolor=charts.NEUTRAL_COLOUR, opacity=0.1, line_width=0, layer="below"
        )
    figure.add_vline(RULE_OF_THUMB, line={"dash": "dash", "color": charts.NEUTRAL_COLOUR})
    widest = max(RULE_OF_THUMB, *(ratio.characters_per_token for ratio in ratios))
    figure.update_layout(
        showlegend=False,
        margin={"t": 0},
        xaxis={"title": "Characters a token (dashed line: four)", "range": [0, widest * 1.1]},
        yaxis={
            "tickvals": list(range(len(titles))),
            "ticktext": titles,
            "range": [len(titles) - 0.5, -0.5],
            "showgrid": False,
            "zeroline": False,
        },
    )
    figure.update_yaxes(tickfont_size=13)
    charts.legend(keys)
    charts.show(figure, alt="Characters a token in these documents, by model.", height=80 + 52 * len(titles))
