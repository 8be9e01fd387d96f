"""The log that a page shows, with its filters. Reports on it are kept until the log changes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import streamlit as st

from promptgauge.core.values import now
from promptgauge.reports.selection import Selection, select
from promptgauge.store import opening as store
from promptgauge.store.filters import Filters

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class LogView:
    home: Path
    revision: str
    filters: Filters = field(default_factory=Filters)
    is_demo: bool = False

    @classmethod
    def of(cls, home: Path, *, is_demo: bool = False) -> Self:
        with store.connect(home) as connection:
            return cls(home, store.revision(connection), is_demo=is_demo)

    def get(
        self,
        report: Callable[Concatenate[Selection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def work() -> Result:
            with select(self.home, self.filters) as selection:
                return report(selection, *args, **kwargs)

        return self.remember((report.__module__, report.__name__, args, kwargs), work)

    def remember(self, key: object, work: Callable[[], Result]) -> Result:
        result: Result = _kept(repr((self, key, now().date())), work)
        return result


@st.cache_data(max_entries=64, ttl="1h", show_spinner="Reading the log…")
def _kept(key: str, _work: Callable[[], Any]) -> Any:
    return _work()
