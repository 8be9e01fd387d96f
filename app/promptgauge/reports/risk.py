"""How close requests come to their limit, and what happens to those that pass it."""

from promptgauge.recording.schema import Row
from promptgauge.reports.grouping import By
from promptgauge.reports.selection import REQUESTS, Selection

NEAR = 0.9  # of the room for input
BANDS = 10
_TOO_LONG = "error_kind IN ('context', 'context_with_output', 'output_cap')"

# A reserve that takes the whole window leaves no room: any input then overfills it.
_FILLED = """(
    SELECT *, coalesce(input_tokens, rejected_tokens, estimated_tokens) AS used,
           CASE WHEN coalesce(requests, 0) <> 1 THEN NULL
                WHEN input_room > 0 THEN used / input_room
                WHEN input_room <= 0 THEN 1 + (used - input_room) / context_limit END AS fullness
    FROM selected
)"""
_MEASURES = f"""
    coalesce(sum({REQUESTS}), 0) AS requests,
    count(fullness) AS with_limit,
    avg(fullness) AS fullness_mean,
    p95(fullness) AS fullness_p95,
    max(fullness) AS fullness_max,
    count(*) FILTER (WHERE fullness >= {NEAR}) AS near_limit,
    count(*) FILTER (WHERE {_TOO_LONG}) AS rejected,
    count(*) FILTER (WHERE error_kind = 'rate') AS rate_limited,
    count(dropped_passages) AS fitted,
    count(*) FILTER (WHERE dropped_passages > 0) AS trimmed,
    sum(dropped_passages) AS dropped_passages,
    avg(nullif(dropped_passages, 0)) AS dropped_mean
"""


def risk(selection: Selection, by: By = None) -> list[Row]:
    """Say how full requests were. `fullness` is the input over the window less the output reserve."""
    return selection.by(by).report(_MEASURES, order="rejected DESC, near_limit DESC, fullness_p95", source=_FILLED)


def as_shown(rows: list[Row]) -> list[Row]:
    """Give `risk`'s rows for a table, where a group with no known limit must not seem to have none near it."""
    return [row if row["with_limit"] else row | {"near_limit": None} for row in rows]


def rejected(selection: Selection) -> int:
    """Count the requests that were refused for their length."""
    return int(selection.rows(f"SELECT count(*) AS n FROM selected WHERE {_TOO_LONG}")[0]["n"])


def fullness_bands(selection: Selection) -> list[int]:
    """The requests in each tenth of their room, and last those beyond it."""
    rows = selection.rows(
        f"""SELECT if(fullness > 1, {BANDS}, least(floor(fullness * {BANDS}), {BANDS - 1})) AS band,
                   count(*) AS n
            FROM {_FILLED} WHERE fullness IS NOT NULL GROUP BY band"""
    )
    counts = {row["band"]: row["n"] for row in rows}
    return [counts.get(band, 0) for band in range(BANDS + 1)]


def fullest(selection: Selection, most: int) -> list[Row]:
    """The requests near or beyond their limit, the fullest first."""
    return selection.rows(
        f"""SELECT time, model, feature, customer, used AS tokens, input_room, fullness, dropped_passages, status, id
            FROM {_FILLED} WHERE fullness >= {NEAR} ORDER BY fullness DESC, id LIMIT $most""",
        most=most,
    )
