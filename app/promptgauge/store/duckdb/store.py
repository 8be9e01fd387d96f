"""An open DuckDB file, as a `Store`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import duckdb
import pyarrow as pa

from promptgauge.core.schema import Row
from promptgauge.store import pricing
from promptgauge.store.dialect import DUCKDB
from promptgauge.store.protocol import Change, Parameters
from promptgauge.store.tables import ROWS_AT_ONCE, TABLES, Connection

_LOOKUP_BYTES = 96 * 1024 * 1024
_ROWS_REPRICED_AT_ONCE = 500_000


class DuckDB:
    dialect = DUCKDB

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.has_erased = False

    def revision(self) -> str:
        return str(self.query("SELECT revision FROM about")[0]["revision"])

    def query(self, text: str, parameters: Parameters = None) -> list[Row]:
        result = self.connection.execute(*self._bound(text, parameters))
        names = [column[0] for column in result.description]
        return [dict(zip(names, values, strict=True)) for values in result.fetchall()]

    def read(self, table: str, condition: str, parameters: Parameters = None, names: Sequence[str] = ()) -> pa.Table:
        text, used = self._bound(f"SELECT {', '.join(names) or '*'} FROM {table} WHERE {condition}", parameters)
        return self.connection.sql(text, params=used).to_arrow_table()

    def find(self, table: str, rows: pa.Table, names: Sequence[str] = ()) -> pa.Table:
        # Without a limit, DuckDB would keep in memory every stored key that it looks at.
        limit = _LOOKUP_BYTES + 8 * rows["row_key"].nbytes
        look_up = partial(self.read, table, "row_key is_among($keys)", {"keys": rows["row_key"]}, ["rowid"])
        found = None
        with suppress(duckdb.OutOfMemoryException):  # rows that were just written may take up more already
            self.connection.execute(f"SET threads = 1; SET memory_limit = '{limit}B'")
            found = look_up()
        self.connection.execute("RESET threads; RESET memory_limit")
        places = (look_up() if found is None else found)["rowid"]
        return self.read(table, "rowid is_among($places)" if len(places) else "false", {"places": places}, names)

    def stretches(self, table: str, condition: str, parameters: Parameters = None) -> Iterator[pa.Table]:
        for places in self._places(table, ROWS_AT_ONCE):
            stretch = f"rowid >= {places.start} AND rowid < {places.stop} AND ({condition})"
            if len(rows := self.read(table, stretch, parameters)):
                yield rows

    def write(self, *changes: Change) -> None:
        with self._transaction():
            for table, old, new in changes:
                if old:
                    key = TABLES[table].key
                    self._run(f"DELETE FROM {table} WHERE {key} is_among($keys)", {"keys": old[key]})
                if new:
                    self.connection.register("new_rows", new)
                    self.connection.execute(f"INSERT INTO {table} BY NAME FROM new_rows")
                    self.connection.unregister("new_rows")

    def claim_import(self) -> int:
        self.connection.execute("UPDATE about SET last_import = last_import + 1")
        return int(self.query("SELECT last_import FROM about")[0]["last_import"])

    def erase(self, condition: str, parameters: Parameters) -> None:
        with self._transaction():
            of_rows = f"row_key IN (SELECT row_key FROM usage WHERE {condition})"
            self._run(f"DELETE FROM row_sources WHERE ({condition}) OR {of_rows}", parameters)
            self._run(f"DELETE FROM usage WHERE {condition}", parameters)
        self.has_erased = True

    def reprice(self, condition: str, parameters: Parameters) -> None:
        """Every row is priced again if the prices have changed, in steps that keep memory flat."""
        if self.query("SELECT prices FROM about") != [{"prices": pricing.edition()}]:
            for places in self._places("usage", _ROWS_REPRICED_AT_ONCE):
                with self._transaction():
                    pricing.reprice(self.connection, places)
            self.connection.execute(f"UPDATE about SET prices = '{pricing.edition()}'")

    def _run(self, text: str, parameters: Parameters) -> None:
        self.connection.execute(*self._bound(text, parameters))

    def _bound(self, text: str, parameters: Parameters) -> tuple[str, Row]:
        text, used = DUCKDB.spell(text, parameters or {})
        for name in [name for name, value in used.items() if isinstance(value, pa.Array | pa.ChunkedArray)]:
            self.connection.register(f"{name}_list", pa.table({name: used.pop(name)}))
            text = text.replace(f"(${name})", f"(FROM {name}_list)")
        return text, used

    def _places(self, table: str, step: int) -> Iterator[range]:
        [(end,)] = self.connection.execute(f"SELECT coalesce(max(rowid) + 1, 0) FROM {table}").fetchall()
        return (range(start, start + step) for start in range(0, end, step))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """One that fails is rolled back when the connection closes."""
        self.connection.begin()
        yield
        self.connection.execute("UPDATE about SET revision = uuid()")
        self.connection.commit()
