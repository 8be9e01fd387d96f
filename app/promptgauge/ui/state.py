"""The request, models and limits that follow one browser tab from page to page."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from promptgauge.catalog import DASHBOARD_MODELS, Model, known_models
from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.examples import examples
from promptgauge.core.paths import ROOT
from promptgauge.counting import Breakdown, count
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.session import TabState, bound
from promptgauge.ui.shown_request import MAX_MODELS, ShownRequest
from promptgauge.ui.widgets import clear_errors

_LIMIT_FIELDS = {
    "limit": ("Window", "Input plus output.", 1),
    "input_limit": ("Input cap", "A limit on the input alone.", 1),
    "max_output": ("Output reserve", "Tokens kept free for the answer.", 0),
}

chosen_names = TabState("chosen_models", lambda: list(DASHBOARD_MODELS))
own_request = TabState[ShownRequest | None]("own_request", lambda: None)  # which waits while an example is shown
_shown = TabState[ShownRequest | None]("shown_request", lambda: None)
_added_model = TabState[str | None]("added_model", lambda: None)  # chosen only because the request names it
_last_page = TabState("last_page", str)


@contextmanager
def carried_to(page: str) -> Iterator[None]:
    """Wrap a page's run. Streamlit empties a widget that the last page also had, unless it is set anew."""
    if _last_page.get() != page:
        kept = st.session_state
        kept.update({key: kept[key] for key in map(str, kept) if key == "models" or key.startswith("address_")})
    yield
    _last_page.set(page)  # only now, as a run may be cut short before it reaches the widget


def shown() -> ShownRequest:
    """Return the request that is on screen, which at first is an example."""
    return _shown.get() or start_over()


def show(new: ShownRequest) -> None:
    """Put a request on screen, with its own model first."""
    _shown.set(new)
    if not new.example:
        own_request.set(new)
    names = [name for name in chosen_names.get() if name != _added_model.get()]
    _added_model.set(None if new.own_model in names else new.own_model)
    chosen_names.set(list(dict.fromkeys(filter(None, [new.own_model, *names])))[:MAX_MODELS])
    new.error_model = new.error_model or _likely_rejecter(new)


def show_next(new: ShownRequest) -> None:
    """Put the user's next request on screen, in place of the one that is there."""
    new.follow(shown())
    show(new)


def show_example(name: str) -> ShownRequest:
    """Put an example on screen. The user's own request waits, with its error and limits."""
    show(example := ShownRequest.from_example(examples()[name]))
    return example


def start_over() -> ShownRequest:
    """Forget the user's request, and show the first example."""
    own_request.reset()
    return show_example(next(iter(examples())))


def open_request(content: Any, title: str, *, error: str = "") -> None:
    """Go to the Request page with a request, and the provider's error for it. Call it outside callbacks."""
    show(ShownRequest(content, title, error=error))
    st.switch_page(ROOT / "pages" / "request.py")


def set_error(text: str) -> None:
    """Attach a provider's error to the request on screen, and to the model that it most likely came from."""
    current = shown()
    current.error, current.error_model, current.is_error_inherited = text, _likely_rejecter(current), False


def _likely_rejecter(request: ShownRequest) -> str | None:
    return request.own_model or next(iter(chosen_names.get()), None)


def limit_field(name: str, place: str, placeholder: str) -> None:
    """Draw a field for one of the request's limits."""
    current, (label, about, least) = shown(), _LIMIT_FIELDS[name]

    def store(tokens: int | None) -> None:
        current.limits = {each: value for each, value in {**current.limits, name: tokens}.items() if value is not None}

    # The key is the request's own, as a closed popover keeps old values.
    value = bound(f"{name}_{place}_{current.id}", current.limits.get(name), store)
    st.number_input(label, least, value=None, step=1024, help=about, placeholder=placeholder, **value)


def models() -> list[Model]:
    """Return the chosen models. A name that cannot be used is shown as an error and left out."""
    usable = []
    for name in chosen_names.get():
        with clear_errors():
            usable.append(chosen_model(name))
    return usable


def model_picker(**widget_options: Any) -> None:
    """Draw the box of chosen models."""
    shown()  # which puts the first example's model among them
    st.multiselect(
        "Models",
        list(dict.fromkeys([*(model.name for model in known_models()), *chosen_names.get()])),
        accept_new_options=True,
        max_selections=MAX_MODELS,
        select_all=False,
        placeholder="Choose or type a model",
        help="Type a name as your provider or gateway spells it, or hf:ID for a Hugging Face model.",
        **bound("models", chosen_names.get(), chosen_names.set),
        **widget_options,
    )


def count_options(model: Model) -> dict[str, Any]:
    """Give keywords for `count` and `fit`: the limits, the moved parts and the calibration."""
    current = shown()
    options = {"passages": current.passages, "moves": dict(current.moves), "calibration": load_calibration()}
    return {**current.limits_on(model), **options}


def breakdown(model: Model) -> Breakdown:
    """Count the request on screen, once for as long as nothing about it changes."""
    current = shown()
    counter = current.confirmed.get(model.name)
    return current.counts.get(
        _count_key(model), lambda: count(current.request, model, counter=counter, **count_options(model))
    )


def is_counted(model: Model) -> bool:
    """Say whether `breakdown` would answer at once."""
    return _count_key(model) in shown().counts


def _count_key(model: Model) -> str:
    return repr((model, count_options(model), shown().confirmed.get(model.name)))
