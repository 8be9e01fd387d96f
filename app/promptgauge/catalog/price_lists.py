"""Whose prices apply to a model's name: the user's own, or a seller's in genai-prices."""

from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

from promptgauge.catalog import names, price_updates
from promptgauge.catalog.model import Model
from promptgauge.catalog.price_updates import Download

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

SELF_HOSTED = "self_hosted"  # the provider of a call to the user's own server, for which no seller's price applies

_SELF_HOSTED = {
    SELF_HOSTED,
    "ollama",
    "ollama_chat",
    "vllm",
    "hosted_vllm",
    "lm_studio",
    "lmstudio",
    "llamafile",
    "llamacpp",
}
# As LiteLLM, OpenTelemetry and the AI SDK spell them, where genai-prices takes them for another provider or for none.
_PROVIDER_IDS = {
    "azure.ai.openai": "azure",
    "azure_ai": "azure",
    "fireworks_ai": "fireworks",
    "x_ai": "x-ai",
    "togetherai": "together",
}


@dataclass(frozen=True, slots=True)
class PriceList:
    """One model's prices at all dates."""

    source: str  # the seller's name
    provider_id: str = ""  # genai-prices' ids
    model_id: str = ""
    listed: "ModelInfo | None" = field(default=None, compare=False)
    download: Download | None = None  # so that what is remembered of an earlier list is not used for this
    own: tuple[tuple[str, Decimal], ...] = ()  # the user's, in dollars per million tokens

    @property
    def varies_by_hour(self) -> bool:
        periods = self.listed.prices if self.listed and isinstance(self.listed.prices, list) else []
        return any(hasattr(period.constraint, "start_time") for period in periods)


def price_list(name: str, model: Model | None, provider: str | None = None) -> PriceList | None:
    """Find the prices of a logged name.

    `model` is what the catalog makes of it: many that it lacks have a price too.
    """
    if model and model.own_prices:
        return PriceList("your own prices", own=tuple(model.own_prices.items()))
    provider = (provider or "").lower()
    if provider in _SELF_HOSTED or name.partition("/")[0].lower() in _SELF_HOSTED:
        return None
    spelling = names.split(name)
    served_by = _PROVIDER_IDS.get(provider, provider)
    # A maker's name adds nothing to what the catalog knows, and is also what a row with no provider is given.
    tried = [(served_by, spelling.hosted)] if provider and not (model and provider == model.maker.lower()) else []
    if model:
        tried += model.price_names
    else:
        tried += [(spelling.host, spelling.hosted), (name.partition("/")[0], spelling.bare), ("", spelling.bare)]
    download = price_updates.saved()
    listing = _listing(tuple(tried), download) or (
        None if model or provider else _only_listing(spelling.bare, download)
    )
    return PriceList(listing[0].name, listing[0].id, listing[1].id, listing[1], download) if listing else None


def listed_window(price_names: tuple[tuple[str, str], ...]) -> int | None:
    """Find the window that genai-prices lists for the first of these names that it has."""
    listing = _listing(price_names, price_updates.saved())
    return listing[1].context_window if listing else None


@lru_cache(maxsize=1024)
def _listing(
    price_names: tuple[tuple[str, str], ...], download: Download | None
) -> "tuple[Provider, ModelInfo] | None":
    """Find the first (provider, model) that genai-prices lists. With no provider, it goes by the model's name."""
    for (provider_id, name), snapshot in product(price_names, price_updates.snapshots(download)):
        with suppress(LookupError):
            return snapshot.find_provider_model(name, None, provider_id or None, None)
    return None


@lru_cache(maxsize=1024)
def _only_listing(name: str, download: Download | None) -> "tuple[Provider, ModelInfo] | None":
    """Find the one seller of a model.

    Where several providers sell a model, the name does not say whose price applies, unless OpenAI or
    Perplexity made it.
    """
    sellers = [seller for snapshot in reversed(price_updates.snapshots(download)) for seller in snapshot.providers]
    found = {seller.id: (seller, listed) for seller in sellers for listed in seller.models if listed.id == name}
    return found.popitem()[1] if len(found) == 1 else found.get("openai") or found.get("perplexity")
