"""Laying requests out in the provider's cache order: tools, system prompt and settings, then the messages."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from itertools import count as numbers
from operator import is_not

from promptgauge.caching.prefixes import CacheablePrompt, Prefix, Section, Segment
from promptgauge.caching.rules import CacheRules, rules_for
from promptgauge.caching.segments import Divider
from promptgauge.catalog import Model
from promptgauge.core.notices import Path
from promptgauge.core.parts import fingerprint, least_sure
from promptgauge.core.request import (
    Block,
    Document,
    FirstMessages,
    Media,
    Message,
    Other,
    Request,
    Tool,
    ToolResult,
    walk,
)
from promptgauge.counting import Breakdown, count
from promptgauge.framing.prompt import PREAMBLE
from promptgauge.vocab import load_vocabulary

_MAX_MARKS = 4
_NO_RULES = CacheRules(minimum=0, lifetime=0)


def lay_out(breakdown: Breakdown) -> CacheablePrompt:
    """Lay out a request that has been counted."""
    return PromptSeries(breakdown.basis.model).start(breakdown)


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """Count the leading items that are the very same objects in both."""
    first_whole, second_whole = (each.whole if type(each) is FirstMessages else each for each in (first, second))
    if first_whole is second_whole:
        return min(len(first), len(second))
    return next(compress(numbers(), map(is_not, first, second)), min(len(first), len(second)))


def user_speaks(message: Message) -> bool:
    """Whether the user speaks in a message, rather than only returning the results of tools."""
    return message.role == "user" and any(type(block) is not ToolResult for block in message.blocks)


class PromptSeries:
    """Lays out one model's requests in turn, counting only what each one changes in the one before."""

    def __init__(self, model: Model) -> None:
        self._model, self._rules = model, rules_for(model)
        self._last: tuple[Request, CacheablePrompt] | None = None
        self._opening = 0  # messages in the system prompt
        # For each message of the last request, and for the place before the first:
        self._ends: list[Prefix] = []
        self._contents: list[frozenset[str]] = []
        self._questions: list[int] = []  # the index of the latest question so far, or -1
        self._marked: dict[Path, Prefix] = {}  # what a mark after the tool or block at each path would cache

    def add(self, request: Request) -> CacheablePrompt:
        """Lay out the next request. Its unchanged messages and tools should be the same objects as before."""
        start = self._first_to_count(request)
        if start is None or self._last is None:
            return self._count_whole(request)
        # How a message is framed depends on the latest question and what follows the latest answer, and no more.
        messages, lead_in = request.messages, self._start_of_turn(request.messages, start - 1)
        while lead_in > self._opening and messages[lead_in].role != "assistant":
            lead_in = self._start_of_turn(messages, lead_in - 1)
        question = self._questions[lead_in]
        asked = [messages[question]] if question >= 0 else []
        excerpt = replace(request, messages=[*messages[: self._opening], *asked, *messages[lead_in:]])
        breakdown = count(excerpt, self._model)
        earlier = self._last[1]
        method = least_sure(earlier.method, breakdown.method)
        is_open, margin = earlier.is_open or breakdown.high is None, max(earlier.margin, _margin(breakdown))
        prompt = replace(earlier, method=method, is_open=is_open, margin=margin)
        return self._finish(request, prompt, Divider(breakdown), start)

    def _count_whole(self, request: Request) -> CacheablePrompt:
        prompt = self.start(count(replace(request, messages=list(request.messages)), self._model))
        self._last = request, prompt
        return prompt

    def cut(self, request: Request) -> CacheablePrompt:
        """Lay out an earlier call of the last request's tool loop without counting it, to within a token or two."""
        assert self._last is not None
        return self._with_marks(request, replace(self._last[1], end=self._ends[len(request.messages)]))

    def start(self, breakdown: Breakdown) -> CacheablePrompt:
        """Lay out a request that has been counted whole, and forget those before it."""
        request, divider = breakdown.basis.request, Divider(breakdown)
        messages = request.messages
        self._opening = next((at for at, message in enumerate(messages) if not message.is_system), len(messages))
        self._rules, self._marked = rules_for(self._model, request), {}
        end = self._head(request, divider)
        self._ends, self._contents, self._questions = [end], [frozenset()], [-1]
        after_head, after_end = self._misplaced(breakdown)
        prompt = CacheablePrompt(
            model=self._model,
            rules=self._rules,
            end=end,
            head=next(prefix for prefix in end.backwards() if prefix.last.section != "settings"),
            closing=[],
            method=breakdown.basis.local_method,
            is_open=breakdown.high is None,
            margin=_margin(breakdown),
            after_head=after_head,
            after_end=after_end,
        )
        return self._finish(request, prompt, divider, 0)

    def _first_to_count(self, request: Request) -> int | None:
        """Find the first message whose tokens may differ from the last request's. None if the head's may too."""
        if self._last is None:
            return None
        earlier, messages = self._last[0], request.messages
        shared = shared_length(earlier.messages, messages)
        changed = [*earlier.messages[shared:], *messages[shared:]]
        if shared <= self._opening or earlier.tools != request.tools or any(map(_reshapes_prompt, changed)):
            return None
        if request.thinking_turns or earlier.caches_in_memory != request.caches_in_memory:
            return None  # a new question may strip thinking from several turns back
        contents = self._contents[shared].union(*map(contents_of, messages[shared:]))
        if settings_of(earlier, self._contents[-1]) != settings_of(request, contents):
            return None
        # The last turn may be closed differently now, and a new question strips the thinking since the one before.
        start = self._start_of_turn(messages, shared - 1)
        if any(map(user_speaks, changed)):
            start = self._start_of_turn(messages, max(self._questions[shared], 0))
        return start if start > self._opening else None

    def _start_of_turn(self, messages: list[Message], at: int) -> int:
        while at > self._opening and messages[at - 1].role == messages[at].role:
            at -= 1
        return at

    def _head(self, request: Request, divider: Divider) -> Prefix:
        rules = self._rules or _NO_RULES
        settings = settings_of(request, frozenset().union(*map(contents_of, request.messages)))
        system = [message for message in request.messages[: self._opening] if not self._comes_last(message)]
        tools_lead = divider.place(request.tools) < divider.place([block for each in system for block in each.blocks])
        end = _with_settings(Prefix(None, Segment("model", self._model.id)), rules.before_tools, settings)
        if tools_lead:
            end = self._tools(end, request, divider)
        end = _with_settings(end, rules.before_system, settings)
        for message in system:
            end = self._blocks(end, message, divider, "system")
        if not tools_lead:
            end = self._tools(end, request, divider)
        return _with_settings(end, rules.before_messages, settings)

    def _comes_last(self, message: Message) -> bool:
        return message.stands_apart and self._rules is not None and self._rules.instructions_last

    def _uncached(self, request: Request, divider: Divider) -> tuple[Segment, ...]:
        last = filter(self._comes_last, request.messages[: self._opening])
        segments = [divider.of_block(block, message, "system") for message in last for block in message.blocks]
        return tuple(filter(None, segments))

    def _tools(self, end: Prefix, request: Request, divider: Divider) -> Prefix:
        for tool in request.tools:
            if segment := divider.of_tool(tool):
                end = Prefix(end, segment)
            self._marked[tool.path] = end
        return end

    def _blocks(self, end: Prefix, message: Message, divider: Divider, section: Section) -> Prefix:
        for block in divider.in_order(message):
            if segment := divider.of_block(block, message, section):
                end = Prefix(end, segment)
            for inner in walk([block]):
                self._marked[inner.path] = end
        return end

    def _finish(self, request: Request, prompt: CacheablePrompt, divider: Divider, start: int) -> CacheablePrompt:
        """Add the messages from `start` on, and the marks."""
        del self._ends[start + 1 :], self._contents[start + 1 :], self._questions[start + 1 :]
        end = self._ends[-1]
        for at, message in enumerate(request.messages[start:], start):
            if at >= self._opening:
                end = self._blocks(end, message, divider, "messages")
            self._ends.append(end)
            self._contents.append(self._contents[-1] | contents_of(message))
            self._questions.append(at if user_speaks(message) else self._questions[-1])
        uncached = self._uncached(request, divider)
        closing = [part for segment in uncached for part in segment.parts] + divider.closing
        prompt = self._with_marks(request, replace(prompt, end=end, closing=closing, uncached=uncached))
        self._last = request, prompt
        return prompt

    def _with_marks(self, request: Request, prompt: CacheablePrompt) -> CacheablePrompt:
        rules = self._rules
        if rules is None or rules.best_effort:
            return prompt
        checkpoints = []
        for mark in request.cache_marks:
            prefix = self._marked.get(mark.after.path, prompt.end) if mark.after else prompt.end
            checkpoints.append(prompt.checkpoint(prefix, mark.lifetime or request.cache_lifetime, mark.path))
        if rules.marks_the_end and request.automatic_caching:
            checkpoints.append(prompt.checkpoint(prompt.end, request.cache_lifetime))
        checkpoints.sort(key=lambda checkpoint: checkpoint.prefix.length)
        return replace(prompt, checkpoints=tuple(checkpoints[-_MAX_MARKS:] if rules.marks_the_end else checkpoints))

    def _misplaced(self, breakdown: Breakdown) -> tuple[int, int]:
        """Count the hidden text of the head that stands after the head, and that stands after the last block."""
        rules, request = self._rules, breakdown.basis.request
        if rules is None or rules.preamble_opening is None:
            return 0, 0
        preamble = sum(part.tokens for part in breakdown.basis.local_parts if part.node is PREAMBLE)
        after_tools = max(preamble - rules.preamble_opening, 0)
        if request.tools and request.tool_choice in ("any", "tool"):
            name = f'"{request.forced_tool}"' if request.forced_tool else ""
            return after_tools, rules.forced_opening + load_vocabulary(self._model.vocabulary).count(name)
        thinking = rules.thinking_opening if request.thinking in ("enabled", "requested") else 0
        return after_tools + thinking, thinking


