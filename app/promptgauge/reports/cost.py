"""Where the money goes. A cost is the provider's usage at the prices of its date, never an estimate."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.core.display import ACCENT_COLOUR, NEUTRAL_COLOUR, percent, plural, signed_usd, usd, usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.report import MAX_BARS, UNLABELLED, Chart, Column, KeyFigure, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import PERIODS, By, Groups, group_columns, noun, table_name
from promptgauge.reports.selection import REQUESTS, Selection, case_notes, rounding_notes

INVOICE_AIM = 0.02
UNITS = ("document", "run")  # what a cost is also given for each of
_MAX_ACROSS = 14  # values of a second grouping, beyond which a list of the pairs is easier to read
_MODELS_NAMED = 5

# A request that failed before using anything costs nothing. Any other without a cost is unpriced.
_USED = "coalesce(input_tokens, 0) + coalesce(output_tokens, 0) > 0"
UNPRICED = f"cost_usd IS NULL AND (coalesce(status, '') <> 'error' OR {_USED})"


def requests_where(condition: str) -> str:
    """Give the SQL that counts the requests which meet a condition. FILTER would copy every other measure's input."""
    return f"coalesce(sum(if({condition}, {REQUESTS}, 0)), 0)"


def _claim(name: str, column: str) -> str:
    """Give the SQL for what an estimate would have claimed, and how far that is from the same requests' cost."""
    both = f"{column} + cost_usd IS NOT NULL"
    return f"""
        count({column} + cost_usd) AS {name}_requests,
        sum(if({both}, {column}, NULL)) AS {name}_usd,
        {name}_usd / nullif(sum(if({both}, cost_usd, NULL)), 0) - 1 AS {name}_gap"""


SPENT = f"""
    coalesce(sum({REQUESTS}), 0) AS requests,
    sum(cost_usd) AS cost_usd,
    {requests_where(UNPRICED)} AS unpriced,
    {requests_where("cost_note IS NOT NULL")} AS with_cost_note"""
_TOKENS = "sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens"
_MEASURES = f"""
    {SPENT},
    sum(if(requests IS NULL, NULL, cost_usd)) / nullif(sum(if(cost_usd IS NULL, NULL, requests)), 0) AS per_request_usd,
    {_TOKENS},
    sum(cache_read_tokens) AS cache_read_tokens,
    sum(cache_read_tokens) / nullif(sum(input_tokens), 0) AS cache_hit_rate,
    sum(uncached_cost_usd - cost_usd) AS cache_savings_usd,
    sum(logged_cost_usd) AS logged_cost_usd,
    count(nullif(unreported, false)) AS unreported,
    count(nullif(batch_assumed, false)) AS batch_assumed,
    {_claim("estimated", "estimated_cost_usd")},
    {_claim("app_estimate", "app_estimate_cost_usd")}
"""
_SPENT_COLUMNS = [Column("requests", "Requests"), Column("cost_usd", "Cost", "total")]
_TOKEN_COLUMNS = [Column("input_tokens", "Input tokens"), Column("output_tokens", "Output tokens")]
# These and the next are shown where the total has the figure.
_GAP_COLUMNS = [Column("unpriced", "Unpriced requests"), Column("with_cost_note", "With a cost note")]
_OPTIONAL_COLUMNS = [
    Column("per_request_usd", "Per request", "usd"),
    Column("documents", "Documents"),
    Column("per_document_mean_usd", "Per document", "usd"),
    Column("runs", "Runs"),
    Column("per_run_mean_usd", "Per run", "usd"),
    Column("cache_hit_rate", "Cache hit rate", "percent"),
    Column("cache_savings_usd", "Saved by caching", "total"),
    *_GAP_COLUMNS,
]


def cost(selection: Selection, by: By = None) -> list[Row]:
    """Give each group's cost, the dearest first. `cost_usd` leaves out the `unpriced`, and is None if all are."""
    selection = selection.by(by)
    return selection.grouping.named(costs(selection))


