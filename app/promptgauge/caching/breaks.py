"""The first difference between two prompts, in the provider's cache order."""

from dataclasses import dataclass
from typing import Literal

from promptgauge.caching.prefixes import CacheablePrompt, Prefix, Segment
from promptgauge.core.text import shared_opening

Cause = Literal[
    "model", "tools", "system", "settings", "messages", "marks", "expired", "lookback", "too_short", "unexplained"
]

_EXCERPT = 40  # characters on each side of a difference


@dataclass(frozen=True, slots=True)
class Break:
    """Where a prompt stops matching an earlier one. `before` and `after` are what each has there."""

    shared: Prefix | None  # of the later prompt; None where the models differ
    before: Segment
    after: Segment

    @property
    def culprit(self) -> Segment:
        """The segment that changed, came or went: a tool that was removed, not the message that moved up."""
        section = self.shared.last.section if self.shared else "model"

        def blamelessness(segment: Segment) -> tuple[bool, bool, bool]:
            return segment.section == "settings", segment.section == "messages", segment.section != section

        return min(self.after, self.before, key=blamelessness)

    @property
    def cause(self) -> Cause:
        """The section that changed."""
        return self.culprit.section

    @property
    def path(self) -> str:
        """The place of the segment that changed."""
        return self.culprit.path

    @property
    def excerpt(self) -> str:
        """The culprit's text around the first character that differs."""
        return excerpt_of(self.culprit, self.before if self.before.section == self.after.section else None)


def excerpt_of(segment: Segment, earlier: Segment | None) -> str:
    """Give a segment's text around the first character in which it differs from an earlier version, or its start."""
    text = segment.text
    at = len(shared_opening(earlier.text, text)) if earlier else 0
    start, end = max(at - _EXCERPT, 0), at + _EXCERPT
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def unmarked_tokens(before: CacheablePrompt, after: CacheablePrompt) -> int:
    """Count the prefix that `before` cached, if `after` still opens with it but has no mark so far in. Otherwise 0."""
    if not before.checkpoints or after.rules is None or after.rules.best_effort:
        return 0
    cached, reach = before.checkpoints[-1], after.checkpoints[-1].prefix.length if after.checkpoints else 0
    if cached.is_too_short or not reach < cached.prefix.length <= after.end.length:
        return 0
    same = next(prefix for prefix in after.end.backwards() if prefix.length == cached.prefix.length)
    return cached.tokens if same.key == cached.prefix.key else 0


def first_break(before: CacheablePrompt, after: CacheablePrompt) -> Break | None:
    """Find where `after` departs from `before`. None where one only goes on from the other. Marks don't matter."""
    old, new = before.end, after.end
    while old.before and old.length > new.length:
        old = old.before
    while new.before and new.length > old.length:
        new = new.before
    if old.key == new.key:
        return None
    while old.before and new.before and old.before.key != new.before.key:
        old, new = old.before, new.before
    return Break(new.before, old.last, new.last)
