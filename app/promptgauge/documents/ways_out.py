"""The three ways out for a document that does not fit: trim it, chunk it, or use a larger model."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from promptgauge.catalog import known_models
from promptgauge.core.ranges import Range
from promptgauge.documents.chunking import Chunked, capacity, in_chunks
from promptgauge.documents.costs import Quotation, Quote, quote
from promptgauge.documents.quoting import CallPricer


class Trimmed(NamedTuple):
    kept: float  # the share of the document
    cost: Range[float] | None


class WaysOut(NamedTuple):
    """A way is None where it would not work."""

    stuck: Quote
    trimmed: Trimmed | None
    chunked: Chunked | None
    larger: Quote | None


def ways_out(quotation: Quotation) -> list[WaysOut]:
    """Find the ways out for each document that does not fit a model, or may not."""
    fitting = defaultdict(list)
    for each in quotation.quotes:
        if each.verdict == "fits":
            fitting[each.document].append(each)
    siblings = cache(lambda pricer: _siblings(pricer, quotation))
    return [
        WaysOut(
            stuck,
            _trimmed(stuck),
            in_chunks(stuck.pricer, stuck.counted, stuck.answer),
            _cheapest(fitting[stuck.document]) or _on_first_that_fits(stuck, siblings(stuck.pricer)),
        )
        for stuck in quotation.quotes
        if stuck.verdict in ("over", "tight")
    ]


def _trimmed(stuck: Quote) -> Trimmed | None:
    pricer, alone = stuck.pricer, stuck.counted.alone
    if not (room := capacity(pricer, stuck.output)):
        return None
    kept = min(room / max((alone.high or alone.likely) - pricer.frame, 1), 1)
    sent = pricer.carrying(pricer.carried(alone), kept)
    return Trimmed(kept, pricer.cost(sent, stuck.answer))


def _cheapest(quotes: list[Quote]) -> Quote | None:
    return min(quotes, key=lambda each: (each.cost is None, each.cost and each.cost.likely), default=None)


def _siblings(own: CallPricer, quotation: Quotation) -> list[CallPricer]:
    """List the maker's roomier models with the same vocabulary, on which a count stands.

    The nearest in price is first.
    """

    def price(pricer: CallPricer) -> float:
        listing = pricer.listing()
        return float(listing.usd) if listing else 0

    roomier = [
        CallPricer(model, quotation.task, quotation.workload, quotation.calibration)
        for model in known_models()
        if (model.maker, model.vocabulary) == (own.model.maker, own.model.vocabulary)
        and (model.input_cap or model.window or 0) > (own.limits(0).room or 0)
    ]
    return sorted(filter(price, roomier), key=lambda pricer: abs(price(pricer) - price(own)))


def _on_first_that_fits(stuck: Quote, pricers: list[CallPricer]) -> Quote | None:
    if stuck.counted.as_file:  # each model bills pages by a rule of its own
        return None
    large_enough = (pricer for pricer in pricers if (pricer.limits(stuck.output).room or 0) >= stuck.input.low)
    quotes = (quote(stuck.document, stuck.profile, stuck.counted, pricer) for pricer in large_enough)
    return next((each for each in quotes if each.verdict == "fits"), None)
