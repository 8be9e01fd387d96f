"""The rates behind a quotation, so that its sums can be checked."""

from itertools import groupby
from typing import NamedTuple

from promptgauge.core.display import token_range
from promptgauge.documents.costs import Quotation
from promptgauge.documents.quoting import MillionRates


class RatesUsed(NamedTuple):
    model: str
    calls: str  # which calls are billed at them
    rates: MillionRates


def rates_used(quotation: Quotation) -> list[RatesUsed]:
    """List each priced model's rates. It has several rows where long calls are billed at higher ones."""
    found = []
    for summary in quotation.summaries:
        quotes = [each for each in quotation.quotes if each.model == summary.model]
        sizes = sorted({size for each in quotes for size in each.call_sizes})
        rates_at = quotes[0].pricer.rates
        if rates := rates_at(sizes[0]):
            if rates == rates_at(sizes[-1]):
                found.append(RatesUsed(summary.model, "Every call", rates))
                continue
            for tier, group in groupby(sizes, rates_at):
                alike = list(group)
                calls = f"Calls of {token_range(alike[0], alike[-1])} input tokens"
                found.append(RatesUsed(summary.model, calls, tier or rates))
    return found
