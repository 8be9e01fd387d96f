"""The units that a call is billed by, and how they nest. Both come from genai-prices' registry."""

from functools import cache
from typing import Any, Literal, NamedTuple

from promptgauge.core.response import USAGE_UNITS, Usage

Share = Literal["cache_read", "cache_write", "input", "output", "fees"]

_THEIR_NAMES = {"reasoning_tokens": "output_reasoning_tokens"}


class Unit(NamedTuple):
    name: str  # a field of `Usage` and a column of the log, or "requests"
    price_key: str
    per: int  # how many the listed price is for
    share: Share  # of a cost
    wholes: tuple[str, ...]  # the units that include it, nearest first
    parts: tuple[str, ...]  # the units that it includes

    @property
    def is_input(self) -> bool:
        return self.share in ("cache_read", "cache_write", "input")

    @property
    def uncached(self) -> str:
        """The unit that it would be billed as without a cache."""
        return next(name for name in (self.name, *self.wholes) if not name.startswith("cache_"))

    @property
    def ceiling(self) -> str | None:
        """The total that it must fit in. Cached tokens have none, since they are billed whatever the input says."""
        return self.wholes[-1] if self.wholes and self.share in ("input", "output") else None


@cache
def units() -> dict[str, Unit]:
    """Give every unit by name: parts before their wholes, and the cache's before the others."""
    from genai_prices.data_units import unit_data

    listed: dict[str, Any] = dict(unit_data)
    hour = listed["cache_write_1h_tokens"]
    half_day = {"price_key": "cache_write_12h_mtok", "dimensions": hour["dimensions"] | {"cache_ttl": "12h"}}
    listed.setdefault("cache_write_12h_tokens", hour | half_day)
    ours = {name: listed[_THEIR_NAMES.get(name, name)] for name in (*USAGE_UNITS, "requests")}
    traits = {name: set(unit["dimensions"].items()) for name, unit in ours.items()}
    order = sorted(ours, key=lambda name: (-len(traits[name]), not name.startswith("cache_")))
    return {
        name: Unit(
            name,
            ours[name]["price_key"],
            ours[name]["per"],
            _share(ours[name]["dimensions"]),
            wholes=tuple(other for other in order if traits[other] < traits[name]),
            parts=tuple(other for other in order if traits[other] > traits[name]),
        )
        for name in order
    }


def buckets(usage: Usage) -> dict[str, int]:
    """Divide one request's overlapping figures so that each token is in one unit only, the finest that holds it."""
    counts = usage.reported() | {"requests": 1}
    found: dict[str, int] = {}
    for name, unit in units().items():
        if counts.get(name):
            own = counts[name] - sum(found.get(part, 0) for part in unit.parts)
            if unit.ceiling:  # images may be among the cached tokens without the provider saying so
                taken = sum(found.get(part, 0) for part in units()[unit.ceiling].parts)
                own = min(own, counts.get(unit.ceiling, 0) - taken)
            if own > 0:
                found[name] = own
    return found


def _share(dimensions: dict[str, str]) -> Share:
    if dimensions["family"] != "tokens":
        return "fees"
    if dimensions.get("token_type") == "cache_read":
        return "cache_read"
    if dimensions.get("token_type") == "cache_write":
        return "cache_write"
    return "input" if dimensions["direction"] == "input" else "output"
