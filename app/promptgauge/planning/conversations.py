"""One conversation on one model: grown from a sample, trimmed at the limit, and priced by the runs' replay."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

from promptgauge.apis import read_body
from promptgauge.apis.editing.edits import Edits
from promptgauge.caching import CacheRules, CacheUse, rules_for
from promptgauge.catalog import Model
from promptgauge.catalog.limits import limits_of
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.parts import Method
from promptgauge.core.ranges import Range
from promptgauge.core.request import Json, PartKind, Text, walk
from promptgauge.counting import count
from promptgauge.documents.quoting import typical_reasoning
from promptgauge.fitting import FixedCostError, fit
from promptgauge.planning.samples import Sample, Step
from promptgauge.runs import Call, PlannedCall, planned_run
from promptgauge.runs.costs import carried_parts
from promptgauge.runs.replays import Replay, Replays
from promptgauge.vocab import load_vocabulary

MAX_TURNS = 1_000
MAX_CALLS = 2_000
MAX_PAUSE = 86_400
MAX_WORDS = 100_000
TRIMMED_TO = 0.75  # of the room, so that the cache survives the turns that follow
_TOOL_SECONDS = 5  # between the calls of one turn


@dataclass(frozen=True, kw_only=True)
class Shape:
    """How each conversation goes."""

    turns: int = 10
    pause: float = 60  # seconds between turns
    answer_words: int | None = None  # None for the sample's answer
    reasoning_tokens: int | None = None  # of each call; None for each model's typical amount
    keep_passages: bool = True  # earlier questions stay in the history with their passages

    def __post_init__(self) -> None:
        check_number("turns", self.turns, 1, MAX_TURNS)
        check_number("pause", self.pause, 0, MAX_PAUSE, is_whole=False)
        if self.answer_words is not None:
            check_number("answer_words", self.answer_words, 1, MAX_WORDS)
        if self.reasoning_tokens is not None:
            check_number("reasoning_tokens", self.reasoning_tokens, 0, MAX_WORDS)


def check_number(name: str, value: float, least: int, most: int, *, is_whole: bool = True) -> None:
    """Refuse a setting that is not a number within its bounds."""
    if isinstance(value, bool) or not isinstance(value, int if is_whole else int | float) or not least <= value <= most:
        kind = "a whole number" if is_whole else "a number"
        raise InputError(f"{name} should be {kind} from {least:,} to {most:,}, not {value!r}.")


class Costs(NamedTuple):
    """A conversation's dollars under one way of caching."""

    total: Range[float]
    by_turn: list[float]  # of the conversation up to the end of each turn
    input_by_call: list[float]
    answers: float  # written, and sent again as history
    material: float  # questions, passages and tool results, each time that they are sent
    more_reasoning: float  # what the most reasoning would add
    lifetime: int | None  # of the cache marks, in seconds, if there are any


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """Both costs are None if the model has no price, or if `error` says why it cannot hold the conversation."""

    model: Model
    method: Method | None = None
    reasoning: Range[int]
    limit_turn: int | None = None  # the first that does not fit
    room: int | None = None
    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached: Costs | None = field(default=None, repr=False)
    uncached: Costs | None = field(default=None, repr=False)
    notices: Sequence[Notice] = ()
    error: str = ""

    @property
    def rules(self) -> CacheRules | None:
        return rules_for(self.model)


class _Planned(NamedTuple):
    turn: int  # from 1
    step: Step
    opens_turn: bool


def price_conversation(sample: Sample, model: Model, shape: Shape) -> Conversation:
    """Grow the sample on a model, and price it with well-placed caching and with none."""
    if shape.answer_words is not None:
        sample = sample.answering_in(shape.answer_words)
    steps, given = _steps(sample, shape.turns), shape.reasoning_tokens
    reasoning = typical_reasoning(model, sample.request) if given is None else Range(given, given, given)
    try:
        return _priced(_Grower(sample, model, shape, steps, reasoning))
    except InputError as error:  # such as audio on a model that takes none. The other models are still priced
        return Conversation(model=model, reasoning=reasoning, error=str(error))


def _steps(sample: Sample, turns: int) -> list[_Planned]:
    own = sample.turns
    steps = [
        _Planned(turn + 1, step, place == 0)
        for turn in range(turns)
        for place, step in enumerate(own[min(turn, len(own) - 1)])
    ]
    if steps[MAX_CALLS:]:
        raise InputError(
            f"A turn of this sample takes {plural(len(own[-1]), 'call')}, and a plan has at most {MAX_CALLS:,}. "
            f"Plan at most {plural(steps[MAX_CALLS].turn - 1, 'turn')}."
        )
    turn_size = len(json.dumps([step[:2] for step in own[-1]], ensure_ascii=False))
    most = len(own) + (MAX_BYTES - len(json.dumps(sample.request.body, ensure_ascii=False))) // turn_size
    if sample.keeps_history and turns > most:
        raise InputError(f"The conversation would be larger than 64 MB. Plan at most {plural(most, 'turn')}.")
    return steps


