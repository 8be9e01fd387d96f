"""Why a request is more than the user counted, and what would save tokens."""

from itertools import accumulate

import plotly.graph_objects as go
import streamlit as st

from promptgauge.apis.editing.edits import can_edit
from promptgauge.core.display import number, usd
from promptgauge.counting import Breakdown
from promptgauge.counting.wording import method
from promptgauge.diagnosis import BASELINES, Gap, explain_gap, find_savings, models_that_fit
from promptgauge.diagnosis.cache_use import caching_offer
from promptgauge.inputs.rejections import Rejection
from promptgauge.ui import charts
from promptgauge.ui.session import memo
from promptgauge.ui.widgets import escape


def show_gap(breakdown: Breakdown, rejection: Rejection | None) -> None:
    place = "rejected" if rejection else "counted"  # a page may show both
    sentence, choice = st.columns([3, 1], vertical_alignment="center")
    baseline = choice.selectbox(
        "Naive counter",
        list(BASELINES),
        key=f"baseline_{place}",
        persist_state="session",
        help="How your code counts today. It sees only the document.",
    )
    gap = explain_gap(breakdown, rejection, baseline)
    sentence.markdown(f"**{escape(gap.sentence)}**")
    charts.show(_waterfall(gap), alt=gap.sentence, height=90 + 30 * (len(gap.steps) + 2), key=f"gap_{place}")


def show_findings(breakdown: Breakdown) -> None:
    offer, findings, others = memo(
        "savings",
        breakdown,
        lambda: (
            caching_offer(breakdown),
            find_savings(breakdown),
            models_that_fit(breakdown) if breakdown.verdict in ("over", "tight") else [],
        ),
        spinner="Measuring savings…",
    )
    if offer:
        with st.container(horizontal=True, gap="small", wrap=False):
            st.markdown(f"**−{escape(usd(offer.saved_usd))}**", width=70, text_alignment="right")
            st.markdown(f"**{escape(offer.title)}** :gray[on each repeat]  \n{escape(offer.advice)}")
    for finding in findings:
        with st.container(horizontal=True, gap="small", wrap=False):
            st.markdown(f"**−{finding.saved:,}**", width=70, text_alignment="right")
            place = f" :gray[{escape(finding.path)}]" if finding.path else ""
            st.markdown(f"**{escape(finding.title)}**{place}  \n{escape(finding.advice)}")
    if findings:
        st.caption("Tokens saved, each measured alone by making the change and counting again.")
    elif can_edit(breakdown.basis.request):
        st.caption("No repeats, oversized results, costly tools, dense text, indented JSON or large images were found.")
    else:
        st.caption("Savings in tokens are measured on an edited copy, and a request in this format cannot be edited.")
    if others:
        st.markdown("**It fits as it is on**")
        rows = [
            {
                "Model": other.model,
                "Tokens": number(other.total),
                "Method": method(other),
                "Room": number(other.room),
                "Input cost": usd(other.cost_usd),
            }
            for other in others
        ]
        right = {name: st.column_config.TextColumn(alignment="right") for name in ("Tokens", "Room", "Input cost")}
        st.dataframe(rows, hide_index=True, column_config=right, alt="Other models on which the request fits")


def _waterfall(gap: Gap) -> go.Figure:
    """Bars from a base, since Plotly's own waterfall cannot colour each step."""
    sizes = [gap.naive, *(step.tokens for step in gap.steps)]
    colours = [
        charts.COMPONENT_COLOURS[step.component]
        if step.component
        else charts.NEUTRAL_COLOUR
        if step.label == "Output reserve"
        else charts.ACCENT_COLOUR
        for step in gap.steps
    ]
    is_over = gap.limit is not None and gap.total > gap.limit
    labels = [gap.baseline, *(step.label for step in gap.steps), "In all"]
    figures = [number(gap.naive), *(f"{step.tokens:+,}" for step in gap.steps), number(gap.total)]
    ends = list(accumulate(sizes))
    figure = go.Figure(
        go.Bar(
            orientation="h",
            y=labels,
            x=[*map(abs, sizes), gap.total],
            base=[*map(min, [0, *ends], ends), 0],
            marker_color=[charts.NEUTRAL_COLOUR, *colours, charts.LIMIT_COLOUR if is_over else charts.NEUTRAL_COLOUR],
            customdata=figures,
            hovertemplate="%{y}: %{customdata} tokens<extra></extra>",
        )
    )
    rights = [*map(max, [0, *ends], ends), gap.total]
    for label, right, text in zip(labels, rights, figures, strict=True):
        # On the page's own colour, so that the limit's line passes behind the figure and not through it.
        figure.add_annotation(x=right, y=label, text=text, xanchor="left", showarrow=False, bgcolor=charts.PAPER)
    reach = max(*ends, 1)
    if gap.limit is not None and gap.limit <= 2 * reach:  # a distant limit would squeeze the steps out of sight
        reach = max(reach, gap.limit)
        figure.add_vline(gap.limit, line={"color": charts.LIMIT_COLOUR, "dash": "dash", "width": 1.5}, layer="below")
        figure.add_annotation(
            x=gap.limit, y=1, yref="paper", yanchor="bottom", showarrow=False, text=f"Limit {gap.limit:,}"
        )
    figure.update_layout(
        xaxis={"range": [0, reach * 1.01], "title_text": "Tokens", "tickformat": ",d"},
        yaxis={"autorange": "reversed"},
        margin_r=charts.pixels_for(max(figures, key=len)),
        showlegend=False,
    )
    return figure
