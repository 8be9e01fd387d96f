"""A comparison in words, the same on the page and in the command."""

from collections import Counter

from promptgauge.core.display import plural, usd_total
from promptgauge.diffing.comparison import Diff
from promptgauge.diffing.culprits import Culprit

_CULPRITS: dict[Culprit, tuple[str, str]] = {
    "time": ("A time or date", "Move it after the last cached block, or make it coarser."),
    "random id": ("A random id", "Move it after the last cached block, or leave it out."),
    "reordered tools": ("The order of the tools", "Sort the tools by name before you send them."),
    "reordered keys": ("The order of keys", "Serialise with sorted keys."),
}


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
    """Say where the cache breaks and what that costs, or that it holds."""
    found, at_most = compared.cache_break, "up to " if compared.is_upper_bound else ""
    if found is None:
        reused = f": {at_most}{compared.reusable_tokens:,} tokens are reused" if compared.reusable_tokens else ""
        return f"Nothing breaks the cache{reused}."
    what = _CULPRITS[found.culprit][0] if found.culprit else "A change"
    place = "Another model" if found.cause == "model" else f"{what} at {found.path}"
    if not found.lost_tokens:
        return f"{place} is the first difference, and it loses nothing that was cached."
    sentence = f"{place} breaks the cache: {at_most}{found.lost_tokens:,} tokens are no longer reused"
    if found.usd_per_1000_calls is None:
        return f"{sentence}."
    return f"{sentence}, which costs {at_most}{usd_total(found.usd_per_1000_calls)} for 1,000 calls."


def advice(compared: Diff) -> str:
    """Say how to mend a break that has one of the usual culprits. Empty for any other."""
    found = compared.cache_break
    return _CULPRITS[found.culprit][1] if found and found.culprit and found.lost_tokens else ""
