"""Components by model, and one model's single parts."""

import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from promptgauge.core import display
from promptgauge.core.parts import COMPONENTS, Part
from promptgauge.core.text import well_formed
from promptgauge.counting import Breakdown
from promptgauge.counting.wording import method
from promptgauge.ui import charts, state
from promptgauge.ui.session import TabState, bound
from promptgauge.ui.widgets import download_csv, escape, table

_TILES = 60  # for each component; the smaller parts share one tile
_SMALLEST_NAMED = 0.02  # of all tokens; a smaller tile has room only for its figure
_LISTED = 2000
_SHOWN_CHARACTERS = 20_000

_picked = TabState[str | None]("part", lambda: None)


def show_components(breakdowns: Sequence[Breakdown]) -> None:
    titles = display.COMPONENT_TITLES
    frame = pd.DataFrame(
        {"Model": b.model, **{titles[name]: tokens for name, tokens in b.components.items()}, "Total": b.total}
        | {"Low": b.low, "High": b.high, "Method": method(b), "Room left": None if b.room is None else b.room - b.total}
        for b in breakdowns
    )
    numbers = st.column_config.NumberColumn(format="localized")
    table(frame, "components", column_config=dict.fromkeys(frame.columns.drop(["Model", "Method"]), numbers))


def show_parts(breakdown: Breakdown) -> None:
    parts = breakdown.parts
    tiles, detail = st.columns([3, 2])
    with tiles:
        charts.show(
            _treemap(parts),
            alt="Each part's tokens, grouped by component",
            height=420,
            **charts.on_click("treemap", lambda point: _pick_tile(point, parts)),
        )
        columns = ("Component", "Part", "Path", "Tokens", "Why")
        download_csv(
            pd.DataFrame([(p.component, p.label, p.path, p.tokens, p.rule) for p in parts], columns=columns), "parts"
        )
    with detail:
        largest = {_name(part): part for part in sorted(parts, key=lambda part: -part.tokens)[:_LISTED]}
        titles = {name: well_formed(f"{part.label} · {part.tokens:,} tokens") for name, part in largest.items()}
        # Set anew each time, or the box would keep the title, and so the count, that the part had when it was picked.
        _picked.set(_picked.get() if _picked.get() in largest else next(iter(largest), None))
        if picked := st.selectbox("Part", list(largest), format_func=titles.__getitem__, key=_picked.key):
            _show_part(largest[picked])


def _name(part: Part) -> str:
    """The same for a part on every model, and after it is moved."""
    return well_formed(f"{part.path}|{'' if part.span else part.label}")


def _treemap(parts: list[Part]) -> go.Figure:
    tiles: list[tuple[str, str, str, int, str]] = []
    for component, title in display.COMPONENT_TITLES.items():
        own = [(index, part) for index, part in enumerate(parts) if part.component == component and part.tokens]
        own.sort(key=lambda item: -item[1].tokens)
        colour = charts.COMPONENT_COLOURS[component]
        tiles += [(component, "", title, sum(part.tokens for _, part in own), colour)] if own else []
        tiles += [(str(index), component, _wrapped(part.label), part.tokens, colour) for index, part in own[:_TILES]]
        if rest := own[_TILES:]:
            label = display.plural(len(rest), "smaller part")
            tiles.append((f"{component} rest", component, label, sum(part.tokens for _, part in rest), colour))
    ids, parents, labels, values, colours = zip(*tiles, strict=True) if tiles else [()] * 5
    named_from = _SMALLEST_NAMED * sum(part.tokens for part in parts)
    treemap = go.Treemap(
        ids=ids,
        parents=parents,
        labels=labels,
        values=values,
        branchvalues="total",
        marker={"colors": colours, "cornerradius": 3, "depthfade": False},
        textfont_color=[charts.INK_ON[colour] for colour in colours],
        texttemplate=["%{label}<br>%{value:,}" if value >= named_from else "%{value:,}" for value in values],
        hovertemplate="%{label}<br>%{value:,} tokens<extra></extra>",
        pathbar_visible=False,
    )
    return go.Figure(treemap, layout={"margin": {"t": 0, "r": 0}, "uniformtext": {"minsize": 10, "mode": "hide"}})


def _wrapped(label: str) -> str:
    return "<br>".join(map(charts.label, textwrap.wrap(label.replace("_", " "), 16, max_lines=3, placeholder="…")))


def _pick_tile(point: dict[str, Any], parts: list[Part]) -> None:
    if (index := str(point.get("id"))).isdecimal() and int(index) < len(parts):
        _picked.set(_name(parts[int(index)]))


def _show_part(part: Part) -> None:
    st.caption(escape(f"{part.rule}{f', at {part.path}' if part.path else ''}."))
    if part.path:
        moves = state.shown().moves
        st.pills(
            "Counted as",
            COMPONENTS,
            required=True,
            wrap=True,
            format_func=display.COMPONENT_TITLES.__getitem__,
            help="Moving a part never changes the total. Fitting may cut passages and history, and nothing else.",
            **bound(f"move_{part.path}", part.component, lambda component: moves.update({part.path: component})),
        )
    if text := part.text:
        with st.container(border=True, height=220, key="part_text"):  # st.code would load 1.5 MB to colour nothing
            st.text(well_formed(text[:_SHOWN_CHARACTERS]))
        if len(text) > _SHOWN_CHARACTERS:
            st.caption(f"The first {_SHOWN_CHARACTERS:,} of {len(text):,} characters.")
