"""How numbers and names read, on every page and in every command."""

from collections.abc import Callable
from decimal import Decimal
from math import floor, log10

from promptgauge.core.parts import Component, Method
from promptgauge.core.ranges import Range

UNKNOWN = "unknown"

COMPONENT_TITLES: dict[Component, str] = {
    "system": "System",
    "tools": "Tools",
    "overhead": "Formatting",
    "history": "History",
    "passages": "Passages",
}
# Okabe and Ito's palette, which colour-blind eyes tell apart, on light and dark backgrounds alike.
COMPONENT_COLOURS: dict[Component, str] = {
    "system": "#0072B2",
    "tools": "#E69F00",
    "overhead": "#CC79A7",
    "history": "#56B4E9",
    "passages": "#009E73",
}
# For series that are not components, such as features. The last is for "all the others".
SERIES_COLOURS = ("#6C6FD1", "#44AA99", "#DDCC77", "#AA4499", "#A6761D", "#8A94A0")
ACCENT_COLOUR = SERIES_COLOURS[0]  # a lone series that is not a component, such as cost
NEUTRAL_COLOUR = SERIES_COLOURS[-1]  # the output reserve and baselines
LIMIT_COLOUR = "#D55E00"  # limits, alerts and whatever is over
METHOD_MEANINGS: dict[Method, str] = {
    "provider": "The provider's count endpoint said so.",
    "exact": "The maker's tokenizer with the maker's chat template.",
    "modelled": "The real or reconstructed vocabulary, with framing measured against provider counts.",
    "estimated": "A stand-in vocabulary times a ratio for the language and kind of content.",
}


def number(value: float | None) -> str:
    """Write a whole number with separators."""
    return UNKNOWN if value is None else f"{round(value):,}"


def token_range(low: int, high: int | None) -> str:
    """Write a range as "90–110" or "90 or more"."""
    if high is None:
        return f"{low:,} or more"
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def usd(value: float | Decimal | None) -> str:
    """Write the price of one thing, with two significant digits or more: $12.50, $0.123, $0.0042, -$0.250."""
    if value is None:
        return UNKNOWN
    size = abs(float(value))
    if size == 0 or round(size, 3) >= 1:
        return _dollars(value, 2)
    return _dollars(value, max(3, 1 - floor(log10(size))))


def usd_total(value: float | Decimal | None) -> str:
    """Write a sum in dollars and cents: $1,204.50, $0.12, -$3.00. Less than a cent keeps its digits: $0.0042."""
    if value is None or 0 < abs(float(value)) < 0.01:
        return usd(value)
    return _dollars(value, 2)


def signed_usd(value: float) -> str:
    """Write a change in dollars: +$3.00, -$3.00."""
    return f"+{usd_total(value)}" if value > 0 else usd_total(value)


def usd_range(money: Range[float], write: Callable[[float], str] = usd) -> str:
    """Write a range as "$1.10–$1.30" or "$1.10 or more". It is empty where both ends would read as the figure."""
    if money.high is None:
        return f"{write(money.low)} or more"
    low, high = write(money.low), write(money.high)
    return "" if low == high else f"{low}–{high}"


def usd_with_range(money: Range[float] | None, write: Callable[[float], str] = usd) -> str:
    """Write a figure with its range, if that adds anything: "$1.20 ($1.10–$1.30)"."""
    if money is None:
        return UNKNOWN
    spread = usd_range(money, write)
    return f"{write(money.likely)} ({spread})" if spread else write(money.likely)


def _dollars(value: float | Decimal, places: int) -> str:
    return f"{'-' if value < 0 else ''}${abs(float(value)):,.{places}f}"


def duration(seconds: float) -> str:
    """Write a length of time in the largest unit that loses little: 1 hour, 38 minutes, 310 seconds."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 10 * size or (seconds and seconds % size == 0):
            return plural(int(seconds // size), unit)
    return plural(round(seconds), "second")


def percent(share: float | None, *, signed: bool = False) -> str:
    """Write a share with one decimal."""
    return UNKNOWN if share is None else f"{share:{'+' if signed else ''}z.1%}"


def language_name(code: str) -> str:
    """Name the language of an ISO 639 code. Anything else comes back as it is."""
    import pycountry

    known = pycountry.languages.get(**{f"alpha_{len(code)}": code}) if len(code) in (2, 3) else None
    return known.name.partition(" (")[0] if known else code


def plural(count: int, noun: str, many: str | None = None) -> str:
    """Write a number with its noun: 1 call, 2 calls."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
