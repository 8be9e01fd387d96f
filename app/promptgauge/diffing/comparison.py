"""Two requests on one model: their sizes, their parts, and what the second can still read from the cache."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from promptgauge.caching import Cache, CacheablePrompt, CacheUse, Cause, first_break, lay_out, reusable_tokens
from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.core.notices import of_kind
from promptgauge.core.parts import COMPONENTS, Component
from promptgauge.core.request import Request
from promptgauge.counting import Breakdown, count, model_for
from promptgauge.diagnosis.cache_use import input_cost
from promptgauge.diffing.changes import Change, changes_between, outlines
from promptgauge.diffing.culprits import Culprit, culprit_of
from promptgauge.inputs import read_request

_CALLS = 1000


@dataclass(frozen=True, slots=True)
class CacheBreak:
    """The first difference in the provider's cache order."""

    cause: Cause
    path: str
    excerpt: str
    culprit: Culprit | None
    lost_tokens: int  # that were cached, and can no longer be read
    usd_per_1000_calls: float | None  # None where no price is known


@dataclass(frozen=True, kw_only=True)
class Diff:
    """What changed from one request to another."""

    model: str
    before: Breakdown = field(repr=False)
    after: Breakdown = field(repr=False)
    cache_break: CacheBreak | None  # None where one request only goes on from the other
    reusable_tokens: int  # that `after` reads from a cache that was just sent `before`
    is_upper_bound: bool  # the provider caches by best effort, so it may reuse less
    warnings: list[str] = field(repr=False)

    @cached_property
    def changes(self) -> list[Change]:
        """The parts that were added, removed, moved or edited, in prompt order."""
        return changes_between(outlines(self.before), outlines(self.after))

    @property
    def components(self) -> dict[Component, int]:
        """The change of each component, in tokens."""
        return {name: self.after.components[name] - self.before.components[name] for name in COMPONENTS}

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "before": self.before.total,
            "after": self.after.total,
            "method": self.after.method,
            "components": self.components,
            "changes": [change.to_dict() for change in self.changes],
            "reusable_tokens": self.reusable_tokens,
            "is_upper_bound": self.is_upper_bound,
            "cache_break": asdict(self.cache_break) if self.cache_break else None,
            "warnings": self.warnings,
        }


def diff(before: Any, after: Any, model: str | Model | None = None, **options: Any) -> Diff:
    """Compare two requests, in any form that `count` takes, as if the second were sent right after the first.

    Args:
        model: Counts both on this model. By default each is counted on the one that it names.
        options: The keywords of `count`.
    """
    old_request, new_request = _read(before, "first"), _read(after, "second")
    new_model = model_for(new_request if new_request.model else old_request, model)
    old_model = model_for(old_request if old_request.model else new_request, model)
    old, new = count(old_request, old_model, **options), count(new_request, new_model, **options)
    old_prompt, new_prompt = lay_out(old), lay_out(new)
    cache = Cache()
    cache.send(old_prompt)
    use = cache.send(replace(new_prompt, margin=0))
    cached = reusable_tokens(old_prompt, old_prompt)
    lost = max(min(cached, use.read + use.written if new_prompt.checkpoints else new.total) - use.read, 0)
    found = first_break(old_prompt, new_prompt)
    cache_break = None
    if found:
        culprit = culprit_of(found, old_request, new_request)
        cache_break = CacheBreak(found.cause, found.path, found.excerpt, culprit, lost, _extra_usd(new, use, lost))
    warnings = _cache_warnings(old_prompt, new_prompt, cached, missed=0 if found else lost)
    if model and old_request.model and new_request.model and old_request.model != new_request.model:
        warnings.append("The requests name different models. A cache is never shared between two.")
    warnings += map(str, dict.fromkeys(of_kind(old.notices + new.notices, "unseen")))
    return Diff(
        model=new.model,
        before=old,
        after=new,
        cache_break=cache_break,
        reusable_tokens=use.read,
        is_upper_bound=bool(new_prompt.rules and new_prompt.rules.best_effort),
        warnings=warnings,
    )


def _read(source: Any, which: str) -> Request:
    try:
        return read_request(source)
    except InputError as error:
        raise InputError(f"The {which} request: {getattr(error, 'cause', error)}") from None


def _extra_usd(after: Breakdown, use: CacheUse, lost: int) -> float | None:
    """Price the lost tokens as they are billed now, against reading them."""
    if after.cost_usd is None:
        return None
    unbroken = CacheUse(use.read + lost, max(use.written - lost, 0), max(use.written_long - lost, 0))
    return (input_cost(after, use) - input_cost(after, unbroken)) * _CALLS


def _cache_warnings(before: CacheablePrompt, after: CacheablePrompt, cached: int, missed: int) -> list[str]:
    if before.rules is None or after.rules is None:
        return ["No prompt cache is known for this model, so nothing is counted as reused."]
    if not (before.rules.best_effort or before.checkpoints):
        return ["The first request has no cache mark, so this model keeps nothing of it."]
    if not cached:
        return [f"The first request's prefix is below this model's minimum of {before.rules.minimum:,} tokens."]
    if not (after.rules.best_effort or after.checkpoints):
        return [f"The second request has no cache mark, so it reads none of the {cached:,} cached tokens."]
    if missed and not after.rules.best_effort:
        return [f"{missed:,} unchanged tokens are not read, because no mark is near enough to where they were cached."]
    return []
