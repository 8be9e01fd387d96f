"""Sorting a request's passages into lists. A list keeps its own order, and competes with other lists by size."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

from promptgauge.core.parts import Node, Part
from promptgauge.core.request import Message
from promptgauge.inputs.passages import GIVEN, Passage
from promptgauge.inputs.passages.stretches import MIN_DOCUMENT, Span

MUCH_LARGER = 2  # times
_LARGER_SIDE_BY_SIDE = 5  # times, for passages that stand together with no word between them
_SEARCH_RESULT = "A search-result block"

Place = tuple[Node, Span | None]


@dataclass(slots=True, eq=False)
class PassageList:
    """Passages that belong together, or one that stands alone."""

    parts: list[Part]
    is_guess: bool  # recognised in a message's text, where it may be the user's own words
    stays: bool = False

    @property
    def tokens(self) -> int:
        return sum([part.tokens for part in self.parts])


def passage_lists(
    parts: Mapping[Message, list[Part]], passages: Mapping[Place, Passage], current: set[Message]
) -> dict[Place, PassageList]:
    """Give each passage's list. Passages are of one list if they are marked alike in one message, and of like size."""
    alike: defaultdict[Hashable, list[Part]] = defaultdict(list)
    history = 0
    for message, own in parts.items():
        for part in own:
            if part.component == "passages" or (part.component == "history" and message.is_system):
                alike[_kind(part, message, message in current)].append(part)
            elif part.component == "history" and message not in current:
                history += part.tokens

    lists = []
    for own in alike.values():
        first = own[0]
        passage = passages.get((first.node, first.span))
        is_guess = passage is not None and passage.rule == first.rule != GIVEN and first.result is None
        is_ranked = first.result is not None or first.rule in (GIVEN, _SEARCH_RESULT)
        lists += [PassageList(each, is_guess) for each in ([own] if is_ranked else _by_size(own, passages))]

    # A short list is cut only where it is the request's main material. Beside much more, it is more likely a brief.
    cuttable = history + sum(each.tokens for each in lists)
    for each in lists:
        if each.is_guess and sum(len(part.text) for part in each.parts) < MIN_DOCUMENT:
            each.stays = len(each.parts) == 1 or cuttable - each.tokens > MUCH_LARGER * each.tokens
    return {(part.node, part.span): each for each in lists for part in each.parts}


def _kind(part: Part, message: Message, is_current: bool) -> Hashable:
    if part.rule == GIVEN:
        return GIVEN
    if part.result:
        return "results", is_current
    return None if message.is_system else message, part.component, re.sub(r"[\d_-]+", "", part.rule)


def _by_size(parts: list[Part], passages: Mapping[Place, Passage]) -> Iterator[list[Part]]:
    """Divide passages where each of the larger ones dwarfs all the others, unless one mark encloses them."""
    enclosed: defaultdict[Hashable, list[Part]] = defaultdict(list)
    for index, part in enumerate(parts):
        passage = passages.get((part.node, part.span))
        enclosed[index if passage is None or passage.list_start is None else (part.node, passage.list_start)] += [part]
    units = sorted(enclosed.values(), key=lambda unit: sum([part.tokens for part in unit]))
    sizes = [sum([part.tokens for part in unit]) for unit in units]
    times = _LARGER_SIDE_BY_SIDE if all(map(_side_by_side, parts, parts[1:])) else MUCH_LARGER
    # Two small ones are not divided, since each would then be too short to cut.
    edges = [
        index
        for index, smaller in enumerate(accumulate(sizes[:-1]), 1)
        if sizes[index] > times * smaller and not 0 < sum(len(part.text) for part in units[index]) < MIN_DOCUMENT
    ]
    for start, end in pairwise([0, *edges, len(units)]):
        yield [part for unit in units[start:end] for part in unit]


def _side_by_side(first: Part, second: Part) -> bool:
    if first.node is not second.node or not first.span or not second.span:
        return first.span is None
    return not getattr(first.node, "text", "")[first.span[1] : second.span[0]].strip()
