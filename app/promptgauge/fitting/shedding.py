"""What goes before any plan is made: old tool results and, in steps, the oldest history.

A provider's cache holds a prefix, so a cut that moves on every turn rewrites it on every turn. The places at which
a stepped fit may cut are measured from the conversation's start, so they stay where they are while it grows.
"""

from collections import Counter
from collections.abc import Sequence

from promptgauge.core.request import Message, ToolResult
from promptgauge.fitting.inventory import Inventory, Shed
from promptgauge.fitting.stubs import older_results
from promptgauge.fitting.turns import Round, needed_rounds

_LONGEST_STRIDE = 0.8  # of what the system prompt and the tools leave, or no cut would be near enough to the end


def sheds(inventory: Inventory, available: int, step: float | None, keep_results: int | None) -> list[Shed]:
    """List the choices, each of which sheds more than the one before."""
    old = [] if keep_results is None else _unpinned(inventory, older_results(inventory.request, keep_results))
    if not step:
        return [Shed(results=frozenset(old))]
    stride = min(step * available, _LONGEST_STRIDE * (available - inventory.standing_tokens))
    sizes = Counter[ToolResult | None]()
    for part in inventory.parts:
        sizes[part.result] += part.tokens
    counts = _strides([sizes[result] - inventory.stub_tokens for result in old], stride) or [len(old)]
    stubbing = [Shed(results=frozenset(old[:count])) for count in sorted({0, *counts})]

    # Every result is measured as the stub that it will become, so that no place moves when it does.
    rounds = [round_ for turn in inventory.turns for round_ in turn]
    places = _strides([_tokens(inventory, each, keep_results is not None) for each in rounds], stride)
    return stubbing + [Shed(_before(inventory, place), stubbing[-1].results) for place in places]


def _unpinned(inventory: Inventory, results: list[ToolResult]) -> list[ToolResult]:
    pinned = {part.result for part in inventory.parts if part.component not in ("history", "passages")}
    return [result for result in results if result not in pinned]


def _strides(sizes: Sequence[int], stride: float) -> list[int]:
    """Count how many of the sizes come before each place, where each place is at least `stride` after the last."""
    places, since = [], 0
    for count, size in enumerate(sizes, 1):
        since += size
        if since >= stride:
            places.append(count)
            since = 0
    return places


def _tokens(inventory: Inventory, round_: Round, as_stubs: bool) -> int:
    parts = [part for message in round_ for part in inventory.parts_of(message)]
    if not as_stubs:
        return sum(part.tokens for part in parts)
    results = {part.result for part in parts if part.result}
    return sum(part.tokens for part in parts if not part.result) + len(results) * inventory.stub_tokens


def _before(inventory: Inventory, place: int) -> frozenset[Message]:
    """List the messages of the first `place` rounds, apart from those that the rest needs or the user has pinned."""
    gone: list[Message] = []
    for turn in inventory.turns:
        is_current = turn is inventory.turns[-1]
        needed = needed_rounds(turn) if place < len(turn) or is_current else set()
        if not is_current and inventory.is_pinned(turn):
            needed = set(range(len(turn)))
        for index, round_ in enumerate(turn[:place]):
            if index not in needed and not inventory.is_pinned([round_]):
                gone += round_
        place = max(place - len(turn), 0)
    return frozenset(gone)
