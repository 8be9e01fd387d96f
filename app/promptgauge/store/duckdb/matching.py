"""Which arriving rows are requests that the log has already. Only temporary tables are written here.

arriving: the rows, with the columns of `usage`
outdated: the places in `usage` of the totals that arriving ones replace
stale:    the arriving totals that were themselves replaced earlier, taken out of `arriving`
matches:  each version of a request that has several, stored or arriving, ranked from the most complete
"""

from typing import Literal, NamedTuple

import pyarrow as pa

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.schema import TYPES
from promptgauge.core.values import now
from promptgauge.recording import ids
from promptgauge.store.duckdb.database import Connection
from promptgauge.store.duckdb.tables import append

NAMES = ", ".join(TYPES)
IS_TOTAL = "(requests IS DISTINCT FROM 1 OR stored_at IN (FROM totals_steps))"
IS_DERIVED = f"regexp_full_match(id, '{ids.DERIVED}')"

_SAME_LABELS = "coalesce(a.run = b.run, true) AND coalesce(a.labels = b.labels, true)"
_TIER = "nullif(nullif({}.service_tier, 'standard'), 'default')"
# Of an earlier total `a` and a later one `b`, which may be broken down by more labels.
SAME_PERIOD = f"""
    a.time = b.time AND (lower(a.model), a.feature, a.customer, a.document)
        IS NOT DISTINCT FROM (lower(b.model), b.feature, b.customer, b.document)
    AND coalesce(a.batch, false) = coalesce(b.batch, false)
    AND {_TIER.format("a")} IS NOT DISTINCT FROM {_TIER.format("b")}
    AND coalesce(a.provider = b.provider, true) AND coalesce(a.region = b.region, true)
    AND (a.run IS NULL OR a.run = b.run) AND (a.labels IS NULL OR a.labels = b.labels)
"""
_SAME_TOTAL = f"""
    a.id = b.id AND (a.input_tokens, a.output_tokens) IS NOT DISTINCT FROM (b.input_tokens, b.output_tokens)
    AND coalesce(a.requests = b.requests, true) AND {_SAME_LABELS}
"""
_VERSION = """
    rowid AS place, id, import_id, time, model, customer, input_tokens, output_tokens, run, labels,
    system_tokens IS NOT NULL AS counted
"""
# Versions with one id are split into bursts by time, and each burst by what else cannot change. An unknown value
# agrees with any. Windows keep this linear, where comparing pairs would not be for an id that a whole file shares.
_MATCHES = f"""
    WITH kinds AS (
        SELECT *, coalesce(time, min(time) OVER (PARTITION BY id)) AS moment,
            CASE WHEN {IS_DERIVED} THEN 'derived' WHEN regexp_full_match(id, '{ids.ISSUED}') THEN 'issued'
                WHEN regexp_full_match(id, '{ids.REUSABLE}') THEN 'reusable' ELSE 'unique' END AS kind
        FROM versions ANTI JOIN repeats USING (id) LEFT JOIN model_ids USING (model)
    ), neighbours AS (
        SELECT *, lag(moment) OVER by_time AS before, lag(import_id) OVER by_time AS import_before,
            max(input_tokens) OVER (PARTITION BY id, moment) AS input_then
        FROM kinds WINDOW by_time AS (PARTITION BY id ORDER BY moment, stored, place)
    ), bursts AS (
        SELECT *,
            count(*) FILTER (CASE
                WHEN kind <> 'reusable' THEN moment - before >= INTERVAL 1 DAY
                WHEN coalesce(import_id, import_before) IS NULL OR before = before::DATE
                    THEN moment::DATE <> before::DATE
                ELSE moment - before >= INTERVAL 1 MINUTE
            END) OVER (PARTITION BY id ORDER BY moment, stored, place) AS burst,
            if(kind = 'derived', run, lower(customer)) AS whose,
            CASE kind WHEN 'derived' THEN labels::VARCHAR WHEN 'issued' THEN model_id
                ELSE coalesce(model_id, lower(model)) END AS what,
            CASE WHEN kind IN ('derived', 'issued') OR import_id IS NULL THEN NULL
                WHEN kind = 'unique' AND coalesce(moment <> moment::DATE, true) THEN input_then
                ELSE input_tokens END AS size
        FROM neighbours
    ), requests AS (
        SELECT *, (
            burst, coalesce(whose, min(whose) OVER same), coalesce(what, min(what) OVER same),
            coalesce(nullif(size, 0), max(nullif(size, 0)) OVER same)
        ) AS facts
        FROM bursts WINDOW same AS (PARTITION BY id, burst)
    )
    SELECT place, stored, import_id, row_number() OVER ranked AS rank,
        first_value(2 * place + stored::INT) OVER ranked AS request, first_value(stored) OVER ranked AS settled,
        first_value(import_id) OVER ranked AS owner
    FROM requests WINDOW ranked AS (
        PARTITION BY id, facts
        ORDER BY output_tokens DESC NULLS LAST, input_tokens DESC NULLS LAST, counted DESC, stored DESC, place
    )
"""
# A file that is imported again is mostly rows equal to one stored row, which need none of that.
_PLAIN_REPEATS = """
    SELECT id, any_value(place) FILTER (stored) AS place, any_value(import_id) FILTER (stored) AS owner FROM (
        SELECT *, hash(time, model, customer, input_tokens, output_tokens, run, labels, counted) AS facts FROM versions
    ) GROUP BY id HAVING count(*) = 2 AND min(stored) <> max(stored) AND min(facts) = max(facts)
"""


