"""How rows are added and taken back, in any store. Each function works out the changes, and its caller writes them.

A row's sources are the imports that brought its key, and the recorder. The row in `usage` is always what their versions
of it combine to, so forgetting one source leaves it as if that source had never been.

Most rows have one source, and are their own version. `row_sources` has the versions of the others. A version stands for
each import of one series from `import_id` to `last_import`, so that an hourly import is not kept every time.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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

_NAMES = ", ".join(TYPES)
_CONTENT = [name for name in TYPES if name not in ("import_id", "stored_at", *pricing.DERIVED)]
_DIGEST = f"hash({', '.join(_CONTENT)})"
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
    usage, sources = store.find("usage", rows), store.find("row_sources", rows)
    with scratch() as work:
        _load(work, "given", rows, defaults)
        priced = pricing.priced(work, "given")
        if not (len(usage) or len(sources)) and len(rows["row_key"].unique()) == len(rows):
            return Merged(
                [Change("usage", new=work.sql(f"SELECT {_NAMES} FROM ({priced})").to_arrow_table())], len(rows)
            )
        _load_versions(work, usage, sources)
        work.execute(f"""CREATE TABLE arriving AS SELECT {_NAMES}, last_import, action, turn, {_DIGEST} AS digest
            FROM ({priced}); DROP TABLE given""")
        if source:
            _forget(work, source, "row_key IN (SELECT row_key FROM arriving WHERE action IS NOT NULL)")
            repeats = f"""(a.row_key, a.digest, a.action) IS NOT DISTINCT FROM (v.row_key, v.digest, v.action)
                AND v.last_import IN ({source.id}, {_sql(source.previous)})"""
            work.execute(f"""UPDATE versions v SET last_import = {source.id} FROM arriving a WHERE {repeats};
                DELETE FROM arriving a USING versions v WHERE {repeats}""")
        work.execute("INSERT INTO versions BY NAME FROM arriving; DROP TABLE arriving")
        merged = _settle(work, sources)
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
    with _editing(store, rows) as (work, sources):
        _forget(work, source, "true")
        return _settle(work, sources)


def remove_recorded(store: Store, deleted: pa.Table) -> Merged:
    """Take out the recorded versions that have these ids and times."""
    recorded = "import_id IS NULL AND id is_among($ids) AND (time IS NULL OR time is_among($times))"
    parameters = {"ids": deleted["id"].unique(), "times": deleted["time"].drop_null().unique()}
    keys = [store.read(table, recorded, parameters, ("row_key", "time")) for table in ("usage", "row_sources")]
    with _editing(store, pa.concat_tables(keys)) as (work, sources):
        work.register("deleted", deleted)
        work.execute("""DELETE FROM versions v USING deleted w
            WHERE import_id IS NULL AND v.id = w.id AND v.time IS NOT DISTINCT FROM w.time""")
        return _settle(work, sources)


def repriced(rows: pa.Table) -> pa.Table:
    """Give stored rows with this machine's prices."""
    with scratch() as work:
        _load(work, "given", rows)
        return work.sql(f"SELECT {_NAMES} FROM ({pricing.priced(work, 'given')})").to_arrow_table()


@contextmanager
def _editing(store: Store, rows: pa.Table) -> Iterator[tuple[Connection, pa.Table]]:
    with scratch() as work:
        _load_versions(work, store.find("usage", rows), sources := store.find("row_sources", rows))
        yield work, sources


def _load(work: Connection, name: str, rows: pa.Table, settings: dict[str, str] | None = None) -> None:
    """Make a table with the columns of `row_sources`, and `turn` for the rows' order."""
    values = {column: column for column in rows.column_names} | (settings or {})
    if "labels" in values:  # ClickHouse has an empty map for none
        values["labels"] = "if(cardinality(labels) = 0, NULL, labels)"
    work.register("incoming", rows)
    work.execute(f"""CREATE TABLE {name} ({TABLES["row_sources"].definition}, turn BIGINT);
        INSERT INTO {name} ({", ".join(values)}, turn) SELECT {", ".join(values.values())}, row_number() OVER ()
        FROM incoming""")
    work.unregister("incoming")


def _load_versions(work: Connection, usage: pa.Table, sources: pa.Table) -> None:
    _load(work, "usage", usage, {"last_import": "import_id"})
    _load(work, "sources", sources)
    work.execute(f"""CREATE TABLE versions AS SELECT * REPLACE (0::BIGINT AS turn), {_DIGEST} AS digest
        FROM (FROM sources UNION ALL FROM usage ANTI JOIN sources USING (row_key)); DROP TABLE sources""")


