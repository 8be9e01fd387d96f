"""The process that runs a user's SELECT: a job as JSON in, and Arrow or (with status 2) a message out.

It imports nothing of promptgauge, and so starts quickly.
"""

import faulthandler
import json
import sys

import duckdb
import pyarrow as pa

_MAX_BYTES = 64 * 2**20
_HARD_MEMORY = 3 * 2**30
_LONGEST_MESSAGE = 2_000
# In this order: the last forbids changing any of them.
_GUARDS = {
    "TimeZone": "'UTC'",
    "threads": "2",
    "memory_limit": "'1GB'",
    "temp_directory": "''",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
    "enable_external_access": "false",
    "disabled_filesystems": "'LocalFileSystem'",  # the log's own files stay reachable without this
    "lock_configuration": "true",
}
# Values that Python, JSON or a spreadsheet have no plain form for are given as DuckDB prints them.
_NUMBERS = {"decimal": "DOUBLE", "float": "DOUBLE"}
_PLAIN = {"boolean", "tinyint", "smallint", "integer", "bigint", "ubigint", "double", "varchar", "date", "timestamp"}


def answer(database: str, query: str, rows: int) -> pa.Table:
    connection = duckdb.connect(database, read_only=True)
    for name, value in _GUARDS.items():
        connection.execute(f"SET {name} = {value}")
    statements = connection.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise ValueError("Give exactly one SELECT, such as SELECT * FROM usage. A PIVOT needs its IN list.")
    result = connection.sql(statements[0]).limit(rows)
    plain = ", ".join(_plain(f"#{place}", kind) for place, kind in enumerate(result.types, 1))
    table = result.project(plain).to_arrow_table().rename_columns(result.columns)
    if table.nbytes > _MAX_BYTES:
        raise ValueError(f"The answer is larger than {_MAX_BYTES >> 20} MB. Select less.")
    table.to_pylist()  # a date that Python cannot hold fails here, with a message
    return table


def _plain(column: str, kind: duckdb.sqltypes.DuckDBPyType) -> str:
    if kind.id == "hugeint":  # what sum() of whole numbers gives
        return f"{column}::BIGINT"
    return column if _is_plain(kind) else f"{column}::{_NUMBERS.get(kind.id, 'VARCHAR')}"


def _is_plain(kind: duckdb.sqltypes.DuckDBPyType) -> bool:
    if str(kind) == "MAP(VARCHAR, VARCHAR)":  # the column `labels`
        return True
    if kind.id in ("list", "struct"):
        return all(isinstance(inner, duckdb.sqltypes.DuckDBPyType) and _is_plain(inner) for _, inner in kind.children)
    return kind.id in _PLAIN


def main() -> int:
    job = json.load(sys.stdin)
    faulthandler.dump_traceback_later(job.pop("seconds") + 5, exit=True)  # in case the parent is gone
    if sys.platform == "linux":  # DuckDB's own limit misses strings and lists
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_HARD_MEMORY, _HARD_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        table = answer(**job)
    except (duckdb.OutOfMemoryException, MemoryError):
        message = "The query needs too much memory. Make it simpler, or filter the rows first."
    except duckdb.PermissionException:
        message = "A query may read only the table `usage`: no files, addresses or extensions."
    except OverflowError:
        message = "The answer holds a date outside the years 1 to 9999. Cast it to VARCHAR."
    except (duckdb.Error, ValueError, OSError) as error:
        message = str(error)[:_LONGEST_MESSAGE]
    else:
        with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
            stream.write_table(table)
        return 0
    sys.stdout.buffer.write(message.encode())
    return 2


if __name__ == "__main__":
    sys.exit(main())
