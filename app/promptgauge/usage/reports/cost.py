"""Where the money goes. A cost is the provider's usage at the prices of its date, never an estimate."""

import math

from promptgauge.display import percent, plural, usd
from promptgauge.errors import InputError
from promptgauge.usage.reports.selection import REQUESTS, Selection, group_key, group_value
from promptgauge.usage.schema import Row

INVOICE_AIM = 0.02

# A request that failed before using anything costs nothing. Any other without a cost is unpriced.
_UNPRICED = "(cost_usd IS NULL AND (status IS DISTINCT FROM 'error' OR input_tokens > 0 OR output_tokens > 0) IS TRUE)"
_NO_DOCUMENTS = {"documents": 0, "per_document_mean_usd": None, "per_document_p95_usd": None}


def _claim(name: str, column: str) -> str:
    """What an estimate would have claimed, and how far that is from the cost of the same requests."""
    both = f"FILTER ({column} NOT NULL AND cost_usd NOT NULL)"
    return f"""
        count(*) {both} AS {name}_requests,
        sum({column}) {both} AS {name}_usd,
        {name}_usd / nullif(sum(cost_usd) {both}, 0) - 1 AS {name}_gap"""


_SPENT = f"coalesce(sum({REQUESTS}), 0) AS requests, sum(cost_usd) AS cost_usd"
_LEFT_OUT = f"coalesce(sum({REQUESTS}) FILTER {_UNPRICED}, 0) AS unpriced"
_MEASURES = f"""
    {_SPENT},
    sum(cost_usd) FILTER (requests NOT NULL) / nullif(sum(requests) FILTER (cost_usd NOT NULL), 0) AS per_request_usd,
    sum(input_tokens) AS input_tokens,
    sum(output_tokens) AS output_tokens,
    sum(cache_read_tokens) AS cache_read_tokens,
    sum(uncached_cost_usd - cost_usd) AS cache_savings_usd,
    {_LEFT_OUT},
    sum(logged_cost_usd) AS logged_cost_usd,
    count(*) FILTER (unreported) AS unreported,
    count(*) FILTER (batch_assumed) AS batch_assumed,
    {_claim("estimated", "estimated_cost_usd")},
    {_claim("app_estimate", "app_estimate_cost_usd")}
"""


def cost(selection: Selection, by: str | None = None, *, invoice: float | None = None) -> list[Row]:
    """The dearest group first. `cost_usd` leaves out the `unpriced` requests, and is None if all are."""
    if invoice is not None and by is not None:
        raise InputError("An invoice is compared with the total, so leave out `by`.")
    groups = selection.grouped(_MEASURES, by, order="sum(cost_usd)")
    documents = _per_document(selection, by)
    rows = [group | documents.get(group[by] if by else None, _NO_DOCUMENTS) for group in groups]
    return rows if invoice is None else [row | {"invoice_gap": invoice_gap(row["cost_usd"], invoice)} for row in rows]


def spending(selection: Selection, by: str) -> list[Row]:
    """Only the `requests`, `cost_usd` and `unpriced` of `cost`, in a fraction of its time."""
    return selection.grouped(f"{_SPENT}, {_LEFT_OUT}", by, order="sum(cost_usd)")


def invoice_gap(total: float | None, invoice: float) -> float | None:
    """Negative where the log accounts for less than the invoice."""
    if not (math.isfinite(invoice) and invoice > 0):
        raise InputError(f"The invoice total should be dollars above 0, not {invoice}.")
    return None if total is None else total / float(invoice) - 1


def dearest(selection: Selection, by: str, most: int) -> list[Row]:
    """The first rows of `cost`, in brief, without making a row for each of a million documents."""
    return selection.rows(
        f"""SELECT {group_key(by)} AS {by}, {_SPENT},
                   sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, {_LEFT_OUT}
            FROM selected WHERE {by} NOT NULL GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT $most""",
        most=most,
    )


def unpriced_models(selection: Selection) -> list[Row]:
    """The models whose usage is known and whose price is not, the most used first."""
    source = "(FROM selected WHERE cost_usd IS NULL AND (input_tokens > 0 OR output_tokens > 0))"
    return selection.grouped(f"sum({REQUESTS}) AS unpriced", "model", order="unpriced", source=source)


def _per_document(selection: Selection, by: str | None) -> dict[str | None, Row]:
    """A document costs the sum of its requests. One with an unpriced request is left out, not understated."""
    rows = selection.rows(
        f"""SELECT grouped, count(*) AS documents, avg(usd) AS per_document_mean_usd,
                   quantile_cont(usd, 0.95) AS per_document_p95_usd
            FROM (
                SELECT {group_key(by)} AS grouped, sum(cost_usd) AS usd FROM selected WHERE document NOT NULL
                GROUP BY grouped, document HAVING usd NOT NULL AND NOT bool_or({_UNPRICED})
            ) GROUP BY grouped"""
    )
    return {group_value(row.pop("grouped"), by): row for row in rows}


def cautions(total: Row) -> list[str]:
    """What a total leaves out or assumes."""
    notes = {
        "unpriced": "Unpriced, and so not in the total: {}.",
        "unreported": "Ended without final usage, so the cost may be too low: {}.",
        "batch_assumed": "Priced at the documented half rate, as no batch rate is listed: {}.",
    }
    return [note.format(plural(total[name], "request")) for name, note in notes.items() if total[name]]


def claims(total: Row) -> list[str]:
    """What the estimates would have said, beside the cost."""
    whose = {"estimated": "promptgauge's", "app_estimate": "the application's"}
    found = [
        f"For {plural(total[f'{name}_requests'], 'request')}, {owner} estimates would have claimed "
        f"{usd(total[f'{name}_usd'])}, which is {percent(total[f'{name}_gap'], signed=True)} against their cost."
        for name, owner in whose.items()
        if total[f"{name}_requests"]
    ]
    if total["logged_cost_usd"] is not None:
        found.append(f"The imported logs' own cost figures come to {usd(total['logged_cost_usd'])}.")
    return found


def describe_invoice(gap: float | None) -> str:
    if gap is None:
        return "Nothing here is priced, so it cannot be compared with the invoice."
    sentence = f"The log is {percent(abs(gap))} {'below' if gap < 0 else 'above'} the invoice"
    if abs(gap) <= INVOICE_AIM:
        return f"{sentence}: within the aim of {INVOICE_AIM:.0%}."
    causes = "unlogged or unpriced requests, tax, or tool fees" if gap < 0 else "discounts, or batch use not marked so"
    return f"{sentence}, and the aim is {INVOICE_AIM:.0%}. Check the period, then look for {causes}."
