"""Kinds of content by tokenizers. Picking a cell loads its sample."""

import re
import textwrap
from collections.abc import Sequence
from math import log2, sqrt
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.core.display import number, usd
from promptgauge.tokenizers.samples import samples
from promptgauge.tokenizers.survey import SampleCounts, survey
from promptgauge.tokenizers.tally import RULE_OF_THUMB, TextCount, Tokenizer, ranked, records
from promptgauge.ui import charts
from promptgauge.ui.session import TabState
from promptgauge.ui.tokenizers_page import inputs
from promptgauge.ui.widgets import download_csv, scroll_to_top

_DENSITY, _TOKENS, _COST = "Characters a token", "Tokens", "Cost"
_CAPTIONS = {
    _DENSITY: "Orange takes more tokens than the common rule of four characters a token, and blue fewer. "
    "To compare languages, see Tokens or Cost.",
    _TOKENS: "Every language says the same thing. Orange takes more tokens than the fewest for English.",
    _COST: "To read the sample 1,000 times. Orange is dearer than the cheapest in its row.",
}
_DOUBLINGS = 2.2  # at which a colour is full
_CHARACTER_WIDTH, _TITLES_WIDTH = 7.5, 150  # pixels
_SCROLLS = """<style>
.st-key-heat_scroller {{overflow-x: auto; container-type: inline-size}}
.st-key-heat_map {{min-width: {width}px}}
@container (width < {width}px) {{.st-key-heat_map::before {{content: "Scroll sideways for more columns →"}}}}
</style>"""

# After a cell is picked.
_needs_rerun, _needs_scroll = TabState("heat_map_rerun", bool), TabState("heat_map_scroll", bool)


class _Cell(NamedTuple):
    column: str
    text: str
    times: float | None  # how many times its reference it takes; None has no colour
    of: TextCount
    amount: float  # tokens or dollars: the least is the best


@st.fragment
def section(tokenizers: Sequence[Tokenizer]) -> None:
    if _needs_rerun.take():
        st.rerun()  # the whole page, for the new text
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Languages and kinds of content", anchor=False)
        view = st.segmented_control(
            "Show", list(_CAPTIONS), default=_DENSITY, required=True, key="heat_view", label_visibility="collapsed"
        )
    st.caption(
        f"{_CAPTIONS[view]} The best in each row is bold, ≈ marks an estimate, and ✕ a text that has characters with "
        "no token. Pick a cell to load its sample. The translations are model-written."
    )
    rows = survey(tokenizers)
    cells = [_cells(row, view, min((each.tokens for each in ranked(rows[0].tallies)), default=0)) for row in rows]
    if cells[0]:
        figure = _figure(rows, cells)
        st.html(_SCROLLS.format(width=_least_width(figure)))
        with st.container(key="heat_scroller"), st.container(key="heat_map"):
            charts.show(
                figure,
                alt=f"{view} for each kind of content on each tokenizer.",
                height=100 + 32 * len(rows),
                **charts.on_click("heat_map", _pick),
            )
    else:
        st.info(f"No price is known for these models. {NO_PRICE_CURE}")
    table = [{"sample": row.sample.title, **record} for row in rows for record in records(row.tallies)]
    download_csv(pd.DataFrame(table), "samples")
    if _needs_scroll.take():
        scroll_to_top()


def _cells(row: SampleCounts, view: str, fewest_in_english: int) -> list[_Cell]:
    if view == _COST:
        charges = [(charge, each) for each in row.tallies for charge in each.charges()]
        # Prices differ far more than counts do, so their colours grow more slowly.
        cheapest = min((charge.usd for charge, each in charges if not each.unknown), default=0)
        return [
            _Cell(
                charge.model,
                usd(charge.usd * 1000),
                sqrt(charge.usd / cheapest) if cheapest else None,
                each,
                charge.usd,
            )
            for charge, each in charges
        ]
    if view == _TOKENS:
        return [
            _Cell(
                each.tokenizer.name,
                number(each.tokens),
                each.tokens / fewest_in_english if row.sample.language and fewest_in_english else None,
                each,
                each.tokens,
            )
            for each in row.tallies
        ]
    return [
        _Cell(
            each.tokenizer.name,
            f"{each.characters_per_token or 0:.2f}",
            RULE_OF_THUMB * each.tokens / each.characters,
            each,
            each.tokens,
        )
        for each in row.tallies
    ]


