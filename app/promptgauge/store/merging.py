"""How rows are added and taken back, in any store. Each function works out the changes, and its caller writes them.

A row's sources are the imports that brought its key, and the recorder. The row in `usage` is always what their versions
of it combine to, so forgetting one source leaves it as if that source had never been.

Most rows have one source, and are their own version. `row_sources` has the versions of the others. A version stands for
each import of one series from `import_id` to `last_import`, so that an hourly import is not kept every time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from promptgauge.core.identity import FIGURES, TOTAL
from promptgauge.core.schema import COLUMN_GROUPS, TYPES
from promptgauge.core.values import now
from promptgauge.store import pricing
from promptgauge.store.protocol import Change, Store
from promptgauge.store.tables import TABLES, Connection, scratch

# A version's `action`, if it has one. Either sets aside the versions of earlier imports, and REMOVE brings no row.
REPLACE, REMOVE = "replace", "remove"

_TYPES = TABLES["row_sources"].columns
# Most logs fill a third of the columns, so only those are worked on, with these, which pricing and merging need.
_ALWAYS = {
    *("id", "row_key", "import_id", "stored_at", "time", "system_tokens", "message_count", *FIGURES),
    *("provider", "context_limit", "input_room", "open_range", *pricing.DERIVED),
}
_COUNTED_FIRST = "system_tokens IS NULL, message_count IS NULL, import_id NULLS FIRST, turn"
_FULLEST_FIRST = f"{', '.join(f'coalesce({name}, 0) DESC' for name in FIGURES)}, {_COUNTED_FIRST}"
# These come from the version that saw the request. What the best version lacks is taken from the next best.
_OF_REQUEST = {
    *(column.name for group in ("Labels", "Our count, uncalibrated") for column in COLUMN_GROUPS[group]),
    *("estimated_tokens", "context_limit", "input_room", "max_output"),
    *("dropped_passages", "passage_coverage", "cut_tokens"),
}
# These describe one version, and are never taken from another.
_OWN = {"import_id", "requests", "error_kind", "rejected_tokens", "counted_output_tokens", "iterations", "unread_usage"}


class Merged(NamedTuple):
    changes: list[Change]
    added: int
    updated: int = 0
    removed: int = 0
    removed_usd: float = 0
    kept: int = 0


class Source(NamedTuple):
    """An import, with all the listed imports of its series."""

    id: int
    series: Sequence[int]

    @property
    def previous(self) -> int | None:
        return max((other for other in self.series if other < self.id), default=None)

    @property
    def next(self) -> int | None:
        return min((other for other in self.series if other > self.id), default=None)


def add(store: Store, rows: pa.Table, source: Source | None = None) -> Merged:
    """Price rows, which need an `id` and a `row_key`, and merge them in. With no `source`, they were recorded."""
    number = _sql(source.id if source else None)
    defaults = {"import_id": number, "last_import": number, "stored_at": f"TIMESTAMP '{now()}'"}
    if "stored_at" in rows.column_names:  # an export brings its own
        defaults["stored_at"] = f"coalesce(stored_at, {defaults['stored_at']})"
    if "requests" not in rows.column_names:
        defaults["requests"] = "1"
    with scratch() as connection:
        work = _Work(connection, store, rows, rows)
        work.load("given", rows, defaults)
        if not (work.usage or work.sources) and len(rows["row_key"].unique()) == len(rows):
            return Merged([Change("usage", new=work.priced("given"))], len(rows))
        work.load_versions()
        work.add("given", source)
        merged = work.settle()
    # Without transactions, a stop between the two must leave the version that the row came from.
    return merged._replace(changes=merged.changes[::-1])


def keys_of(store: Store, source: Source) -> pa.Table:
    """Give the key and time of each row that an import brought."""
    in_range = "import_id is_among($series) AND $id BETWEEN import_id AND last_import"
    parameters, names = {"id": source.id, "series": list(source.series)}, ["row_key", "time"]
    found = [
        store.read("usage", "import_id = $id", parameters, names),
        store.read("row_sources", in_range, parameters, names),
    ]
    return pa.concat_tables(found).group_by("row_key").aggregate([("time", "min")]).rename_columns({"time_min": "time"})


def remove(store: Store, rows: pa.Table, source: Source) -> Merged:
    """Take an import's versions out of the rows that have these keys."""
    with scratch() as connection:
        work = _Work(connection, store, rows)
        work.load_versions()
        work.forget(source, "true")
        return work.settle()


