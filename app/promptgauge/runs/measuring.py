"""Counting each call of a run, with work that grows with the distinct text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise, takewhile, zip_longest

from promptgauge.caching import CacheablePrompt, Prefix, PromptSeries, first_break
from promptgauge.caching.layout import is_compaction, shared_length, user_speaks
from promptgauge.catalog import Model
from promptgauge.core.parts import Component, Part
from promptgauge.core.request import PartKind, Request
from promptgauge.runs.calls import Call

_SizeByKind = Counter[tuple[Component, PartKind]]

_COMPACTED_SHARE = 0.6  # of the history, at most, is left by what is called a compaction


class Measurer:
    """Lays out the requests of one run in turn, on whichever models they went to."""

    def __init__(self) -> None:
        self._series: dict[str, PromptSeries] = {}
        self._sizes: dict[Prefix | None, _SizeByKind] = {None: Counter()}

    def lay_out(self, request: Request, model: Model) -> CacheablePrompt:
        """Lay out the next request."""
        if model.name not in self._series:
            self._series[model.name] = PromptSeries(model)
        return self._series[model.name].add(request)

    def sizes(self, prompt: CacheablePrompt) -> _SizeByKind:
        """Sum a prompt's tokens by component and kind, going on from the longest prefix that has been summed."""
        new = list(takewhile(lambda prefix: prefix not in self._sizes, prompt.end.backwards()))
        sizes = self._sizes[new[-1].before if new else prompt.end]
        for prefix in reversed(new):
            sizes = self._sizes[prefix] = _with_parts(sizes, prefix.last.parts)
        return _with_parts(sizes, prompt.closing)


def on_another_model(calls: list[Call], model: Model) -> Iterator[CacheablePrompt]:
    """Lay counted calls out again. Of each tool loop only the last is counted, and the others are cut from it."""
    series, waiting = PromptSeries(model), []
    for call, following in zip_longest(calls, calls[1:]):
        assert call.exchange.request
        if following and _only_adds_results(call, following):
            waiting.append(call.exchange.request)
            continue
        prompt = series.add(call.exchange.request)
        yield from map(series.cut, waiting)
        yield prompt
        waiting.clear()


def _only_adds_results(call: Call, following: Call) -> bool:
    """Whether a call ends with tools' results, and the next goes on from it to more, with no word from the user."""
    request, later = call.exchange.request, following.exchange.request
    if not (request and later and call.prompt and following.prompt) or first_break(call.prompt, following.prompt):
        return False
    length = len(request.messages)
    if not 0 < length < len(later.messages) or shared_length(request.messages, later.messages) < length:
        return False
    added = later.messages[length - 1 :]
    if request.tools != later.tools or any(message.is_system or user_speaks(message) for message in added):
        return False
    return added[0].role == added[-1].role != "assistant" and added[1].role == "assistant"


def _with_parts(sizes: _SizeByKind, parts: Iterable[Part]) -> _SizeByKind:
    sums = sizes.copy()
    for part in parts:
        sums[part.component, part.kind] += part.tokens
    return sums


def fit_to_usage(calls: list[Call]) -> None:
    """Make each prompt as large as was reported, and give it marks where the usage shows that the log lost them."""
    in_head = next((call.unseen_tokens for call in calls if call.prompt and call.input_tokens), None) or 0
    keeps_long = any(call.cache_use.written_long for call in calls if call.is_reported)
    for call in calls:
        prompt = call.prompt
        if prompt is None:
            continue
        hidden = call.tokens - prompt.tokens
        prompt = prompt.changed(margin=0, hidden=hidden, hidden_in_head=max(min(hidden, in_head), 0))
        rules = prompt.rules
        if rules and not rules.is_automatic and not prompt.checkpoints and any(call.cache_use):
            prompt = prompt.marked(prompt.head, prompt.end, lifetime=rules.long_lifetime if keeps_long else None)
        call.prompt = prompt


def read_the_sequence(calls: list[Call]) -> None:
    """Take each answer's size from the request after it, and note where the history was compacted."""
    counted = [call for call in calls if call.prompt and not call.failure]
    for call, following in pairwise(counted):
        assert call.prompt
        assert following.prompt
        call.answer_tokens = _answer_tokens(call.prompt, following.prompt)
        if following.components["history"] < _COMPACTED_SHARE * call.components["history"]:
            following.follows_compaction |= _was_summarised(call.prompt, following.prompt)


def _answer_tokens(prompt: CacheablePrompt, following: CacheablePrompt) -> int | None:
    """Count the assistant's latest turn in `following`, if that is not already the latest in `prompt`."""
    answer, earlier = _latest_answer(following), _latest_answer(prompt)
    if not answer or (earlier and answer[0].last.node is earlier[0].last.node):
        return None
    return sum(prefix.last.tokens for prefix in answer)


def _latest_answer(prompt: CacheablePrompt) -> list[Prefix]:
    from_answer = dropwhile(lambda prefix: prefix.last.role != "assistant", prompt.end.backwards())
    return list(takewhile(lambda prefix: prefix.last.role == "assistant", from_answer))


def _was_summarised(prompt: CacheablePrompt, following: CacheablePrompt) -> bool:
    """Whether a conversation was replaced by a shorter one, unlike a one-off question by the next."""
    found = first_break(prompt, following)
    if found is None or found.cause != "messages":
        return False
    return bool(_latest_answer(prompt)) or is_compaction(found.after.node)
