"""A ClickHouse database as a `Store`, and how its tables are made or migrated."""

import logging
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Any, ClassVar

import pyarrow as pa

from promptgauge.core.errors import InputError
from promptgauge.core.schema import TYPES, VERSION, Row
from promptgauge.store import pricing
from promptgauge.store.clickhouse.address import StoreAddress
from promptgauge.store.clickhouse.connection import Client, client_for, plain_errors, server_setting, wait_for_answers
from promptgauge.store.clickhouse.tables import ORDER, STORED, UNDATED, definitions
from promptgauge.store.dialect import CLICKHOUSE, CLICKHOUSE_ROUNDING, DUCKDB, Dialect, literal
from promptgauge.store.duckdb.store import DuckDB
from promptgauge.store.protocol import Change, Parameters
from promptgauge.store.tables import ROWS_AT_ONCE, TABLES, column, joined, scratch
from promptgauge.store.upgrade import upgrade

# In a larger log, percentiles are found among rounded values, and a key is looked for only around its row's day.
EXACT_ROWS = 5_000_000

# These give SQL the meaning that it has in DuckDB.
_MEANINGS = {
    "prefer_column_name_to_alias": 1,
    "joined_subquery_requires_alias": 0,
    "join_use_nulls": 1,
    "cast_keep_nullable": 1,
    "enable_extended_results_for_datetime_functions": 1,
    "session_timezone": "UTC",
}
_SETTINGS = {
    **_MEANINGS,
    # A write is done when it returns, is never taken for an earlier one, and is seen by the next read on any replica.
    "async_insert": 0,
    "insert_deduplicate": 0,
    "select_sequential_consistency": 1,
    "mutations_sync": 2,
    "allow_nondeterministic_mutations": 1,
    "max_partitions_per_insert_block": 0,
    "max_query_size": 256 * 2**20,  # a step of an import names each of its keys
    "max_bytes_before_external_group_by": 2**30,
}
_MAX_ROWS_COPIED = 500_000
_ERASING_SECONDS = 3600
_COUNTER = "last_import_"
_UPGRADING = "2, on its way to 3"  # which the release that wrote version 2 refuses, too

_logger = logging.getLogger("promptgauge")


