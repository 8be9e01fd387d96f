"""The two requests of the Compare page, and the boxes that take them."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import streamlit as st

from promptgauge.catalog import Model
from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.paths import ROOT
from promptgauge.diffing import Diff, diff
from promptgauge.diffing.example import example_pair
from promptgauge.ui import state
from promptgauge.ui.inputs import Input, InputBoxes
from promptgauge.ui.session import Memo, TabState
from promptgauge.ui.shown_request import MAX_MODELS, ShownRequest
from promptgauge.ui.widgets import escape

Side = Literal["before", "after"]

SIDES: tuple[Side, Side] = ("before", "after")


@dataclass
class RequestPair:
    """The requests that are compared, and their comparisons so far."""

    sides: dict[Side, ShownRequest]
    is_example: bool = False
    model: str | None = None  # the one to open on, where the page was opened from another
    miss: Diff | None = None  # where they are the calls of a run, with what it knows of their times and usage
    _diffs: Memo[Diff] = field(default_factory=lambda: Memo(MAX_MODELS + 1), init=False)

    def on(self, model: Model | None) -> Diff:
        """Compare the two on a model, or each on its own. Raises `InputError` if one cannot be read."""
        calibration = load_calibration()
        before, after = (self.sides[side].content for side in SIDES)
        return self._diffs.get(repr((model, calibration)), lambda: diff(before, after, model, calibration=calibration))


def _example() -> RequestPair:
    sides = {side: ShownRequest(body, "Example") for side, body in zip(SIDES, example_pair(), strict=True)}
    return RequestPair(sides, is_example=True)


_shown = TabState("compare_pair", _example)


def open_comparison(
    before: Any, after: Any, titles: tuple[str, str], model: str | None = None, miss: Diff | None = None
) -> None:
    """Go to the Compare page with these requests. Call it outside callbacks."""
    sides = dict(zip(SIDES, map(ShownRequest, (before, after), titles), strict=True))
    _shown.set(RequestPair(sides, model=model, miss=miss))
    st.switch_page(ROOT / "pages" / "compare.py")


def show_inputs() -> RequestPair:
    """Draw the boxes of each side and the row of settings, and return the requests that they show."""
    pair = _shown.get()
    for side, column in zip(SIDES, st.columns(2), strict=True):
        request = pair.sides.get(side)
        boxes = InputBoxes(side, request.input if request else Input(), partial(_use_input, side))
        with column:
            boxes.paste(side.capitalize(), "Paste JSON, a curl command, an SDK call or a log line", height=104)
            boxes.upload(f"{side.capitalize()}, as a file", MAX_BYTES, is_labelled=False)
            boxes.files()
            if request and not (pair.is_example or request.input):
                st.caption(escape(request.title))
    with st.container(horizontal=True, vertical_alignment="top"):
        if not pair.miss:  # a run's miss is shown on its own model alone
            state.model_picker(label_visibility="collapsed", wrap=True)
        if not pair.is_example:
            st.button("Swap", icon=":material/swap_horiz:", on_click=_swap)
            st.button("Clear", icon=":material/close:", on_click=_shown.reset)
    return pair


def _use_input(side: Side, new: Input) -> None:
    """Change one side. The example's other side never stays beside a real request."""
    pair = _shown.get()
    sides = {} if pair.is_example else {name: kept for name, kept in pair.sides.items() if name != side}
    if new:
        sides[side] = ShownRequest.from_input(new)
    _shown.set(RequestPair(sides) if sides else _example())


def _swap() -> None:
    pair = _shown.get()
    sides = {other: pair.sides[side] for side, other in (SIDES, SIDES[::-1]) if side in pair.sides}
    _shown.set(replace(pair, sides=sides, miss=None))
