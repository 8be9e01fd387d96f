"""A comparison in plain sentences."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from promptgauge.catalog import Model
from promptgauge.catalog.price_lists import price_list
from promptgauge.core.display import number, plural, token_range, usd
from promptgauge.tokenizers.tally import TextCount, ranked


def headline(tallies: Sequence[TextCount]) -> str:
    """Say which tokenizer needs the fewest tokens, and which the most."""
    if not (tallies := ranked(tallies)):
        return "No chosen tokenizer has tokens for all of this text."
    fewest, most = tallies[0], max(tallies, key=lambda each: each.tokens)
    first = f"{fewest.tokenizer.known_as} needs {_about(fewest)}{plural(fewest.tokens, 'token')}"
    if most.tokens == fewest.tokens:
        return f"{first} for this text{', and so do the others' if len(tallies) > 1 else ''}."
    more = f", or {most.tokens / fewest.tokens - 1:.0%} more" if most.tokens >= fewest.tokens * 1.01 > 0 else ""
    return (
        f"{first} for this text, the fewest. {most.tokenizer.known_as} needs {_about(most)}{number(most.tokens)}{more}."
    )


def why_cheapest(tallies: Sequence[TextCount]) -> str:
    """Say which model is cheapest and why, since it need not be the one with the fewest tokens. Needs two prices."""
    charges = [(charge, each) for each in ranked(tallies) for charge in each.charges()]
    charges.sort(key=lambda pair: pair[0].usd)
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


def doubts(tallies: Sequence[TextCount]) -> str:
    """Warn if the range of an estimate could change which needs the fewest tokens. Otherwise empty."""
    if not ranked(tallies):
        return ""
    fewest, *others = ranked(tallies)
    close = [each for each in others if each.low < fewest.high]
    estimates = [each for each in (fewest, *close) if not each.tokenizer.has_boundaries]
    if not (close and estimates):
        return ""
    ranges = " and ".join(f"{token_range(each.low, each.high)} for {each.tokenizer.known_as}" for each in estimates)
    return f"Which needs the fewest is not certain: the estimate is {ranges}."


def left_out(tallies: Sequence[TextCount]) -> list[str]:
    """Name each tokenizer that is not ranked, and say why."""
    return [
        f"{each.tokenizer.known_as} is not ranked: it has no tokens for {number(each.unknown)} of the text's "
        f"{plural(each.characters, 'character')}, so its model cannot read them."
        for each in tallies
        if each.unknown
    ]


def price_notes(models: Sequence[Model]) -> list[str]:
    """Give the date of the prices, and whose they are where that is not the model's maker."""
    lists = [(model, listed) for model in models if (listed := price_list(model.name, model))]
    notes = [
        f"The price of {model.name} is from {listed.source}." for model, listed in lists if listed.source != model.maker
    ]
    if all(listed.own for _, listed in lists):
        return notes
    today = datetime.now(UTC)
    # The list does not say when it was made, so it must not be passed off as checked today.
    source = f"as far as the installed price list (genai-prices {version('genai-prices')}) knows"
    return [f"Prices are those of {today.day} {today:%B %Y}, {source}.", *notes]


def _about(each: TextCount) -> str:
    return "" if each.tokenizer.has_boundaries else "about "
