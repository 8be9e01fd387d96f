"""What a call costs. Recording, streams and imports all get their figure by these rules."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from typing import NamedTuple

from promptgauge.catalog import names, price_updates, user_models
from promptgauge.catalog.logged_names import billed_as, known_model, model_name
from promptgauge.catalog.model import Model
from promptgauge.catalog.price_lists import PriceList, price_list
from promptgauge.catalog.tariffs import DOCUMENTED, Terms, tariff
from promptgauge.catalog.units import buckets, units
from promptgauge.core.response import Iteration, Response, Usage

NO_PRICE_CURE = "Run `promptgauge models update` for the latest prices, or give your own in models.toml."
UNREAD_NOTE = "This usage is missing or not understood, so it is left out: {}."

# The hosts that state what they billed for each call, by the names that logs give them.
_STATING_HOSTS = {"openrouter": "OpenRouter", "perplexity": "Perplexity"} | dict.fromkeys(
    ("x-ai", "x_ai", "xai"), "xAI"
)
MAY_BE_FREE = "OpenRouter's bill"  # in any other, a cost of nothing is taken for none
_AMOUNTS = ("cache_read_usd", "cache_write_usd", "input_usd", "output_usd", "fees_usd", "uncached_usd")


class Cost(NamedTuple):
    """Dollars. The first five amounts add up to `usd`."""

    cache_read_usd: Decimal
    cache_write_usd: Decimal
    input_usd: Decimal  # the input that was neither read from the cache nor written to it
    output_usd: Decimal
    fees_usd: Decimal  # for searches, other tools and the request itself; and all of a bill that the list can't divide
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
    usage: Usage | None = None,
) -> Cost | None:
    """Price one call: at what its host says it billed, else by the list. None if neither gives a figure.

    Args:
        requested: The name that the request gave. A `Model` sets the prices, whichever model answered.
        provider: Who served the call, where neither the response nor a name shows it.
        time: Defaults to the response's, else now.
        requests: How many calls the usage sums. Its rate is that of the mean call, or the ordinary one if None.
        usage: Prices the call as if it had used this, at the same ratio of the bill to the list.
    """
    provider = provider or response.provider
    when = time or response.time or datetime.now(UTC)
    terms = Terms(batch, response.service_tier, response.region)
    name: str | None
    if isinstance(requested, Model):
        name, asked, prices = requested.name, requested.name, price_list(requested.name, requested, provider)
    else:
        name, asked = model_name(requested, response.model), requested or ""
        prices = prices_of(name, asked, provider)

    def by_list(call: Response) -> Cost | None:
        total = _cost(prices, call.answer_usage, when, terms, requests)
        if total is None:
            return None
        for iteration in call.iterations:
            its = prices if iteration.model in (None, call.model) else prices_of(iteration.model, asked, provider)
            total = _with_iteration(total, iteration, _cost(its, iteration.usage, when, terms))
        return _noted(total, [UNREAD_NOTE.format(", ".join(call.unread))]) if call.unread else total

    listed = by_list(response if usage is None else replace(response, usage=usage))
    bill = None if response.stated_cost_usd is None else bill_of(name, asked, provider)
    if not (bill and (response.stated_cost_usd or bill == MAY_BE_FREE)):
        return listed
    stated, actual = Decimal(str(response.stated_cost_usd)), listed if usage is None else by_list(response)
    if listed and actual and actual.usd:
        amounts = [getattr(listed, amount) * stated / actual.usd for amount in _AMOUNTS]
        return Cost._make((*amounts, bill, False, frozenset()))
    nothing = Decimal(0)
    return Cost(nothing, nothing, nothing, nothing, stated, stated, bill) if usage is None else listed


def bill_of(name: str | None, requested: str | None, provider: str | None) -> str | None:
    """Name the bill that a call's stated cost is from. None where it is only a log's own estimate, or is overruled."""
    if not name:
        return None
    host = (provider or names.split(requested or name).host or names.split(name).host).lower()
    prices = prices_of(name, requested, None)
    # OpenAI's client is often pointed at these hosts. OpenRouter's list also stands in for other sellers' lists.
    if prices and host in ("", "openai") and prices.provider_id != "openrouter":
        host = prices.provider_id
    return f"{_STATING_HOSTS[host]}'s bill" if host in _STATING_HOSTS and not (prices and prices.own) else None


def cost(model: Model, usage: Usage, *, time: datetime | None = None, batch: bool = False) -> Cost | None:
    """Price one request's usage on `model`. Never pass a sum: a long-context rate applies to a whole request."""
    return _cost(price_list(model.name, model), usage, time or datetime.now(UTC), Terms(batch))


def edition() -> str:
    """Give a fingerprint that changes when any price may have. Stored rows are then priced again."""
    own = {name: (entry.get("like"), entry.get("price")) for name, entry in user_models.load().models.items()}
    downloaded = price_updates.digest(price_updates.saved())
    return sha256(repr((_shipped_edition(), downloaded, sorted(own.items()))).encode()).hexdigest()


@cache
def _shipped_edition() -> tuple[str, ...]:
    return version("promptgauge"), version("genai-prices"), DOCUMENTED.read_text(encoding="utf-8")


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


def _with_iteration(total: Cost, iteration: Iteration, more: Cost | None) -> Cost:
    if more is None:
        return _noted(total, [f"An iteration on {iteration.model or 'this model'} has no price, so it is left out."])
    sums = {amount: getattr(total, amount) + getattr(more, amount) for amount in _AMOUNTS}
    return _noted(total._replace(**sums), more.notes)


def _noted(cost: Cost, notes: Iterable[str]) -> Cost:
    return cost._replace(notes=cost.notes.union(notes))
