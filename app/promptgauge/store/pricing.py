"""Pricing many rows at once: tariffs are looked up once for each model and day, and joined in the database.

The query is written from the catalog's units, and does with columns what `units.buckets` and `prices.price` do with
one call. The few rows that have iterations are priced by `prices.price` itself.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import duckdb

from promptgauge.apis.responses.captured import stored_response
from promptgauge.catalog import prices
from promptgauge.catalog.logged_names import billed_as, known_model
from promptgauge.catalog.price_lists import PriceList
from promptgauge.catalog.prices import edition as edition
from promptgauge.catalog.tariffs import Tariff, Terms, tariff
from promptgauge.catalog.units import Unit, units
from promptgauge.core.response import USAGE_UNITS
from promptgauge.store.tables import append

DERIVED = (
    "model_id",
    "cost_usd",
    "uncached_cost_usd",
    "estimated_cost_usd",
    "app_estimate_cost_usd",
    "batch_assumed",
    "price_source",
    "cost_note",
)

_NAMES = ("provider", "model", "requested_model")
_KEY = (*_NAMES, "moment", *Terms._fields)
_NAME_COLUMNS = ", ".join(f"{name} VARCHAR" for name in _NAMES)
_MODELS = (
    f"{_NAME_COLUMNS}, model_id VARCHAR, seller VARCHAR, window_tokens BIGINT, input_cap BIGINT, by_hour BOOLEAN, "
    "bill VARCHAR"
)
_RATES = (
    f"{_NAME_COLUMNS}, moment TIMESTAMP, batch BOOLEAN, service_tier VARCHAR, region VARCHAR, "
    "source VARCHAR, assumed BOOLEAN, note VARCHAR, above BIGINT, up_to BIGINT"
)
_CALL = (*_KEY, "iterations", "unread_usage", *USAGE_UNITS)  # all that `prices.price` reads
_CALL_KEY = f"CASE WHEN iterations IS NOT NULL THEN row({', '.join(_CALL)})::VARCHAR END"
_WITH_MODELS = """
    SELECT r.*, m.model_id AS known_id, m.seller, m.window_tokens, m.input_cap,
        if(logged_cost_usd > 0 OR (logged_cost_usd = 0 AND m.bill = '{free}'), m.bill, NULL) AS bill,
        CASE WHEN m.by_hour THEN time_bucket(INTERVAL 30 MINUTE, coalesce(r.time, r.stored_at))
            ELSE date_trunc('day', coalesce(r.time, r.stored_at)) END AS moment
    FROM {table} r LEFT JOIN model_facts m ON {same_names}
"""
# Where the host's bill is the cost, the list gives only the proportions.
_PRICED = """
    WITH costed AS (
        SELECT r.*, least(input_cap, coalesce(context_limit, window_tokens) - coalesce(max_output, 0)) AS room,
            if(r.call_key IS NULL, input_usd + other_usd, c.usd) AS listed_usd,
            if(r.call_key IS NULL, plain_usd + other_usd, c.uncached_usd) AS listed_uncached_usd,
            if(r.call_key IS NULL, r.note, c.note) AS listed_note,
            if(bill IS NULL, 1, logged_cost_usd / nullif(listed_usd, 0)) AS billed_share,
            if(r.call_key IS NULL, billed_share, NULL) AS claimed_share
        FROM ({costed}) r LEFT JOIN calls c ON r.call_key = c.call_key
    )
    SELECT * REPLACE (
        known_id AS model_id,
        coalesce(provider, seller) AS provider,
        coalesce(context_limit, if(requests = 1, window_tokens, NULL)) AS context_limit,
        coalesce(input_room, if(requests = 1 AND room > 0, room, NULL)) AS input_room,
        if(call_key IS NULL, open_range, true) AS open_range,
        if(bill IS NULL, listed_usd, logged_cost_usd) AS cost_usd,
        CASE WHEN bill IS NULL THEN listed_uncached_usd WHEN billed_share IS NULL THEN logged_cost_usd
            ELSE logged_cost_usd * (listed_uncached_usd / listed_usd) END AS uncached_cost_usd,
        (input_usd * estimated_tokens / nullif(total, 0) + other_usd) * claimed_share AS estimated_cost_usd,
        (input_usd * app_estimate / nullif(total, 0) + other_usd) * claimed_share AS app_estimate_cost_usd,
        if(bill IS NULL, listed_note, NULL) AS cost_note,
        assumed AND bill IS NULL AS batch_assumed,
        coalesce(bill, source) AS price_source
    ) FROM costed
