"""Where the money goes. A cost is the provider's usage at the prices of its date, never an estimate."""

import math

from promptgauge.core.display import percent, plural, usd_total
from promptgauge.core.errors import InputError
from promptgauge.recording.schema import Row
from promptgauge.reports.grouping import By, Groups
from promptgauge.reports.selection import REQUESTS, Selection

INVOICE_AIM = 0.02

# A request that failed before using anything costs nothing. Any other without a cost is unpriced.
_USED = "coalesce(input_tokens, 0) + coalesce(output_tokens, 0) > 0"
_UNPRICED = f"cost_usd IS NULL AND (coalesce(status, '') <> 'error' OR {_USED})"
_UNITS = ("document", "run")  # what a cost is also given for each of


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
    {requests_where(_UNPRICED)} AS unpriced,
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


def cost(selection: Selection, by: By = None) -> list[Row]:
    """Give each group's cost, the dearest first. `cost_usd` leaves out the `unpriced`, and is None if all are."""
    selection = selection.by(by)
    return selection.grouping.named(costs(selection))


def costs(selection: Selection) -> Groups:
    """Give the figures of `cost`, for others to be added to."""
    groups = selection.groups(_MEASURES, order="sum(cost_usd)")
    for unit in _UNITS:
        found = _per(selection, unit)
        nothing = {f"{unit}s": 0, f"per_{unit}_mean_usd": None, f"per_{unit}_p95_usd": None}
        for key, figures in groups.items():
            figures.update(found.get(key, nothing))
    return groups


def spending(selection: Selection, by: By = None, most: int = 0) -> list[Row]:
    """Give only the `requests`, `cost_usd`, `unpriced` and `with_cost_note` of `cost`, in a fraction of its time."""
    return selection.by(by).report(SPENT, order="sum(cost_usd)", most=most)


def dearest(selection: Selection, unit: str, most: int) -> list[Row]:
    """Give the dearest documents or runs in brief, without making a row for each of a million."""
    source = "(SELECT * FROM selected WHERE key_0 IS NOT NULL)"
    return selection.by(unit).report(f"{SPENT}, {_TOKENS}", order="sum(cost_usd)", source=source, most=most)


def unpriced_models(selection: Selection) -> list[Row]:
    """List the models whose usage is known and whose price is not, the most used first."""
    source = f"(SELECT * FROM selected WHERE cost_usd IS NULL AND {_USED})"
    return selection.by("model").report(f"sum({REQUESTS}) AS unpriced", order="unpriced", source=source)


def cost_notes(selection: Selection, most: int = 3) -> list[str]:
    """Say why costs may be incomplete or assumed, the commonest reason first."""
    rows = selection.rows(
        f"""SELECT cost_note, sum({REQUESTS}) AS noted FROM selected WHERE cost_note IS NOT NULL
            GROUP BY cost_note ORDER BY noted DESC, cost_note LIMIT {most:d}"""
    )
    return [f"{plural(row['noted'], 'request')}: {row['cost_note'].rstrip('.')}." for row in rows]


def invoice_gap(total: float | None, invoice: float) -> float | None:
    """Give the total over the invoice, less 1. It is negative where the log accounts for less."""
    if not (math.isfinite(invoice) and invoice > 0):
        raise InputError(f"The invoice total should be dollars above 0, not {invoice}.")
    return None if total is None else total / float(invoice) - 1


def _per(selection: Selection, unit: str) -> Groups:
    """A document or a run costs the sum of its requests. One with an unpriced request is left out, not understated."""
    keys = ", ".join([*selection.grouping.keys, unit])
    return selection.groups(
        f"count(*) AS {unit}s, avg(usd) AS per_{unit}_mean_usd, p95(usd) AS per_{unit}_p95_usd",
        source=f"""(
            SELECT {keys}, sum(cost_usd) AS usd FROM selected WHERE {unit} IS NOT NULL
            GROUP BY {keys} HAVING usd IS NOT NULL AND NOT max({_UNPRICED})
        )""",
    )


def cautions(total: Row) -> list[str]:
    """Say what a total leaves out or assumes."""
    notes = {
        "unpriced": "Unpriced, and so not in the total: {}.",
        "with_cost_note": "With a note that the cost may be incomplete or assumed: {}.",
        "unreported": "Ended without final usage, so the cost may be too low: {}.",
        "batch_assumed": "Priced at the documented half rate, as no batch rate is listed: {}.",
    }
    return [note.format(plural(total[name], "request")) for name, note in notes.items() if total.get(name)]


def claims(total: Row) -> list[str]:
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


def describe_invoice(gap: float | None) -> str:
    """Say how far the log is from the invoice, and where to look if that is too far."""
    if gap is None:
        return "Nothing here is priced, so it cannot be compared with the invoice."
    sentence = f"The log is {percent(abs(gap))} {'below' if gap < 0 else 'above'} the invoice"
    if abs(gap) <= INVOICE_AIM:
        return f"{sentence}: within the aim of {INVOICE_AIM:.0%}."
    causes = "unlogged or unpriced requests, tax, or tool fees" if gap < 0 else "discounts, or batch use not marked so"
    return f"{sentence}, and the aim is {INVOICE_AIM:.0%}. Check the period, then look for {causes}."


def describe_cost(row: Row) -> str:
    """Write a group's cost, with a mark if it leaves requests out."""
    if row["cost_usd"] is None:
        return "unpriced" if row["unpriced"] else usd_total(0)
    return f"{usd_total(row['cost_usd'])} + unpriced" if row["unpriced"] else usd_total(row["cost_usd"])
