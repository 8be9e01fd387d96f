"""The log that a page shows, with its filters. Reports on it are kept until the log changes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import streamlit as st

from promptgauge.usage import store
from promptgauge.usage.reports.selection import Filters, Selection, select

Options = ParamSpec("Options")
Result = TypeVar("Result")


@dataclass(frozen=True)
class View:
    home: Path
    revision: str
    filters: Filters = field(default_factory=Filters)

    @classmethod
    def of(cls, home: Path) -> Self:
        with store.connect(home) as connection:
            return cls(home, store.revision(connection))

    def get(
        self, report: Callable[Concatenate[Selection, Options], Result], *args: Options.args, **kwargs: Options.kwargs
    ) -> Result:
        def work() -> Result:
            with select(self.home, self.filters) as selection:
                return report(selection, *args, **kwargs)

        return self.remember((report.__module__, report.__name__, args, kwargs), work)

    def remember(self, key: object, work: Callable[[], Result]) -> Result:
        result: Result = _kept(repr((self, key)), work)
        return result


@st.cache_data(max_entries=64, ttl="1h", show_spinner="Reading the log…")
def _kept(key: str, _work: Callable[[], Any]) -> Any:
    return _work()
