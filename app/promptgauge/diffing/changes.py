"""The parts that were added, removed, moved or edited between two versions of a request."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, Literal

from promptgauge.core.parts import Added, Part
from promptgauge.counting import Breakdown
from promptgauge.diffing.words import Stretch, as_text, common_ends, marked_words

ChangeKind = Literal["added", "removed", "moved", "edited"]


@dataclass(frozen=True, slots=True)
class PartOutline:
    """What tells a part from others, without its text, so that a baseline can keep it."""

    tokens: int
    component: str
    kind: str
    fingerprint: str
    path: str
    label: str
    part: Part | None = field(default=None, repr=False, compare=False)  # None when read from a baseline


@dataclass(frozen=True)
class Change:
    """One part as it was and as it is. Either side is None for a part that only the other has."""

    kind: ChangeKind
    before: PartOutline | None
    after: PartOutline | None

    @property
    def label(self) -> str:
        return self._latest.label

    @property
    def path(self) -> str:
        return self._latest.path

    @property
    def component(self) -> str:
        return self._latest.component

    @property
    def tokens(self) -> int:
        """The tokens that the change adds, which are negative where it saves some."""
        return (self.after.tokens if self.after else 0) - (self.before.tokens if self.before else 0)

    @cached_property
    def words(self) -> list[Stretch]:
        """The edited words, with a little of the text around them. Empty for any other kind of change."""
        old, new = (side.part if side else None for side in (self.before, self.after))
        return marked_words(old.text, new.text) if self.kind == "edited" and old and new else []

    def to_dict(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in ("kind", "label", "component", "path", "tokens")}
        return {**named, "path_before": self.before.path if self.before else None, "words": as_text(self.words) or None}

    @property
    def _latest(self) -> PartOutline:
        outline = self.after or self.before
        assert outline is not None
        return outline


def outlines(breakdown: Breakdown) -> list[PartOutline]:
    """Outline the parts that the request itself holds. What the provider adds only follows from them."""
    return [
        PartOutline(part.tokens, part.component, part.kind, part.fingerprint, part.path, part.label, part)
        for part in breakdown.parts
        if not isinstance(part.node, Added)
    ]


def changes_between(before: Sequence[PartOutline], after: Sequence[PartOutline]) -> list[Change]:
    """List the changes in prompt order. A part that only shifts because of the others has not moved."""
    old_gaps, new_gaps = _unmatched(before, after)
    pairs: dict[int, tuple[ChangeKind, int]] = {}  # by place in `after`

    def pair(kind: ChangeKind, key: Callable[[PartOutline, int], Hashable]) -> None:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for old, gap in old_gaps.items():
            waiting[key(before[old], gap)].append(old)
        for new, gap in new_gaps.items():
            candidates = waiting[key(after[new], gap)]
            if new not in pairs and candidates:
                pairs[new] = kind, candidates.popleft()
                del old_gaps[pairs[new][1]]

    pair("moved", lambda part, gap: _content(part))
    # A tool is known by its name wherever it stands, and any other part by its place.
    pair("edited", lambda part, gap: part.label if part.kind == "tool" else (part.kind, gap))
    placed = [(gap, Change("removed", before[old], None)) for old, gap in old_gaps.items()]
    for new, gap in new_gaps.items():
        kind, old = pairs.get(new, ("added", -1))
        placed.append((gap, Change(kind, before[old] if new in pairs else None, after[new])))
    return [change for _, change in sorted(placed, key=lambda entry: entry[0])]


def _unmatched(before: Sequence[PartOutline], after: Sequence[PartOutline]) -> tuple[dict[int, int], dict[int, int]]:
    """Find the places on each side that are not in the common sequence, each with the number of its gap in it."""
    old, new = list(map(_content, before)), list(map(_content, after))
    head, tail = common_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    old_gaps: dict[int, int] = {}
    new_gaps: dict[int, int] = {}
    for gap, (operation, old_start, old_end, new_start, new_end) in enumerate(matcher.get_opcodes()):
        if operation != "equal":
            old_gaps |= dict.fromkeys(range(head + old_start, head + old_end), gap)
            new_gaps |= dict.fromkeys(range(head + new_start, head + new_end), gap)
    return old_gaps, new_gaps


def _content(part: PartOutline) -> str:
    return f"{part.kind} {part.fingerprint}"
