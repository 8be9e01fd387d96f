"""The few rules of style that .streamlit/config.toml has no setting for."""

import streamlit as st
from plotly.colors import hex_to_rgb

from promptgauge.ui import charts


def add_style() -> None:
    """Send the rules to the browser."""
    light, dark = (st.get_option(f"theme.{theme}.backgroundColor") for theme in ("light", "dark"))
    rules = [
        _repaint("fill", charts.INK, "currentColor"),
        _repaint("stroke", charts.INK, "currentColor"),
        _repaint("fill", charts.PAPER, f"light-dark({light}, {dark})"),
        # Beside buttons on a phone, the box of models would shrink until no name could be read.
        ".st-key-models {min-width: min(100%, 20rem) !important}",
        # In a narrow column, it would hide the last of them.
        ".st-key-models [data-testid=stMultiSelectTagsContainer] {max-height: none}",
        # A phone's first screen must have room for the answer.
        "@media (max-width: 640px) {",
        ".stTextArea textarea:placeholder-shown:not(:focus) {height: 4.2rem !important; min-height: 0}",
        ".st-key-answer_first .stHorizontalBlock:has(.st-key-models) {flex-wrap: wrap-reverse}",
        "}",
    ]
    st.html(f"<style>{' '.join(rules)}</style>")


def _repaint(paint: str, drawn: str, shown: str) -> str:
    return f'.js-plotly-plot [style*="{paint}: rgb{hex_to_rgb(drawn)}"] {{{paint}: {shown} !important}}'
