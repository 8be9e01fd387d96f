"""What the rest of promptgauge asks of a store. A store only reads and writes: `merging.py` decides what."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from promptgauge.core.schema import Row
from promptgauge.store.dialect import Dialect

if TYPE_CHECKING:  # the small install has no PyArrow, and imports this with `UsageLog`
    import pyarrow as pa

Parameters = Mapping[str, Any] | None  # a long list is best given as an Arrow array


class Change(NamedTuple):
    """Rows that take the place of others. `old` has, as they were read, all the stored rows with any of its keys."""

    table: str
    old: pa.Table | None = None
    new: pa.Table | None = None


class Store(Protocol):
    """An open usage log. Its SQL is that of `dialect.py`, and its methods raise InputError if it fails."""

    @property
    def dialect(self) -> Dialect:
        """How this store spells SQL."""

    def revision(self) -> str:
        """Give a text that changes whenever the rows do: a key for caching reports."""

    def query(self, text: str, parameters: Parameters = None) -> list[Row]:
        """Run a query that has a small answer."""

    def read(self, table: str, condition: str, parameters: Parameters = None, names: Sequence[str] = ()) -> pa.Table:
        """Give the rows that meet a condition, with the named columns or all."""

    def find(self, table: str, rows: pa.Table, names: Sequence[str] = ()) -> pa.Table:
        """Give the stored rows that have the `row_key` of any of these rows."""

    def stretches(self, table: str, condition: str, parameters: Parameters = None) -> Iterator[pa.Table]:
        """Give the usage rows that meet a condition, as many at a time as fit in memory."""

    def write(self, *changes: Change) -> None:
        """Make the changes in this order, and all or none of them if the store has transactions."""

    def claim_import(self) -> int:
        """Give a number that no other import has had."""

    def erase(self, condition: str, parameters: Parameters) -> None:
        """Delete the usage rows that meet a condition on their time or customer, and leave no version of them."""

    def reprice(self, condition: str, parameters: Parameters) -> None:
        """Price the usage rows that meet a condition with this machine's prices."""