class _Grower:
    """Writes the conversation's requests, and has them counted."""

    def __init__(self, sample: Sample, model: Model, shape: Shape, steps: list[_Planned], reasoning: Range[int]):
        self.sample, self.model, self.shape, self.steps, self.reasoning = sample, model, shape, steps, reasoning
        size = cache(load_vocabulary(model.vocabulary).count)
        self.outputs = [sum(map(size, each.step.written)) + reasoning.likely for each in steps]
        asked = sample.request.max_output
        is_possible = asked and asked <= (model.output_cap or asked) and asked < (model.window or math.inf)
        self.reserve = asked if is_possible else min(max(self.outputs), model.output_cap or max(self.outputs))
        self.room = limits_of(model, max_output=self.reserve).room

    def calls(self, untrimmed: Sequence[Call] = ()) -> list[Call]:
        """Count the calls. Given them as they are untrimmed, trim each that would not fit."""
        planned, seconds = [], 0.0
        for each, body, output in zip(self.steps, self._bodies(untrimmed), self.outputs, strict=True):
            planned.append(PlannedCall(body, seconds := seconds + self._wait(each), output))
        calls = planned_run(planned, self.model).calls
        if unseen := self.sample.unseen_tokens:
            return [replace(call, prompt=call.counted.changed(hidden=unseen, hidden_in_head=unseen)) for call in calls]
        return calls

    def _wait(self, each: _Planned) -> float:
        return self.shape.pause if each.opens_turn else _TOOL_SECONDS

    def _bodies(self, untrimmed: Sequence[Call]) -> Iterator[Json]:
        """Yield each request. Turns repeat one text, so wherever that could pass for a cache hit, it is numbered."""
        sample, room = self.sample, self.room
        entries, question, cut = sample.opening, sample.turns[-1][0].added, 0
        for number, (turn, step, opens_turn) in enumerate(self.steps):
            added = step.added
            if opens_turn and turn > 1 and not sample.keeps_history:
                entries, cut, added = sample.opening, 0, self._numbered(added, number)
            elif opens_turn and not self.shape.keep_passages:
                if (place := _last_place(entries, question)) is not None:
                    entries = [*entries[:place], *sample.bare_question, *entries[place + len(question) :]]
                question = sample.turns[-1][0].added
            entries = entries + added
            if untrimmed and room is not None and untrimmed[number].counted.tokens - cut > room:
                entries, tokens = self._trimmed(entries, room - sample.unseen_tokens)
                cut = untrimmed[number].counted.tokens - sample.unseen_tokens - tokens
                place, entries = _last_place(entries, question), self._numbered(entries, number)
                question = question if place is None else entries[place : place + len(question)]
            yield sample.body_with(entries)
            entries = entries + step.reply

    def _trimmed(self, entries: list[Json], room: int) -> tuple[list[Json], int]:
        """Drop the oldest history, and give what is left with its tokens."""
        request = read_body(self.sample.body_with(entries), self.sample.request.format)
        limited = partial(fit, input_limit=max(room, 1), max_output=self.reserve, passages=[], calibration=False)
        try:
            fitted = limited(request, self.model, margin=1 - TRIMMED_TO)
        except FixedCostError:
            fitted = limited(request, self.model)
        return fitted.request[self.sample.key], fitted.breakdown.total

    def _numbered(self, entries: list[Json], number: int) -> list[Json]:
        request = read_body(self.sample.body_with(entries), self.sample.request.format)
        blocks = (block for message in request.messages if not message.is_system for block in walk(message.blocks))
        edits = Edits(request)
        if text := next((block for block in blocks if type(block) is Text), None):
            edits.put_text(text, f"{number} {text.text}")
        numbered: list[Json] = edits.body()[self.sample.key]
        return numbered


def _last_place(entries: list[Json], stretch: list[Json]) -> int | None:
    return next((at for at in reversed(range(len(entries))) if entries[at : at + len(stretch)] == stretch), None)