def _forget(work: Connection, source: Source, condition: str) -> None:
    work.execute(f"""
        DELETE FROM versions WHERE import_id = {source.id} AND last_import = {source.id} AND {condition};
        UPDATE versions SET import_id = {_sql(source.next)} WHERE import_id = {source.id} AND {condition};
        UPDATE versions SET last_import = {_sql(source.previous)} WHERE last_import = {source.id} AND {condition}
    """)


def _settle(work: Connection, old_sources: pa.Table) -> Merged:
    """Work out `row_sources` and `usage` from the versions."""
    # Each figure that a total has had is kept, so that an old export is known when it comes again.
    _combine(work, ["row_key", "coalesce(import_id, 0)", f"if(starts_with(row_key, '{TOTAL}'), digest, 0)"])
    sources = work.sql("""SELECT * EXCLUDE (turn, digest) FROM versions WHERE row_key IN (
        SELECT row_key FROM versions GROUP BY ALL HAVING count(*) > 1 OR max(last_import) > min(import_id))
    """).to_arrow_table()
    work.execute(f"""
        DELETE FROM versions v USING versions later WHERE v.row_key = later.row_key AND later.action IS NOT NULL
            AND later.last_import > coalesce(v.last_import, 0);
        DELETE FROM versions WHERE action = '{REMOVE}'
    """)
    _combine(work, ["row_key"])
    work.execute(f"""
        CREATE TABLE changed AS SELECT row_key, max(is_old) AS was, NOT min(is_old) AS stays, sum(cost_usd) AS usd,
            min(digest) <> max(digest) AS differs
        FROM (
            SELECT true AS is_old, row_key, import_id, {_DIGEST} AS digest, cost_usd FROM usage
            UNION ALL SELECT false, row_key, import_id, digest, NULL FROM versions
        ) GROUP BY row_key HAVING was <> stays OR count(*) > 2 OR differs OR count(DISTINCT coalesce(import_id, 0)) > 1;
        DELETE FROM versions WHERE row_key NOT IN (SELECT row_key FROM changed)
    """)
    old = work.sql(f"SELECT {_NAMES} FROM usage SEMI JOIN changed USING (row_key)").to_arrow_table()
    new = work.sql(f"SELECT {_NAMES} FROM ({pricing.priced(work, 'versions')})").to_arrow_table()
    [(added, updated, removed, usd)] = (
        work.execute("""SELECT count(*) FILTER (NOT was), count(*) FILTER (was AND stays AND differs),
        count(*) FILTER (NOT stays), coalesce(sum(usd) FILTER (NOT stays), 0) FROM changed""").fetchall()
    )
    [(stored,)] = work.execute("SELECT count(*) FROM usage").fetchall()
    changes = [Change("usage", old, new), Change("row_sources", old_sources, sources)]
    return Merged(changes, added, updated, removed, usd, kept=stored - updated - removed)


def _combine(work: Connection, group: Sequence[str]) -> None:
    """Leave one version in each group."""
    by = ", ".join(group)
    place = f"row_number() OVER (PARTITION BY {by}, digest ORDER BY import_id NULLS FIRST, last_import DESC, turn)"
    several = f"SELECT rowid FROM versions QUALIFY count(*) OVER (PARTITION BY {by}) > 1"
    work.execute(f"DELETE FROM versions WHERE rowid IN (SELECT rowid FROM versions QUALIFY {place} > 1)")
    if not work.execute(f"{several} LIMIT 1").fetchall():
        return
    columns = [
        f"arg_min{'_null' * (name in _OWN)}({name}, {'counted' if name in _OF_REQUEST else 'fullest'}) AS {name}"
        for name in TYPES
    ]
    work.execute(f"""
        CREATE OR REPLACE TABLE combined AS SELECT {", ".join(columns)}, max(last_import) AS last_import, 0 AS turn
        FROM (
            SELECT *, row({by}) AS part, row_number() OVER (PARTITION BY {by} ORDER BY {_FULLEST_FIRST}) AS fullest,
                row_number() OVER (PARTITION BY {by} ORDER BY {_COUNTED_FIRST}) AS counted
            FROM versions WHERE rowid IN ({several})
        ) GROUP BY part;
        DELETE FROM versions WHERE rowid IN ({several});
        INSERT INTO versions BY NAME SELECT *, {_DIGEST} AS digest FROM combined
    """)


def _sql(number: int | None) -> str:
    return "NULL" if number is None else f"{number:d}"