def costs(selection: Selection) -> Groups:
    """Give the figures of `cost`, for others to be added to."""
    groups = selection.groups(_MEASURES, order="sum(cost_usd)")
    for unit in UNITS:
        found = _per(selection, unit)
        nothing = {f"{unit}s": 0, f"per_{unit}_mean_usd": None, f"per_{unit}_p95_usd": None}
        for key, figures in groups.items():
            figures.update(found.get(key, nothing))
    return groups


def spending(selection: Selection, by: By = None, most: int = 0) -> list[Row]:
    """Give only the `requests`, `cost_usd`, `unpriced` and `with_cost_note` of `cost`, in a fraction of its time."""
    return selection.by(by).report(SPENT, order="sum(cost_usd)", most=most)


def invoice_gap(total: float | None, invoice: float) -> float | None:
    """Give the total over the invoice, less 1. It is negative where the log accounts for less."""
    if not (math.isfinite(invoice) and invoice > 0):
        raise InputError(f"The invoice total should be dollars above 0, not {invoice}.")
    return None if total is None else total / float(invoice) - 1


def cost_report(selection: Selection, by: By = None) -> Report:
    """Say what the requests cost, with a table of the groups. Two groupings are crossed, the second along the top."""
    grouped = selection.by(by)
    names, (total,) = grouped.grouping.names, cost(selection)
    rows: list[Row] = []
    chart = table = None
    if len(names) == 2:
        rows = spending(selection, names)
        table = _crossed(rows, total, *names)
    elif names:
        rows = cost(selection, names)
        columns = [*group_columns(*names), *_SPENT_COLUMNS, *_TOKEN_COLUMNS, *_present(_OPTIONAL_COLUMNS, total)]
        table = Table(table_name("cost", names), columns, rows, total)
    headline = describe_total(total)
    if len(names) == 1 and rows:
        chart = cost_bars(rows, *names)
        top = max(rows, key=lambda row: row["cost_usd"] or 0)
        if len(rows) > 1 and top[names[0]] and total["cost_usd"]:
            share = percent((top["cost_usd"] or 0) / total["cost_usd"])
            headline += f" The dearest {noun(*names)} is {top[names[0]][:60]}, with {share}."
    doubts = [*cost_cautions(selection, total), *case_notes(grouped)]
    said = notices(cost=doubts, note=[*_claims(total), *rounding_notes(selection)])
    return Report(headline, notices=said, figures=key_figures(total), chart=chart, table=table)


def dearest_report(selection: Selection, unit: str, most: int) -> Report | None:
    """List the dearest documents or runs in brief, without making a row for each of a million."""
    source = "(SELECT * FROM selected WHERE key_0 IS NOT NULL)"
    rows = selection.by(unit).report(f"{SPENT}, {_TOKENS}", order="sum(cost_usd)", source=source, most=most)
    if not rows:
        return None
    gaps = [column for column in _GAP_COLUMNS if any(row[column.key] for row in rows)]
    columns = [*group_columns(unit), _SPENT_COLUMNS[0], Column("cost_usd", "Cost", "usd"), *_TOKEN_COLUMNS, *gaps]
    cut = [f"The dearest {most:,}. `promptgauge usage cost --by {unit}` lists them all."] * (len(rows) == most)
    table = Table(f"cost-by-{unit}", columns, rows)
    return Report(f"Cost per {unit}, the dearest first", notices=notices(note=cut), table=table)


def invoice_report(selection: Selection, invoice: float) -> Report:
    """Say how far the log is from an invoice's total, and where to look if that is too far."""
    gap = invoice_gap(spending(selection)[0]["cost_usd"], invoice)
    if gap is None:
        return Report("Nothing here is priced, so it cannot be compared with the invoice.")
    sentence = f"The log is {percent(abs(gap))} {'below' if gap < 0 else 'above'} the invoice"
    if abs(gap) <= INVOICE_AIM:
        return Report(f"{sentence}: within the aim of {INVOICE_AIM:.0%}.")
    causes = "unlogged or unpriced requests, tax, or tool fees" if gap < 0 else "discounts, or batch use not marked so"
    return Report(
        f"{sentence}, and the aim is {INVOICE_AIM:.0%}.",
        [f"Check the period, then look for {causes}. Reconciling with the provider's export names the cause."],
    )


