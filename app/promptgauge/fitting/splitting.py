"""Turning a request that is too long into several that each fit, and that together hold all of its passages."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from promptgauge.apis.editing.edits import Edits
from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.core.parts import Component
from promptgauge.core.request import Text
from promptgauge.counting import Breakdown, ProviderCounter, model_for
from promptgauge.counting.rejected import rejection_of
from promptgauge.fitting.calibrated import CalibrationChoice, counting_with
from promptgauge.fitting.chunks import ESCAPED, PLAIN, Chunker, units
from promptgauge.fitting.cuts import Cut, Cuttable
from promptgauge.fitting.fitter import MARGIN, Fit, check_keywords, ready_to_send, with_limits
from promptgauge.fitting.inventory import Inventory, Shed
from promptgauge.fitting.lists import MUCH_LARGER
from promptgauge.fitting.planning import FitPlan
from promptgauge.fitting.ranking import located_passages, missing_passages
from promptgauge.fitting.room import available_in, ceiling, fixed_cost_error, margin_after
from promptgauge.fitting.search import tokens_per_ceiling
from promptgauge.fitting.trimming import Trim
from promptgauge.inputs import read_request
from promptgauge.inputs.passages import Given
from promptgauge.inputs.passages.own_words import requests_in
from promptgauge.inputs.passages.stretches import Span
from promptgauge.vocab import load_vocabulary

_MIN_ROOM = 16  # tokens of a passage, below which a piece is not worth a call


def split(
    request: Any,
    model: str | Model | None = None,
    *,
    overlap: float = 0,
    limit: int | None = None,
    input_limit: int | None = None,
    max_output: int | None = None,
    passages: Given | None = None,
    moves: Mapping[str, Component] | None = None,
    calibration: CalibrationChoice = None,
    counter: ProviderCounter | None = None,
    output_limit: int | None = None,
    margin: float = MARGIN,
    strict: bool = False,
) -> list[Fit]:
    """Share a request's passages among copies of it that each fit, in order. The other keywords are `fit`'s.

    Args:
        overlap: The tokens of a piece's end that the next repeats, in whole paragraphs. Below 1, a share of a piece.

    Raises:
        FixedCostError: What every piece repeats leaves no room, or a file is too large for a piece of its own.
    """
    check_keywords({"output_limit": output_limit})
    if isinstance(overlap, bool) or not isinstance(overlap, int | float) or not overlap >= 0:
        raise InputError(f"overlap should be a number of tokens, or a share below 1, not {overlap!r}.")
    request = read_request(request)
    given = {"limit": limit, "input_limit": input_limit, "max_output": max_output, "output_limit": output_limit}
    model, limits = with_limits(request, model_for(request, model), counter, **given)
    located = located_passages(request, passages)
    counted = counting_with(calibration, model=model, **limits)
    original = counted(request, passages=located, moves=moves)
    margin = margin_after(rejection_of(request, model), original, margin)
    available, notes = available_in(original, margin), missing_passages(passages, located)

    def as_fit(piece: Breakdown) -> Fit:
        body = Edits(piece.basis.request).body()
        return ready_to_send(
            Fit(request=body, breakdown=piece, original=piece, dropped=[], available=available), notes, strict
        )

    def recount(trim: Trim) -> Breakdown:
        return counted(trim.request, passages=trim.passages(located), moves=trim.moves(moves or {}), counter=counter)

    if ceiling(original) <= available:
        whole = counted(request, passages=located, moves=moves, counter=counter) if counter else original
        if ceiling(whole) <= available:
            return [as_fit(whole)]
    inventory = Inventory(request, original.basis.local_parts, located, load_vocabulary(model.vocabulary), Shed(), 0)
    material = _Material(inventory, available * tokens_per_ceiling(original))
    empty = recount(material.piece([]))
    room = (available - ceiling(empty)) * tokens_per_ceiling(original)
    if room < _MIN_ROOM or not material.passages:
        raise fixed_cost_error(empty if material.passages else original, available, in_pieces=True)
    overlap = overlap * room if overlap < 1 else overlap
    if overlap > room / 2:
        raise InputError(f"The overlap may be at most half of a piece's passages, which is {int(room / 2):,} tokens.")

    pieces: list[Fit] = []
    waiting, previous = material.units(room), range(0)
    chunker = Chunker([unit.tokens for unit in waiting])
    while previous.stop < len(waiting):
        chunk = chunker.after(previous, room, overlap)
        piece = recount(material.piece(waiting[chunk.start : chunk.stop]))
        while (excess := ceiling(piece) - available) > 0:  # framing is not additive, and the range is no fixed share
            less = chunker.tokens(chunk) * max(1 - excess / max(ceiling(piece) - ceiling(empty), 1), 0.5) - 1
            if len(chunk) == 1:
                finer = material.divided(waiting[chunk.start], less)
                if len(finer) < 2:
                    raise fixed_cost_error(piece, available, in_pieces=True)
                waiting[chunk.start : chunk.stop] = finer
                chunker = Chunker([unit.tokens for unit in waiting])
            chunk = chunker.after(previous, less, overlap)
            piece = recount(material.piece(waiting[chunk.start : chunk.stop]))
        pieces.append(as_fit(piece))
        previous = chunk
    return pieces


class _Unit(NamedTuple):
    """A passage, or a stretch of it, that goes into a piece whole."""

    passage: Cuttable
    span: Span | None
    tokens: int


class _Material:
    """The passages that are shared out. Short ones, which a fit would spare, are in every piece instead."""

    def __init__(self, inventory: Inventory, available: float) -> None:
        self._inventory = inventory
        groups = [inventory.fixed, *inventory.loop, *inventory.earlier]
        by_place = {(each.part.node, each.part.span): each for group in groups for each in group.passages}
        places = [(part.node, part.span) for part in inventory.parts if part.component == "passages"]
        self._all = list(dict.fromkeys(by_place[place] for place in places if place in by_place))
        lists = {each: inventory.lists[each.part.node, each.part.span] for each in self._all}
        sizes = {own: own.tokens for own in dict.fromkeys(lists.values())}
        spare = (available - sum(part.tokens for part in inventory.parts) + sum(sizes.values())) / 2
        repeated, largest = set(), max(sizes.values(), default=0)
        for own in sorted(sizes, key=lambda own: (not own.stays, sizes[own])):
            signs = own.stays, sizes[own] * MUCH_LARGER < largest, sizes[own] <= spare
            if sum(signs) >= 2:  # a short passage that is all the material is divided, which loses nothing
                repeated.add(own)
                spare -= sizes[own]
        self.passages = [each for each in self._all if lists[each] not in repeated]
        self._requests: dict[Cuttable, list[Span]] = {}
        for each in self.passages:
            passage = inventory.passages.get((each.part.node, each.part.span))
            if passage and passage.is_unmarked and passage.inside and isinstance(each.part.node, Text):
                self._requests[each] = requests_in(each.part.node.text, passage)

    def units(self, room: float) -> list[_Unit]:
        """List the passages, with those that are over `room` in paragraphs."""
        whole = [_Unit(each, each.inner, each.part.tokens) for each in self.passages]
        return [unit for each in whole for unit in (self.divided(each, room) if each.tokens > room else [each])]

    def divided(self, unit: _Unit, room: float) -> list[_Unit]:
        """Divide a unit. A file cannot be divided, and nor can a text that has to stay valid JSON."""
        node = unit.passage.part.node
        if not isinstance(node, Text) or unit.span is None or (unit.passage.in_json and not unit.passage.part.span):
            return [unit]
        edges = ESCAPED if unit.passage.in_json else PLAIN
        found = units(node.text, unit.span, max(room, 1), self._inventory.vocabulary, edges)
        return [_Unit(unit.passage, span, tokens) for span, tokens in found] or [unit]

    def piece(self, chunk: list[_Unit]) -> Trim:
        """Edit the request so that it holds only these units of the passages."""
        held: defaultdict[Cuttable, list[Span | None]] = defaultdict(list)
        for unit in chunk:
            held[unit.passage].append(unit.span)
        cuts = {}
        for passage in self.passages:
            spans = held.get(passage, [])
            run = [(spans[0][0], spans[-1][1])] if spans and spans[0] and spans[-1] else []
            if not spans or (run and run != [passage.inner]):
                cuts[passage] = _keeping(passage, [*run, *self._requests.get(passage, ())])
        return Trim(self._inventory, FitPlan(set(), self._all, [], cuts, 0))


def _keeping(passage: Cuttable, spans: list[Span]) -> Cut:
    """Keep these stretches of a passage, inside its own tags."""
    if not spans or not isinstance(node := passage.part.node, Text) or passage.inner is None:
        return Cut()
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(joined.pop()[1], end)
        joined.append((start, end))
    kept = "\n\n".join(node.text[start:end].rstrip() for start, end in joined)
    (start, end), (first, last) = passage.span, passage.inner
    return Cut(node.text[start:first] + kept + node.text[last:end])
