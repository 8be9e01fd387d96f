"""Adding rows so that each request is stored once, in its most complete version."""

from typing import NamedTuple

import duckdb
import pyarrow as pa

from promptgauge.usage import pricing
from promptgauge.usage.schema import TYPES
from promptgauge.usage.values import now

_NAMES = ", ".join(TYPES)
# A short id, such as a row number, comes round again in next month's file: it names one request only within a day.
_DAY = "if(length({0}.id) < 16, {0}.time::DATE, NULL)"
SAME_REQUEST = f"a.id = b.id AND coalesce({_DAY.format('a')} = {_DAY.format('b')}, true)"
COMPLETENESS = "[coalesce({0}.output_tokens, -1), coalesce({0}.input_tokens, -1), ({0}.system_tokens IS NOT NULL)::INT]"
# These describe one version of a request. Any other column that the best version lacks is taken from the next best.
_OWN = ("import_id", "requests", "error_kind", "rejected_tokens", "counted_output_tokens")
_MERGED = ", ".join(f"{'arg_max_null' if name in _OWN else 'arg_max'}({name}, completeness)" for name in TYPES)


class Added(NamedTuple):
    new: int
    updated: int  # stored requests of which a more complete version came


def merge(connection: duckdb.DuckDBPyConnection, rows: pa.Table, import_id: int | None = None) -> Added:
    """Price and add `rows`, within the caller's transaction."""
    run = connection.execute
    run(f"CREATE OR REPLACE TEMP TABLE arriving AS SELECT {_NAMES} FROM usage LIMIT 0")
    defaults = {"import_id": f"{import_id or 'NULL'}", "requests": "1"}
    missing = [f"{value} AS {name}" for name, value in defaults.items() if name not in rows.column_names]
    connection.register("incoming", rows)
    run(f"INSERT INTO arriving BY NAME SELECT {', '.join(['*', *missing])} FROM incoming")
    connection.unregister("incoming")
    run(f"UPDATE arriving SET stored_at = TIMESTAMP '{now()}' WHERE stored_at IS NULL")  # an export brings its own

    held = f"SELECT a.rowid AS place, a.* FROM usage a SEMI JOIN arriving b ON {SAME_REQUEST}"
    run(f"CREATE OR REPLACE TEMP TABLE held AS {held}")
    no_better = f"{COMPLETENESS.format('a')} <= {COMPLETENESS.format('b')}"
    run(f"DELETE FROM arriving a USING held b WHERE {SAME_REQUEST} AND {no_better}")
    run(f"DELETE FROM held a WHERE NOT EXISTS (FROM arriving b WHERE {SAME_REQUEST})")
    if updated := _changed(run(f"INSERT INTO arriving SELECT {_NAMES} FROM held")):
        run("DELETE FROM usage WHERE rowid IN (SELECT place FROM held)")
        if import_id:
            run(f"INSERT INTO replaced SELECT {_NAMES} FROM held WHERE import_id IS DISTINCT FROM {import_id}")
    _combine_versions(connection)
    stored = _changed(run(f"INSERT INTO usage SELECT {_NAMES} FROM ({pricing.priced(connection, 'arriving')})"))
    return Added(stored - updated, updated)


def _combine_versions(connection: duckdb.DuckDBPyConnection) -> None:
    repeated = "id IN (SELECT id FROM arriving GROUP BY id HAVING count(*) > 1)"
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE combined AS SELECT {_MERGED}
        FROM (
            SELECT *, {COMPLETENESS.format("a")} AS completeness,
                coalesce({_DAY.format("a")}, min({_DAY.format("a")}) OVER (PARTITION BY id)) AS day
            FROM arriving a WHERE {repeated}
        ) GROUP BY id, day;
        DELETE FROM arriving WHERE {repeated};
        INSERT INTO arriving FROM combined
    """)


def _changed(result: duckdb.DuckDBPyConnection) -> int:
    return int(result.fetchall()[0][0])
