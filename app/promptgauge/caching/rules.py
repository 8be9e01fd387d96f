"""Each model's caching rules, from data/caching.toml."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from promptgauge.catalog import Model
from promptgauge.core.paths import DATA
from promptgauge.core.request import Request


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheRules:
    """A cache either keeps the prefixes that requests mark, or makes a best effort to keep every prefix."""

    minimum: int  # tokens in the shortest prefix that is cached
    lifetime: int  # in seconds since an entry was last used
    long_lifetime: int | None = None  # what a request can ask for, or the most that a best effort lasts
    in_memory: Sequence[int] = ()  # both lifetimes, for a request that turns off long retention
    best_effort: bool = False
    step: int = 1  # a best-effort read is a multiple of this
    keeps_answers: bool = False  # the model's answer is cached along with the prompt
    marks_the_end: bool = False  # the provider marks the last block, unless the request turns that off
    instructions_last: bool = False  # those that stand apart follow the conversation, and so every mark
    lookback: int | None = None  # positions before a mark among which an entry is found
    # The settings whose change loses the cache from each section on.
    before_tools: Sequence[str] = ()
    before_system: Sequence[str] = ()
    before_messages: Sequence[str] = ()
    # Hidden text is counted where its cause is, but some of it stands later in the prompt.
    preamble_opening: int | None = None  # tokens before the tools; the rest follows the system prompt
    forced_opening: int = 0  # tokens that open the answer when a tool call is forced
    thinking_opening: int = 0  # and when thinking is on

    @property
    def is_automatic(self) -> bool:
        """Whether a request with no marks is cached."""
        return self.best_effort or self.marks_the_end


def rules_for(model: Model, request: Request | None = None) -> CacheRules | None:
    """Find the model's rules, as the request leaves them. None where it has no cache, or none that is known."""
    rules = _rows()[model.cache] if model.cache else None
    if rules and rules.in_memory and request and request.caches_in_memory:
        return replace(rules, lifetime=rules.in_memory[0], long_lifetime=rules.in_memory[1])
    return rules


@cache
def _rows() -> dict[str, CacheRules]:
    written: dict[str, dict[str, Any]] = {}
    for name, own in tomllib.loads((DATA / "caching.toml").read_text(encoding="utf-8")).items():
        base = written[own.pop("like")] if "like" in own else {}
        written[name] = {**base, **own}
    return {name: CacheRules(**fields) for name, fields in written.items()}
