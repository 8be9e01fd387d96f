"""What a call costs. Recording, streams and imports all get their figure by these rules."""

from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from promptgauge.catalog.logged_names import billed_as, known_model, model_name
from promptgauge.catalog.model import Model
from promptgauge.catalog.price_lists import PriceList, price_list
from promptgauge.catalog.tariffs import Terms, tariff
from promptgauge.catalog.units import buckets, units
from promptgauge.core.response import Response, Usage

UNREAD_NOTE = "This usage is not understood, so it is left out: {}."

_AMOUNTS = ("cache_read_usd", "cache_write_usd", "input_usd", "output_usd", "fees_usd", "uncached_usd")


class Cost(NamedTuple):
    """Dollars. The first five amounts add up to `usd`."""

    cache_read_usd: Decimal
    cache_write_usd: Decimal
    input_usd: Decimal  # the input that was neither read from the cache nor written to it
    output_usd: Decimal
    fees_usd: Decimal  # for searches, other tools and the request itself
    uncached_usd: Decimal  # the whole call, had there been no cache
    source: str  # whose prices these are
    assumed_batch: bool = False  # no batch rate is listed, so the documented 50% was applied
    notes: frozenset[str] = frozenset()

    @property
    def usd(self) -> Decimal:
        return self.cache_read_usd + self.cache_write_usd + self.input_usd + self.output_usd + self.fees_usd

    @property
    def note(self) -> str | None:
        """Why the figure may be incomplete or assumed."""
        return " ".join(sorted(self.notes)) or None


def price(
    response: Response,
    requested: str | Model | None = None,
    *,
    provider: str | None = None,
    time: datetime | None = None,
    batch: bool = False,
    requests: int | None = 1,
) -> Cost | None:
    """Price one call. None if it has no usage, or its model no price.

    Args:
        requested: The name that the request gave. A `Model` sets the prices, whichever model answered.
        provider: Who served the call, where neither the response nor a name shows it.
        time: Defaults to the response's, else now.
        requests: How many calls the usage sums. Its rate is that of the mean call, or the ordinary one if None.
    """
    provider = provider or response.provider
    when = time or response.time or datetime.now(UTC)
    terms = Terms(batch, response.service_tier, response.region)
    if isinstance(requested, Model):
        asked, prices = requested.name, price_list(requested.name, requested, provider)
    else:
        asked = requested or ""
        prices = prices_of(model_name(requested, response.model), asked, provider)
    total = _cost(prices, response.answer_usage, when, terms, requests)
    if total is None:
        return None
    for iteration in response.iterations:
        is_own = iteration.model in (None, response.model)
        more = _cost(prices if is_own else prices_of(iteration.model, asked, provider), iteration.usage, when, terms)
        if more is None:
            unpriced = iteration.model or "this model"
            total = _noted(total, [f"An iteration on {unpriced} has no price, so it is left out."])
        else:
            sums = {amount: getattr(total, amount) + getattr(more, amount) for amount in _AMOUNTS}
            total = _noted(total._replace(**sums), more.notes)
    return _noted(total, [UNREAD_NOTE.format(", ".join(response.unread))]) if response.unread else total


def cost(model: Model, usage: Usage, *, time: datetime | None = None, batch: bool = False) -> Cost | None:
    """Price one request's usage on `model`. Never pass a sum: a long-context rate applies to a whole request."""
    return _cost(price_list(model.name, model), usage, time or datetime.now(UTC), Terms(batch))


def prices_of(name: str | None, requested: str | None, provider: str | None) -> PriceList | None:
    """Find the prices of a call that is logged under `name`."""
    if not name:
        return None
    name, provider = billed_as(name, requested, provider)
    return price_list(name, known_model(name), provider)


def _cost(prices: PriceList | None, usage: Usage, when: datetime, terms: Terms, calls: int | None = 1) -> Cost | None:
    if prices is None or (usage.input_tokens is None and usage.output_tokens is None):
        return None
    offer = tariff(prices, when, terms)
    if offer is None:
        return None
    counts = buckets(usage)
    counts["requests"] = 1 if calls is None else calls
    size = sum(count for name, count in counts.items() if units()[name].is_input) / calls if calls else 0
    rates = next(rates.usd for rates in reversed(offer.sizes) if size > rates.above)
    amounts = dict.fromkeys(_AMOUNTS, Decimal(0))
    for name, count in counts.items():
        unit = units()[name]
        amounts[f"{unit.share}_usd"] += count * rates[name]
        amounts["uncached_usd"] += count * rates[unit.uncached]
    notes = filter(None, [offer.note, *(offer.unit_notes.get(name) for name in counts)])
    return Cost._make((*amounts.values(), offer.source, offer.assumed_batch, frozenset(notes)))


def _noted(cost: Cost, notes: Iterable[str]) -> Cost:
    return cost._replace(notes=cost.notes.union(notes))
