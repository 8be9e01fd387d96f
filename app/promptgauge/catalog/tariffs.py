"""The rate of every unit on one date, tier and region, and what had to be assumed to know it."""

import re
import tomllib
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, NamedTuple

from promptgauge.catalog.price_lists import PriceList
from promptgauge.catalog.units import Unit, units
from promptgauge.core.paths import DATA

DOCUMENTED = DATA / "prices.toml"

_STANDARD = (None, "", "default", "standard", "auto", "on_demand", "global", "not_available")  # tiers and regions
# Without a rate of their own, these are known to cost what their whole does.
_PLAIN = re.compile(r"(input|cache)_(image|video).*|cache_audio.*|reasoning_tokens|output_citation_tokens|requests")
_TITLES = {
    "cache_read_tokens": "cache reads",
    "cache_write_tokens": "cache writes",
    "cache_write_1h_tokens": "one-hour cache writes",
    "cache_write_12h_tokens": "12-hour cache writes",
    "input_audio_seconds": "seconds of audio",
    "storage_searches": "file searches",
}

Listed = dict[str, Any]  # genai-prices' key → a price, or prices by the request's size


class Terms(NamedTuple):
    """How a request was served, as far as that changes its price."""

    batch: bool | None = False
    service_tier: str | None = None
    region: str | None = None


class Rates(NamedTuple):
    above: int  # they apply to the whole of a request whose input is more than this many tokens
    usd: Mapping[str, Decimal]  # for one of each unit


class Tariff(NamedTuple):
    sizes: list[Rates]  # shortest requests first
    source: str
    assumed_batch: bool  # no batch rate is listed, so the documented 50% was applied
    note: str | None  # for every request
    unit_notes: Mapping[str, str]  # for a request that uses the unit


