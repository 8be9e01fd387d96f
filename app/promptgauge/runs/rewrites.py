"""Changes to the prompts of a run. Each takes counted calls, and gives the calls that would have been sent instead."""

import json
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice, takewhile, zip_longest

from promptgauge.caching import CacheablePrompt, Prefix, Segment
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Text, Tool, ToolCall, ToolResult
from promptgauge.core.response import Response, Usage
from promptgauge.fitting.stubs import STUB, is_worth_a_stub
from promptgauge.runs.calls import Call
from promptgauge.vocab import load_vocabulary

# Assumed sizes in tokens, which the replays' notes state.
SUMMARY = 5000
SEARCH_TOOL, TOOL_NAME, SEARCH = 300, 10, 50

_STRING_OR_SPACE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|\s+')


def with_fixed_marks(calls: list[Call], *, long: bool) -> list[Call]:
    """Mark only the end of the tools and the system prompt."""
    return [_marked(call, [call.counted.head], long=long) for call in calls]


def with_moving_marks(calls: list[Call], *, long: bool) -> list[Call]:
    """Mark the head and the last block, and where the call before ended if the lookback would not reach it."""
    marked, last = [], 0
    for call in calls:
        prompt = call.counted
        prefixes = [prompt.head, prompt.end]
        lookback = prompt.rules.lookback if prompt.rules else None
        if lookback and last and prompt.end.position - last >= lookback:
            prefixes.append(next(prefix for prefix in prompt.end.backwards() if prefix.position == last))
        last = prompt.end.position
        marked.append(_marked(call, prefixes, long=long))
    return marked


def _marked(call: Call, prefixes: list[Prefix], *, long: bool) -> Call:
    rules = call.counted.rules
    if rules is None or rules.best_effort:
        return call
    return replace(call, prompt=call.counted.marked(*prefixes, lifetime=rules.long_lifetime if long else None))


def with_stubs(calls: list[Call], keep: int) -> list[Call]:
    """Put a stub in place of every tool result but the last `keep`."""

    def stubbed(prefix: Prefix, prompt: CacheablePrompt) -> Segment:
        segment = prefix.last
        if type(segment.node) is not ToolResult or not is_worth_a_stub(segment.node):
            return segment
        return _resized(segment, _count(STUB, prompt) - segment.inner_tokens)

    rewriter, changed = _Rewriter(stubbed), []
    for call in calls:
        results = (prefix for prefix in call.counted.end.backwards() if type(prefix.last.node) is ToolResult)
        newest_stubbed = next(islice(results, keep, None), None)
        changed.append(rewriter.apply(call, newest_stubbed) if newest_stubbed else call)
    return changed


def with_capped_results(calls: list[Call], cap: int) -> list[Call]:
    """Cut each tool result to `cap` tokens when it is first sent."""

    def capped(prefix: Prefix, prompt: CacheablePrompt) -> Segment:
        return _resized(prefix.last, -beyond_cap(prefix.last, cap))

    return list(map(_Rewriter(capped).apply, calls))


def beyond_cap(segment: Segment, cap: int) -> int:
    """Count the tokens that a cap would cut from a segment, which are none unless it is a tool's result."""
    return max(segment.inner_tokens - cap, 0) if type(segment.node) is ToolResult else 0


def with_minified_results(calls: list[Call]) -> list[Call]:
    """Take the spaces and line breaks out of the tool results that are JSON."""

    def minified(prefix: Prefix, prompt: CacheablePrompt) -> Segment:
        texts = spaced_json(prefix.last)
        saved = sum(_count(text, prompt) - _count(_minified(text), prompt) for text in texts)
        return _resized(prefix.last, -min(saved, prefix.last.inner_tokens))

    return list(map(_Rewriter(minified).apply, calls))


def spaced_json(segment: Segment) -> list[str]:
    """List the texts of a tool's result that are JSON objects or lists, and that could be written shorter."""
    blocks = segment.node.blocks if type(segment.node) is ToolResult else []
    texts = [block.text for block in blocks if type(block) is Text and block.stored_as == "string"]
    return [text for text in texts if _is_json(text) and _minified(text) != text]


def _is_json(text: str) -> bool:
    try:
        return text[:100].lstrip().startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _minified(text: str) -> str:
    return _STRING_OR_SPACE.sub(r"\1", text)  # writing it anew would respell its numbers and escapes


def without_tools(calls: list[Call], names: Collection[str]) -> list[Call]:
    """Leave out the definitions of these tools."""

    def lighter(prefix: Prefix, prompt: CacheablePrompt) -> Segment:
        segment = prefix.last
        if type(segment.node) is not Tool or segment.node.name not in names:
            return segment
        return Segment("tools", "", tokens=segment.tokens - _definition_tokens(segment))

    return list(map(_Rewriter(lighter).apply, calls))


