"""A user's SELECT on ClickHouse. The server keeps it in bounds, through an account that can only read."""

import pyarrow as pa

from promptgauge.core.errors import InputError
from promptgauge.store.clickhouse.address import SQL_STORE, StoreAddress
from promptgauge.store.clickhouse.connection import cause_of, client_for

# A read-only account may not change these, so its profile has to set them.
_GUARDS = "SELECT getSetting('readonly') = 1 AND getSetting('max_execution_time') > 0"


def reader_of(store: StoreAddress) -> StoreAddress:
    """Give the account for users' SQL, or say why that is off."""
    if store.folder:
        raise InputError("Your own SQL is off, because it needs a read-only account and chDB has no accounts.")
    reader = StoreAddress.from_environment(SQL_STORE)
    if reader is None:
        raise InputError(f"Your own SQL is off. To turn it on, give the URL of a read-only account in {SQL_STORE}.")
    if reader.folder or reader.user == store.user or reader.database != store.database:
        raise InputError(f"Your own SQL is off, because {SQL_STORE} must name the log's database and another account.")
    return reader


def answer(reader: StoreAddress, query: str, rows: int, seconds: float) -> pa.Table:
    """Run the query, and give at most `rows` rows."""
    from clickhouse_connect.driver.exceptions import ClickHouseError
    from urllib3.exceptions import HTTPError

    with client_for(reader, settings={}, seconds=seconds) as client:
        client.database = reader.database
        try:
            if not client.query(_GUARDS).result_rows[0][0]:
                raise InputError(
                    f"Your own SQL is off, because the account in {SQL_STORE} must have the settings readonly = 1 "
                    "and max_execution_time."
                )
            found = client.raw_query(f"SELECT * FROM (\n{query.strip().rstrip(';')}\n) LIMIT {rows:d}", fmt="Arrow")
            table = pa.ipc.open_file(found).read_all()
            table = pa.table([_plain(column) for column in table.columns], table.column_names)
            table.validate(full=True)
            table.to_pylist()  # a date that Python cannot hold fails here, with a message
        except (ClickHouseError, HTTPError, OSError, OverflowError, pa.ArrowException) as error:
            raise InputError(f"The query failed: {cause_of(error, reader)}.") from None
    return table


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give times and decimals as the DuckDB store does."""
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type):
        return column.cast(pa.string())
    return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
