"""The two requests of the Compare page, and how they are brought."""

from dataclasses import dataclass, field
from typing import Any, Literal

import streamlit as st

from promptgauge.catalog import Model
from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.paths import ROOT
from promptgauge.diffing import Diff, diff
from promptgauge.diffing.example import example_pair
from promptgauge.ui import state
from promptgauge.ui.brought import Brought
from promptgauge.ui.widgets import empty_upload, escape, upload_key, uploads_in

Side = Literal["before", "after"]

SIDES: tuple[Side, Side] = ("before", "after")
_BOX_HEIGHT = 104


@dataclass
class RequestPair:
    """What is being compared, and what has been worked out for it."""

    sides: dict[Side, Brought] = field(default_factory=dict)
    is_example: bool = False
    model: str | None = None  # the one to open on, where the page was opened from another
    note: str = ""  # what that page knows of the two
    diffs: dict[str, Diff] = field(default_factory=dict)

    def on(self, model: Model | None) -> Diff:
        """Compare the two on a model, or each on its own. Raises `InputError` if one cannot be read."""
        calibration = load_calibration()
        key = repr((model, calibration))
        if key not in self.diffs:
            before, after = (self.sides[side].content for side in SIDES)
            self.diffs[key] = diff(before, after, model, calibration=calibration)
        return self.diffs[key]


def pair() -> RequestPair:
    """Return the requests on screen, which at first are an example."""
    if "compare_pair" not in st.session_state:
        examples = {side: Brought(body, "Example") for side, body in zip(SIDES, example_pair(), strict=True)}
        st.session_state["compare_pair"] = RequestPair(examples, is_example=True)
    current: RequestPair = st.session_state["compare_pair"]
    return current


def open_comparison(before: Any, after: Any, titles: tuple[str, str], model: str | None = None, note: str = "") -> None:
    """Go to the Compare page with these requests. Call it from a page's script, not from a callback."""
    sides: dict[Side, Brought] = {"before": Brought(before, titles[0]), "after": Brought(after, titles[1])}
    st.session_state["compare_pair"] = RequestPair(sides, model=model, note=note)
    for side in SIDES:
        empty_upload(side)
    st.switch_page(ROOT / "pages" / "compare.py")


def show_inputs() -> None:
    """Draw a box and an uploader for each request, and the row of settings."""
    current = pair()
    for side, column in zip(SIDES, st.columns(2), strict=True):
        brought = current.sides.get(side)
        with column:
            st.text_area(
                side.capitalize(),
                key=state.shown_as(f"compare_{side}", brought.pasted if brought else ""),
                height=_BOX_HEIGHT,
                placeholder="Paste JSON, a curl command, an SDK call or a log line",
                on_change=_use_pasted,
                args=(side,),
            )
            st.file_uploader(
                f"{side.capitalize()}, as a file",
                key=upload_key(side),
                max_upload_size=MAX_BYTES >> 20,
                label_visibility="collapsed",
                on_change=_use_upload,
                args=(side,),
            )
            if brought and not (current.is_example or brought.pasted):
                st.caption(escape(brought.title))
    with st.container(horizontal=True, vertical_alignment="top"):
        state.model_picker(label_visibility="collapsed", wrap=True)
        if not current.is_example:
            st.button("Swap", icon=":material/swap_horiz:", on_click=_swap)
            st.button("Clear", icon=":material/close:", on_click=_clear)


def _set(side: Side, brought: Brought | None) -> None:
    """Change one side. The example's other side never stays beside a real request."""
    sides = {} if pair().is_example else {name: kept for name, kept in pair().sides.items() if name != side}
    if brought:
        sides[side] = brought
    if sides:
        st.session_state["compare_pair"] = RequestPair(sides)
    else:
        _clear()


def _use_pasted(side: Side) -> None:
    text = st.session_state[f"compare_{side}"]
    empty_upload(side)
    _set(side, Brought(text, "Pasted request", pasted=text) if text.strip() else None)


def _use_upload(side: Side) -> None:
    files = uploads_in(upload_key(side))
    _set(side, Brought(files[0].getvalue(), files[0].name) if files else None)


def _swap() -> None:
    current = pair()
    sides = {other: current.sides[side] for side, other in (SIDES, SIDES[::-1]) if side in current.sides}
    st.session_state["compare_pair"] = RequestPair(sides, model=current.model, note=current.note)
    for side in SIDES:
        empty_upload(side)


def _clear() -> None:
    st.session_state.pop("compare_pair", None)
    for side in SIDES:
        empty_upload(side)