def remove_recorded(store: Store, deleted: pa.Table) -> Merged:
    """Take out the recorded versions that have these ids and times."""
    recorded = "import_id IS NULL AND id is_among($ids) AND (time IS NULL OR time is_among($times))"
    parameters = {"ids": deleted["id"].unique(), "times": deleted["time"].drop_null().unique()}
    keys = [store.read(table, recorded, parameters, ("row_key", "time")) for table in ("usage", "row_sources")]
    with scratch() as connection:
        work = _Work(connection, store, pa.concat_tables(keys))
        work.load_versions()
        connection.register("deleted", deleted)
        connection.execute("""DELETE FROM versions v USING deleted d
            WHERE import_id IS NULL AND v.id = d.id AND v.time IS NOT DISTINCT FROM d.time""")
        return work.settle()


class _Work:
    """The stored rows that have some keys, in a scratch database. Its table `versions` is edited, and then settled."""

    def __init__(self, connection: Connection, store: Store, keys: pa.Table, *more: pa.Table) -> None:
        self._connection, self._run = connection, connection.execute
        self.usage, self.sources = store.find("usage", keys), store.find("row_sources", keys)
        parts = self.usage, self.sources, *more
        filled = {name for rows in parts for name in rows.column_names if rows[name].null_count < len(rows)}
        self._names = [name for name in TYPES if name in filled or name in _ALWAYS]
        self._columns = ", ".join(self._names)
        content = [name for name in self._names if name not in ("import_id", "stored_at", *pricing.DERIVED)]
        self._digest = f"hash({', '.join(content)})"

    def load(self, name: str, rows: pa.Table, settings: dict[str, str]) -> None:
        """Make a table with the columns of `row_sources`, and `turn` for the rows' order."""
        values = {column: column for column in rows.column_names} | settings
        if "labels" in values:  # ClickHouse has an empty map for none
            values["labels"] = "if(cardinality(labels) = 0, NULL, labels)"
        columns = [
            f"({values.get(it, 'NULL')})::{_TYPES[it]} AS {it}" for it in (*self._names, "last_import", "action")
        ]
        self._connection.register("incoming", rows)
        self._run(f"CREATE TABLE {name} AS SELECT {', '.join(columns)}, row_number() OVER () AS turn FROM incoming")

    def load_versions(self) -> None:
        self.load("usage", self.usage, {"last_import": "import_id"})
        self.load("sources", self.sources, {})
        self._run(f"""CREATE TABLE versions AS SELECT * REPLACE (0::BIGINT AS turn), {self._digest} AS digest
            FROM (FROM sources UNION ALL FROM usage ANTI JOIN sources USING (row_key)); DROP TABLE sources""")

    def priced(self, table: str) -> pa.Table:
        return self._connection.sql(f"SELECT {self._columns} FROM ({self._priced(table)})").to_arrow_table()

    def add(self, table: str, source: Source | None) -> None:
        """Add a table's rows as versions. One that the series brought last time only has its note extended."""
        self._run(f"""CREATE TABLE arriving AS SELECT {self._columns}, last_import, action, turn,
            {self._digest} AS digest FROM ({self._priced(table)}); DROP TABLE {table}""")
        if source:
            self.forget(source, "row_key IN (SELECT row_key FROM arriving WHERE action IS NOT NULL)")
            repeats = f"""a.row_key = v.row_key AND a.digest = v.digest AND a.action IS NOT DISTINCT FROM v.action
                AND v.last_import IN ({source.id}, {_sql(source.previous)})"""
            self._run(f"""UPDATE versions v SET last_import = {source.id} FROM arriving a WHERE {repeats};
                DELETE FROM arriving a USING versions v WHERE {repeats}""")
        self._run("INSERT INTO versions BY NAME FROM arriving; DROP TABLE arriving")

    def forget(self, source: Source, condition: str) -> None:
        """Take an import out of the versions that meet a condition."""
        self._run(f"""
            DELETE FROM versions WHERE import_id = {source.id} AND last_import = {source.id} AND {condition};
            UPDATE versions SET import_id = {_sql(source.next)} WHERE import_id = {source.id} AND {condition};
            UPDATE versions SET last_import = {_sql(source.previous)} WHERE last_import = {source.id} AND {condition}
        """)

    def settle(self) -> Merged:
        """Work out `row_sources` and `usage` from the versions."""
        # Each figure that a total has had is kept, so that an old export is known when it comes again.
        self._combine(f"row_key, import_id, if(starts_with(row_key, '{TOTAL}'), digest, 0)")
        sources = self._connection.sql("""SELECT * EXCLUDE (turn, digest) FROM versions WHERE row_key IN (
            SELECT row_key FROM versions GROUP BY ALL HAVING count(*) > 1 OR max(last_import) > min(import_id))
        """).to_arrow_table()
        self._run(f"""
            DELETE FROM versions v USING versions later WHERE v.row_key = later.row_key AND later.action IS NOT NULL
                AND later.last_import > coalesce(v.last_import, 0);
            DELETE FROM versions WHERE action = '{REMOVE}'
        """)
        self._combine("row_key")
        self._run(f"""
            CREATE TABLE changed AS SELECT row_key, max(is_old) AS was, NOT min(is_old) AS stays, sum(cost_usd) AS usd,
                min(digest) <> max(digest) AS differs
            FROM (
                SELECT true AS is_old, row_key, coalesce(import_id, 0) AS owner, {self._digest} AS digest, cost_usd
                FROM usage UNION ALL SELECT false, row_key, coalesce(import_id, 0), digest, NULL FROM versions
            ) GROUP BY row_key HAVING was <> stays OR count(*) > 2 OR differs OR min(owner) <> max(owner);
            CREATE TABLE settled AS FROM versions SEMI JOIN changed USING (row_key)
        """)
        old = self._connection.sql(f"SELECT {self._columns} FROM usage SEMI JOIN changed USING (row_key)")
        [(added, updated, removed, usd)] = self._run("""
            SELECT count(*) FILTER (NOT was), count(*) FILTER (was AND stays AND differs), count(*) FILTER (NOT stays),
                coalesce(sum(usd) FILTER (NOT stays), 0) FROM changed""").fetchall()
        new = self.priced("settled") if self._has_rows("FROM settled") else None
        changes = [Change("usage", old.to_arrow_table(), new), Change("row_sources", self.sources, sources)]
        return Merged(changes, added, updated, removed, usd, kept=len(self.usage) - updated - removed)

    def _combine(self, by: str) -> None:
        """Leave one version in each group."""
        if not self._has_rows(has_several := f"SELECT 1 FROM versions GROUP BY {by} HAVING count(*) > 1"):
            return
        place = f"row_number() OVER (PARTITION BY {by}, digest ORDER BY import_id NULLS FIRST, last_import DESC, turn)"
        self._run(f"DELETE FROM versions WHERE rowid IN (SELECT rowid FROM versions QUALIFY {place} > 1)")
        if not self._has_rows(has_several):
            return
        several = f"SELECT rowid FROM versions QUALIFY count(*) OVER (PARTITION BY {by}) > 1"
        columns = [
            f"arg_min{'_null' * (name in _OWN)}({name}, {'counted' if name in _OF_REQUEST else 'fullest'}) AS {name}"
            for name in self._names
        ]
        self._run(f"""
            CREATE OR REPLACE TABLE combined AS SELECT {", ".join(columns)}, max(last_import) AS last_import, 0 AS turn
            FROM (
                SELECT *, row({by}) AS part, row_number() OVER (PARTITION BY {by} ORDER BY {_FULLEST_FIRST}) AS fullest,
                    row_number() OVER (PARTITION BY {by} ORDER BY {_COUNTED_FIRST}) AS counted
                FROM versions WHERE rowid IN ({several})
            ) GROUP BY part;
            DELETE FROM versions WHERE rowid IN ({several});
            INSERT INTO versions BY NAME SELECT *, {self._digest} AS digest FROM combined
        """)

    def _priced(self, table: str) -> str:
        unfilled = [f"NULL::{kind} AS {name}" for name, kind in TYPES.items() if name not in self._names]
        return pricing.priced(self._connection, f"(SELECT {', '.join(['*', *unfilled])} FROM {table})")

    def _has_rows(self, query: str) -> bool:
        return bool(self._run(f"{query} LIMIT 1").fetchall())


def _sql(number: int | None) -> str:
    return "NULL" if number is None else f"{number:d}"