"""


def priced(connection: duckdb.DuckDBPyConnection, table: str) -> str:
    """Give a query for `table`, which has the columns of `usage`, with all that follows from each row's model."""
    lists = _load_models(connection, table)
    rows = _WITH_MODELS.format(table=table, same_names=_same(_NAMES, "m"), free=prices.MAY_BE_FREE.replace("'", "''"))
    used = _units_used(connection, table)
    _load_rates(connection, rows, lists, used)
    _load_calls(connection, rows)
    before, after = prices.UNREAD_NOTE.split("{}")
    noted = ", ".join([*notes(used), f"'{before}' || unread_usage || '{after}'"])
    more = f"""p.source, p.assumed,
        CASE WHEN p.source IS NOT NULL AND coalesce({noted}) IS NOT NULL
            THEN array_to_string(list_sort(list_distinct([{noted}])), ' ') END AS note"""
    keyed = f"SELECT *, {_CALL_KEY} AS call_key FROM ({rows})"
    return _PRICED.format(costed=costed(keyed, "rates p", _same(_KEY, "p"), used, more))


def costed(rows: str, rates: str, same_key: str, used: Sequence[Unit], more: str) -> str:
    """Price a query's rows, `r`, by a table of `rate_rows`, `p`, in SQL that both databases read.

    They gain `total`, their input tokens; `input_usd`; `plain_usd`, the same without a cache; `other_usd`; and `more`.
    A row of totals is priced at the size of its mean request.
    """
    inputs = [unit for unit in used if unit.is_input]
    return f"""
        SELECT r.*, {more},
            {" + ".join(f"own_{unit.name} * p.{unit.name}_usd" for unit in inputs)} AS input_usd,
            {" + ".join(f"own_{unit.name} * p.{unit.name}_uncached_usd" for unit in inputs)} AS plain_usd,
            {" + ".join(f"own_{unit.name} * p.{unit.name}_usd" for unit in used if not unit.is_input)} AS other_usd
        FROM (
            SELECT *, {" + ".join(f"own_{unit.name}" for unit in inputs)} AS total,
                CASE WHEN coalesce(input_tokens, output_tokens) IS NOT NULL
                    THEN coalesce(total / nullif(requests, 0), 0) END AS size
            FROM ({_bucketed(rows, used)})
        ) AS r LEFT JOIN {rates} ON {same_key} AND size > p.above AND size <= p.up_to"""


def rate_rows(offer: Tariff, used: Sequence[Unit]) -> list[dict[str, Any]]:
    """Give a tariff as rows for `costed`, one for each size of request."""
    rows = []
    for rates, dearer in zip_longest(offer.sizes, offer.sizes[1:]):
        row = {"source": offer.source, "assumed": offer.assumed_batch, "note": offer.note}
        row |= {"above": rates.above, "up_to": dearer.above if dearer else 2**62}
        for unit in used:
            row[f"{unit.name}_usd"] = float(rates.usd[unit.name])
            row[f"{unit.name}_uncached_usd"] = float(rates.usd[unit.uncached])
            row[f"{unit.name}_note"] = offer.unit_notes.get(unit.name)
        rows.append(row)
    return rows


def notes(used: Sequence[Unit]) -> list[str]:
    """Give the SQL for each note that a row's rates may have, to use in `costed`'s `more`."""
    return ["p.note", *(f"CASE WHEN own_{unit.name} > 0 THEN p.{unit.name}_note END" for unit in used)]


def reprice(connection: duckdb.DuckDBPyConnection, places: range) -> None:
    """Price a stretch of `usage` again. Only rows whose price differs are written."""
    stretch = f"(SELECT rowid AS place, * FROM usage WHERE rowid >= {places.start} AND rowid < {places.stop})"
    assigned = ", ".join(f"{name} = b.{name}" for name in DERIVED)
    differs = " OR ".join(f"a.{name} IS DISTINCT FROM b.{name}" for name in DERIVED)
    rows = priced(connection, stretch)
    connection.execute(f"UPDATE usage a SET {assigned} FROM ({rows}) b WHERE a.rowid = place AND ({differs})")