class ClickHouse:
    def __init__(self, address: StoreAddress, client: Client) -> None:
        self.address = address
        self._client = client
        self.is_read_only = server_setting(client, "readonly") in ("1", "2")

    @cached_property
    def dialect(self) -> Dialect:
        return CLICKHOUSE if self.value("SELECT count() FROM usage_versions") <= EXACT_ROWS else CLICKHOUSE_ROUNDING

    def revision(self) -> str:
        return self._about()["revision"]

    def query(self, text: str, parameters: Parameters = None) -> list[Row]:
        return self.rows(self.dialect.spell(text, parameters or {})[0])

    def read(self, table: str, condition: str, parameters: Parameters = None, names: Sequence[str] = ()) -> pa.Table:
        return self._select(table, _spelled(condition, parameters), names)

    def find(self, table: str, rows: pa.Table, names: Sequence[str] = ()) -> pa.Table:
        condition = f"row_key IN {literal(rows['row_key'].unique())}"
        days = column(rows, "time").cast(pa.date32()).unique().to_pylist()
        if self.dialect is CLICKHOUSE_ROUNDING and all(day and date.min < day < date.max for day in days):
            near = sorted({day + timedelta(step) for day in days for step in (-1, 0, 1)})
            condition += f" AND day IN ({', '.join([UNDATED, *map(literal, near)])})"
        return self._select(table, condition, names)

    def stretches(self, table: str, condition: str, parameters: Parameters = None) -> Iterator[pa.Table]:
        condition, further = _spelled(condition, parameters), "true"
        while rows := self._select(
            table, f"({condition}) AND {further} ORDER BY day, id LIMIT {ROWS_AT_ONCE} WITH TIES"
        ):
            yield rows
            if len(rows) < ROWS_AT_ONCE:
                return
            time = rows["time"][-1].as_py()
            day = literal(time.date()) if time else UNDATED
            further = f"(day > {day} OR (day = {day} AND id > {literal(rows['id'][-1].as_py())}))"

    def write(self, *changes: Change) -> None:
        for table, old, new in changes:
            parts = [_marked(rows, is_deleted) for rows, is_deleted in ((old, 1), (new, 0)) if rows]
            if parts:
                with plain_errors(self.address):  # as one block, so that a row and its removal come together
                    self._client.insert_arrow(f"{table}_versions", joined(parts).combine_chunks())
        if not any(change.table == "about" for change in changes):
            self._note()

    def claim_import(self) -> int:
        """The last number is kept in a table's name, since only one of two writers can rename that."""
        last = self._last_import()
        try:
            self.run(f"RENAME TABLE {_COUNTER}{last} TO {_COUNTER}{last + 1}")
        except InputError:
            if self._last_import() == last:
                raise
            return self.claim_import()
        return last + 1

    def erase(self, condition: str, parameters: Parameters) -> None:
        wait_for_answers(self._client, _ERASING_SECONDS)
        condition = _spelled(condition, parameters)
        of_rows = f"row_key IN (SELECT row_key FROM `{self.address.database}`.usage WHERE {condition})"
        self.run(f"ALTER TABLE row_sources_versions DELETE WHERE ({condition}) OR {of_rows}")
        self.run(f"ALTER TABLE usage_versions DELETE WHERE {condition}")
        self._note()

    def reprice(self, condition: str, parameters: Parameters) -> None:
        for rows in self.stretches("usage", condition, parameters):
            with scratch() as work:
                work.register("stored", rows)
                priced = work.sql(f"SELECT {', '.join(TYPES)} FROM ({pricing.priced(work, 'stored')})")
                self.write(Change("usage", new=priced.to_arrow_table()))
        self._note(prices=pricing.edition())

    def rows(self, query: str) -> list[Row]:
        """Run a query in ClickHouse's own SQL."""
        with plain_errors(self.address):
            result = self._client.query(query)
            return [dict(zip(result.column_names, values, strict=True)) for values in result.result_rows]

    def value(self, query: str) -> Any:
        """Run a query that gives one value."""
        [[value]] = [row.values() for row in self.rows(query)]
        return value

    def run(self, statement: str) -> None:
        """Run a statement that has no answer."""
        with plain_errors(self.address):
            self._client.command(statement)

    def prepare(self) -> None:
        """Make the database and its tables if they are missing, and migrate those of version 2."""
        database = self.address.database
        engines = self.rows(f"SELECT engine FROM system.databases WHERE name = {literal(database)}")
        if not engines:
            self.run(f"CREATE DATABASE IF NOT EXISTS `{database}`")
        self._client.database = database
        tables = self._tables()
        statements = definitions(database, is_replicated=engines == [{"engine": "Replicated"}])
        about = self._about() if {"about", "about_versions"} <= tables else {}
        if (version := about.get("version")) is None:
            self._create(tables, statements)
        elif version in ("2", _UPGRADING):
            self._upgrade(tables, statements)
        elif version != str(VERSION):
            raise InputError(
                f"The store at {self.address} has version {version}, and this promptgauge reads {VERSION}."
            )
        if (
            about and about.get("prices") != pricing.edition()
        ):  # machines that each repriced it would take turns for ever
            _warn_of_other_prices(str(self.address), pricing.edition())

    def _create(self, tables: set[str], statements: Iterator[str]) -> None:
        for name in tables & STORED.keys():
            if f"{name}_versions" not in tables:
                raise InputError(f"{self.address} has another program's table {name}. Give the log its own database.")
        for statement in statements:
            self.run(statement)
        if not any(name.startswith(_COUNTER) for name in self._tables()):
            self.run(f"CREATE TABLE IF NOT EXISTS {_COUNTER}0 (unused UInt8) ENGINE = Null")
        self._note(version=str(VERSION), prices=pricing.edition())

    def _upgrade(self, tables: set[str], statements: Iterator[str]) -> None:
        """Give each row its key where it is. Every step may be done twice, so one that is stopped goes on next time."""
        self._note(version=_UPGRADING)
        if "replaced_versions" in tables:
            for table in ("usage_versions", "replaced_versions"):
                if "row_key" not in {row["name"] for row in self.rows(f"DESCRIBE {table}")}:
                    self.run(f"""ALTER TABLE {table} ADD COLUMN row_key String AFTER id,
                        ADD COLUMN passage_coverage Nullable(Float64) AFTER dropped_passages,
                        ADD COLUMN cut_tokens Nullable(Int64) AFTER passage_coverage, MODIFY ORDER BY {ORDER}""")
            for statement in statements:
                self.run(statement)
            of_replaced = "database = currentDatabase() AND name = 'replaced_versions'"
            if ttl := re.search(
                r" TTL (.+) SETTINGS ", self.value(f"SELECT engine_full FROM system.tables WHERE {of_replaced}")
            ):
                self.run(f"ALTER TABLE row_sources_versions MODIFY TTL {ttl[1]}")
            upgrade(self, "usage", self.stretches)
        for table in ("replaced_versions", "replaced", "totals_steps", "totals_steps_versions"):
            self.run(f"DROP TABLE IF EXISTS {table}")
        self._note(version=str(VERSION))

    def _select(self, table: str, condition: str, names: Sequence[str] = ()) -> pa.Table:
        schema = STORED.get(table, STORED["usage"]).schema(names)
        query = f"SELECT {', '.join(schema.names)} FROM {table}_versions FINAL WHERE {condition}"
        with plain_errors(self.address):
            return pa.ipc.open_file(self._client.raw_query(query, fmt="Arrow")).read_all().cast(schema)

    def _about(self) -> dict[str, str]:
        return {row["name"]: row["value"] for row in self.rows("SELECT name, value FROM about")}

    def _note(self, **facts: str) -> None:
        """Change the store's `version` or `prices`. Its `revision` always changes."""
        facts["revision"] = uuid.uuid4().hex
        self.write(Change("about", new=pa.table({"name": list(facts), "value": list(facts.values())})))

    def _last_import(self) -> int:
        return max(int(name.removeprefix(_COUNTER)) for name in self._tables() if name.startswith(_COUNTER))

    def _tables(self) -> set[str]:
        return {row["name"] for row in self.rows("SHOW TABLES")}


