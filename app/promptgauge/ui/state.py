"""The request, models and limits that follow one browser tab from page to page. None of it goes in the URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from promptgauge.catalog import DASHBOARD_MODELS, Model, known_models
from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.examples import examples
from promptgauge.core.paths import ROOT
from promptgauge.core.request import Request
from promptgauge.counting import Breakdown, count
from promptgauge.ui.brought import Brought
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.widgets import clear_errors

MAX_MODELS = 8
_LIMIT_FIELDS = {
    "limit": ("Window", "Input plus output.", 1),
    "input_limit": ("Input cap", "A limit on the input alone.", 1),
    "max_output": ("Output reserve", "Tokens kept free for the answer.", 0),
}


@contextmanager
def carried_to(page: str) -> Iterator[None]:
    """Around a page's run. Streamlit empties a widget that the last page also had, unless it is set anew."""
    if st.session_state.get("page") != page:
        for key in map(str, st.session_state):
            if key == "models" or key.startswith("address_"):
                st.session_state[key] = st.session_state[key]
    yield
    st.session_state["page"] = page  # only now, as a run may be cut short before it reaches the widget


def source() -> Brought:
    """The request that is on screen, which at first is an example."""
    if "next_source" in st.session_state:
        use(st.session_state.pop("next_source"))
    if "source" not in st.session_state:
        start_over()
    current: Brought = st.session_state["source"]
    return current


def request() -> Request:
    """Read the request on screen. Raises `InputError` if it cannot be read."""
    return source().request


def use(new: Brought) -> None:
    """Put a request on screen, with its own model first. Call it before the page draws its widgets."""
    st.session_state["source"] = new
    if not new.example:
        st.session_state["own_source"] = new
    chosen = [name for name in model_names() if name != st.session_state.get("added_model")]
    st.session_state["added_model"] = None if new.own_model in chosen else new.own_model
    if new.own_model:
        chosen = [new.own_model, *(name for name in chosen if name != new.own_model)]
    st.session_state["models"] = chosen[:MAX_MODELS]
    new.error_model = new.error_model or _likely_rejecter(new)


def bring(new: Brought) -> None:
    """Put the user's next request on screen, in place of the one that is there."""
    new.follow(source())
    use(new)


def open_request(content: Any, title: str, page: str = "request") -> None:
    """Go to the Request page, or to `page`, with this request. Call it from a page's script, not from a callback."""
    st.session_state["next_source"] = Brought(content, title)
    st.switch_page(ROOT / "pages" / f"{page}.py")


def use_example(name: str) -> None:
    """Show an example. The user's own request waits, with its error and limits."""
    use(Brought.from_example(examples()[name]))


def own_source() -> Brought | None:
    """What the user last brought, even while an example is shown."""
    return st.session_state.get("own_source")


def start_over() -> None:
    """Forget the user's request, and show the first example."""
    st.session_state.pop("own_source", None)
    use_example(next(iter(examples())))


def set_error(text: str) -> None:
    """Attach a provider's error to the request on screen, and to the model that it most likely came from."""
    current = source()
    current.error, current.error_model = text, _likely_rejecter(current)


def _likely_rejecter(brought: Brought) -> str | None:
    return brought.own_model or next(iter(model_names()), None)


def shown_as(key: str, value: Any) -> str:
    """Make the widget with this key show `value`, and return the key. What is being typed in it is left alone."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return key


def limit_field(name: str, place: str, placeholder: str) -> None:
    """A field for one of the request's limits. Its key is the request's own, as a closed popover keeps old values."""
    current, (label, about, least) = source(), _LIMIT_FIELDS[name]
    key = shown_as(f"{name}_{place}_{current.id}", current.limits.get(name))

    def store() -> None:
        limits = {**current.limits, name: st.session_state[key]}
        current.limits = {each: value for each, value in limits.items() if value is not None}

    st.number_input(label, least, value=None, step=1024, key=key, help=about, placeholder=placeholder, on_change=store)


def model_names() -> list[str]:
    return list(st.session_state.setdefault("models", list(DASHBOARD_MODELS)))


def models() -> list[Model]:
    """The chosen models. A name that cannot be used is shown as an error and left out."""
    usable = []
    for name in model_names():
        with clear_errors():
            usable.append(chosen_model(name))
    return usable


def model_picker(**widget_options: Any) -> None:
    source()
    st.multiselect(
        "Models",
        list(dict.fromkeys([*(model.name for model in known_models()), *model_names()])),
        key="models",
        persist_state="session",
        accept_new_options=True,
        max_selections=MAX_MODELS,
        select_all=False,
        placeholder="Choose or type a model",
        help="Type a name as your provider or gateway spells it, or hf:ID for a Hugging Face model.",
        **widget_options,
    )


def count_options(model: Model) -> dict[str, Any]:
    """Keywords for `count` and `fit`: the limits that the user set, the moved parts and the calibration."""
    current = source()
    options = {"passages": current.passages, "moves": dict(current.moves), "calibration": load_calibration()}
    return {**current.limits_on(model), **options}


def breakdown(model: Model) -> Breakdown:
    """The current request on `model`, counted once for as long as nothing about it changes."""
    current = source()
    if not is_counted(model):
        result = count(current.request, model, counter=current.confirmed.get(model.name), **count_options(model))
        current.counted = {name: kept for name, kept in current.counted.items() if name in model_names()}
        current.counted[model.name] = _fingerprint(model), result
    return current.counted[model.name][1]


def is_counted(model: Model) -> bool:
    kept = source().counted.get(model.name)
    return kept is not None and kept[0] == _fingerprint(model)


def _fingerprint(model: Model) -> str:
    return repr((model, count_options(model), source().confirmed.get(model.name)))
