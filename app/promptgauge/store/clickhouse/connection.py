"""A connection to a ClickHouse store: making its tables, reading and writing them, and saying plainly what failed."""

import logging
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from filelock import FileLock

from promptgauge.core.errors import InputError
from promptgauge.core.install import missing_extra
from promptgauge.core.schema import VERSION, Row
from promptgauge.store import pricing
from promptgauge.store.clickhouse.address import StoreAddress
from promptgauge.store.clickhouse.tables import TABLES, UNDATED, definitions
from promptgauge.store.dialect import CLICKHOUSE, CLICKHOUSE_ROUNDING, Dialect, literal
from promptgauge.store.duckdb.tables import arrow_schema

if TYPE_CHECKING:
    from clickhouse_connect.driver.client import Client

EXACT_ROWS = 5_000_000  # in a larger log, percentiles are found among rounded values
ROWS_AT_ONCE = 100_000

_SETTINGS = {
    # These give SQL the meaning that it has in DuckDB.
    "prefer_column_name_to_alias": 1,
    "joined_subquery_requires_alias": 0,
    "join_use_nulls": 1,
    "cast_keep_nullable": 1,
    "enable_extended_results_for_datetime_functions": 1,
    "session_timezone": "UTC",
    # A write is done when it returns, and is never taken for an earlier one.
    "async_insert": 0,
    "insert_deduplicate": 0,
    "mutations_sync": 2,
    "max_partitions_per_insert_block": 0,
    "max_query_size": 256 * 2**20,  # a step of an import names each of its ids
    "max_bytes_before_external_group_by": 2**30,
}
_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 3600
_COUNTER = "last_import_"


class ClickHouse:
    """An open store. Its methods raise InputError if it fails."""

    def __init__(self, address: StoreAddress, client: "Client") -> None:
        self.address = address
        self._client = client

    @cached_property
    def dialect(self) -> Dialect:
        return CLICKHOUSE if self.value("SELECT count() FROM usage_versions") <= EXACT_ROWS else CLICKHOUSE_ROUNDING

    def rows(self, query: str) -> list[Row]:
        """Run a query that has a small answer."""
        with _plain_errors(self.address):
            result = self._client.query(query)
            return [dict(zip(result.column_names, values, strict=True)) for values in result.result_rows]

    def value(self, query: str) -> Any:
        """Run a query that gives one value."""
        [[value]] = [row.values() for row in self.rows(query)]
        return value

    def run(self, statement: str) -> None:
        """Run a statement that has no answer."""
        with _plain_errors(self.address):
            self._client.command(statement)

    def arrow(self, query: str) -> pa.Table:
        """Run a query that has a large answer."""
        with _plain_errors(self.address):
            return pa.ipc.open_file(self._client.raw_query(query, fmt="Arrow")).read_all()

    def read(self, table: str, condition: str, ending: str = "") -> pa.Table:
        """Give a table's current rows that meet a condition, which may use `day` where the rows are requests."""
        found = self.arrow(f"SELECT {TABLES[table].names} FROM {table}_versions FINAL WHERE {condition} {ending}")
        return found.cast(arrow_schema(TABLES[table].columns))

    def stretches(self, condition: str) -> Iterator[pa.Table]:
        """Give the requests that meet a condition, as many at a time as fit in memory."""
        further = "true"
        while True:
            rows = self.read(
                "usage", f"({condition}) AND {further}", f"ORDER BY day, id LIMIT {ROWS_AT_ONCE} WITH TIES"
            )
            if len(rows):
                yield rows
            if len(rows) < ROWS_AT_ONCE:
                return
            time = rows["time"][-1].as_py()
            day = literal(time.date()) if time else UNDATED
            further = f"(day > {day} OR (day = {day} AND id > {literal(rows['id'][-1].as_py())}))"

    def write(self, table: str, rows: pa.Table) -> None:
        """Add rows in one insert. Those with `is_deleted` remove the stored ones."""
        if len(rows):
            with _plain_errors(self.address):
                self._client.insert_arrow(f"{table}_versions", rows)

    def remove(self, table: str, condition: str) -> None:
        """Mark the rows that meet a condition as deleted."""
        names = TABLES[table].names
        self.run(f"INSERT INTO {table}_versions ({names}, is_deleted) SELECT {names}, 1 FROM {table} WHERE {condition}")

    def about(self) -> dict[str, str]:
        """Give the store's `version`, `revision` and `prices`."""
        return {row["name"]: row["value"] for row in self.rows("SELECT name, value FROM about")}

    def note(self, **facts: str) -> None:
        """Change what `about` gives. The revision always changes."""
        facts["revision"] = uuid.uuid4().hex
        self.write("about", pa.table({"name": list(facts), "value": list(facts.values())}))

    def last_import(self) -> int:
        """Give the number of the latest import."""
        return max(int(name.removeprefix(_COUNTER)) for name in self._tables() if name.startswith(_COUNTER))

    def claim_import(self, number: int) -> None:
        """Take the next import number. It is kept in a table's name, since only one of two writers can rename that."""
        try:
            self.run(f"RENAME TABLE {_COUNTER}{number - 1} TO {_COUNTER}{number}")
        except InputError:
            if self.last_import() >= number:
                raise InputError("Another import began at the same moment. Import the files again.") from None
            raise

    def prepare(self) -> None:
        """Make the database and its tables if they are missing, and refuse those of another version."""
        database = self.address.database
        engines = self.rows(f"SELECT engine FROM system.databases WHERE name = {literal(database)}")
        if not engines:
            self.run(f"CREATE DATABASE IF NOT EXISTS `{database}`")
        self._client.database = database
        tables = self._tables()
        version = self.about().get("version") if {"about", "about_versions"} <= tables else None
        if version is None:
            self._create(tables, is_replicated=engines == [{"engine": "Replicated"}])
        elif version != str(VERSION):
            raise InputError(
                f"The store at {self.address} has version {version}, and this promptgauge reads {VERSION}."
            )

    def _create(self, tables: set[str], *, is_replicated: bool) -> None:
        for name in tables & TABLES.keys():
            if f"{name}_versions" not in tables:
                raise InputError(f"{self.address} has another program's table {name}. Give the log its own database.")
        for statement in definitions(self.address.database, is_replicated=is_replicated):
            self.run(statement)
        if not any(name.startswith(_COUNTER) for name in self._tables()):
            self.run(f"CREATE TABLE IF NOT EXISTS {_COUNTER}0 (unused UInt8) ENGINE = Null")
        self.note(version=str(VERSION), prices=pricing.edition())

    def _tables(self) -> set[str]:
        return {row["name"] for row in self.rows("SHOW TABLES")}


