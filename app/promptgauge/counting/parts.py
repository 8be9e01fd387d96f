"""Sharing a prompt's tokens among the request's parts. Where a part is placed never changes the total."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from promptgauge.core.errors import InputError
from promptgauge.core.parts import COMPONENTS, Added, Component, Node, Part
from promptgauge.core.request import (
    Block,
    Document,
    Media,
    Other,
    PartKind,
    Request,
    ResponseSchema,
    Role,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolResult,
)
from promptgauge.framing import Piece
from promptgauge.inputs.passages import Passage
from promptgauge.vocab import Vocabulary
from promptgauge.vocab.base import CONTEXT


def piece_sizes(pieces: list[Piece], vocabulary: Vocabulary) -> list[int]:
    """Count what each piece adds to the prompt. One that merges into the text before it can add -1."""
    vocabulary.count_ahead(
        piece.text for last, piece in pairwise(pieces) if last.tokens is not None and piece.tokens is None
    )
    sizes = []
    before = ""
    for text, _, tokens in pieces:
        if tokens is not None:
            before = ""
        elif before:
            tokens = vocabulary.count_after(before, text)
            before = before[-CONTEXT:] + text[-CONTEXT:]
        else:
            tokens = vocabulary.count(text)
            before = text
        sizes.append(tokens)
    return sizes


def tally(pieces: list[Piece], vocabulary: Vocabulary) -> dict[Node, int]:
    """Count each node's tokens. They sum to the count of the whole rendering."""
    sums: dict[Node, int] = {}
    for piece, size in zip(pieces, piece_sizes(pieces, vocabulary), strict=True):
        sums[piece.node] = sums.get(piece.node, 0) + size
    if min(sums.values(), default=0) < 0:  # a short piece merged into the text before it
        return dict(zip(sums, apportion(sum(sums.values()), [max(tokens, 0) for tokens in sums.values()]), strict=True))
    return sums


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Give whole numbers in proportion to `weights` that sum to `total`."""
    running = list(accumulate(weights if any(weights) else [1] * len(weights)))
    edges = [0, *(round(total * weight / running[-1]) for weight in running)]
    return [end - start for start, end in pairwise(edges)]


def scaled(parts: list[Part], total: int) -> list[Part]:
    """Scale the parts so that they sum to `total`."""
    shares = apportion(total, [part.tokens for part in parts])
    return [replace(part, tokens=tokens) for part, tokens in zip(parts, shares, strict=True)]


def moved(parts: list[Part], moves: Mapping[str, Component]) -> list[Part]:
    """Apply the user's moves, which name parts by path."""
    if unknown := [component for component in moves.values() if component not in COMPONENTS]:
        raise InputError(f"{unknown[0]!r} is not a component. Use one of {', '.join(COMPONENTS)}.")
    return [
        replace(part, component=moves[part.path], rule="Moved here by you") if part.path in moves else part
        for part in parts
    ]


@dataclass(slots=True)
class _Setting:
    """What a block takes from the message, document or result around it."""

    component: Component
    label: str
    rule: str
    kind: PartKind
    result: ToolResult | None = None

    def part(self, node: Node, tokens: int, span: tuple[int, int] | None = None) -> Part:
        return Part(self.component, self.label, tokens, self.rule, node, span, self.kind, self.result)

    def as_passage(self, label: str, rule: str) -> "_Setting":
        return _Setting("passages", label, rule, "passage", self.result)

    def as_kind(self, kind: PartKind, what: str) -> "_Setting":
        return _Setting(self.component, self.within_message(what), self.rule, kind, self.result)

    def within_message(self, what: str) -> str:
        return f"{self.label.partition(':')[0]}: {what}"


_SYSTEM = _Setting("system", "System prompt", "Has the system or developer role", "instructions")
_KIND_OF_ROLE: dict[Role, PartKind] = {"user": "user", "assistant": "assistant", "tool": "tool_result"}