def _units_used(connection: duckdb.DuckDBPyConnection, table: str) -> list[Unit]:
    """Most logs use five or six units, and leaving the rest out keeps the query quick."""
    [largest] = connection.execute(f"SELECT {', '.join(f'max({name})' for name in units())} FROM {table}").fetchall()
    always = ("input_tokens", "output_tokens", "requests")
    return [unit for unit, figure in zip(units().values(), largest, strict=True) if figure or unit.name in always]


def _bucketed(rows: str, used: Sequence[Unit]) -> str:
    """Add a column `own_NAME` to a query's rows for each unit."""
    found: list[str] = []

    def less_parts(unit: Unit) -> str:
        count = f"coalesce({unit.name}, {1 if unit.name == 'requests' else 0})"
        return " - ".join([count, *(f"own_{part}" for part in unit.parts if part in found)])

    for unit in used:
        own = f"least({less_parts(unit)}, {less_parts(units()[unit.ceiling])})" if unit.ceiling else less_parts(unit)
        rows = f"SELECT *, greatest({own}, 0) AS own_{unit.name} FROM ({rows})"
        found.append(unit.name)
    return rows


def _load_models(connection: duckdb.DuckDBPyConnection, table: str) -> dict[tuple[Any, ...], PriceList | None]:
    lists: dict[tuple[Any, ...], PriceList | None] = {}
    facts = []
    for key in connection.execute(f"SELECT DISTINCT {', '.join(_NAMES)} FROM {table} WHERE model <> ''").fetchall():
        provider, name, requested = key
        lists[key] = listed = prices.prices_of(name, requested, provider)
        model, seller = known_model(name), billed_as(name, requested, None)[1]
        by_hour, bill = listed is not None and listed.varies_by_hour, prices.bill_of(name, requested, provider)
        if model:
            seller = seller or model.host or model.maker.lower() or None
            facts.append((*key, model.id, seller, model.window, model.input_cap, by_hour, bill))
        else:
            facts.append((*key, None, seller, None, None, by_hour, bill))
    _load(connection, "model_facts", _MODELS, facts)
    return lists


def _load_rates(
    connection: duckdb.DuckDBPyConnection, rows: str, lists: dict[tuple[Any, ...], PriceList | None], used: list[Unit]
) -> None:
    found = []
    for key in connection.execute(f"SELECT DISTINCT {', '.join(_KEY)} FROM ({rows})").fetchall():
        listed, (moment, *terms) = lists.get(key[: len(_NAMES)]), key[len(_NAMES) :]
        offer = tariff(listed, moment, Terms(*terms)) if listed else None
        if offer is not None:
            found += [[*key, *row.values()] for row in rate_rows(offer, used)]
    by_unit = (f"{it.name}_usd DOUBLE, {it.name}_uncached_usd DOUBLE, {it.name}_note VARCHAR" for it in used)
    _load(connection, "rates", ", ".join([_RATES, *by_unit]), found)


def _load_calls(connection: duckdb.DuckDBPyConnection, rows: str) -> None:
    found = []
    query = f"SELECT DISTINCT {_CALL_KEY}, {', '.join(_CALL)} FROM ({rows}) WHERE iterations IS NOT NULL"
    for key, *values in connection.execute(query).fetchall():
        row = dict(zip(_CALL, values, strict=True))
        cost = prices.price(stored_response(row), row["requested_model"], time=row["moment"], batch=bool(row["batch"]))
        if cost:
            found.append((key, float(cost.usd), float(cost.uncached_usd), cost.note))
    _load(connection, "calls", "call_key VARCHAR, usd DOUBLE, uncached_usd DOUBLE, note VARCHAR", found)


def _same(columns: Sequence[str], other: str) -> str:
    return " AND ".join(f"r.{name} IS NOT DISTINCT FROM {other}.{name}" for name in columns)


def _load(connection: duckdb.DuckDBPyConnection, table: str, columns: str, rows: Sequence[Sequence[Any]]) -> None:
    connection.execute(f"CREATE OR REPLACE TEMP TABLE {table} ({columns})")
    append(connection, table, rows)
