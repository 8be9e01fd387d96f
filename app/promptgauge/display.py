"""How numbers and names read, on every page and in every command."""

from decimal import Decimal
from math import floor, log10

from promptgauge.request import Component, Method

UNKNOWN = "unknown"

COMPONENT_TITLES: dict[Component, str] = {
    "system": "System",
    "tools": "Tools",
    "overhead": "Formatting",
    "history": "History",
    "passages": "Passages",
}
METHOD_MEANINGS: dict[Method, str] = {
    "provider": "The provider's count endpoint said so.",
    "exact": "The maker's tokenizer with the maker's chat template.",
    "modelled": "The real or reconstructed vocabulary, with framing measured against provider counts.",
    "estimated": "A stand-in vocabulary times a ratio for the language and kind of content.",
}


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value):,}"


def token_range(low: int, high: int | None) -> str:
    if high is None:
        return f"{low:,} or more"
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def usd(value: float | Decimal | None) -> str:
    """Cents from a dollar up, and two significant digits or more below: $12.50, $0.123, $0.0042."""
    if value is None:
        return UNKNOWN
    size = abs(float(value))
    places = 2 if size >= 1 or size == 0 else max(3, 1 - floor(log10(size)))
    return f"{'-' if value < 0 else ''}${size:,.{places}f}"


def percent(share: float | None, *, signed: bool = False) -> str:
    return UNKNOWN if share is None else f"{share:{'+' if signed else ''}z.1%}"


def language_name(code: str) -> str:
    """For an ISO 639 code. Anything else comes back as it is."""
    import pycountry

    known = pycountry.languages.get(**{f"alpha_{len(code)}": code}) if len(code) in (2, 3) else None
    return known.name.partition(" (")[0] if known else code


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
