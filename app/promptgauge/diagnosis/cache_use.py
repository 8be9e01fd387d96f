"""What one request's cache marks do, and what caching would save when the request's opening is sent again."""

from typing import NamedTuple

from promptgauge.caching import Cache, CacheablePrompt, CacheUse, Prefix, lay_out, rules_for
from promptgauge.catalog import prices
from promptgauge.core.display import usd
from promptgauge.core.notices import show_path
from promptgauge.core.response import Usage
from promptgauge.counting import Breakdown

_WORTHWHILE = 0.9  # of what a repeated request costs as it is


class MarkedPrefix(NamedTuple):
    """One of a request's own cache marks."""

    path: str
    tokens: int  # from the start of the prompt
    lifetime: int  # in seconds
    is_too_short: bool


class CachingOffer(NamedTuple):
    """What a request costs when it is sent again while its prefix is still cached."""

    title: str
    advice: str
    saved_usd: float


def marked_prefixes(breakdown: Breakdown) -> list[MarkedPrefix]:
    """List the request's marks, shortest prefix first. Empty on a model whose cache takes no marks."""
    return _marked_in(lay_out(breakdown)) if breakdown.basis.request.cache_marks else []


def _marked_in(prompt: CacheablePrompt) -> list[MarkedPrefix]:
    own = [each for each in prompt.checkpoints if each.path]
    return [MarkedPrefix(show_path(each.path or ()), each.tokens, each.lifetime, each.is_too_short) for each in own]


def mark_warnings(breakdown: Breakdown) -> list[str]:
    """Warn of marks that do nothing, and of long instructions that no mark covers. The provider does not."""
    rules = rules_for(breakdown.basis.model)
    if rules is None or not (rules.instructions_last or breakdown.basis.request.cache_marks):
        return []
    prompt = lay_out(breakdown)
    warnings = [
        f"The cache mark at {mark.path} does nothing on {breakdown.model}: "
        f"its prefix is about {mark.tokens:,} tokens, and the minimum is {rules.minimum:,}."
        for mark in _marked_in(prompt)
        if mark.is_too_short
    ]
    uncached = sum(segment.tokens for segment in prompt.uncached)
    if rules.instructions_last and uncached >= rules.minimum:
        warnings.append(
            f"{breakdown.model} puts the request's instructions after the conversation, so their {uncached:,} tokens "
            "are never cached. Send the fixed ones as a developer message at the start."
        )
    return warnings


def caching_offer(breakdown: Breakdown) -> CachingOffer | None:
    """Work out what caching would save.

    None where the model has no known cache or price, or there is nothing to gain.
    """
    rules = rules_for(breakdown.basis.model)
    if rules is None or breakdown.cost_usd is None:
        return None
    prompt = lay_out(breakdown)
    if rules.best_effort or (rules.is_automatic and breakdown.basis.request.automatic_caching):
        return _automatic(breakdown, prompt, breakdown.cost_usd)
    places = [prefix for prefix in (prompt.head, prompt.end) if prompt.tokens_to(prefix) >= rules.minimum]
    _, now = _sent_twice(breakdown, prompt)
    first, again = _sent_twice(breakdown, prompt.marked(*places))
    if not places or again >= now * _WORTHWHILE:
        return None
    advice = (
        f"Put a cache mark on {' and on '.join(dict.fromkeys(map(_place, places)))}. Sent again within "
        f"{rules.lifetime // 60} minutes, the same input then costs {usd(again)} in place of {usd(now)}. "
        f"The first call, which writes the cache, costs {usd(first)}. Only what precedes the first change is reused."
    )
    return CachingOffer("Cache the prompt", advice, now - again)


def _automatic(breakdown: Breakdown, prompt: CacheablePrompt, uncached: float) -> CachingOffer | None:
    _, again = _sent_twice(breakdown, prompt)
    if again >= uncached * _WORTHWHILE:
        return None
    advice = (
        f"The provider caches by itself. Sent again soon, the same input can cost as little as {usd(again)} "
        f"in place of {usd(uncached)}. Only what precedes the first change is reused, so put what varies last."
    )
    return CachingOffer("Keep the opening unchanged", advice, uncached - again)


def _sent_twice(breakdown: Breakdown, prompt: CacheablePrompt) -> tuple[float, float]:
    cache = Cache()
    return input_cost(breakdown, cache.send(prompt)), input_cost(breakdown, cache.send(prompt))


def input_cost(breakdown: Breakdown, use: CacheUse) -> float:
    """Price a request's input with this use of the cache. It is 0 where no price is known."""
    read = min(use.read, breakdown.total)
    written = min(use.written, breakdown.total - read)
    rules, kept_long = rules_for(breakdown.basis.model), min(use.written_long, written) or None
    lasts_an_hour = rules is None or rules.long_lifetime == 3600
    usage = Usage(
        input_tokens=breakdown.total,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=kept_long if lasts_an_hour else None,
        cache_write_12h_tokens=None if lasts_an_hour else kept_long,
    )
    cost = prices.cost(breakdown.basis.model, usage)
    return float(cost.usd) if cost else 0.0


def _place(prefix: Prefix) -> str:
    node = next((each.last.node for each in prefix.backwards() if each.last.node), None)
    return show_path(node.path) if node else "the last block"