class _LocallyQueried(ClickHouse):
    """For an account that lacks `_MEANINGS` and may not set them. Its reports run on a copy of the rows, in DuckDB."""

    dialect = DUCKDB
    _copies: ClassVar[dict[tuple[StoreAddress, str], dict[str, pa.Table]]] = {}  # only the latest

    def query(self, text: str, parameters: Parameters = None) -> list[Row]:
        with scratch() as work:
            for name, rows in self._copy.items():
                work.register(name, rows)
            return DuckDB(work).query(text, parameters)

    @cached_property
    def _copy(self) -> dict[str, pa.Table]:
        if self.value("SELECT count() FROM usage") > _MAX_ROWS_COPIED:
            profile = ", ".join(f"{name} = {literal(value)}" for name, value in _MEANINGS.items())
            raise InputError(f"For a log of this size, add these settings to the read-only account: {profile}.")
        copy = self._copies.get(key := (self.address, self.revision()))
        copy = copy or {name: self.read(name, "true") for name in TABLES.keys() - {"row_sources"}}
        _LocallyQueried._copies = {key: copy}
        return copy


@contextmanager
def connected(address: StoreAddress) -> Iterator[ClickHouse]:
    """Open a store, with its tables ready."""
    with client_for(address, settings=_SETTINGS) as client:
        has_meanings = all(server_setting(client, name) == str(value) for name, value in _MEANINGS.items())
        kind = ClickHouse if has_meanings or server_setting(client, "readonly") != "1" else _LocallyQueried
        clickhouse = kind(address, client)
        clickhouse.prepare()
        yield clickhouse


def _spelled(condition: str, parameters: Parameters) -> str:
    return CLICKHOUSE.spell(condition, parameters or {})[0]


def _marked(rows: pa.Table, is_deleted: int) -> pa.Table:
    return rows.append_column("is_deleted", pa.repeat(pa.scalar(is_deleted, pa.uint8()), len(rows)))


@cache
def _warn_of_other_prices(place: str, _edition: str) -> None:
    _logger.warning(
        "The rows in %s were priced by another release or another models.toml than this machine's. "
        "To apply this machine's prices, run `promptgauge usage reprice`.",
        place,
    )
