"""A provider's cache, which starts cold and is sent prompts in order."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from promptgauge.caching.prefixes import CacheablePrompt, Prefix
from promptgauge.caching.rules import CacheRules
from promptgauge.core.text import shared_opening
from promptgauge.vocab import load_vocabulary


class CacheUse(NamedTuple):
    """The tokens of one prompt that are read and written. For a best-effort cache, `read` is an upper bound."""

    read: int = 0
    written: int = 0
    written_long: int = 0  # those of them that are kept for the long lifetime


@dataclass(slots=True)
class _Entry:
    tokens: int
    lifetime: int
    used: float


class Cache:
    """Predicts reads and writes from prompts and their times, for any mix of models."""

    def __init__(self) -> None:
        self._now = 0.0
        self._entries: dict[int, _Entry] = {}
        self._unmarked: dict[str, _EveryPrefix] = {}

    def send(self, prompt: CacheablePrompt, seconds: float | None = None) -> CacheUse:
        """Read and write what the provider would, at a time in seconds. With no time, none has passed."""
        self._now = self._now if seconds is None else seconds
        rules = prompt.rules
        if rules is None:
            return CacheUse()
        if not rules.best_effort:
            return self._send_marked(prompt, rules)
        kept = self._unmarked.get(prompt.model.id)
        if kept is None or self._now - kept.used > (rules.long_lifetime or rules.lifetime):
            kept = self._unmarked[prompt.model.id] = _EveryPrefix()
        kept.used = self._now
        tokens = min(kept.add(prompt, rules), prompt.tokens)
        tokens += prompt.margin * tokens // max(prompt.tokens, 1)
        return CacheUse(tokens - tokens % rules.step if tokens >= rules.minimum else 0)

    def _send_marked(self, prompt: CacheablePrompt, rules: CacheRules) -> CacheUse:
        checkpoints = [checkpoint for checkpoint in prompt.checkpoints if not checkpoint.is_too_short]
        if not checkpoints:
            return CacheUse()
        longest, read = checkpoints[-1].tokens, 0
        for checkpoint in reversed(checkpoints):
            if entry := self._find(checkpoint.prefix, rules.lookback):
                entry.used = self._now
                read = min(entry.tokens, longest)
                break
        for checkpoint in checkpoints:
            entry = self._live(checkpoint.prefix)
            lifetime = entry.lifetime if entry and checkpoint.tokens <= read else checkpoint.lifetime
            self._entries[checkpoint.prefix.key] = _Entry(checkpoint.tokens, lifetime, self._now)
        kept_long = max((each.tokens for each in checkpoints if each.lifetime > rules.lifetime), default=0)
        return CacheUse(read, longest - read, max(kept_long - read, 0))

    def _find(self, marked: Prefix, lookback: int | None) -> _Entry | None:
        for prefix in marked.backwards():
            if lookback and marked.position - prefix.position >= lookback:
                break
            if prefix.key in self._entries and (entry := self._live(prefix)):
                return entry
        return None

    def _live(self, prefix: Prefix) -> _Entry | None:
        entry = self._entries.get(prefix.key)
        return entry if entry and self._now - entry.used <= entry.lifetime else None


class _EveryPrefix:
    """All that a best-effort cache could hold for one model."""

    def __init__(self) -> None:
        self.used = 0.0
        self._sent: dict[int, int] = {}  # the tokens of each whole prompt, by its key
        self._next: dict[int, list[Prefix]] = {}  # the prefixes that go on from each, in the order of their text

    def add(self, prompt: CacheablePrompt, rules: CacheRules) -> int:
        """Keep a prompt, and count the tokens with which it opens like an earlier one."""
        new: list[Prefix] = []
        known: Prefix | None = prompt.end
        while known and known.key not in self._next:
            new.append(known)
            known = known.before
        new.reverse()
        tokens = self._shared(prompt, known, new, rules) if known else 0
        for prefix in new:
            self._next[prefix.key] = []
            if prefix.before and prefix.before is not known:
                self._next[prefix.before.key].append(prefix)
        self._sent[prompt.end.key] = prompt.tokens
        return tokens

    def _shared(self, prompt: CacheablePrompt, known: Prefix, new: list[Prefix], rules: CacheRules) -> int:
        if not new:
            return prompt.tokens
        tokens = prompt.hidden_in_head + known.tokens + self._within_block(prompt, known, new[0])
        if known.key not in self._sent:
            return tokens
        answer = takewhile(lambda prefix: rules.keeps_answers and prefix.last.role == "assistant", new)
        return max(tokens, self._sent[known.key], *map(prompt.tokens_to, answer))

    def _within_block(self, prompt: CacheablePrompt, known: Prefix, prefix: Prefix) -> int:
        """Count the most that a new block opens with that another in its place did, and file it among them."""
        others = self._next[known.key]
        text = prefix.last.text if others else ""
        at = bisect_left(others, text, key=lambda other: other.last.text)
        openings = [shared_opening(text, other.last.text) for other in others[max(at - 1, 0) : at + 1]]
        others.insert(at, prefix)
        if not openings:
            return 0
        framing = sum(part.tokens for part in prefix.last.parts if part.kind == "framing")
        shared = load_vocabulary(prompt.model.vocabulary).count(max(openings, key=len))
        return min(framing + shared, prefix.last.tokens)


def reusable_tokens(before: CacheablePrompt, after: CacheablePrompt) -> int:
    """Count what `after` reads from a cache that has just been sent `before`."""
    cache = Cache()
    cache.send(before)
    return cache.send(replace(after, margin=0)).read
