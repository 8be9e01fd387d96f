"""What a run would have cost otherwise, by sending changed prompts to the cache model at the same times."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

from promptgauge.caching import Cache, CacheablePrompt, CacheUse, Prefix, Segment
from promptgauge.catalog import Model
from promptgauge.catalog.limits import limits_of
from promptgauge.core.display import duration, plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Tool, ToolResult
from promptgauge.fitting.stubs import STUB, is_worth_a_stub
from promptgauge.runs.calls import Call
from promptgauge.runs.measuring import Measurer, on_another_model
from promptgauge.runs.misses import find_misses
from promptgauge.vocab import load_vocabulary

LIMITS_OF_A_REPLAY = (
    "A replay sends the same conversation at the same times. It cannot know whether the agent would have acted alike, "
    "or what other traffic kept in the cache."
)


@dataclass(frozen=True, slots=True)
class Replay:
    """One way that a run could have gone."""

    title: str
    note: str
    cost_usd: float | None  # None unless every call has a price
    peak_tokens: int
    calls_over_limit: int
    calls: list[Call] = field(default_factory=list, repr=False)  # only where the model differs


def unchanged(calls: list[Call]) -> Replay:
    """Replay the run as it was. It differs from the actual cost by what the cache model does not foresee."""
    return _replay("Replayed unchanged", "What the cache model predicts for the run as it was.", calls, _prompts(calls))


def without_caching(calls: list[Call]) -> Replay:
    """Replay the run with every token paid in full."""
    prompts = [replace(prompt, rules=None) for prompt in _prompts(calls)]
    return _replay("No caching", "Every call pays the full price for its whole prompt.", calls, prompts)


def well_marked(calls: list[Call], *, long: bool = False) -> Replay | None:
    """Replay the run with the cheaper of two placements of marks. None if no model of the run takes marks."""
    prompts = _prompts(calls)
    rules = next((prompt.rules for prompt in prompts if prompt.rules and not prompt.rules.best_effort), None)
    lifetime = rules and (rules.long_lifetime if long else rules.lifetime)
    if not lifetime:
        return None
    title = f"Well-placed marks that last {duration(lifetime)}"
    sections = {prompt.head.last.section for prompt in prompts}
    head = "the system prompt" if "system" in sections else "the last tool" if "tools" in sections else None
    moving = list(_with_moving_marks(prompts, long=long))
    note = f"Mark {f'the end of {head} and ' if head else ''}the last block of each request."
    if any(len(prompt.checkpoints) > 2 for prompt in moving):
        note += " After a turn of many blocks, also mark where the request before it ended."
    if head is None:
        return _replay(title, note, calls, moving)
    fixed = [_marked(prompt, [prompt.head], long=long) for prompt in prompts]
    replays = [_replay(title, note, calls, moving), _replay(title, f"Mark only the end of {head}.", calls, fixed)]
    return min(replays, key=lambda replay: replay.cost_usd or 0)


def keeping_results(calls: list[Call], keep: int) -> Replay:
    """Replay the run with a stub in place of every tool result but the last `keep`."""
    if isinstance(keep, bool) or not isinstance(keep, int) or keep < 0:
        raise InputError(f"The number of results to keep should be a whole number, 0 or more, not {keep!r}.")
    stubber = _Stubber(keep)
    note = "Older results become a stub. Each one that does changes the history, and the cache misses are included."
    prompts = [stubber.apply(prompt) for prompt in _prompts(calls)]
    return _replay(f"Keeping the last {plural(keep, 'tool result')}", note, calls, prompts)


def without_tools(calls: list[Call], names: set[str]) -> Replay:
    """Replay the run without the definitions of these tools."""

    def lighter(segment: Segment) -> Segment:
        if type(segment.node) is not Tool or segment.node.name not in names:
            return segment
        framing = [part for part in segment.parts if part.kind == "framing"]
        return Segment("tools", "", parts=framing, tokens=sum(part.tokens for part in framing))

    rewriter = _Rewriter(lighter)
    prompts = [rewriter.prompt(prompt, prompt.end) for prompt in _prompts(calls)]
    note = "The tools that no request shows a call to are not defined."
    if all(
        prefix.last.identity == ""
        for each in prompts
        for prefix in each.head.backwards()
        if prefix.last.section == "tools"
    ):
        note += " With no tools left, the provider's tool preamble would go too, which this leaves in."
    return _replay(f"Without {plural(len(names), 'unused tool')}", note, calls, prompts)


def on_model(calls: list[Call], model: Model) -> Replay:
    """Replay the run on another model, with its tokenizer, cache rules, prices and limit."""
    measurer, moved = Measurer(), []
    for call, prompt in zip(_replayable(calls), on_another_model(_replayable(calls), model), strict=True):
        exchange = Exchange(request=call.exchange.request, time=call.time, is_partial=call.exchange.is_partial)
        new = Call(run=call.run, call=call.call, model=model.name, priced_as=model, exchange=exchange, prompt=prompt)
        new.sizes, new.follows_compaction = measurer.sizes(prompt), call.follows_compaction
        moved.append((call, new))
    # Text that the log does not hold is taken to grow or shrink as the rest does.
    ratio = sum(new.sizes.total() for _, new in moved) / max(sum(old.sizes.total() for old, _ in moved), 1)
    for old, new in moved:
        assert old.prompt
        assert new.prompt
        hidden, in_head = max(old.prompt.hidden, 0) * ratio, old.prompt.hidden_in_head * ratio
        new.prompt = new.prompt.changed(margin=0, hidden=round(hidden), hidden_in_head=round(in_head))
        answer = old.answer_tokens if old.output_tokens is None else old.output_tokens
        new.answer_tokens = None if answer is None else round(answer * ratio)
    replayed = [new for _, new in moved]
    prompts = _prompts(replayed)
    note = "Answers, and whatever the log does not show, are scaled by the change in the counted tokens."
    if any(any(old.cache_use) for old, _ in moved) and not any(each.checkpoints for each in prompts):
        prompts = list(_with_moving_marks(prompts, long=any(old.cache_use.written_long for old, _ in moved)))
        note += " The run used a cache, so marks are placed for this model." if prompts[0].checkpoints else ""
    for call, prompt, use in zip(replayed, prompts, _uses(calls, prompts), strict=True):
        call.prompt, call.expected, call.predicted = prompt, use, use
        call.cost = call.price(prompt.tokens, use)
    find_misses(replayed)
    if any(prompt.method == "estimated" for prompt in prompts):
        note += " This model's tokens are estimated."
    costs = [call.cost_usd for call in replayed]
    return replace(_summed(f"On {model.name}", note, calls, prompts, costs), calls=replayed)


def _replayable(calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.prompt and not call.failure]


def _prompts(calls: list[Call]) -> list[CacheablePrompt]:
    return [call.prompt for call in _replayable(calls) if call.prompt]


def _replay(title: str, note: str, calls: list[Call], prompts: list[CacheablePrompt]) -> Replay:
    replayed = zip(_replayable(calls), prompts, _uses(calls, prompts), strict=True)
    costs = [call.price(prompt.tokens, use) for call, prompt, use in replayed]
    return _summed(title, note, calls, prompts, [float(cost.usd) if cost else None for cost in costs])


def _uses(calls: list[Call], prompts: list[CacheablePrompt]) -> list[CacheUse]:
    """Predict each prompt's use of a cache that starts as warm as the run's did."""
    cache, actual = Cache(), _replayable(calls)
    uses = [cache.send(prompt, call.seconds) for call, prompt in zip(actual, prompts, strict=True)]
    if uses and prompts[0].rules:
        _, written, written_long = uses[0]
        read = min(actual[0].cache_use.read, prompts[0].tokens if prompts[0].rules.best_effort else written)
        uses[0] = CacheUse(read, max(written - read, 0), max(written_long - read, 0))
    return uses


def _summed(
    title: str, note: str, calls: list[Call], prompts: list[CacheablePrompt], costs: list[float | None]
) -> Replay:
    if any(prompt.rules and prompt.rules.best_effort for prompt in prompts):
        note += " The cache is taken to hit whenever it could, so this is the least that it would cost."
    uncounted = [call.cost_usd for call in calls if call.prompt is None and not call.failure]
    if uncounted:
        note += f" {plural(len(uncounted), 'call')} that could not be counted would cost the same."
    known = [cost for cost in [*costs, *uncounted] if cost is not None]
    limits = {model: limits_of(model).room for model in {prompt.model for prompt in prompts}}
    over = [prompt for prompt in prompts if prompt.tokens > (limits[prompt.model] or prompt.tokens)]
    if over:
        note += f" {plural(len(over), 'call')} would be over the model's usual limit."
    total = sum(known) if known and len(known) == len(costs) + len(uncounted) else None
    return Replay(title, note, total, max((prompt.tokens for prompt in prompts), default=0), len(over))


def _marked(prompt: CacheablePrompt, prefixes: list[Prefix], *, long: bool) -> CacheablePrompt:
    if prompt.rules is None or prompt.rules.best_effort:
        return prompt
    return prompt.marked(*prefixes, lifetime=prompt.rules.long_lifetime if long else None)


def _with_moving_marks(prompts: list[CacheablePrompt], *, long: bool) -> Iterator[CacheablePrompt]:
    last = 0
    for prompt in prompts:
        prefixes = [prompt.head, prompt.end]
        lookback = prompt.rules.lookback if prompt.rules else None
        if lookback and last and prompt.end.position - last >= lookback:
            prefixes.append(next(prefix for prefix in prompt.end.backwards() if prefix.position == last))
        last = prompt.end.position
        yield _marked(prompt, prefixes, long=long)


class _Rewriter:
    """Changes the segments of prompts, doing each prefix once however many prompts share it."""

    def __init__(self, change: Callable[[Segment], Segment]) -> None:
        self._change = change
        self._rewritten: dict[Prefix, Prefix] = {}

    def prompt(self, prompt: CacheablePrompt, through: Prefix) -> CacheablePrompt:
        """Change a prompt's segments as far as the end of `through`, and keep those after it."""
        for prefix in reversed(list(takewhile(lambda each: each not in self._rewritten, through.backwards()))):
            before = self._rewritten[prefix.before] if prefix.before else None
            self._rewritten[prefix] = Prefix(before, self._change(prefix.last))
        end, kept = self._rewritten[through], {}
        for prefix in reversed(list(takewhile(lambda each: each is not through, prompt.end.backwards()))):
            end = kept[prefix] = Prefix(end, prefix.last)
        moved = ChainMap(kept, self._rewritten)
        return prompt.changed(moved, end=end, head=moved[prompt.head])


class _Stubber:
    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._rewriter = _Rewriter(self._stubbed)
        self._stub_tokens = 0

    def apply(self, prompt: CacheablePrompt) -> CacheablePrompt:
        results = (prefix for prefix in prompt.end.backwards() if type(prefix.last.node) is ToolResult)
        newest_stubbed = next(islice(results, self._keep, None), None)
        self._stub_tokens = load_vocabulary(prompt.model.vocabulary).count(STUB)
        return self._rewriter.prompt(prompt, newest_stubbed) if newest_stubbed else prompt

    def _stubbed(self, segment: Segment) -> Segment:
        if type(segment.node) is not ToolResult or not is_worth_a_stub(segment.node):
            return segment
        tokens = segment.tokens - segment.inner_tokens + self._stub_tokens
        return Segment(segment.section, f"stub of {segment.identity}", segment.node, segment.role, tokens=tokens)
