"""What a run would have cost otherwise, by sending changed prompts to the cache model at the same times."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from promptgauge.caching import Cache, CacheablePrompt, CacheUse
from promptgauge.catalog import Model, prices, resolve
from promptgauge.catalog.limits import limits_of
from promptgauge.core.display import duration, plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.response import Response, Usage
from promptgauge.runs import rewrites
from promptgauge.runs.calls import Call
from promptgauge.runs.measuring import Measurer, on_another_model
from promptgauge.runs.misses import find_misses

ReplayKind = Literal[
    "unchanged", "uncached", "marks", "stubs", "cap", "minified", "unused", "on_demand", "compaction", "pauses", "model"
]

KEPT_RESULTS = 3
RESULT_CAP = 5000  # tokens
COMPACT_AT = 100_000  # tokens
LIMITS_OF_A_REPLAY = (
    "A replay sends the same conversation at the same times, and its saving is against the run replayed unchanged. "
    "It cannot know whether the agent would have acted alike, or what other traffic kept in the cache."
)


@dataclass(frozen=True, slots=True)
class Replay:
    """One way that a run could have gone."""

    kind: ReplayKind
    title: str
    note: str
    cost_usd: float | None  # None unless every call has a price
    saving_usd: float | None  # against the run replayed unchanged; negative where it costs more
    peak_tokens: int
    calls_over_limit: int
    calls: list[Call] = field(repr=False)  # each with its new `prompt`, `predicted` and `cost`


class Replays:
    """The replays of one run's calls."""

    def __init__(self, calls: list[Call]) -> None:
        self._calls = [call for call in calls if call.prompt and not call.failure]
        self._uncounted = [call for call in calls if call.prompt is None and not call.failure]

    def __bool__(self) -> bool:
        return bool(self._calls)

    @cached_property
    def unchanged(self) -> Replay:
        """The run as it was. It differs from the actual cost by what the cache model does not foresee."""
        note = "What the cache model predicts for the run as it was."
        return self._summed("unchanged", "Replayed unchanged", note, self._sent(self._calls))

    @cached_property
    def without_caching(self) -> Replay:
        """The run with every token paid in full."""
        calls = [replace(call, prompt=replace(call.counted, rules=None)) for call in self._calls]
        return self._replay("uncached", "No caching", "Every call pays the full price for its whole prompt.", calls)

    @cached_property
    def well_marked(self) -> list[Replay]:
        """The run with well-placed marks, for each lifetime that the model offers. Empty if it takes no marks."""
        return [replay for long in (False, True) if (replay := self._well_marked(long=long))]

    @property
    def well_cached(self) -> Replay:
        """The cheapest of `well_marked`, or the run unchanged on a model that takes no marks."""
        return min(self.well_marked, key=lambda replay: replay.cost_usd or 0, default=None) or self.unchanged

    def keeping_results(self, keep: int = KEPT_RESULTS) -> Replay:
        """Replay the run with a stub in place of every tool result but the last `keep`."""
        _check_whole(keep, "The number of results to keep")
        note = "Older results become a stub. Each one that does changes the history, and the cache misses are included."
        title = f"Keeping the last {plural(keep, 'tool result')}"
        return self._replay("stubs", title, note, rewrites.with_stubs(self._calls, keep))

    def capping_results(self, cap: int = RESULT_CAP) -> Replay:
        """Replay the run with each tool result cut to `cap` tokens."""
        _check_whole(cap, "The cap on a result")
        note = "A longer result is cut before it is first sent, so no cache is lost."
        title = f"Results capped at {plural(cap, 'token')}"
        return self._replay("cap", title, note, rewrites.with_capped_results(self._calls, cap))

    def minifying_results(self) -> Replay:
        """Replay the run with no spaces or line breaks in the tool results that are JSON."""
        note = "The results that are JSON lose their spaces and line breaks, and nothing else."
        return self._replay("minified", "Minified JSON results", note, rewrites.with_minified_results(self._calls))

    def without_tools(self, names: Collection[str]) -> Replay:
        """Replay the run without the definitions of these tools."""
        note = "The tools that no request shows a call to are not defined. The provider's tool preamble stays."
        title = f"Without {plural(len(names), 'unused tool')}"
        return self._replay("unused", title, note, rewrites.without_tools(self._calls, names))

    def loading_tools(self) -> Replay:
        """Replay the run with each tool's definition loaded when it is first needed."""
        note = (
            f"A search tool, taken to have {rewrites.SEARCH_TOOL} tokens, and the tools' names replace the "
            "definitions. Before a tool's first call, one more call adds its definition to the history."
        )
        return self._replay("on_demand", "Tools loaded on demand", note, rewrites.with_tools_on_demand(self._calls))

    def compacting(self, tokens: int = COMPACT_AT) -> Replay:
        """Replay the run with a compaction whenever the context passes this size."""
        calls = rewrites.with_compaction(self._calls, lambda prompt, following: prompt.tokens > tokens)
        return self._replay("compaction", f"Compacting at {tokens:,} tokens", _COMPACTION_NOTE, calls)

    def compacting_before_pauses(self) -> Replay:
        """Replay the run with a compaction before each pause in which the cache of a long history expired."""
        calls = rewrites.with_compaction(
            self._calls, lambda prompt, following: following.cache_miss == "expired" and is_long(prompt)
        )
        return self._replay("pauses", "Compacting before each pause", _COMPACTION_NOTE, calls)

    def on_model(self, model: str | Model) -> Replay:
        """Replay the run on another model, with its tokenizer, cache rules, prices and limit."""
        model = chat_model(model)
        title = f"On {model.name}"
        if self.are_all_on(model):
            return replace(self.unchanged, kind="model", title=title, note="The run was on this model.")
        moved, ratio = _moved_to(model, self._calls)
        note = "Answers, and whatever the log does not show, are scaled by the change in the counted tokens."
        uses = [call.cache_use for call in self._calls]
        if any(map(any, uses)) and not any(call.counted.checkpoints for call in moved):
            moved = rewrites.with_moving_marks(moved, long=any(use.written_long for use in uses))
            note += " The run used a cache, so marks are placed for this model." if moved[0].counted.checkpoints else ""
        if any(call.counted.method == "estimated" for call in moved):
            note += " This model's tokens are estimated."
        sent = _sent(moved, round(uses[0].read * ratio))
        for old, new in zip(self._calls, sent, strict=True):
            new.expected, new.cost = new.predicted, _with_iterations(new.cost, old, model)
        find_misses(sent)
        return self._against_unchanged(self._summed("model", title, note, sent))

    def are_all_on(self, model: Model) -> bool:
        """Say whether every counted call went to this model, at the same host."""
        return all((call.counted.model.id, call.counted.model.host) == (model.id, model.host) for call in self._calls)

    def _well_marked(self, *, long: bool) -> Replay | None:
        prompts = [call.counted for call in self._calls]
        rules = next((prompt.rules for prompt in prompts if prompt.rules and not prompt.rules.best_effort), None)
        lifetime = rules and (rules.long_lifetime if long else rules.lifetime)
        if not lifetime:
            return None
        title = f"Well-placed marks that last {duration(lifetime)}"
        sections = {prompt.head.last.section for prompt in prompts}
        head = "the system prompt" if "system" in sections else "the last tool" if "tools" in sections else None
        moving = rewrites.with_moving_marks(self._calls, long=long)
        note = f"Mark {f'the end of {head} and ' if head else ''}the last block of each request."
        if any(len(call.counted.checkpoints) > 2 for call in moving):
            note += " After a turn of many blocks, also mark where the request before it ended."
        replays = [self._replay("marks", title, note, moving)]
        if head:
            fixed = rewrites.with_fixed_marks(self._calls, long=long)
            replays.append(self._replay("marks", title, f"Mark only the end of {head}.", fixed))
        return min(replays, key=lambda replay: replay.cost_usd or 0)

    def _replay(self, kind: ReplayKind, title: str, note: str, calls: Iterable[Call]) -> Replay:
        return self._against_unchanged(self._summed(kind, title, note, self._sent(list(calls))))

    def _sent(self, calls: list[Call]) -> list[Call]:
        if not calls:
            return []
        first = self._calls[0]
        return _sent(calls, max(first.cache_use.read - first.counted.head.tokens + calls[0].counted.head.tokens, 0))

    def _against_unchanged(self, replay: Replay) -> Replay:
        before, after = self.unchanged.cost_usd, replay.cost_usd
        return replace(replay, saving_usd=None if before is None or after is None else before - after)

    def _summed(self, kind: ReplayKind, title: str, note: str, sent: list[Call]) -> Replay:
        prompts = [call.counted for call in sent]
        if any(prompt.rules and prompt.rules.best_effort for prompt in prompts):
            note += " The cache is taken to hit whenever it could, so this is the least that it would cost."
        if self._uncounted:
            note += f" {plural(len(self._uncounted), 'call')} that could not be counted would cost the same."
        costs = [float(call.cost.usd) if call.cost else None for call in sent]
        costs += [call.cost_usd for call in self._uncounted]
        total = sum(filter(None, costs), 0.0) if costs and None not in costs else None
        rooms = {model: limits_of(model).room for model in {prompt.model for prompt in prompts}}
        over = sum(prompt.tokens > (rooms[prompt.model] or prompt.tokens) for prompt in prompts)
        if over:
            note += f" {plural(over, 'call')} would be over the model's usual limit."
        peak = max((prompt.tokens for prompt in prompts), default=0)
        return Replay(kind, title, note, total, None if total is None else 0.0, peak, over, sent)