@contextmanager
def connected(address: StoreAddress) -> Iterator[ClickHouse]:
    """Open a store, with its tables ready."""
    with client_for(address, settings=_SETTINGS) as client:
        clickhouse = ClickHouse(address, client)
        clickhouse.prepare()
        yield clickhouse


@contextmanager
def client_for(
    address: StoreAddress, *, settings: Mapping[str, Any], seconds: float = _ANSWER_SECONDS
) -> Iterator["Client"]:
    """Connect. The embedded engine lets one process in at a time, so others wait until this one leaves."""
    with ExitStack() as held:
        try:
            import clickhouse_connect

            # It would log what the server said, which may repeat the password. The error says as much.
            logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
            with _plain_errors(address):
                if address.folder:
                    address.folder.mkdir(parents=True, exist_ok=True)
                    held.enter_context(FileLock(address.folder / "promptgauge.lock", poll_interval=0.01))
                    place: dict[str, Any] = {"interface": "chdb", "path": str(address.folder)}
                else:
                    place = _server(address) | {"connect_timeout": _CONNECT_SECONDS, "send_receive_timeout": seconds}
                client = held.enter_context(closing(clickhouse_connect.get_client(settings=dict(settings), **place)))
        except ImportError:
            raise missing_extra("This store", "chdb" if address.folder else "clickhouse") from None
        yield client


def cause_of(error: Exception, address: StoreAddress) -> str:
    """Give the part of the client's error that a person can use."""
    message = address.without_password(str(error))
    if refused := re.search(r"\[Errno -?\d+\] ([^'\"(\n]+)|(timed out)", message):
        return (refused[1] or refused[2]).strip(" :").lower()
    if "DB::Exception" not in message and "response" in message:
        # Something else answered. Its words are cut short by the client, perhaps in the middle of the password.
        status = re.search(r"HTTP status \d+", message)
        return f"it answered with {status[0]}" if status else "its answer is not ClickHouse's"
    message = re.sub(r"\s*\((version|for url) .*", "", message.rpartition("DB::Exception: ")[2], flags=re.DOTALL)
    return " ".join(message.split())[:400].rstrip(".")


def _server(address: StoreAddress) -> dict[str, Any]:
    return {
        "host": address.host,
        "port": address.port,
        "secure": address.is_secure,
        "username": address.user,
        "password": address.password,
        "autogenerate_session_id": False,
    }


@contextmanager
def _plain_errors(address: StoreAddress) -> Iterator[None]:
    from clickhouse_connect.driver.exceptions import ClickHouseError
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (ClickHouseError, HTTPError, OSError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The ClickHouse store at {address} cannot be used: {cause_of(error, address)}. Check that it is running, "
            "and that its address and account are right. Recorded rows wait in the inbox meanwhile."
        ) from None
