"""Each place where a request departs from the one before it, in the provider's cache order, and what it costs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from typing import NamedTuple

from promptgauge.caching import (
    Cache,
    CacheablePrompt,
    CacheUse,
    Cause,
    Prefix,
    Segment,
    excerpt_of,
    first_break,
    reusable_tokens,
    unmarked_tokens,
)
from promptgauge.core.notices import show_path
from promptgauge.counting import Breakdown
from promptgauge.diagnosis.cache_use import input_cost
from promptgauge.diffing.culprits import Blame, Culprit, Frequency, blame
from promptgauge.diffing.words import common_ends

MAX_BREAKS = 20
CALLS = 1000


@dataclass(frozen=True, slots=True)
class CacheBreak:
    """One reason why the second request reads less than the first left in the cache."""

    cause: Cause
    path: str
    excerpt: str
    culprit: Culprit | None
    lost_tokens: int  # that were cached and can no longer be read, were this the only break
    usd_per_1000_calls: float | None  # if each of them missed in this way. None where no price is known
    frequency: Frequency = "once"

    @property
    def usd(self) -> float | None:
        """What it costs each time."""
        return None if self.usd_per_1000_calls is None else self.usd_per_1000_calls / CALLS


class _Difference(NamedTuple):
    place: int  # among the second prompt's segments
    before: Segment | None  # None for one that came
    after: Segment | None  # None for one that went
    blame: Blame


def use_after(before: CacheablePrompt, after: CacheablePrompt) -> CacheUse:
    """Predict what `after` reads and writes when it is sent right after `before`."""
    cache = Cache()
    cache.send(before)
    return cache.send(replace(after, margin=0))


def cache_breaks(before: CacheablePrompt, after: CacheablePrompt, counted: Breakdown) -> list[CacheBreak]:
    """List the differences in cache order, and then what the marks lose. `counted` is the count of `after`."""
    cached, use = reusable_tokens(before, before), use_after(before, after)
    possible = min(cached, use.read + use.written if after.checkpoints else counted.total)

    def loss(use: CacheUse, possible: int) -> tuple[int, float | None]:
        lost = max(possible - use.read, 0)
        if counted.cost_usd is None:
            return lost, None
        unbroken = CacheUse(use.read + lost, max(use.written - lost, 0), max(use.written_long - lost, 0))
        return lost, (input_cost(counted, use) - input_cost(counted, unbroken)) * CALLS

    breaks: list[CacheBreak] = []
    for place, old, new, (culprit, frequency, excerpt) in _differences(before, after):
        segment = new or old
        assert segment
        alone = use_after(_undone(after, place, old if new else None), after) if breaks else use
        excerpt = excerpt or excerpt_of(segment, old if new else None)
        breaks.append(CacheBreak(segment.section, segment.path, excerpt, culprit, *loss(alone, possible), frequency))
    is_unmarked = cached and after.rules and not (after.rules.best_effort or after.checkpoints)
    if unmarked := unmarked_tokens(before, after) or (possible if is_unmarked else 0):
        path = show_path(before.checkpoints[-1].path or ()) if before.checkpoints else ""
        # The differences lose nothing more where no mark is left.
        breaks = [replace(each, lost_tokens=0, usd_per_1000_calls=0.0) for each in breaks] if is_unmarked else breaks
        breaks.append(CacheBreak("marks", path, "", None, *loss(use, unmarked), "every call"))
    elif not breaks and after.checkpoints and possible > use.read:
        breaks.append(CacheBreak("lookback", "", "", None, *loss(use, possible)))
    return breaks


def _differences(before: CacheablePrompt, after: CacheablePrompt) -> list[_Difference]:
    """List one difference for each section of each changed stretch, and any more that recur."""
    if first_break(before, after) is None:
        return []
    old, new = _segments(before), _segments(after)
    old_tools, new_tools = ([each.identity for each in side if each.section == "tools"] for side in (old, new))
    is_reordered = old_tools != new_tools and sorted(old_tools) == sorted(new_tools)
    moved = next((at for at, pair in enumerate(zip(old_tools, new_tools, strict=False)) if pair[0] != pair[1]), None)
    found = []
    if is_reordered and moved is not None:
        place = [at for at, each in enumerate(new) if each.section == "tools"][moved]
        found.append(_Difference(place, None, new[place], Blame("reordered tools")))
    for gone, come in _stretches(old, new):
        for section in dict.fromkeys(each.section for each in [*(new[at] for at in come), *gone]):
            if (section == "tools" and is_reordered) or (section == "settings" and before.model.id != after.model.id):
                continue
            sides = (
                [each for each in gone if each.section == section],
                [at for at in come if new[at].section == section],
            )
            for number, (was, at) in enumerate(islice(zip_longest(*sides), MAX_BREAKS)):
                now = None if at is None else new[at]
                blamed = blame(was, now)
                if number == 0 or blamed.frequency != "once":
                    found.append(_Difference(come.start if at is None else at, was, now, blamed))
        if len(found) > MAX_BREAKS:
            break
    return sorted(found, key=lambda difference: difference.place)[:MAX_BREAKS]


def _stretches(old: list[Segment], new: list[Segment]) -> Iterator[tuple[list[Segment], range]]:
    """Yield the segments that went and the places of those that came, but not where one only goes on from the other."""
    old_keys, new_keys = ([each.identity for each in side] for side in (old, new))
    head, _ = common_ends(old_keys, new_keys)
    for operation, *places in SequenceMatcher(None, old_keys[head:], new_keys[head:]).get_opcodes():
        old_start, old_end, start, end = (place + head for place in places)
        if operation != "equal" and old_start < len(old) and start < len(new):
            yield old[old_start:old_end], range(start, end)


def _segments(prompt: CacheablePrompt) -> list[Segment]:
    return [prefix.last for prefix in prompt.end.backwards()][::-1]


def _undone(prompt: CacheablePrompt, place: int, old: Segment | None) -> CacheablePrompt:
    """Make the prompt that differs from this one only at one place, where it has `old` or else something unlike."""
    moved: dict[Prefix, Prefix] = {}
    end = None
    for at, prefix in enumerate(reversed(list(prompt.end.backwards()))):
        other = old or Segment(prefix.last.section, "", tokens=prefix.last.tokens)
        end = moved[prefix] = prefix if at < place else Prefix(end, other if at == place else prefix.last)
    return prompt.changed(moved, end=end, head=moved[prompt.head])
