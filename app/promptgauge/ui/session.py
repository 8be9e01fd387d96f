"""What one browser tab remembers between runs of a page. None of it goes in the URL, or to another tab."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import StopException

T = TypeVar("T")

_RERUN_SECONDS = 0.5  # within which a click has started the next run


class TabState(Generic[T]):
    """A value that each tab has its own of, or a widget's value by its key. `initial` makes it on first use."""

    def __init__(self, key: str, initial: Callable[[], T]) -> None:
        self.key, self._initial = key, initial

    def get(self) -> T:
        if self.key not in st.session_state:
            self.reset()
        value: T = st.session_state[self.key]
        return value

    def set(self, value: T) -> None:
        st.session_state[self.key] = value

    def reset(self) -> None:
        self.set(self._initial())

    def take(self) -> T:
        """Return the value and reset it, as for a message that is shown once."""
        value = self.get()
        self.reset()
        return value


class Memo(Generic[T]):
    """The latest results of some work, each with the key that it was done for. Keys are compared with `==`."""

    def __init__(self, size: int = 1) -> None:
        self._size = size
        self._entries: list[tuple[object, T]] = []  # the most recently used first

    def __contains__(self, key: object) -> bool:
        return any(known == key for known, _ in self._entries)

    def __iter__(self) -> Iterator[T]:
        return (result for _, result in self._entries)

    def get(self, key: object, work: Callable[[], T]) -> T:
        entry = next((entry for entry in self._entries if entry[0] == key), None) or (key, work())
        self._entries = [entry, *(other for other in self._entries if other is not entry)][: self._size]
        return entry[1]


def memo(name: str, key: object, work: Callable[[], T], *, spinner: str = "") -> T:
    """Do `work` once in this tab for as long as `key`, which holds all that it depends on, stays the same."""
    results: Memo[T] = TabState(f"memo_{name}", Memo[T]).get()
    if not spinner or key in results:
        return results.get(key, work)
    with st.spinner(spinner):
        return results.get(key, work)


def bound(key: str, value: Any, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """Give the keywords that make a widget show `value`, and pass what the user enters to `on_change`."""
    if key not in st.session_state or st.session_state[key] != value:  # else what is being typed would be lost
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


_next_run = TabState("next_run", threading.Event)


def note_run() -> None:
    """Say that a run of the tab's page has begun. Call it first, for `on_streamlit_stop`."""
    _next_run.take().set()


@contextmanager
def on_streamlit_stop(callback: Callable[[], None]) -> Iterator[None]:
    """Call back, in a thread, if the block is ended by Streamlit's own Stop or by the tab's closing.

    A click ends it with the same exception, but then another run begins.
    """
    next_run = _next_run.get()

    def unless_rerun() -> None:
        if not next_run.wait(_RERUN_SECONDS):
            callback()

    try:
        yield
    except StopException:
        threading.Thread(target=unless_rerun, daemon=True).start()
        raise
