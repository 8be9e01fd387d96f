"""How close requests come to their limit, and what happens to those that pass it."""

from promptgauge.core.display import ACCENT_COLOUR, LIMIT_COLOUR, number, percent, plural
from promptgauge.core.report import Chart, Column, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import By, group_columns, table_name
from promptgauge.reports.selection import REQUESTS, Selection, rounding_notes

NEAR = 0.9  # of the room for input
TOO_LONG = "error_kind IN ('context', 'context_with_output', 'output_cap')"
_BANDS = 10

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
    count(*) FILTER (WHERE {TOO_LONG}) AS rejected,
    count(*) FILTER (WHERE error_kind = 'rate') AS rate_limited,
    count(coalesce(passage_coverage, dropped_passages)) AS fitted,
    count(*) FILTER (WHERE dropped_passages > 0 OR passage_coverage < 1) AS trimmed,
    sum(dropped_passages) AS dropped_passages,
    avg(nullif(dropped_passages, 0)) AS dropped_mean,
    avg(passage_coverage) AS coverage_mean,
    min(passage_coverage) AS coverage_min
"""
_ORDER = "rejected DESC, near_limit DESC, coverage_min, fullness_p95"
_COLUMNS = [
    Column("requests", "Requests"),
    Column("fullness_mean", "Mean room used", "percent"),
    Column("fullness_p95", "p95 room used", "percent"),
    Column("near_limit", "Near the limit"),
    Column("rejected", "Rejected"),
]
_FIT_COLUMNS = [Column("trimmed", "Trimmed"), Column("dropped_passages", "Passages dropped")]
_COVERAGE_COLUMNS = [
    Column("coverage_mean", "Mean coverage", "percent"),
    Column("coverage_min", "Worst coverage", "percent"),
]
_REQUEST_COLUMNS = [
    Column("time", "Time (UTC)", "text"),
    *group_columns("model", "feature", "customer"),
    Column("status", "Status", "text"),
    Column("id", "Id", "text"),
    Column("tokens", "Input tokens"),
    Column("input_room", "Room"),
    Column("fullness", "Room used", "percent"),
]


def risk(selection: Selection, by: By = None) -> list[Row]:
    """Say how full requests were. `fullness` is the input over the window less the output reserve."""
    return selection.by(by).report(_MEASURES, order=_ORDER, source=_FILLED)


def risk_report(selection: Selection, by: By = None) -> Report:
    """Say how many requests came near their limit, were rejected or were trimmed, with a table of the groups."""
    names, (total,) = selection.by(by).grouping.names, risk(selection)
    # A group with no known limit must not seem to have no request near it.
    rows = [
        row if row["with_limit"] else row | {"near_limit": None} for row in (risk(selection, by) if by else [total])
    ]
    columns = [*group_columns(*names), *_COLUMNS]
    columns += [Column("rate_limited", "Rate-limited")] * bool(total["rate_limited"])
    columns += _FIT_COLUMNS * bool(total["fitted"]) + _COVERAGE_COLUMNS * (total["coverage_min"] is not None)
    return Report(
        _headline(total),
        _details(total),
        notices(note=rounding_notes(selection)),
        chart=_fullness_chart(selection) if total["with_limit"] else None,
        table=Table(table_name("risk", names), columns, rows),
    )


def coverage_report(selection: Selection, by: str, most: int) -> Report | None:
    """List the features or documents that had the least of their passages sent. None if all were sent whole."""
    rows = selection.by(by).report(
        """count(*) AS fitted, sum(if(passage_coverage < 1, 1, 0)) AS trimmed,
           avg(passage_coverage) AS coverage_mean, min(passage_coverage) AS coverage_min""",
        source="(SELECT * FROM selected WHERE passage_coverage IS NOT NULL AND key_0 IS NOT NULL)",
        order="-min(passage_coverage)",
        most=most,
    )
    if not (rows := [row for row in rows if row["trimmed"]]):
        return None
    columns = [*group_columns(by), Column("fitted", "Fitted requests"), _FIT_COLUMNS[0], *_COVERAGE_COLUMNS]
    return Report(f"The {by}s with the least of their passages sent", table=Table(f"coverage-by-{by}", columns, rows))


def fullest(selection: Selection, most: int) -> Table:
    """List the requests near or beyond their limit, the fullest first."""
    rows = selection.rows(
        f"""SELECT time, model, feature, customer, status, id, used AS tokens, input_room, fullness
            FROM {_FILLED} WHERE fullness >= {NEAR} ORDER BY fullness DESC, id LIMIT {most:d}"""
    )
    return Table("fullest-requests", _REQUEST_COLUMNS, rows)


def _fullness_chart(selection: Selection) -> Chart:
    """Count the requests in each tenth of their room, and last those beyond it."""
    rows = selection.rows(
        f"""SELECT if(fullness > 1, {_BANDS}, least(floor(fullness * {_BANDS}), {_BANDS - 1})) AS band, count(*) AS n
            FROM {_FILLED} WHERE fullness IS NOT NULL GROUP BY band"""
    )
    counts, step = {row["band"]: row["n"] for row in rows}, 100 // _BANDS
    titles = [*(f"{band * step}–{(band + 1) * step}%" for band in range(_BANDS)), "Over"]
    colours = [LIMIT_COLOUR if band >= NEAR * _BANDS else ACCENT_COLOUR for band in range(_BANDS + 1)]
    bars = Series("Requests", {title: counts.get(band, 0) for band, title in enumerate(titles)}, colours)
    return Chart("Requests by room used", "number", [bars], figures=[number(n) for n in bars.points.values()])


def _headline(total: Row) -> str:
    rejected = f"{number(total['rejected'])} {'was' if total['rejected'] == 1 else 'were'} rejected as too long"
    if not total["with_limit"]:
        return f"No limit is known for these requests, and {rejected}."
    if total["near_limit"] or total["rejected"]:
        return f"{plural(total['near_limit'], 'request')} used {NEAR:.0%} or more of the room, and {rejected}."
    subject = "No request"
    if total["with_limit"] < total["requests"]:
        subject = f"Of {plural(total['with_limit'], 'request')} with a known limit, none"
    return f"{subject} came near its limit: the fullest used {percent(total['fullness_max'])} of its room."


def _details(total: Row) -> list[str]:
    details = []
    fitted = plural(total["fitted"], "fitted request")
    if total["trimmed"]:
        dropped = f", and {plural(total['dropped_passages'], 'passage')} dropped" if total["dropped_passages"] else ""
        details.append(f"Passages were cut in {total['trimmed']:,} of {fitted}{dropped}.")
        if total["coverage_min"] is not None:
            mean, worst = percent(total["coverage_mean"]), percent(total["coverage_min"])
            details.append(
                f"Coverage, the share of a request's passages that was sent, is {mean} on average and {worst} at worst."
            )
    elif total["fitted"]:
        details.append(f"None of {fitted} lost any of its passages.")
    if total["rate_limited"]:
        details.append(f"{plural(total['rate_limited'], 'request')} met a rate limit, which is not the window.")
    if 0 < total["with_limit"] < total["requests"]:
        details.append(f"The limit is known for {total['with_limit']:,} of {total['requests']:,} requests.")
    return details
