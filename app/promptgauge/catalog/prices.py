"""What usage costs: genai-prices' dated rates, or the user's own."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from promptgauge.catalog.model import Model
from promptgauge.formats.reported import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_BATCH_SHARE = Decimal("0.5")


class Cost(NamedTuple):
    usd: Decimal
    source: str  # whose prices these are
    assumed_batch: bool = False  # no batch rate is listed, so the documented 50% was applied


def cost(model: Model, usage: Usage, *, time: datetime | None = None, batch: bool = False) -> Cost | None:
    """The cost of one request, never of a sum: a long-context rate applies to a whole request. None if unknown."""
    if usage.input_tokens is None and usage.output_tokens is None:
        return None
    listing = None if model.own_prices else _listing(model.price_names)
    if not (model.own_prices or listing):
        return None
    import genai_prices
    from genai_prices.types import ModelPrice

    read, long_lived = usage.cache_read_tokens or 0, usage.cache_write_1h_tokens or 0
    written = max(usage.cache_write_tokens or 0, long_lived)
    used = genai_prices.Usage(
        input_tokens=max(usage.input_tokens or 0, read + written),
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=long_lived,
        output_tokens=usage.output_tokens or 0,
    )
    if listing is None:
        rates = {"cache_write": (model.own_prices or {})["input"], **(model.own_prices or {})}
        full = ModelPrice(**{f"{kind}_mtok": rate for kind, rate in rates.items()}).calc_price(used)["total_price"]
        return Cost(full * _BATCH_SHARE if batch else full, "your own prices", batch)
    provider, listed = listing
    time = time or datetime.now(UTC)
    full = listed.calc_price(used, provider, genai_request_timestamp=time).total_price
    if not batch:
        return Cost(full, provider.name)
    batched = listed.calc_price(used, provider, genai_request_timestamp=time, price_context={"processing": "batch"})
    # genai-prices silently gives the full price for dates and models that have no batch rate.
    if batched.total_price < full:
        return Cost(batched.total_price, provider.name)
    return Cost(full * _BATCH_SHARE, provider.name, assumed_batch=True)


def listed_window(price_names: tuple[tuple[str, str], ...]) -> int | None:
    listing = _listing(price_names)
    return listing[1].context_window if listing else None


@lru_cache(maxsize=1024)
def _listing(price_names: tuple[tuple[str, str], ...]) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    for provider_id, name in price_names:
        try:
            provider, listed = get_snapshot().find_provider_model(name, None, provider_id, None)
        except LookupError:
            continue
        return provider, listed
    return None