class Placer:
    """Turns tallied nodes into labelled parts, in the order in which the model reads them."""

    def __init__(self, sums: dict[Node, int], passages: dict[Text, list[Passage]], vocabulary: Vocabulary) -> None:
        self._sums = dict(sums)
        self._passages = passages
        self._vocabulary = vocabulary
        self._parts: list[Part] = []
        self._passage_count = 0

    def place(self, request: Request) -> list[Part]:
        """List the parts. One that the provider scatters, such as role markers, stands where it first appears."""
        places = {node: place for place, node in enumerate(self._sums)}
        turn = 0
        for message in request.messages:
            if message.is_system:
                self._blocks(message.blocks, _SYSTEM)
            else:
                turn += 1
                label, kind = f"Message {turn}: {message.role}", _KIND_OF_ROLE[message.role]
                self._blocks(message.blocks, _Setting("history", label, "Part of the conversation", kind))
        parts = self._parts + [outside_messages(node, tokens) for node, tokens in self._sums.items() if tokens]
        return sorted(parts, key=lambda part: places.get(part.node, len(places)))

    def _blocks(self, blocks: Sequence[Block], setting: _Setting) -> None:
        for block in blocks:
            tokens = self._sums.pop(block, None)
            if type(block) is Text:
                if block in self._passages:
                    self._split(block, tokens or 0, setting)
                elif tokens is not None:
                    self._parts.append(setting.part(block, tokens))
            elif type(block) is ToolResult or type(block) is Document:
                self._container(block, tokens or 0, setting)
            elif tokens is not None:
                self._parts.append(_setting_of(block, setting).part(block, tokens))

    def _container(self, block: Document | ToolResult, own: int, setting: _Setting) -> None:
        first = len(self._parts)
        if isinstance(block, Document):
            self._passage_count += 1
            label = f"Document: {block.title}" if block.title else f"Passage {self._passage_count}"
            setting = setting.as_passage(label, "A search-result block" if block.source else "A document block")
            self._blocks(block.texts, setting)
        else:
            label = setting.within_message(f"result of {block.name or 'a tool'}")
            setting = _Setting(setting.component, label, setting.rule, "tool_result", block)
            self._blocks(block.blocks, setting)
        # A wrapper's tokens go with its content, so that a document or a result is one line.
        for part in self._parts[first:]:
            if part.component == setting.component:
                part.tokens += own
                return
        if own:
            self._parts.append(setting.part(block, own))

    def _split(self, block: Text, tokens: int, setting: _Setting) -> None:
        rules = {(passage.start, passage.end): passage.rule for passage in self._passages[block]}
        cuts = sorted({0, len(block.text), *(cut for span in rules for cut in span)})
        shares = apportion(tokens, self._vocabulary.count_stretches(block.text, cuts))
        rest: Part | None = None
        for span, share in zip(pairwise(cuts), shares, strict=True):
            if span in rules:
                self._passage_count += 1
                passage = setting.as_passage(f"Passage {self._passage_count}", rules[span])
                self._parts.append(passage.part(block, share, span))
            elif rest and not any(map(str.isalnum, block.text[slice(*span)])):
                rest.tokens += share  # a separator is not worth a line
            else:
                rest = setting.part(block, share, span)
                self._parts.append(rest)


def _setting_of(block: Block, around: _Setting) -> _Setting:
    match block:
        case Media(kind=kind, name=name):
            title = "PDF" if kind == "pdf" else kind.capitalize()
            return around.as_passage(f"{title}: {name}" if name else around.within_message(kind), "An attachment")
        case ToolCall():
            return around.as_kind("tool_call", f"call to {block.name}")
        case Thinking():
            return around.as_kind("thinking", "thinking")
        case Other(purpose="definitions"):
            return _Setting("tools", around.within_message(block.kind), "Tool definitions", block.part_kind or "tool")
        case Other():
            return around.as_kind(block.part_kind or around.kind, block.kind)
    return around


def outside_messages(node: Node, tokens: int) -> Part:
    """Make the part for a tool, a schema or something that the provider adds."""
    match node:
        case Added():
            return Part(node.component, node.label, tokens, "Added by the provider", node)
        case ResponseSchema():
            return Part("tools", "Response schema", tokens, "A response schema", node, kind="tool")
        case Tool():
            return Part("tools", f"Tool: {node.name}", tokens, "A tool definition", node, kind="tool")
    return Part("history", "Conversation", tokens, "Part of the conversation", node)
