"""Long work that runs beside the page, since Streamlit ends a page's script at any click."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import streamlit as st

from promptgauge.core.errors import InputError, ProviderError
from promptgauge.ui.widgets import progress

T = TypeVar("T")

_POLL_SECONDS = 0.2


class _StoppedError(Exception):
    """Ends work whose result is no longer wanted."""


class Job(Generic[T]):
    """Starts `work` at once, and gives it a function to call with the share done. Keep it in the session's state."""

    def __init__(self, work: Callable[[Callable[[float], None]], T]) -> None:
        self.share = 0.0
        self.result: T | None = None
        self.error = "The work stopped unexpectedly. The terminal that runs the dashboard shows why."
        self.is_stopped = False
        self._thread = threading.Thread(target=self._run, args=[work], name="job", daemon=True)
        self._thread.start()

    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """End the work when it next reports its progress."""
        self.is_stopped = True

    def wait(self, text: str) -> T:
        """Hold the page at a progress bar, and give the result. Raises `InputError` if the work failed."""
        if self.is_running():
            with progress(text) as advance:
                while self.is_running():
                    advance(self.share)  # Streamlit notices a click only when something is drawn
                    self._thread.join(_POLL_SECONDS)
        if self.result is None:
            raise InputError(self.error)
        return self.result

    def show_progress(self, text: str) -> None:
        """Draw a progress bar and let the page go on. The page is run again when the work ends."""

        @st.fragment(run_every=0.5)
        def bar() -> None:
            if not self.is_running():
                st.rerun()
            st.progress(self.share, f"{text} This goes on if you click elsewhere or leave the page.")

        bar()

    def _run(self, work: Callable[[Callable[[float], None]], T]) -> None:
        try:
            self.result = work(self._advance)
        except (InputError, ProviderError, _StoppedError) as error:
            self.error = str(error)

    def _advance(self, share: float) -> None:
        if self.is_stopped:
            raise _StoppedError("It was stopped.")
        self.share = min(share, 1.0)