_COMPACTION_NOTE = (
    f"One more call writes a summary, taken to have {rewrites.SUMMARY:,} tokens, which replaces the history. "
    "What the agent would then read again is not included."
)


def is_long(prompt: CacheablePrompt) -> bool:
    """Say whether writing a history to the cache again would cost more than a summary, at five times the input rate."""
    return prompt.tokens - prompt.tokens_to(prompt.head) > 6 * rewrites.SUMMARY


def chat_model(model: str | Model) -> Model:
    """Find a model that a run can be replayed on. Raises `InputError` for any other."""
    found = resolve(model) if isinstance(model, str) else model
    if found.purpose != "chat":
        raise InputError(f"{found.name} is not a chat model, so a run cannot be sent to it.")
    return found


def _check_whole(value: int, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{name} should be a whole number, 0 or more, not {value!r}.")


def _sent(calls: list[Call], warm: int) -> list[Call]:
    """Predict and price each call's use of a cache that starts with `warm` tokens of the first."""
    cache = Cache()
    uses = [cache.send(call.counted, call.seconds) for call in calls]
    if rules := calls[0].counted.rules:
        _, written, written_long = uses[0]
        read = min(warm, calls[0].counted.tokens if rules.best_effort else written)
        uses[0] = CacheUse(read, max(written - read, 0), max(written_long - read, 0))
    pairs = zip(calls, uses, strict=True)
    return [replace(call, predicted=use, cost=call.price(call.counted.tokens, use), miss=None) for call, use in pairs]


def _moved_to(model: Model, calls: list[Call]) -> tuple[list[Call], float]:
    """Count the calls on a model, and give the ratio of their new size to the old."""
    measurer, moved = Measurer(), []
    for call, prompt in zip(calls, on_another_model(calls, model), strict=True):
        old = call.exchange
        terms = Response(
            service_tier=old.response.service_tier if old.response else None,
            usage=Usage(web_searches=call.usage.web_searches),
        )
        batch = {"batch": old.stated.get("batch")}
        exchange = Exchange(
            request=old.request, response=terms, time=call.time, is_partial=old.is_partial, stated=batch
        )
        new = Call(run=call.run, call=call.call, model=model.name, priced_as=model, exchange=exchange, prompt=prompt)
        new.sizes, new.follows_compaction = measurer.sizes(prompt), call.follows_compaction
        moved.append(new)
    # Text that the log does not hold is taken to grow or shrink as the rest does.
    ratio = sum(new.sizes.total() for new in moved) / max(sum(call.sizes.total() for call in calls), 1)
    for call, new in zip(calls, moved, strict=True):
        hidden, in_head = call.counted.hidden * ratio, call.counted.hidden_in_head * ratio
        new.prompt = new.counted.changed(margin=0, hidden=round(hidden), hidden_in_head=round(in_head))
        answer = call.answer_tokens if call.output_tokens is None else call.output_tokens
        new.answer_tokens = None if answer is None else round(answer * ratio)
    return moved, ratio


def _with_iterations(cost: prices.Cost | None, call: Call, model: Model) -> prices.Cost | None:
    """Add the further passes that the provider made in a call, such as a compaction, at the model's prices."""
    for iteration in call.exchange.response.iterations if call.exchange.response else ():
        if cost and (more := prices.cost(model, iteration.usage, time=call.time)):
            cost = cost._replace(fees_usd=cost.fees_usd + more.usd)
    return cost