def describe_total(total: Row) -> str:
    """Say how many requests cost how much."""
    if total["cost_usd"] is None:
        return f"No cost is known for {plural(total['requests'], 'request')}."
    priced = plural(total["requests"] - total["unpriced"], "priced request" if total["unpriced"] else "request")
    return f"{priced} cost {usd_total(total['cost_usd'])}."


def key_figures(total: Row) -> list[KeyFigure]:
    """Give the figures of a row of `cost` that it has, of those that stand beside its total."""
    figures = [KeyFigure("Per request", usd(total["per_request_usd"]))] * (total["per_request_usd"] is not None)
    for unit in UNITS:
        if total[f"{unit}s"]:
            p95 = f"19 in 20 at most {usd(total[f'per_{unit}_p95_usd'])}"
            figures.append(KeyFigure(f"Per {unit}", usd(total[f"per_{unit}_mean_usd"]), p95))
    if total["cache_hit_rate"] is not None:
        figures.append(KeyFigure("Cache hit rate", percent(total["cache_hit_rate"]), "of input tokens"))
    if total["cache_savings_usd"]:
        figures.append(KeyFigure("Saved by caching", usd_total(total["cache_savings_usd"]), "against no caching"))
    return figures


def cost_bars(rows: Sequence[Row], by: str) -> Chart:
    """Draw the dearest groups, or the latest periods in their order."""
    rows = rows[-MAX_BARS:] if by in PERIODS else rows[:MAX_BARS]
    costs = Series("Cost", {place: row["cost_usd"] or 0 for place, row in enumerate(rows)}, ACCENT_COLOUR)
    names = [row[by] or UNLABELLED for row in rows]
    return Chart(f"Cost by {noun(by)}", "total", [costs], names, [_describe_cost(row) for row in rows])


def steps_chart(steps: Mapping[str, float]) -> Chart:
    """Draw the way from one total, the first of `steps`, to another, the last, by the changes between them."""
    first, *changes, last = steps.values()
    colours = [ACCENT_COLOUR, *[NEUTRAL_COLOUR] * len(changes), ACCENT_COLOUR]
    bars = Series(
        "Cost", dict(enumerate(steps.values())), colours, starts=[0, *list(accumulate([first, *changes]))[:-1], 0]
    )
    return Chart("Cost", "total", [bars], list(steps), [usd_total(first), *map(signed_usd, changes), usd_total(last)])


def cautions(total: Row) -> list[str]:
    """Say what a total leaves out or assumes."""
    notes = {
        "unpriced": "Unpriced, and so not in the total: {}.",
        "with_cost_note": "With a note that the cost may be incomplete or assumed: {}.",
        "unreported": "Ended without final usage, so the cost may be too low: {}.",
        "batch_assumed": "Priced at the documented half rate, as no batch rate is listed: {}.",
    }
    return [note.format(plural(total[name], "request")) for name, note in notes.items() if total.get(name)]


def cost_cautions(selection: Selection, total: Row) -> list[str]:
    """Give `cautions`, with the models that have no price and the commonest of the cost notes."""
    found = cautions(total)
    if total["unpriced"]:
        source = f"(SELECT * FROM selected WHERE cost_usd IS NULL AND {_USED})"
        rows = selection.by("logged_model").groups(f"sum({REQUESTS}) AS n", order="n", source=source)
        if models := [(model or "no model")[:60] for (model,) in rows]:
            more = f" and {len(models) - _MODELS_NAMED:,} more" * (len(models) > _MODELS_NAMED)
            named = ", ".join(models[:_MODELS_NAMED])
            found.insert(1, f"No price is known for {named}{more}. {NO_PRICE_CURE}")
    if total["with_cost_note"]:
        noted = selection.rows(
            f"""SELECT cost_note, sum({REQUESTS}) AS noted FROM selected WHERE cost_note IS NOT NULL
                GROUP BY cost_note ORDER BY noted DESC, cost_note LIMIT 3"""
        )
        found += [f"{plural(row['noted'], 'request')}: {row['cost_note'].rstrip('.')}." for row in noted]
    return found


