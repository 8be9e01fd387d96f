"""Adding rows so that each request is stored once, in its most complete version.

A version from another source than the stored one is kept in `replaced`, so that undoing an import can bring it back.
"""

from typing import NamedTuple

from promptgauge.core.schema import TYPES
from promptgauge.store import pricing
from promptgauge.store.duckdb.database import Connection
from promptgauge.store.duckdb.matching import IS_TOTAL, NAMES, Arrival, match

# These describe one version of a request. Any other column that the best version lacks is taken from the next best.
_OWN = ("import_id", "requests", "error_kind", "rejected_tokens", "counted_output_tokens", "iterations", "unread_usage")
_COMBINED = ", ".join(f"{'arg_min_null' if name in _OWN else 'arg_min'}({name}, rank)" for name in TYPES)
_ROWS_AT_ONCE = 100_000


class Merged(NamedTuple):
    new: int
    updated: int  # stored requests of which a more complete version came
    replaced: int  # stored totals that gave way to later ones


def merge(connection: Connection, arrival: Arrival, import_id: int | None = None) -> Merged:
    """Price and add rows, within the caller's transaction."""
    match(connection, arrival, import_id)
    replaced = _replace_totals(connection) if arrival.origin == "totals" else 0
    updated = _combine_versions(connection) if _count(connection, "SELECT count(*) FROM matches") else 0
    priced = pricing.priced(connection, "arriving")
    stored = _count(connection, f"INSERT INTO usage BY NAME SELECT {NAMES} FROM ({priced})")
    return Merged(stored - updated, updated, replaced)


def remove_import(connection: Connection, import_id: int) -> int:
    """Take an import's rows out, and merge the other versions of them again. Gives how many fewer rows there are."""
    before = _count(connection, "SELECT count(*) FROM usage")
    own = f"FROM usage WHERE import_id = {import_id:d}"
    in_its_periods = f"{IS_TOTAL} AND time IN (SELECT time {own} AND {IS_TOTAL})"
    is_affected = f"({in_its_periods} OR id IN (SELECT id {own}))"
    connection.execute(f"""
        DELETE FROM replaced WHERE import_id = {import_id:d};
        CREATE OR REPLACE TEMP TABLE others AS
        SELECT *, if({IS_TOTAL}, stored_at, NULL) AS step, row_number() OVER (ORDER BY import_id NULLS FIRST) AS turn
        FROM (
            FROM replaced WHERE {is_affected}
            UNION ALL FROM usage WHERE {in_its_periods} AND import_id IS DISTINCT FROM {import_id:d}
        );
        DELETE FROM replaced WHERE {is_affected};
        DELETE FROM usage WHERE import_id = {import_id:d} OR {in_its_periods}
    """)
    for start in range(0, _count(connection, "SELECT count(*) FROM others"), _ROWS_AT_ONCE):
        stretch = f"step IS NULL AND turn > {start} AND turn <= {start + _ROWS_AT_ONCE} ORDER BY turn"
        merge(connection, Arrival(connection.sql(f"SELECT {NAMES} FROM others WHERE {stretch}").to_arrow_table()))
    steps = "SELECT DISTINCT step FROM others WHERE step IS NOT NULL ORDER BY step"
    for (step,) in connection.execute(steps).fetchall():  # totals replace each other in the order that they came
        totals = connection.sql(f"SELECT {NAMES} FROM others WHERE step = '{step}'").to_arrow_table()
        merge(connection, Arrival(totals, "totals"))
    return before - _count(connection, "SELECT count(*) FROM usage")


def _replace_totals(connection: Connection) -> int:
    connection.execute("""
        INSERT INTO totals_steps SELECT stored_at FROM arriving UNION SELECT stored_at FROM stale;
        INSERT INTO replaced BY NAME FROM usage WHERE rowid IN (FROM outdated);
        INSERT INTO replaced BY NAME FROM stale
    """)
    return _count(connection, "DELETE FROM usage WHERE rowid IN (FROM outdated)")


def _combine_versions(connection: Connection) -> int:
    """Leave in `arriving` one row for each request that is new or has a better version. Gives the stored rows gone."""
    is_spare = "import_id IS DISTINCT FROM owner AND NOT (stored AND settled)"
    connection.execute(f"""
        INSERT INTO replaced BY NAME FROM arriving
            WHERE rowid IN (SELECT place FROM matches WHERE NOT stored AND {is_spare});
        INSERT INTO replaced BY NAME FROM usage WHERE rowid IN (SELECT place FROM matches WHERE stored AND {is_spare});
        CREATE OR REPLACE TEMP TABLE combined AS SELECT {_COMBINED} FROM (
            SELECT a.*, request, rank FROM arriving a JOIN matches ON a.rowid = place WHERE NOT stored AND NOT settled
            UNION ALL BY NAME
            SELECT a.*, request, rank FROM usage a JOIN matches ON a.rowid = place WHERE stored AND NOT settled
        ) GROUP BY request;
        DELETE FROM arriving WHERE rowid IN (SELECT place FROM matches WHERE NOT stored);
        INSERT INTO arriving FROM combined
    """)
    return _count(
        connection, "DELETE FROM usage WHERE rowid IN (SELECT place FROM matches WHERE stored AND NOT settled)"
    )


def _count(connection: Connection, query: str) -> int:
    return int(connection.execute(query).fetchall()[0][0])
