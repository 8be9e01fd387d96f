"""Sharing a number of tokens between history and passages. Nothing here recounts the request."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from promptgauge.core.request import Message
from promptgauge.fitting.cuts import Cut, Cuttable
from promptgauge.fitting.inventory import Inventory, MessageGroup
from promptgauge.fitting.lists import MUCH_LARGER
from promptgauge.fitting.shortening import water_level

Order = Literal["first", "last", "even"]

# Of history's room: what an overfull loop may take before earlier turns are considered, the least that a result
# is shortened to before older rounds go, and how much may lie unused before a turn is kept in part.
_LOOP_SHARE = 0.75
_MIN_RESULT_SHARE = 0.1
_IDLE_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class FitPlan:
    dropped: set[Message]
    passages: list[Cuttable]  # of the messages that stay
    results: list[Cuttable]
    cuts: dict[Cuttable, Cut]
    tokens: float  # that the request is expected to come to


@dataclass(frozen=True, slots=True)
class Planner:
    inventory: Inventory
    history_share: float
    rank: Callable[[list[Cuttable]], list[Cuttable]]
    evenly: bool

    @property
    def least(self) -> float:
        """The target at which only the fixed parts are left."""
        return self.inventory.fixed.tokens

    def whole(self) -> FitPlan:
        """Make the plan that keeps all that the inventory has not shed."""
        return FitPlan(set(self.inventory.shed.messages), [], [], {}, math.inf)

    def passages_give_up(self, target: float) -> float:
        """Count what the passages that always stay can be asked to lose, which is what exceeds their share."""
        wanted = sum(passage.spare for passage in self.inventory.fixed.passages)
        return max(wanted - max(target - self.least, 0) * (1 - self.history_share), 0)

    def plan(self, target: float) -> FitPlan:
        rest = max(target - self.least, 0)
        history = _History(self.inventory, rest, self.history_share)
        cuts, spent = self._share_among_passages(self.rank(history.passages), rest - history.claim)
        history.take_unused(rest - spent)
        level = water_level([result.part.tokens for result in history.results], rest - spent - history.bare)
        for result in history.results:
            cut = result.shortened(level, self.inventory.vocabulary) if result.part.tokens > level else None
            if cut and cut.tokens < result.part.tokens:
                cuts[result] = cut
        cuttables = history.passages + history.results
        cuttable_tokens = sum(cuts[each].tokens - each.least if each in cuts else each.spare for each in cuttables)
        tokens = self.inventory.fixed.tokens + history.bare + cuttable_tokens
        return FitPlan(
            history.dropped() | self.inventory.shed.messages, history.passages, history.results, cuts, tokens
        )

    def _share_among_passages(self, ranked: list[Cuttable], room: float) -> tuple[dict[Cuttable, Cut], float]:
        """Cut the passages to `room`, and give the cuts and the tokens used.

        Earlier turns' passages have what the others leave, or up to half if they are much smaller than those.
        """
        lists: defaultdict[object, list[Cuttable]] = defaultdict(list)
        for passage in ranked:
            own = self.inventory.lists.get((passage.part.node, passage.part.span))
            lists[own].append(passage)
        earlier = [each for each in lists.values() if all(map(self._is_earlier, each))]
        current = [each for each in lists.values() if not all(map(self._is_earlier, each))]
        largest = max(map(_size, current), default=0)
        reserved = min(sum(_spare(each) for each in earlier if _size(each) * MUCH_LARGER < largest), room / 2)
        cuts: dict[Cuttable, Cut] = {}
        spent = self._share_among_lists(current, room - reserved, cuts, in_order=False)
        return cuts, spent + self._share_among_lists(earlier, room - spent, cuts, in_order=True)

    def _is_earlier(self, passage: Cuttable) -> bool:
        is_current = passage.message in self.inventory.current or passage.message.is_system
        return not is_current or passage.part.component == "history"

    def _share_among_lists(
        self, lists: list[list[Cuttable]], room: float, cuts: dict[Cuttable, Cut], *, in_order: bool
    ) -> float:
        """Give the smallest lists their room first. Those of like size share evenly, or else `in_order`."""
        spent, is_full = 0, False
        for alike in reversed(list(_by_size(lists))):
            if not in_order:  # files first, as one that is too large leaves its room to the texts
                alike.sort(key=lambda each: (any(passage.inner for passage in each), _spare(each)))
            left = 0 if is_full else room - spent
            for index, each in enumerate(alike):
                allowed = left if in_order else min(water_level(list(map(_spare, alike[index:])), left), left)
                used = self._share_in_list(each, allowed, cuts)
                spent, left = spent + used, left - used
                is_full |= any(passage in cuts and passage.inner for passage in each)
                left = 0 if is_full and in_order and not self.evenly else left
        return spent

    def _share_in_list(self, ranked: list[Cuttable], room: float, cuts: dict[Cuttable, Cut]) -> int:
        """Keep whole passages in rank order, then the head of the next. Adds the cuts, and gives the tokens used."""
        sizes = [passage.spare for passage in ranked]
        level = water_level(sizes, room) if self.evenly else max(sizes, default=0)
        spent, is_full = 0, False
        for passage, size in zip(ranked, sizes, strict=True):
            allowed = 0 if is_full else max(min(level, int(room - spent)), 0)
            if size <= allowed:
                spent += size
                continue
            fragment = not spent or bool(passage.least)
            cut = passage.shortened(allowed + passage.least, self.inventory.vocabulary, fragment=fragment)
            if (cut.text or not passage.least) and (passage.gaps is None or cut.lost):
                cuts[passage] = cut
            spent += max(cut.tokens - passage.least, 0) if passage in cuts else size
            is_full |= passage.inner is not None and not self.evenly  # a file that is too large leaves its room
        return spent


def _size(passages: list[Cuttable]) -> int:
    return sum([passage.part.tokens for passage in passages])


def _spare(passages: list[Cuttable]) -> int:
    return sum([passage.spare for passage in passages])


def _by_size(lists: list[list[Cuttable]]) -> Iterator[list[list[Cuttable]]]:
    """Yield the lists in groups of like size, the largest first. A group keeps the lists' order."""
    sized = [(_size(each), each) for each in lists if _spare(each)]
    while sized:
        least = max(size for size, _ in sized) / MUCH_LARGER
        yield [each for size, each in sized if size >= least]
        sized = [(size, each) for size, each in sized if size < least]


