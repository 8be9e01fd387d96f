"""Pricing many rows at once: rates are looked up once for each model and day, and joined in the database."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from itertools import zip_longest
from typing import Any

import duckdb

from promptgauge.catalog import prices, user_models
from promptgauge.usage.rows import known_model
from promptgauge.usage.tables import append

_KEY = "provider VARCHAR, model VARCHAR"
_MODELS = f"{_KEY}, model_id VARCHAR, maker VARCHAR, window_tokens BIGINT, input_cap BIGINT, by_hour BOOLEAN"
_RATES = (
    f"{_KEY}, moment TIMESTAMP, batch BOOLEAN, service_tier VARCHAR, source VARCHAR, assumed BOOLEAN, up_to BIGINT, "
    + ", ".join(f"{name} DOUBLE" for name in prices.Rates._fields)
)
_WITH_MODELS = """
    SELECT r.*, m.model_id AS known_id, m.maker, m.window_tokens, m.input_cap,
        CASE WHEN m.by_hour THEN time_bucket(INTERVAL 30 MINUTE, coalesce(r.time, r.stored_at))
            ELSE date_trunc('day', coalesce(r.time, r.stored_at)) END AS moment
    FROM {table} r LEFT JOIN model_facts m ON r.model = m.model AND r.provider IS NOT DISTINCT FROM m.provider
"""
# The buckets overlap, and are subtracted as in `prices.cost`. A row of totals is in the tier of its mean request.
_PRICED = f"""
    WITH sized AS (
        SELECT *, coalesce(cache_read_tokens, 0) AS read, coalesce(cache_write_1h_tokens, 0) AS long_lived,
            greatest(cache_write_tokens, long_lived) AS written, greatest(input_tokens, read + written) AS total,
            coalesce(output_tokens, 0) AS answer, least(coalesce(reasoning_tokens, 0), answer) AS thought,
            CASE WHEN coalesce(input_tokens, output_tokens) IS NOT NULL
                THEN coalesce(total / nullif(requests, 0), 0) END AS size,
            least(input_cap, coalesce(context_limit, window_tokens) - coalesce(max_output, 0)) AS room
        FROM ({_WITH_MODELS})
    ), costed AS (
        SELECT r.*, p.source, p.assumed, total * p.input AS uncached_usd,
            (total - read - written) * p.input + read * p.cache_read
                + (written - long_lived) * p.cache_write + long_lived * p.cache_write_1h AS input_usd,
            (answer - thought) * p.output + thought * p.reasoning
                + coalesce(web_searches, 0) * p.web_search + coalesce(requests, 1) * p.request AS other_usd
        FROM sized r LEFT JOIN rates p ON r.model = p.model AND r.moment = p.moment
            AND r.provider IS NOT DISTINCT FROM p.provider AND r.batch IS NOT DISTINCT FROM p.batch
            AND r.service_tier IS NOT DISTINCT FROM p.service_tier AND size > p.above AND size <= p.up_to
    )
    SELECT * REPLACE (
        known_id AS model_id,
        coalesce(provider, maker) AS provider,
        coalesce(context_limit, if(requests = 1, window_tokens, NULL)) AS context_limit,
        coalesce(input_room, if(requests = 1 AND room > 0, room, NULL)) AS input_room,
        input_usd + other_usd AS cost_usd,
        uncached_usd + other_usd AS uncached_cost_usd,
        input_usd * estimated_tokens / nullif(total, 0) + other_usd AS estimated_cost_usd,
        input_usd * app_estimate / nullif(total, 0) + other_usd AS app_estimate_cost_usd,
        assumed AS batch_assumed,
        source AS price_source
    ) FROM costed
"""
DERIVED = (
    "model_id",
    "cost_usd",
    "uncached_cost_usd",
    "estimated_cost_usd",
    "app_estimate_cost_usd",
    "batch_assumed",
    "price_source",
)


def edition() -> str:
    """Changes when any price may have: stored rows are then priced again."""
    own = {name: (entry.get("like"), entry.get("price")) for name, entry in user_models.load().models.items()}
    return sha256(repr((version("promptgauge"), version("genai-prices"), sorted(own.items()))).encode()).hexdigest()


def priced(connection: duckdb.DuckDBPyConnection, table: str) -> str:
    """A query for `table`, which has the columns of `usage`, with all that follows from each row's model filled in."""
    lists: dict[tuple[str | None, str], prices.PriceList | None] = {}
    facts: list[tuple[Any, ...]] = []
    for provider, name in connection.execute(
        f"SELECT DISTINCT provider, model FROM {table} WHERE model <> ''"
    ).fetchall():
        model = known_model(name)
        lists[provider, name] = listed = prices.price_list(name, model, provider)
        known = (model.id, model.host or model.maker.lower() or None, model.window, model.input_cap) if model else None
        facts.append((provider, name, *(known or [None] * 4), bool(listed and listed.varies_by_hour)))
    _load(connection, "model_facts", _MODELS, facts)
    rates: list[tuple[Any, ...]] = []
    keys = f"SELECT DISTINCT provider, model, moment, batch, service_tier FROM ({_WITH_MODELS.format(table=table)})"
    for key in connection.execute(keys).fetchall():
        provider, name, moment, batch, tier = key
        listed = lists.get((provider, name))
        if tariff := listed and listed.tariff(moment, batch=bool(batch), service_tier=tier):
            for rate, dearer in zip_longest(tariff.tiers, tariff.tiers[1:]):
                figures: Sequence[Any] = rate
                up_to = dearer.above if dearer else 2**62
                rates.append((*key, tariff.source, tariff.assumed_batch, up_to, *[float(figure) for figure in figures]))
    _load(connection, "rates", _RATES, rates)
    return _PRICED.format(table=table)


def _load(connection: duckdb.DuckDBPyConnection, table: str, columns: str, rows: list[tuple[Any, ...]]) -> None:
    connection.execute(f"CREATE OR REPLACE TEMP TABLE {table} ({columns})")
    append(connection, table, rows)