class Arrival(NamedTuple):
    """Rows that are stored together. Each needs an `id`, and may have any other column."""

    rows: pa.Table
    origin: Literal["log", "table", "totals"] = "log"  # totals come a whole file at a time
    continues: bool = False  # earlier rows of the same file are stored already


def match(connection: Connection, arrival: Arrival, import_id: int | None) -> None:
    """Fill the temporary tables that this module describes."""
    _load(connection, arrival.rows, import_id)
    _adopt_twins(connection, arrival, import_id)
    _find_outdated(connection, arrival)
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE versions AS SELECT true AS stored, {_VERSION} FROM usage
            WHERE id IN (SELECT id FROM arriving) AND rowid NOT IN (FROM outdated);
        INSERT INTO versions SELECT false, {_VERSION} FROM arriving WHERE id IN (
            SELECT id FROM versions UNION ALL SELECT id FROM arriving GROUP BY id HAVING count(*) > 1
        )
    """)
    load_model_ids(connection, "versions")
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE repeats AS {_PLAIN_REPEATS};
        CREATE OR REPLACE TEMP TABLE matches AS {_MATCHES};
        INSERT INTO matches SELECT v.place, stored, import_id, if(stored, 1, 2), 2 * r.place + 1, true, owner
            FROM versions v JOIN repeats r USING (id);
        DROP TABLE versions; DROP TABLE repeats
    """)


def load_model_ids(connection: Connection, table: str) -> None:
    """Fill `model_ids` with the catalog's spelling of each of `table`'s models that it knows."""
    names = connection.execute(f"SELECT DISTINCT model FROM {table}").fetchall()
    models = {name: known_model(name) for (name,) in names}
    connection.execute("CREATE OR REPLACE TEMP TABLE model_ids (model VARCHAR, model_id VARCHAR)")
    append(connection, "model_ids", [(name, model.id) for name, model in models.items() if model])