def _per(selection: Selection, unit: str) -> Groups:
    """A document or a run costs the sum of its requests. One with an unpriced request is left out, not understated."""
    keys = ", ".join([*selection.grouping.keys, unit])
    return selection.groups(
        f"count(*) AS {unit}s, avg(usd) AS per_{unit}_mean_usd, p95(usd) AS per_{unit}_p95_usd",
        source=f"""(
            SELECT {keys}, sum(cost_usd) AS usd FROM selected WHERE {unit} IS NOT NULL
            GROUP BY {keys} HAVING usd IS NOT NULL AND NOT max({UNPRICED})
        )""",
    )


def _crossed(rows: Sequence[Row], total: Row, down: str, across: str) -> Table:
    """Give a line for each `down` and a column for each `across`, or the pairs as they are if those are too many."""
    name, gaps, tops = table_name("cost", (down, across)), _present(_GAP_COLUMNS, total), _ordered(rows, across)
    if len(tops) > _MAX_ACROSS:
        return Table(name, [*group_columns(down, across), *_SPENT_COLUMNS, *gaps], rows, total)
    costs = {top: Column(f"cost {place}", top or UNLABELLED, "total") for place, top in enumerate(tops)}

    def line(cells: Sequence[Row]) -> Row:
        sums = {column.key: _summed([cell for cell in cells if cell[across] == top]) for top, column in costs.items()}
        return {**sums, "cost_usd": _summed(cells), **{gap.key: sum(cell[gap.key] for cell in cells) for gap in gaps}}

    lines: dict[Any, list[Row]] = {title: [] for title in _ordered(rows, down)}
    for row in rows:
        lines[row[down]].append(row)
    columns = [*group_columns(down), *costs.values(), Column("cost_usd", "Total", "total"), *gaps]
    return Table(name, columns, [{down: title, **line(cells)} for title, cells in lines.items()], line(rows))


def _summed(cells: Sequence[Row]) -> float | None:
    """Add up cells' costs: 0 where there are no cells, and None where none has a cost."""
    known = [cell["cost_usd"] for cell in cells if cell["cost_usd"] is not None]
    return sum(known) if known or not cells else None


def _ordered(rows: Sequence[Row], by: str) -> list[str | None]:
    totals: dict[str | None, float] = defaultdict(float)
    for row in rows:
        totals[row[by]] += row["cost_usd"] or 0
    return sorted(totals, key=lambda name: (name is None, name) if by in PERIODS else -totals[name])


def _present(columns: Sequence[Column], total: Row) -> list[Column]:
    return [column for column in columns if total[column.key]]


def _claims(total: Row) -> list[str]:
    """Say what the estimates would have claimed, beside the cost."""
    whose = {"estimated": "promptgauge's", "app_estimate": "the application's"}
    found = [
        f"For {plural(total[f'{name}_requests'], 'request')}, {owner} estimates would have claimed "
        f"{usd_total(total[f'{name}_usd'])}, which is {percent(total[f'{name}_gap'], signed=True)} against their cost."
        for name, owner in whose.items()
        if total[f"{name}_requests"]
    ]
    if total["logged_cost_usd"] is not None:
        found.append(f"The imported logs' own cost figures come to {usd_total(total['logged_cost_usd'])}.")
    return found


def _describe_cost(row: Row) -> str:
    """Write a group's cost, with a mark if it leaves requests out."""
    if row["cost_usd"] is None:
        return "unpriced" if row["unpriced"] else usd_total(0)
    return f"{usd_total(row['cost_usd'])} + unpriced" if row["unpriced"] else usd_total(row["cost_usd"])
