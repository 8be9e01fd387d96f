"""A comparison in plain sentences."""

from collections.abc import Sequence

from promptgauge.comparing.tally import Tally
from promptgauge.display import number, plural, usd


def headline(tallies: Sequence[Tally]) -> str:
    """Which tokenizer needs the fewest tokens, and which the most."""
    fewest, most = min(tallies, key=lambda each: each.tokens), max(tallies, key=lambda each: each.tokens)
    first = f"{fewest.tokenizer.known_as} needs {_about(fewest)}{plural(fewest.tokens, 'token')}"
    if most.tokens == fewest.tokens:
        return f"{first} for this text{', and so do the others' if len(tallies) > 1 else ''}."
    more = f", or {most.tokens / fewest.tokens - 1:.0%} more" if most.tokens >= fewest.tokens * 1.01 > 0 else ""
    return (
        f"{first} for this text, the fewest. {most.tokenizer.known_as} needs {_about(most)}{number(most.tokens)}{more}."
    )


def why_cheapest(tallies: Sequence[Tally]) -> str:
    """A cost is tokens times a price, so the fewest tokens need not be the cheapest. Empty without two prices."""
    charges = sorted(((charge, each) for each in tallies for charge in each.charges()), key=lambda pair: pair[0].usd)
    if len(charges) < 2:
        return ""
    cheapest, its = charges[0]
    has_fewest = its.tokens == min(each.tokens for _, each in charges)
    has_lowest_price = cheapest.per_million == min(charge.per_million for charge, _ in charges)
    if has_fewest:
        reason = "the fewest tokens and the lowest price" if has_lowest_price else "the fewest tokens"
    else:
        reason = "a price that makes up for its extra tokens"
    figures = f"{_about(its)}{plural(its.tokens, 'token')} at {usd(cheapest.per_million)} a million"
    return f"{cheapest.model} reads it most cheaply, with {reason}: {figures}."


def _about(each: Tally) -> str:
    return "" if each.tokenizer.has_boundaries else "about "