def _figure(rows: list[SampleCounts], cells: list[list[_Cell]]) -> go.Figure:
    # Translucent, so that they suit both themes: a change of theme runs no script.
    low, middle, high = "rgba(43,140,215,0.7)", "rgba(138,148,160,0.1)", "rgba(230,105,15,0.75)"
    heat = go.Heatmap(
        z=[[log2(cell.times) if cell.times and not cell.of.unknown else 0 for cell in line] for line in cells],
        colorscale=[[0, low], [0.3, low], [0.5, middle], [1, high]],
        zmin=-_DOUBLINGS,
        zmax=_DOUBLINGS,
        xgap=3,
        ygap=3,
        showscale=False,
        hoverinfo="skip",
    )
    # Plotly cannot select a heat map's cells, so the figures on them are points, which it can.
    placed = [(x, y, cell) for y, line in enumerate(cells) for x, cell in enumerate(line)]
    points = go.Scatter(
        x=[x for x, _, _ in placed],
        y=[y for _, y, _ in placed],
        text=[_text(cell, cells[y]) for _, y, cell in placed],
        hovertext=[
            f"{rows[y].sample.title}: {cell.of.characters:,} characters, {cell.of.tokens:,} tokens"
            + (f". {cell.of.unknown:,} of the characters are unknown to it" if cell.of.unknown else "")
            for _, y, cell in placed
        ],
        hoverinfo="text",
        mode="markers+text",
        marker={"opacity": 0},
        textfont_size=13,
    )
    plain = {"showgrid": False, "zeroline": False}
    columns = [_heading(cell, 96 // len(cells[0])) for cell in cells[0]]
    titles = [row.sample.title for row in rows]
    figure = go.Figure([heat, points])
    figure.update_xaxes(
        **plain,
        side="top",
        tickvals=list(range(len(columns))),
        ticktext=columns,
        tickangle=0,
        range=[-0.5, len(columns) - 0.5],
    )
    figure.update_yaxes(**plain, tickvals=list(range(len(titles))), ticktext=titles, range=[len(titles) - 0.5, -0.5])
    return figure.update_layout(hovermode="closest", hoverdistance=-1)


def _least_width(figure: go.Figure) -> int:
    """Work out the width below which headings would overlap. On a narrower screen the map scrolls sideways."""
    headings = figure.layout.xaxis.ticktext
    longest = max(len(line) for heading in headings for line in re.split("<.*?>", heading))
    return round(_TITLES_WIDTH + len(headings) * (longest + 1) * _CHARACTER_WIDTH)


def _text(cell: _Cell, row: list[_Cell]) -> str:
    if cell.of.unknown:
        return "✕"
    text = ("" if cell.of.tokenizer.has_boundaries else "≈ ") + cell.text
    best = min(other.amount for other in row if not other.of.unknown)
    return f"<b>{text}</b>" if len(row) > 1 and cell.amount == best else text


def _heading(cell: _Cell, width: int) -> str:
    """Wrapped before it is cut, because models' names differ at their ends."""

    def wrapped(name: str) -> str:
        lines = textwrap.wrap(name.replace("-", "- ").replace("/", "/ "), width, max_lines=3, placeholder="…")
        return "<br>".join(charts.label(line.replace("- ", "-").replace("/ ", "/"), width) for line in lines)

    tokenizer = cell.of.tokenizer
    beneath = tokenizer.known_as if cell.column == tokenizer.name else tokenizer.name
    return f"<b>{wrapped(cell.column)}</b><br>{'' if beneath == cell.column else wrapped(beneath)}"


def _pick(point: dict[str, Any]) -> None:
    inputs.load_sample(samples()[int(point["y"])].title)
    _needs_rerun.set(True)
    _needs_scroll.set(True)
