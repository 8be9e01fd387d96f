"""What the rest of promptgauge asks of a store."""

from collections.abc import Mapping
from typing import Any, Protocol

from promptgauge.core.schema import Row
from promptgauge.store.dialect import Dialect


class Store(Protocol):
    """An open usage log. Its methods raise InputError if it fails."""

    @property
    def dialect(self) -> Dialect:
        """How this store spells SQL."""

    def revision(self) -> str:
        """Give a text that changes whenever the rows do: a key for caching reports."""

    def query(self, text: str, parameters: Mapping[str, Any] | None = None) -> list[Row]:
        """Run a query that has a small answer, in the SQL that `dialect.py` describes."""