def _margin(breakdown: Breakdown) -> int:
    return (breakdown.high or breakdown.total) - breakdown.total


def _with_settings(end: Prefix, names: Sequence[str], settings: dict[str, object]) -> Prefix:
    for name in names:
        end = Prefix(end, Segment("settings", f"{name} {settings[name]}", role=name))
    return end


def _reshapes_prompt(message: Message) -> bool:
    """Whether a message can change what comes long before it, by joining the system prompt or replacing the history."""
    return message.is_system or any(map(is_compaction, message.blocks))


def is_compaction(block: Block | Tool | None) -> bool:
    """Whether a block is the provider's summary of everything before it."""
    return type(block) is Other and block.purpose == "summary"


def settings_of(request: Request, contents: frozenset[str]) -> dict[str, object]:
    """List the request's settings, by their names in data/caching.toml. `contents` is from `contents_of`."""
    return {
        "speed": request.speed,
        "web_search": request.web_search,
        "response_schema": request.response_schema and fingerprint(request.response_schema),
        "tool_choice": (request.tool_choice, request.forced_tool, request.parallel_calls is False),
        "thinking": None if request.thinking == "disabled" else request.thinking,
        "thinking_budget": request.thinking_budget,
        "thinking_between_calls": (request.interleaves_thinking, request.keeps_thinking),
        "effort": request.effort,
        "images": "images" in contents,
        "citations": "citations" in contents,
    }


def contents_of(message: Message) -> frozenset[str]:
    """Name what the message holds that changes the prompt wherever it stands."""
    found = set()
    for block in walk(message.blocks):
        if type(block) is Media and block.kind == "image":
            found.add("images")
        elif type(block) is Document and block.citations:
            found.add("citations")
    return frozenset(found)
