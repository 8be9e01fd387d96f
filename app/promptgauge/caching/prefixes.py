"""A prompt as a cache sees it: a chain of prefixes, which the prompts of a conversation share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from promptgauge.caching.rules import CacheRules
from promptgauge.catalog import Model
from promptgauge.core.notices import Path, show_path
from promptgauge.core.parts import Method, Part
from promptgauge.core.request import Block, Tool, ToolCall, ToolResult, walk
from promptgauge.framing.prompt import PRIMING

Section = Literal["model", "settings", "tools", "system", "messages"]


@dataclass(slots=True, eq=False)
class Segment:
    """A tool, a block of a message or a setting, with the framing that comes before it."""

    section: Section
    identity: str  # equal where the cache takes two segments for the same
    node: Tool | Block | None = None
    role: str = ""  # of the message, or the name of the setting
    parts: list[Part] = field(default_factory=list)
    tokens: int = 0
    inner_tokens: int = 0  # of the blocks inside a tool result or a document

    @property
    def path(self) -> str:
        """Such as `tools[2]`, or the name of a setting."""
        return show_path(self.node.path) if self.node else self.role or "model"

    @property
    def text(self) -> str:
        """The content, for finding where two segments part and for showing it."""
        if self.node is None:
            return self.identity
        nodes = [self.node] if isinstance(self.node, Tool) else walk([self.node])
        return "".join(Part("history", "", 0, "", node).text for node in nodes)


class Prefix:
    """The segments from the start of a prompt through `last`."""

    __slots__ = ("before", "key", "last", "length", "position", "tokens")

    def __init__(self, before: "Prefix | None", last: Segment) -> None:
        self.before, self.last = before, last
        self.length: int = before.length + 1 if before else 1
        # A lookback counts tools and blocks, and takes a run of calls, or of results, for one.
        goes_on = before and type(last.node) in (ToolCall, ToolResult) and type(last.node) is type(before.last.node)
        self.position: int = (before.position if before else 0) + (last.node is not None and not goes_on)
        self.tokens: int = before.tokens + last.tokens if before else last.tokens
        self.key: int = hash((before.key if before else 0, last.identity))  # equal for equal prefixes

    def backwards(self) -> Iterator["Prefix"]:
        """Yield this prefix, then each shorter one."""
        prefix: Prefix | None = self
        while prefix:
            yield prefix
            prefix = prefix.before


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A prefix that the provider is asked to keep."""

    prefix: Prefix
    tokens: int
    lifetime: int  # in seconds
    path: Path | None  # of the request's mark; None where the request has none there
    is_too_short: bool


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class CacheablePrompt:
    """One request on one model. The parts of its segments and of `closing` sum to the request's count."""

    model: Model
    rules: CacheRules | None
    end: Prefix
    head: Prefix  # through the last tool or block of the system prompt
    closing: list[Part]  # what follows the last block: framing, and the parts of `uncached`
    method: Method
    is_open: bool  # the provider adds content that the request doesn't show
    margin: int = 0  # by how many tokens the real prompt may be longer, apart from that
    uncached: tuple[Segment, ...] = ()  # instructions that the provider puts after every mark
    checkpoints: tuple[Checkpoint, ...] = ()  # shortest first
    hidden: int = 0  # what the provider reported beyond our count, where that is taken into account
    hidden_in_head: int = 0  # the share of it that comes before the messages
    after_head: int = 0  # tokens that are counted in the head, and stand after it
    after_end: int = 0  # those of them that stand after the last block

    @property
    def tokens(self) -> int:
        """The request's count, with what is hidden."""
        return self.end.tokens + sum(part.tokens for part in self.closing) + self.hidden

    def tokens_to(self, prefix: Prefix) -> int:
        """Count the provider's prompt as far as the end of one of its prefixes."""
        if prefix.last.section != "messages":
            return max(prefix.tokens - self.after_head, 0) + self.hidden_in_head
        if prefix is not self.end:
            return prefix.tokens - self.after_end + self.hidden_in_head
        priming = sum(part.tokens for part in self.closing if part.node is PRIMING)
        return self.tokens - self.after_end - priming - sum(segment.tokens for segment in self.uncached)

    def checkpoint(self, prefix: Prefix, lifetime: int | None = None, path: Path | None = None) -> Checkpoint:
        """Describe a mark at the end of `prefix`. The model must have a cache."""
        assert self.rules is not None
        tokens = self.tokens_to(prefix)
        return Checkpoint(prefix, tokens, lifetime or self.rules.lifetime, path, tokens < self.rules.minimum)

    def marked(self, *prefixes: Prefix, lifetime: int | None = None) -> "CacheablePrompt":
        """Replace the prompt's marks by one after each of these prefixes. The model must have a cache."""
        ordered = sorted(set(prefixes), key=lambda prefix: prefix.length)
        return replace(self, checkpoints=tuple(self.checkpoint(prefix, lifetime) for prefix in ordered))

    def changed(self, moved: Mapping[Prefix, Prefix] | None = None, **changes: Any) -> "CacheablePrompt":
        """Copy the prompt with other fields, and with its marks measured again, after the prefixes they `moved` to."""
        prompt, moved = replace(self, **changes), moved or {}
        checkpoints = [
            prompt.checkpoint(moved.get(each.prefix, each.prefix), each.lifetime, each.path)
            for each in self.checkpoints
        ]
        return replace(prompt, checkpoints=tuple(checkpoints))
