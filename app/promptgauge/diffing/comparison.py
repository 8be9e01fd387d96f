"""Two requests on one model: their sizes, their parts, and what the second can still read from the cache."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from promptgauge.caching import CacheablePrompt, lay_out, reusable_tokens
from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.core.notices import of_kind
from promptgauge.core.parts import COMPONENTS, Component
from promptgauge.core.request import Request
from promptgauge.counting import Breakdown, count, model_for
from promptgauge.diffing.cache_breaks import MAX_BREAKS, CacheBreak, cache_breaks, use_after
from promptgauge.diffing.changes import Change, changes_between, outlines
from promptgauge.inputs import read_request


@dataclass(frozen=True, kw_only=True)
class Diff:
    """What changed from one request to another."""

    model: str
    before: Breakdown = field(repr=False)
    after: Breakdown = field(repr=False)
    cache_breaks: list[CacheBreak]  # in cache order; none where one request only goes on from the other
    reusable_tokens: int  # that `after` reads from a cache that was just sent `before`
    is_upper_bound: bool  # the provider caches by best effort, so it may reuse less
    warnings: list[str] = field(repr=False)
    is_miss: bool = False  # of a run, which is then the first break and the one to explain

    @property
    def cache_break(self) -> CacheBreak | None:
        """The first break."""
        return next(iter(self.cache_breaks), None)

    @property
    def worst_break(self) -> CacheBreak | None:
        """The break that costs most over time: the earliest that loses tokens on every call, or else the first."""
        recurring = (each for each in self.cache_breaks if each.frequency == "every call" and each.lost_tokens)
        return self.cache_break if self.is_miss else next(recurring, self.cache_break)

    @cached_property
    def changes(self) -> list[Change]:
        """The parts that were added, removed, moved or edited, in prompt order."""
        return changes_between(outlines(self.before), outlines(self.after))

    @property
    def components(self) -> dict[Component, int]:
        """The change of each component, in tokens."""
        return {name: self.after.components[name] - self.before.components[name] for name in COMPONENTS}

    def to_dict(self) -> dict[str, Any]:
        breaks = [asdict(each) | {"usd": each.usd} for each in self.cache_breaks]
        return {
            "model": self.model,
            "before": self.before.total,
            "after": self.after.total,
            "method": self.after.method,
            "components": self.components,
            "changes": [change.to_dict() for change in self.changes],
            "reusable_tokens": self.reusable_tokens,
            "is_upper_bound": self.is_upper_bound,
            "cache_break": next(iter(breaks), None),
            "cache_breaks": breaks,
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
    compared = compare(count(old_request, old_model, **options), count(new_request, new_model, **options))
    if model and old_request.model and new_request.model and old_request.model != new_request.model:
        compared.warnings.append("The requests name different models. A cache is never shared between two.")
    return compared


def compare(old: Breakdown, new: Breakdown) -> Diff:
    """Compare two requests that have been counted."""
    old_prompt, new_prompt = lay_out(old), lay_out(new)
    breaks = cache_breaks(old_prompt, new_prompt, new)
    warnings = _cache_warnings(old_prompt, new_prompt)
    if len(breaks) >= MAX_BREAKS:
        warnings.append(f"Only the first {MAX_BREAKS} differences are listed as breaks.")
    warnings += map(str, dict.fromkeys(of_kind(old.notices + new.notices, "unseen")))
    return Diff(
        model=new.model,
        before=old,
        after=new,
        cache_breaks=breaks,
        reusable_tokens=use_after(old_prompt, new_prompt).read,
        is_upper_bound=bool(new_prompt.rules and new_prompt.rules.best_effort),
        warnings=warnings,
    )


def _read(source: Any, which: str) -> Request:
    try:
        return read_request(source)
    except InputError as error:
        raise InputError(f"The {which} request: {getattr(error, 'cause', error)}") from None


def _cache_warnings(before: CacheablePrompt, after: CacheablePrompt) -> list[str]:
    if before.rules is None or after.rules is None:
        return ["No prompt cache is known for this model, so nothing is counted as reused."]
    if not (before.rules.best_effort or before.checkpoints):
        return ["The first request has no cache mark, so this model keeps nothing of it."]
    if not reusable_tokens(before, before):
        return [f"The first request's prefix is below this model's minimum of {before.rules.minimum:,} tokens."]
    return []
