"""The prompt as the model sees it, with what the provider adds marked."""

import html

import streamlit as st

from promptgauge.core.parts import Added, Component
from promptgauge.core.request import ResponseSchema, Text, Tool
from promptgauge.core.text import well_formed
from promptgauge.counting import Breakdown
from promptgauge.framing import Piece
from promptgauge.ui import charts

_EDGE = 600  # characters shown at each end of a long text
_PIECES = 400


def show_rendered(breakdown: Breakdown) -> None:
    known = (
        "This is the maker's template."
        if breakdown.basis.local_method == "exact"
        else "The provider doesn't publish its prompt, so this is a reconstruction."
    )
    st.caption(f"{known} Your text is plain; what the provider adds or rewrites is shaded. Small numbers are tokens.")
    pieces = breakdown.basis.pieces
    spans = list(map(_span, pieces[: _PIECES // 2]))
    if len(pieces) > _PIECES:
        spans.append(_gap(f"{len(pieces) - _PIECES:,} pieces"))
    spans += map(_span, pieces[max(_PIECES // 2, len(pieces) - _PIECES // 2) :])
    style = "white-space:pre-wrap;overflow-wrap:anywhere;font:0.85rem/1.6 'Source Code Pro',monospace"
    with st.container(border=True, height=520, key="rendered"):
        st.html(f'<div style="{style}">{"".join(spans)}</div>')


def _span(piece: Piece) -> str:
    text, node = well_formed(piece.text), piece.node
    shown = html.escape(text)
    if len(text) > 3 * _EDGE:
        shown = html.escape(text[:_EDGE]) + _gap(f"{len(text) - 2 * _EDGE:,} characters") + html.escape(text[-_EDGE:])
    if isinstance(node, Text) and piece.tokens is None:
        return shown
    component: Component = node.component if isinstance(node, Added) else "history"
    if isinstance(node, Tool | ResponseSchema):
        component = "tools"
    size = f'<sub style="opacity:.7"> {piece.tokens:,}</sub>' if piece.tokens and piece.tokens > 1 else ""
    return f'<span style="background:{charts.COMPONENT_COLOURS[component]}48;border-radius:3px">{shown}{size}</span>'


def _gap(what: str) -> str:
    return f'\n<i style="opacity:.6">… {what} not shown …</i>\n'
