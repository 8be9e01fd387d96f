"""Sharing a prompt's tokens among the request's parts. Where a part is placed never changes the total."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from promptgauge.errors import InputError
from promptgauge.formats.passages import Passage
from promptgauge.framing import Piece
from promptgauge.request import (
    COMPONENTS,
    Added,
    Block,
    Component,
    Document,
    Media,
    Node,
    Other,
    Part,
    Request,
    ResponseSchema,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolResult,
)
from promptgauge.vocab import Vocabulary
from promptgauge.vocab.base import CONTEXT


def tally(pieces: list[Piece], vocabulary: Vocabulary) -> dict[Node, int]:
    """Each node's tokens. They sum to the count of the whole rendering."""
    vocabulary.count_ahead(
        piece.text for last, piece in pairwise(pieces) if last.tokens is not None and piece.tokens is None
    )
    sums: dict[Node, int] = {}
    before = ""
    for text, node, tokens in pieces:
        if tokens is not None:
            before = ""
        elif before:
            tokens = vocabulary.count_after(before, text)
            before = before[-CONTEXT:] + text[-CONTEXT:]
        else:
            tokens = vocabulary.count(text)
            before = text
        sums[node] = sums.get(node, 0) + tokens
    if min(sums.values(), default=0) < 0:  # a short piece merged into the text before it
        return dict(zip(sums, apportion(sum(sums.values()), [max(tokens, 0) for tokens in sums.values()]), strict=True))
    return sums


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to `weights` that sum to `total`."""
    running = list(accumulate(weights if any(weights) else [1] * len(weights)))
    edges = [0, *(round(total * weight / running[-1]) for weight in running)]
    return [end - start for start, end in pairwise(edges)]


def scaled(parts: list[Part], total: int) -> list[Part]:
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


class Placer:
    """Turns tallied nodes into labelled parts: the provider's additions, tools, then the conversation in order."""

    def __init__(self, sums: dict[Node, int], passages: dict[Text, list[Passage]], vocabulary: Vocabulary) -> None:
        self._sums = dict(sums)
        self._passages = passages
        self._vocabulary = vocabulary
        self._parts: list[Part] = []
        self._passage_count = 0

    def place(self, request: Request) -> list[Part]:
        turn = 0
        for message in request.messages:
            if message.is_system:
                self._blocks(message.blocks, "system", "System prompt", "Has the system or developer role")
            else:
                turn += 1
                self._blocks(message.blocks, "history", f"Message {turn}: {message.role}", "Part of the conversation")
        return [_outside_messages(node, tokens) for node, tokens in self._sums.items() if tokens] + self._parts

    def _blocks(self, blocks: Sequence[Block], component: Component, label: str, rule: str) -> None:
        for block in blocks:
            tokens = self._sums.pop(block, None)
            if type(block) is Text:
                if block in self._passages:
                    self._split(block, tokens or 0, component, label, rule)
                elif tokens is not None:
                    self._parts.append(Part(component, label, tokens, rule, block))
            elif isinstance(block, Document | ToolResult):
                self._container(block, tokens or 0, component, label, rule)
            elif tokens is not None:
                self._parts.append(_block_part(block, tokens, component, label, rule))

    def _container(self, block: Document | ToolResult, own: int, component: Component, label: str, rule: str) -> None:
        first = len(self._parts)
        if isinstance(block, Document):
            self._passage_count += 1
            component, rule = "passages", "A search-result block" if block.source else "A document block"
            label = f"Document: {block.title}" if block.title else f"Passage {self._passage_count}"
            self._blocks(block.texts, component, label, rule)
        else:
            label = f"{label.partition(':')[0]}: result of {block.name or 'a tool'}"
            self._blocks(block.blocks, component, label, rule)
        # A wrapper's tokens go with its content, so that a document or a result is one line.
        if host := next((part for part in self._parts[first:] if part.component == component), None):
            host.tokens += own
        elif own:
            self._parts.append(Part(component, label, own, rule, block))

    def _split(self, block: Text, tokens: int, component: Component, label: str, rule: str) -> None:
        rules = {(passage.start, passage.end): passage.rule for passage in self._passages[block]}
        cuts = sorted({0, len(block.text), *(cut for span in rules for cut in span)})
        shares = apportion(tokens, self._vocabulary.count_stretches(block.text, cuts))
        rest: Part | None = None
        for span, share in zip(pairwise(cuts), shares, strict=True):
            if span in rules:
                self._passage_count += 1
                self._parts.append(Part("passages", f"Passage {self._passage_count}", share, rules[span], block, span))
            elif rest and not any(map(str.isalnum, block.text[slice(*span)])):
                rest.tokens += share  # a separator is not worth a line
            else:
                self._parts.append(rest := Part(component, label, share, rule, block, span))


def _block_part(block: Block, tokens: int, component: Component, label: str, rule: str) -> Part:
    message = label.partition(":")[0]
    match block:
        case Media(kind=kind, name=name):
            title = "PDF" if kind == "pdf" else kind.capitalize()
            return Part(
                "passages", f"{title}: {name}" if name else f"{message}: {kind}", tokens, "An attachment", block
            )
        case ToolCall(name=name):
            label = f"{message}: call to {name}"
        case Thinking():
            label = f"{message}: thinking"
        case Other(kind=kind):
            label = f"{message}: {kind}"
    return Part(component, label, tokens, rule, block)


def _outside_messages(node: Node, tokens: int) -> Part:
    match node:
        case Added():
            return Part(node.component, node.label, tokens, "Added by the provider", node)
        case ResponseSchema():
            return Part("tools", "Response schema", tokens, "A response schema", node)
        case Tool():
            return Part("tools", f"Tool: {node.name}", tokens, "A tool definition", node)
    return Part("history", "Conversation", tokens, "Part of the conversation", node)