def _priced(grower: _Grower) -> Conversation:
    model, room, calls = grower.model, grower.room, grower.calls()
    over = (each.turn for each, call in zip(grower.steps, calls, strict=True) if call.counted.tokens > (room or 0))
    counted = count(grower.sample.request, model, max_output=grower.reserve, passages=[])
    conversation = Conversation(
        model=model,
        method=calls[-1].counted.method,
        reasoning=grower.reasoning,
        limit_turn=None if room is None else next(over, None),
        room=room,
        calls=len(calls),
        notices=counted.notices,
    )
    if conversation.limit_turn:
        try:
            calls = grower.calls(calls)
        except FixedCostError as error:
            needed = error.needed + grower.sample.unseen_tokens
            why = f"What cannot be trimmed needs {needed:,} tokens, and it has room for {max(room or 0, 0):,}."
            return replace(conversation, error=why)
    conversation = replace(
        conversation, input_tokens=sum(call.counted.tokens for call in calls), output_tokens=sum(grower.outputs)
    )
    replays = Replays(calls)
    if replays.without_caching.cost_usd is None:
        return conversation
    middle = count(calls[len(calls) // 2].exchange.request, model, passages=[])
    high = None if middle.high is None or counted.high is None else middle.high / middle.total
    counting = Range(1.0, middle.low / middle.total, high)
    ways = [replays.well_cached, *([] if grower.shape.keep_passages else _marked_before_questions(calls))]
    cached = _costs(min(ways, key=lambda replay: replay.cost_usd or 0), grower, counting)
    uncached = _costs(replays.without_caching, grower, counting)
    # Where writing to the cache costs more than reading saves, well-placed caching is none.
    best = cached if cached.total.likely < uncached.total.likely else uncached
    low = min(cached.total.low, uncached.total.low)
    return replace(conversation, cached=best._replace(total=replace(best.total, low=low)), uncached=uncached)


def _marked_before_questions(calls: list[Call]) -> Iterator[Replay]:
    """Replay with a mark on the last answer, since a question that will lose its passages is never read again."""
    rules = calls[0].counted.rules
    for lifetime in filter(None, (rules.lifetime, rules.long_lifetime)) if rules and not rules.best_effort else ():
        marked = []
        for call in calls:
            prompt = call.counted
            answer = next((each for each in prompt.end.backwards() if each.last.role == "assistant"), prompt.head)
            marked.append(replace(call, prompt=prompt.marked(prompt.head, answer, lifetime=lifetime)))
        yield Replays(marked).unchanged


def _costs(replay: Replay, grower: _Grower, counting: Range[float]) -> Costs:
    """Sum a replay. `counting` is the range of the token counts, as factors."""
    calls, reasoning, rules = replay.calls, grower.reasoning, replay.calls[0].counted.rules
    costs = [call.cost for call in calls if call.cost]
    by_turn, total = {}, 0.0
    for each, cost in zip(grower.steps, costs, strict=True):
        by_turn[each.turn] = total = total + float(cost.usd)
    output_rates = sum(
        float(cost.output_usd) / (tokens or 1) for cost, tokens in zip(costs, grower.outputs, strict=True)
    )
    thought = output_rates * reasoning.likely
    more_reasoning = output_rates * (reasoning.high or 0) - thought
    low = (total - thought - _saved_if_warm(calls[0])) * counting.low + output_rates * reasoning.low
    unsure = sum(float(cost.uncached_usd) for cost in costs) if rules and rules.best_effort else total
    high = counting.high and (max(unsure, total) - thought) * counting.high + thought + more_reasoning
    carried = defaultdict[PartKind, float](float)
    for part in carried_parts(calls):
        carried[part.kind] += part.cost_usd
    return Costs(
        total=Range(total, min(low, total), None if counting.high is None else max(high or 0, total)),
        by_turn=list(by_turn.values()),
        input_by_call=[float(cost.input_usd + cost.cache_read_usd + cost.cache_write_usd) for cost in costs],
        answers=sum(float(cost.output_usd) for cost in costs) - thought + carried["assistant"] + carried["tool_call"],
        material=carried["user"] + carried["passage"] + carried["tool_result"],
        more_reasoning=more_reasoning,
        lifetime=max((mark.lifetime for mark in calls[-1].counted.checkpoints), default=None) if rules else None,
    )


def _saved_if_warm(first: Call) -> float:
    """Price what the first call saves if another conversation has left the instructions and tools in the cache."""
    prompt, use = first.counted, first.predicted
    head = prompt.tokens_to(prompt.head)
    if prompt.rules is None or head < prompt.rules.minimum:
        return 0
    warm = first.price(prompt.tokens, CacheUse(head, max(use.written - head, 0), max(use.written_long - head, 0)))
    return max(float(first.cost.usd - warm.usd), 0) if first.cost and warm else 0
