"""The list prices that reports need, from the same price lists as the log's own costs."""

from datetime import datetime

from promptgauge.catalog.prices import prices_of
from promptgauge.catalog.tariffs import Terms, tariff

_USUAL_PREMIUM = 4.0


def answer_premium(name: str | None, moment: datetime) -> float:
    """Give the price of a model's output token over that of its input token."""
    listed = prices_of(name, None, None)
    offer = tariff(listed, moment, Terms(False)) if listed else None
    if offer is None or not offer.sizes[0].usd["input_tokens"]:
        return _USUAL_PREMIUM
    return float(offer.sizes[0].usd["output_tokens"] / offer.sizes[0].usd["input_tokens"])