def with_tools_on_demand(calls: list[Call]) -> list[Call]:
    """Leave only each tool's name in the head. A search adds its definition to the history before its first call."""
    definitions: dict[str, int] = {}
    loaded: dict[Prefix | None, frozenset[str]] = {None: frozenset()}

    def deferred(prefix: Prefix, prompt: CacheablePrompt) -> Segment:
        segment, node = prefix.last, prefix.last.node
        loaded[prefix] = loaded[prefix.before]
        if type(node) is Tool and not node.builtin:
            definitions[node.name] = _definition_tokens(segment)
            is_first = prefix.before is None or prefix.before.last.section != "tools"
            return _resized(segment, TOOL_NAME + SEARCH_TOOL * is_first - definitions[node.name])
        if type(node) is ToolCall and node.name in definitions and node.name not in loaded[prefix]:
            loaded[prefix] |= {node.name}
            return _resized(segment, SEARCH + definitions[node.name])
        return segment

    rewriter = _Rewriter(deferred)
    changed: list[Call] = []
    for earlier, call in zip([None, *calls], calls, strict=False):
        rewritten = rewriter.apply(call)
        if earlier and loaded[call.counted.end] - loaded[earlier.counted.end]:
            changed.append(_sent_again(changed[-1], SEARCH))
        changed.append(rewritten)
    return changed


def with_compaction(calls: list[Call], is_due: Callable[[CacheablePrompt, Call], bool]) -> Iterator[Call]:
    """Replace the history by a summary whenever `is_due` says so of a prompt and the call that follows it."""
    compaction = None
    for call, following in zip_longest(calls, calls[1:]):
        changed = compaction.apply(call) if compaction else call
        yield changed
        prompt = changed.counted
        history = prompt.tokens - prompt.tokens_to(prompt.head)
        if following and history > 2 * SUMMARY and not following.follows_compaction and is_due(prompt, following):
            yield _sent_again(changed, SUMMARY)
            compaction = _Compaction(call.counted)


class _Compaction:
    """Puts a summary in place of one prompt's history, in the later prompts that go on from it."""

    def __init__(self, summarised: CacheablePrompt) -> None:
        self._last = summarised.end.last
        self._hidden = summarised.hidden - summarised.hidden_in_head
        self._summary = Segment("messages", f"summary of {summarised.end.key}", tokens=SUMMARY)
        self._moved: dict[Prefix, Prefix] = {}

    def apply(self, call: Call) -> Call:
        prompt, later = call.counted, []
        # The last block is known by its place and content, since a model may drop the thinking before it.
        for prefix in prompt.end.backwards():
            if (prefix.last.identity, prefix.last.path) == (self._last.identity, self._last.path):
                self._moved[prefix] = Prefix(prompt.head, self._summary)
            if prefix in self._moved:
                break
            later.append(prefix)
        else:
            return call
        end = self._moved[prefix]
        for prefix in reversed(later):
            end = self._moved[prefix] = Prefix(end, prefix.last)
        lost = {each.prefix: prompt.head for each in prompt.checkpoints if each.prefix.last.section == "messages"}
        hidden = prompt.hidden - self._hidden
        return replace(call, prompt=prompt.changed(ChainMap(self._moved, lost), end=end, hidden=hidden))


class _Rewriter:
    """Changes the segments of prompts, doing each prefix once however many prompts share it."""

    def __init__(self, change: Callable[[Prefix, CacheablePrompt], Segment]) -> None:
        self._change = change
        self._rewritten: dict[Prefix, Prefix] = {}

    def apply(self, call: Call, through: Prefix | None = None) -> Call:
        """Change a call's segments, or only those as far as the end of `through`."""
        prompt = call.counted
        through = through or prompt.end
        for prefix in reversed(list(takewhile(lambda each: each not in self._rewritten, through.backwards()))):
            before = self._rewritten[prefix.before] if prefix.before else None
            self._rewritten[prefix] = Prefix(before, self._change(prefix, prompt))
        end, kept = self._rewritten[through], {}
        for prefix in reversed(list(takewhile(lambda each: each is not through, prompt.end.backwards()))):
            end = kept[prefix] = Prefix(end, prefix.last)
        moved = ChainMap(kept, self._rewritten)
        return replace(call, prompt=prompt.changed(moved, end=end, head=moved[prompt.head]))


def _sent_again(call: Call, output_tokens: int) -> Call:
    """Make the further call, with the same prompt, that a search or a summary takes."""
    response = call.exchange.response or Response()
    answer = Response(model=response.model, provider=response.provider, service_tier=response.service_tier)
    exchange = Exchange(response=replace(answer, usage=Usage(output_tokens=output_tokens)), time=call.time)
    return replace(call, exchange=exchange)


def _resized(segment: Segment, change: int) -> Segment:
    if not change:
        return segment
    return replace(segment, identity=f"{change:+} {segment.identity}", tokens=segment.tokens + change)


def _definition_tokens(segment: Segment) -> int:
    return sum(part.tokens for part in segment.parts if part.kind != "framing")


def _count(text: str, prompt: CacheablePrompt) -> int:
    return load_vocabulary(prompt.model.vocabulary).count(text)
