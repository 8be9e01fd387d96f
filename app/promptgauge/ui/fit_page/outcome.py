"""A fit's result: before and after, what went, and how to do the same in code."""

import html
import json
from inspect import signature
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from promptgauge.catalog import Model
from promptgauge.core.display import COMPONENT_TITLES, token_range
from promptgauge.core.notices import of_kind
from promptgauge.core.parts import COMPONENTS
from promptgauge.core.text import well_formed
from promptgauge.counting.wording import method
from promptgauge.fitting import Fit, fit
from promptgauge.fitting.room import arithmetic
from promptgauge.ui import charts, state
from promptgauge.ui.compare_page.inputs import open_comparison
from promptgauge.ui.session import memo
from promptgauge.ui.widgets import escape, table

_PREVIEW, _SIDE = 160, 400  # characters
_SHOWN_CUTS = 3


def fitted(model: Model, options: dict[str, Any]) -> Fit:
    """Fit the request on screen, once for as long as nothing about it changes."""
    request = state.shown().request
    return memo("fit", (request, repr((model, options))), lambda: fit(request, model, **options), spinner="Fitting…")


def show_outcome(result: Fit) -> None:
    after = result.breakdown
    charts.show(_before_and_after(result), alt=result.summary, height=270)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "Download the request",
            lambda: json.dumps(result.request, indent=2),
            "fitted.json",
            "application/json",
            on_click="ignore",
            type="primary",
            icon=":material/download:",
        )
        if result.dropped and st.button("Compare with the original", icon=":material/difference:"):
            original = result.original.basis.request
            open_comparison(original, result.request, ("The request as it came", "The fitted request"), after.model)
        badge = ":green-badge[:material/check: Fits]" if result.guaranteed else ":orange-badge[No guarantee]"
        st.markdown(f"{badge} :gray[{token_range(after.low, after.high)} tokens, {method(after)}]")
    for alert in of_kind(after.notices, "alert"):
        st.warning(escape(str(alert)), icon=":material/warning:")
    others = [str(notice) for notice in after.notices if notice.kind != "alert"]
    notes = [f"Available is {arithmetic(after, result.available)}.", *others]
    st.caption("  \n".join(f":material/info: {escape(note)}" for note in notes))


def show_cuts(result: Fit) -> None:
    """Show what stands on both sides of each of the largest cuts."""
    cuts = [each for each in result.dropped if each.kept_before or each.kept_after]
    for each in sorted(cuts, key=lambda each: -each.tokens)[:_SHOWN_CUTS]:
        st.markdown(f"**Where {escape(each.label)} was cut**")
        before = ("…" if len(each.kept_before) > _SIDE else "") + each.kept_before[-_SIDE:].rstrip()
        after = each.kept_after
        if len(after) > 2 * _SIDE:  # its very end is where a question would be
            after = f"{after[:_SIDE]} … {after[-_SIDE:]}"
        gap = f'<b style="color:{charts.LIMIT_COLOUR}">✂ {each.tokens:,} tokens removed</b>'
        shown = "\n\n".join(filter(None, (html.escape(before), gap, html.escape(after))))
        with st.container(border=True):
            st.html(well_formed(f'<div style="white-space:pre-wrap;overflow-wrap:anywhere">{shown}</div>'))


def show_dropped(result: Fit) -> None:
    import pandas as pd

    st.markdown("**What was dropped or cut**")
    rows = [
        {
            "Part": well_formed(each.label),
            "Component": COMPONENT_TITLES[each.component],
            "Change": "Stub" if each.is_stub else each.action.capitalize(),
            "Tokens removed": each.tokens,
            "Tokens kept": each.kept_tokens,
            "Place": well_formed(each.path),
            "Text removed": well_formed(" ".join(each.text[:_PREVIEW].split())),
        }
        for each in result.dropped
    ]
    counts = {name: st.column_config.NumberColumn(format="%,d") for name in ("Tokens removed", "Tokens kept")}
    table(pd.DataFrame(rows), "dropped", column_config=counts, alt="The parts that were dropped or cut")


def snippet(model: Model, options: dict[str, Any]) -> str:
    """Python that gives the same result. Options at their defaults are left out."""
    defaults = signature(fit).parameters
    keywords = {name: repr(value) for name, value in options.items() if value not in (defaults[name].default, {})}
    is_confirmed = keywords.pop("counter", None) is not None
    arguments = ["request", f"model={model.name!r}", *(f"{name}={value}" for name, value in keywords.items())]
    lines = [
        "from pathlib import Path\n\nimport promptgauge as pg\n",
        "request = Path('request.json').read_bytes()  # or the dict that you send",
        *(["# The page also allows for the count that you confirmed. Pass counter= to do so."] if is_confirmed else []),
        "fitted = pg.fit(",
        *(f"    {argument}," for argument in arguments),
        ")\nfitted.request  # send it if fitted.ready, and otherwise see fitted.warnings",
    ]
    return well_formed("\n".join(lines))


def _before_and_after(result: Fit) -> go.Figure:
    counts = {"Before": result.original, "After": result.breakdown}
    figure = go.Figure()
    for component in COMPONENTS:
        if result.original.components[component] or result.breakdown.components[component]:
            figure.add_bar(
                orientation="h",
                name=COMPONENT_TITLES[component],
                y=list(counts),
                x=[breakdown.components[component] for breakdown in counts.values()],
                marker_color=charts.COMPONENT_COLOURS[component],
                hovertemplate="%{fullData.name}: %{x:,} tokens<extra></extra>",
            )
    labels = [f"{name}<br><b>{breakdown.total:,}</b>" for name, breakdown in counts.items()]
    reach = max(result.original.total, 1)
    if result.available <= 2 * reach:  # a distant line would squeeze the bars out of sight
        reach = max(reach, result.available)
        figure.add_vline(result.available, line={"color": charts.LIMIT_COLOUR, "dash": "dash", "width": 2})
        figure.add_annotation(
            x=result.available,
            y=0.5,
            text=f"Available: {result.available:,}",
            xanchor="right" if result.available > reach / 2 else "left",
            showarrow=False,
        )
    figure.update_layout(
        barmode="stack",
        bargap=0.4,
        xaxis={"range": [0, reach * 1.03], "title_text": "Input tokens", "tickformat": ",d"},
        yaxis={"autorange": "reversed", "tickvals": list(counts), "ticktext": labels},
    )
    return figure