def tariff(prices: PriceList, when: datetime, terms: Terms) -> Tariff | None:
    """Work out the rates. None for a model that is not priced by the token."""
    when = when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    # Prices change by the day or the half hour, so the answer can be kept.
    start = time(when.hour, when.minute // 30 * 30) if prices.varies_by_hour else time()
    return _tariff(prices, datetime.combine(when.date(), start, UTC), terms)


@lru_cache(maxsize=4096)
def _tariff(prices: PriceList, when: datetime, terms: Terms) -> Tariff | None:
    tier = "batch" if terms.batch else (terms.service_tier or "").lower()
    listed, tier_factor, tier_note = _on_tier(prices, when, tier)
    if not listed and _documented("free", "", prices) is not None:
        listed = dict.fromkeys(("input_mtok", "cache_read_mtok", "output_mtok"), Decimal(0))
    if "input_mtok" not in listed:
        return None
    region_factor, region_note = _in_region(prices, (terms.region or "").lower(), when)
    starts = {size.start for price in listed.values() for size in getattr(price, "tiers", [])}
    sizes = [_rates(prices, listed, above, tier_factor * region_factor) for above in sorted({-1, *starts})]
    notes = {name: _unit_note(prices, listed, unit) for name, unit in units().items()}
    caveat = _documented("caveats", "", prices) or {}
    return Tariff(
        sizes,
        prices.source,
        assumed_batch=tier == "batch" and tier_note is not None,
        note=" ".join(filter(None, (tier_note, region_note, caveat.get("note")))) or None,
        unit_notes={name: note for name, note in notes.items() if note},
    )


def _on_tier(prices: PriceList, when: datetime, tier: str) -> tuple[Listed, Decimal, str | None]:
    """Give the listed prices, what to multiply them by, and a note. genai-prices gives the standard ones in silence."""
    standard = _listed(prices, when, {})
    if tier in _STANDARD:
        return standard, Decimal(1), None
    context = {"processing": "batch"} if tier == "batch" else {"service_tier": tier, "speed": tier}
    offered = (prices.listed.price_variants or []) if prices.listed else []
    variants = [variant for variant in offered if variant.when.items() <= context.items()]
    if any(variant.constraint is None or variant.constraint.active(when) for variant in variants):
        return _listed(prices, when, context), Decimal(1), None
    documented = _documented("tiers", tier, prices)
    if documented:
        return standard, documented["times"], _multiplied(f"the {tier} tier", documented["times"])
    starts = [start for variant in variants if (start := getattr(variant.constraint, "start_date", None))]
    if starts:
        later = datetime.combine(min(starts), time(), UTC)
        on_tier, plain = (_at(_listed(prices, later, chosen).get("input_mtok"), -1) for chosen in (context, {}))
        if on_tier and plain:
            note = f"The {tier} tier is listed only from {min(starts)}, so its ratio on that date was used."
            return standard, on_tier / plain, note
    return standard, Decimal(1), f"No rate is known for the {tier[:40]} tier, so the standard rate was used."


def _in_region(prices: PriceList, region: str, when: datetime) -> tuple[Decimal, str | None]:
    if region in _STANDARD or prices.own:
        return Decimal(1), None
    documented = _documented("regions", region, prices)
    if not documented:
        return Decimal(1), f"No rate is known for the region {region[:40]}, so the global rate was used."
    factor = documented["times"] if when.date() >= documented.get("from", date.min) else Decimal(1)
    return factor, None if factor == 1 else _multiplied(f"the region {region[:40]}", factor)


def _rates(prices: PriceList, listed: Listed, above: int, factor: Decimal) -> Rates:
    usd: dict[str, Decimal] = {}
    for name, unit in units().items():
        price = _price(prices, listed, unit, above)
        for whole in unit.wholes:
            if price is None:
                price = _price(prices, listed, units()[whole], above)
        # Discounts and premiums are on tokens, and leave the fees of tools alone.
        usd[name] = (price or Decimal(0)) / unit.per * (1 if unit.share == "fees" else factor)
    return Rates(above, usd)


def _price(prices: PriceList, listed: Listed, unit: Unit, above: int) -> Decimal | None:
    if unit.price_key in listed:
        return _at(listed[unit.price_key], above)
    documented = _documented("units", unit.name, prices)
    if not documented:
        return None
    return Decimal(documented.get("usd") or documented["times"] * _at(listed["input_mtok"], above))


def _unit_note(prices: PriceList, listed: Listed, unit: Unit) -> str | None:
    if unit.price_key in listed:
        return None
    if _PLAIN.fullmatch(unit.name):
        return next(filter(None, (_unit_note(prices, listed, units()[whole]) for whole in unit.wholes)), None)
    title = _TITLES.get(unit.name, unit.name.replace("_", " "))
    documented = _documented("units", unit.name, prices)
    if documented:
        return (
            None if documented.get("times") == 1 else f"No rate is listed for {title}, so the documented one was used."
        )
    if not unit.wholes:
        return f"No rate is known for {title}, so they are left out."
    priced = next((whole for whole in unit.wholes if units()[whole].price_key in listed), unit.wholes[-1])
    return f"No rate is known for {title}, so they are priced as other {_TITLES.get(priced, priced.replace('_', ' '))}."


def _multiplied(subject: str, factor: Decimal) -> str:
    return f"No rate is listed for {subject}, so the documented {factor} times the standard rate was used."


def _listed(prices: PriceList, when: datetime, context: dict[str, str]) -> Listed:
    if prices.listed is None:
        return {f"{kind}_mtok": price for kind, price in prices.own}
    return {key: price for key, price in vars(prices.listed.get_prices(when, context)).items() if price is not None}


def _at(price: Any, above: int) -> Decimal:
    if price is None or isinstance(price, Decimal):
        return price or Decimal(0)
    return Decimal(next((size.price for size in reversed(price.tiers) if size.start <= above), price.base))


@lru_cache(maxsize=4096)
def _documented(table: str, name: str, prices: PriceList) -> dict[str, Any] | None:
    wanted = {"name": name, "provider": prices.provider_id, "model": prices.model_id}
    for row in _tables()[table]:
        if all(re.fullmatch(row.get(key, ".*"), value) for key, value in wanted.items()):
            return row | {key: Decimal(row[key]) for key in ("times", "usd") if key in row}
    return None


@cache
def _tables() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads(DOCUMENTED.read_text(encoding="utf-8"), parse_float=Decimal)
