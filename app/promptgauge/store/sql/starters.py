"""Queries to start from."""

from promptgauge.store.dialect import LOCAL_TOTAL, Dialect

_STARTERS = {
    "Cost by customer and month": """\
SELECT customer, month_of(time) AS month,
       sum(requests) AS requests, round(sum(cost_usd), 2) AS cost_usd
FROM usage
GROUP BY ALL
ORDER BY month DESC, cost_usd DESC""",
    "The 20 dearest requests": """\
SELECT time, model, feature, customer, input_tokens, output_tokens, cost_usd
FROM usage
ORDER BY cost_usd DESC
LIMIT 20""",
    "Share of passages by feature": f"""\
SELECT feature, avg(share) AS mean, p95(share) AS p95
FROM (
    SELECT feature, passages_tokens / nullif({LOCAL_TOTAL}, 0) AS share
    FROM usage
)
GROUP BY feature
ORDER BY mean DESC""",
    "Cache hit rate by model": """\
SELECT model, sum(cache_read_tokens) / nullif(sum(input_tokens), 0) AS read_from_cache,
       round(sum(uncached_cost_usd - cost_usd), 2) AS saved_usd
FROM usage
GROUP BY model
ORDER BY saved_usd DESC""",
    "Errors by day": """\
SELECT day_of(time) AS day, model, error_kind, count(*) AS requests
FROM usage
WHERE status = 'error'
GROUP BY ALL
ORDER BY day DESC""",
}


def starters(dialect: Dialect) -> dict[str, str]:
    """Give the queries by their titles, in a store's own SQL."""
    return {title: dialect.spell(query, {})[0] for title, query in _STARTERS.items()}
