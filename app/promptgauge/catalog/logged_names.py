"""The model and the provider of a call that was made, from its request, its response and its address."""

import re
from typing import Any

from promptgauge.catalog import names, price_updates, user_models
from promptgauge.catalog.lookup import resolve
from promptgauge.catalog.model import Model
from promptgauge.core.errors import InputError

# The region is in the address of OpenAI's data-residency endpoints, and of Vertex's regions and multi-regions.
_REGIONAL = (
    ("openai", re.compile(r"https://([a-z]+)\.api\.openai\.com(?:[:/]|$)")),
    ("google", re.compile(r"https://([a-z0-9-]+)-aiplatform\.googleapis\.com(?:[:/]|$)")),
    ("google", re.compile(r"https://aiplatform\.([a-z]+)\.rep\.googleapis\.com(?:[:/]|$)")),
)


def known_model(name: str | None) -> Model | None:
    """Look up a name from a log. None if the catalog lacks it."""
    try:
        return resolve(name, chosen=False) if name else None
    except InputError:
        return None


def model_name(asked: Any, answered: Any) -> str | None:
    """Choose the name to log. The response's is more exact, but the user's name for a deployment has its own price."""
    if not (isinstance(asked, str) and isinstance(answered, str)):
        return next((name for name in (answered, asked) if isinstance(name, str)), None)
    if asked == answered or asked.lower() in user_models.load().models:
        return asked
    return asked if not known_model(answered) and known_model(asked) else answered


def provider_at(base_url: str) -> tuple[str | None, str | None]:
    """Name the provider at an address, and the region if the address shows one. None for no known seller's."""
    base_url = base_url.lower()
    for provider, pattern in _REGIONAL:
        if found := pattern.match(base_url):
            return provider, found[1]
    sellers = price_updates.snapshots(None)[0].providers
    return next((seller.id for seller in sellers if re.match(seller.api_pattern, base_url)), None), None


def billed_as(name: str, requested: str | None, provider: str | None) -> tuple[str, str | None]:
    """Give the name and the provider to price a call by. Only the requested name shows a host, or Bedrock's region."""
    host = names.split(requested).host if requested else ""
    if not (requested and host) or names.split(name).host:
        return name, provider
    asked, answered = known_model(requested), known_model(name)
    is_same_model = answered is None or (asked is not None and asked.id == answered.id)
    return requested if host == "aws" and is_same_model else name, provider or host
