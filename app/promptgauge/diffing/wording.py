"""A comparison in words, the same on the page and in the command."""

from collections import Counter

from promptgauge.caching import Cause
from promptgauge.core.display import plural, usd_total
from promptgauge.diffing.cache_breaks import CALLS, CacheBreak
from promptgauge.diffing.comparison import Diff
from promptgauge.diffing.culprits import Culprit

EACH_ALONE = "These are all the breaks, in cache order. Each is priced as if it were the only one."

_CULPRITS: dict[Culprit, tuple[str, str]] = {
    "time": ("A time or date", "Move it after the last cached block, or make it coarser."),
    "random id": ("A random id", "Move it after the last cached block, or leave it out."),
    "reordered tools": ("The order of the tools", "If the order varies, this recurs: sort the tools by name."),
    "reordered keys": ("The order of keys", "If the order varies, this recurs: serialise with sorted keys."),
}
# The causes that are no difference between two texts.
_CAUSES: dict[Cause, tuple[str, str]] = {
    "model": ("Another model", ""),
    "marks": ("A missing cache mark", "Put back the mark that the first request has."),
    "lookback": ("A turn too long for the lookback", "Also mark the block at which the first request ended."),
    "expired": ("The pause between the calls", ""),
    "too_short": ("A prefix below the model's minimum", ""),
    "unexplained": ("Something that the log does not show", ""),
}
_WHEN = {"every call": "on every call", "every day": "once a day", "once": "once"}


def size_change(compared: Diff) -> str:
    """Say how the size and the parts changed."""
    before, after = compared.before.total, compared.after.total
    is_sure = compared.after.low == compared.after.high
    about = "" if is_sure else "about "
    size = f"It goes from {about}{before:,} to {after:,} tokens ({after - before:+,})"
    if before == after:
        size = f"It stays at {about}{after:,} tokens"
    kinds = Counter(change.kind for change in compared.changes)
    parts = ", ".join(f"{plural(times, 'part')} {kind}" for kind, times in kinds.items())
    return f"{size}: {parts or 'no part changed'}."


def cache_outcome(compared: Diff) -> str:
    """Say where the worst break is and what it costs, or that the cache holds."""
    if found := compared.worst_break:
        return describe(found, compared)
    if not compared.reusable_tokens:
        return "Nothing is read from the cache."
    return f"Nothing breaks the cache: {_at_most(compared)}{compared.reusable_tokens:,} tokens are reused."


def describe(found: CacheBreak, compared: Diff) -> str:
    """Say what one break is, how often it strikes, and what it costs."""
    what = _CULPRITS[found.culprit][0] if found.culprit else "A change"
    subject = _CAUSES[found.cause][0] if found.cause in _CAUSES else f"{what} at {found.path}"
    if not found.lost_tokens:
        place = "the first" if found is compared.cache_break else "another"
        return f"{subject} is {place} difference, and it loses nothing that was cached."
    at_most = _at_most(compared)
    lost = f"{at_most}{found.lost_tokens:,} tokens are no longer reused"
    sentence = f"{subject} breaks the cache {_WHEN[found.frequency]}: {lost}"
    if found.usd is None:
        return f"{sentence}."
    if found.frequency == "every call":
        return f"{sentence}, which costs {at_most}{usd_total(found.usd_per_1000_calls)} for {CALLS:,} calls."
    return f"{sentence}, which costs {at_most}{usd_total(found.usd)}."


def advice(found: CacheBreak | None) -> str:
    """Say how to mend a break that has one of the usual causes. Empty for any other."""
    if not (found and found.lost_tokens) or (found.culprit in ("time", "random id") and found.frequency == "once"):
        return ""
    if found.frequency == "every day":
        return "Move it after the last cached block."
    return _CULPRITS[found.culprit][1] if found.culprit else _CAUSES.get(found.cause, ("", ""))[1]


def _at_most(compared: Diff) -> str:
    return "up to " if compared.is_upper_bound else ""
