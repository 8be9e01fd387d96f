"""The three ways out for a document that does not fit: trim it, chunk it, or use a larger model."""

from math import floor
from typing import NamedTuple

from promptgauge.catalog import known_models
from promptgauge.documents.chunking import Chunked, capacity, in_chunks
from promptgauge.documents.costs import Estimate, Quote, quote
from promptgauge.documents.measure import Tokens
from promptgauge.documents.quoting import Money, Quoter


class Trimmed(NamedTuple):
    kept: float  # the share of the document
    cost: Money | None


class WaysOut(NamedTuple):
    """Each is None where it would not work."""

    trimmed: Trimmed | None
    chunked: Chunked | None
    larger: Quote | None


def too_long(estimate: Estimate) -> list[Quote]:
    """The quotes that do not fit, or may not."""
    return [each for each in estimate.quotes if each.verdict in ("over", "tight")]


def ways_out(stuck: Quote, estimate: Estimate) -> WaysOut:
    chunked = in_chunks(stuck.quoter, stuck.counted.alone, stuck.answer)
    return WaysOut(_trimmed(stuck), chunked, _larger(stuck, estimate))


def _trimmed(stuck: Quote) -> Trimmed | None:
    quoter, alone = stuck.quoter, stuck.counted.alone
    if not (room := capacity(quoter, stuck.output)):
        return None
    kept = min(room / max((alone.high or alone.total) - quoter.frame, 1), 1)
    sent = Tokens(*(quoter.frame + floor(((tokens or alone.total) - quoter.frame) * kept) for tokens in alone))
    return Trimmed(kept, quoter.cost(quoter.request(sent), stuck.output))


def _larger(stuck: Quote, estimate: Estimate) -> Quote | None:
    """The cheapest of the chosen models that holds it; failing that, a sibling that costs about the same."""
    chosen = [each for each in estimate.quotes if each.document == stuck.document and each.verdict == "fits"]
    if chosen:
        return min(chosen, key=lambda each: (each.cost is None, each.cost and each.cost.usd))
    own = stuck.quoter.model
    # With the same vocabulary, the count that is at hand stands. A file's pages are billed by other rules.
    siblings = [
        quote(
            stuck.document,
            stuck.profile,
            stuck.counted,
            Quoter(model, estimate.task, estimate.plan, estimate.calibration),
        )
        for model in known_models()
        if (model.maker, model.vocabulary) == (own.maker, own.vocabulary)
        and (model.input_cap or model.window or 0) > stuck.input.total
        and not stuck.counted.as_file
    ]
    whole = stuck.quoter.cost(stuck.input, stuck.output)
    gaps = [
        (abs(each.cost.usd - (whole.usd if whole else 0)), each)
        for each in siblings
        if each.cost and each.verdict == "fits"
    ]
    return min(gaps, key=lambda pair: pair[0])[1] if gaps else None