class _History:
    """The groups that stay, newest first, while they fit in history's share and whatever passages leave."""

    def __init__(self, inventory: Inventory, rest: float, share: float) -> None:
        self._inventory, self._rest, self._share = inventory, rest, share
        self._waiting = deque(inventory.loop + inventory.earlier)
        self._kept: list[MessageGroup] = []
        self.passages, self.results = list(inventory.fixed.passages), list(inventory.fixed.results)
        self._wanted = sum(passage.spare for passage in self.passages)
        self._cap = self._result_cap()
        self.bare = 0.0  # tokens of the kept groups, apart from what can be cut
        self._used = sum(min(result.part.tokens, self._cap) for result in self.results)
        self._take_while(lambda group: self._used + self._price(group) <= self._room)
        if self._waiting and self._room - self._used > self._room * _IDLE_SHARE:
            self._thin_next_turn()
            self._take_while(lambda group: self._used + self._price(group) <= self._room)

    @property
    def claim(self) -> float:
        """History's tokens, with its shortened results grown back as far as its room allows."""
        return max(self._used, min(self._whole, self._room))

    def take_unused(self, room: float) -> None:
        """Take further groups whole, passages and all, out of what passages didn't use."""
        before = self._wanted

        def fits(group: MessageGroup) -> bool:
            cuttable = sum(each.spare for each in group.passages + group.results)
            return self._whole + self._wanted - before + group.tokens + cuttable <= room

        self._take_while(fits)

    def dropped(self) -> set[Message]:
        kept = {message for group in self._kept for message in group.messages}
        optional = self._inventory.loop + self._inventory.earlier
        return {message for group in optional for message in group.messages} - kept

    @property
    def _room(self) -> float:
        return max(self._rest * self._share, self._rest - self._wanted)

    @property
    def _whole(self) -> float:
        return self.bare + sum(result.part.tokens for result in self.results)

    def _result_cap(self) -> float:
        """Find the size above which a result of the current loop counts as oversized."""
        sizes = [
            result.part.tokens for group in (self._inventory.fixed, *self._inventory.loop) for result in group.results
        ]
        bare = sum(group.tokens for group in self._inventory.loop)
        if bare + sum(sizes) <= self._room:
            return self._room
        return max(water_level(sizes, self._room * _LOOP_SHARE - bare), self._room * _MIN_RESULT_SHARE)

    def _price(self, group: MessageGroup) -> float:
        return group.tokens + sum([min(result.part.tokens, self._cap) for result in group.results])

    def _take_while(self, fits: Callable[[MessageGroup], bool]) -> None:
        while self._waiting and fits(self._waiting[0]):
            self._kept.append(group := self._waiting.popleft())
            self._used += self._price(group)
            self.bare += group.tokens
            self.passages += group.passages
            self.results += group.results
            self._wanted += sum([passage.spare for passage in group.passages])

    def _thin_next_turn(self) -> None:
        """Keep the question, the answer and the newest rounds of a long tool loop that doesn't fit whole."""
        question, *rounds = self._waiting[0].rounds
        if len(rounds) > 1:
            groups = [[question, rounds[-1]], *([round_] for round_ in reversed(rounds[:-1]))]
            self._waiting = deque(map(self._inventory.group, groups))