def _load(connection: Connection, rows: pa.Table, import_id: int | None) -> None:
    defaults = {"import_id": f"{import_id or 'NULL'}", "requests": "1", "stored_at": f"TIMESTAMP '{now()}'"}
    missing = [f"{value} AS {name}" for name, value in defaults.items() if name not in rows.column_names]
    connection.register("incoming", rows)
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE arriving AS SELECT {NAMES} FROM usage LIMIT 0;
        INSERT INTO arriving BY NAME SELECT {", ".join(["*", *missing])} FROM incoming;
        UPDATE arriving SET stored_at = {defaults["stored_at"]} WHERE stored_at IS NULL -- an export brings its own
    """)
    connection.unregister("incoming")


def _adopt_twins(connection: Connection, arrival: Arrival, import_id: int | None) -> None:
    """Give a row that had no id the id of a stored row with the same values, one for one.

    The stored one may have been saved with more or less of its time, or under an id that is no id.
    """
    unnamed = f"SELECT rowid AS place, * FROM arriving WHERE {IS_DERIVED} AND id NOT IN (SELECT id FROM usage)"
    conditions = [f"(time IS NOT NULL OR NOT {IS_DERIVED})", "id NOT IN (SELECT id FROM arriving)"]
    if arrival.origin == "log":  # whose records are known by more than these values
        conditions.append(f"regexp_full_match(id, '{ids.PLACEHOLDER}')")
    if arrival.continues:
        conditions.append(f"import_id IS DISTINCT FROM {import_id}")
    [(first, last, count)] = connection.execute(
        f"SELECT min(time)::DATE, max(time)::DATE, count(*) FROM arriving WHERE {IS_DERIVED}"
    ).fetchall()
    conditions.append(f"(time IS NULL OR time::DATE BETWEEN '{first}' AND '{last}')" if first else "time IS NULL")
    stored = f"FROM usage WHERE {' AND '.join(conditions)}"
    for unit in ("minute", "day"):
        if not count or not connection.execute(f"SELECT 1 {stored} LIMIT 1").fetchall():
            return
        values = f"""hash(
            date_trunc('{unit}', time), lower(model), lower(feature), lower(customer), lower(document),
            input_tokens, coalesce(cache_read_tokens, 0), output_tokens
        )"""
        turn = "row_number() OVER (PARTITION BY key ORDER BY time, run, labels, id) AS turn"
        connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE unnamed AS
                SELECT place, id, time, run, labels, {values} AS key, {turn} FROM ({unnamed});
            UPDATE arriving SET id = twin.id, time = twin.time FROM (
                SELECT a.place, b.id, b.time, greatest(a.time, b.time) AS finer FROM unnamed a JOIN (
                    SELECT id, time, run, labels, {values} AS key, {turn} {stored} AND key IN (SELECT key FROM unnamed)
                ) b USING (key, turn)
                WHERE a.id[:17] <> b.id[:17] AND {_SAME_LABELS} AND (finer IS NULL OR least(a.time, b.time) IN (
                    finer, date_trunc('second', finer), date_trunc('minute', finer), date_trunc('day', finer)
                ))
            ) twin WHERE arriving.rowid = twin.place
        """)


def _find_outdated(connection: Connection, arrival: Arrival) -> None:
    """A total that the log has never seen replaces those for its period and labels. An old one, come again, doesn't."""
    connection.execute("""
        CREATE OR REPLACE TEMP TABLE outdated (place BIGINT);
        CREATE OR REPLACE TEMP TABLE stale AS FROM arriving LIMIT 0
    """)
    if arrival.origin != "totals":
        return
    is_stored, was_stored = (f"EXISTS (FROM {table} b WHERE {_SAME_TOTAL})" for table in ("usage", "replaced"))
    is_stale = f"{was_stored} AND NOT {is_stored} AND NOT EXISTS (FROM later b WHERE {SAME_PERIOD})"
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE later AS FROM arriving a WHERE NOT {is_stored} AND NOT {was_stored};
        INSERT INTO outdated SELECT rowid FROM usage a WHERE {IS_TOTAL}
            AND EXISTS (FROM later b WHERE {SAME_PERIOD}) AND NOT EXISTS (FROM arriving b WHERE {_SAME_TOTAL});
        INSERT INTO stale FROM arriving a WHERE {is_stale};
        DELETE FROM arriving a WHERE {is_stale}
    """)
