"""Dividing a counted request into segments."""

from collections import defaultdict
from typing import NamedTuple

from promptgauge.caching.prefixes import Section, Segment
from promptgauge.core.parts import Node, Part, fingerprint
from promptgauge.core.request import Block, Document, Message, Tool, ToolResult, walk
from promptgauge.counting import Breakdown
from promptgauge.counting.parts import outside_messages, piece_sizes
from promptgauge.vocab import load_vocabulary


class _Share(NamedTuple):
    place: int  # in the prompt
    tokens: defaultdict[Node, int]


class Divider:
    """Gives each tool and block its own tokens, and the framing between it and the one before."""

    def __init__(self, breakdown: Breakdown) -> None:
        basis = breakdown.basis
        self._caches_documents_first = basis.request.caches_documents_first
        self._owners: dict[Node, Tool | Block] = {tool: tool for tool in basis.request.tools if not tool.deferred}
        for message in basis.request.messages:
            for block in message.blocks:
                self._owners.update(dict.fromkeys(walk([block]), block))

        self._shares: dict[Tool | Block, _Share] = {}
        framing: defaultdict[Node, int] = defaultdict(int)
        sizes = piece_sizes(basis.pieces, load_vocabulary(basis.model.vocabulary))
        for piece, size in zip(basis.pieces, sizes, strict=True):
            owner = self._owners.get(piece.node)
            if owner is None:
                framing[piece.node] += size
            elif owner in self._shares:
                self._shares[owner].tokens[piece.node] += size
                for node, tokens in framing.items():
                    self._shares[owner].tokens[node] += tokens
                framing.clear()
            else:
                framing[piece.node] = size
                self._shares[owner] = _Share(len(self._shares), framing)
                framing = defaultdict(int)
        self.closing = [outside_messages(node, tokens) for node, tokens in framing.items()]

        self._parts: dict[Tool | Block, list[Part]] = {}
        for part in basis.local_parts:
            if part.node in self._owners:
                self._parts.setdefault(self._owners[part.node], []).append(part)

    def place(self, nodes: list[Tool] | list[Block]) -> int:
        """Say where the first of these stands in the prompt, as a number to sort by."""
        return min((self._shares[node].place for node in nodes if node in self._shares), default=len(self._shares))

    def in_order(self, message: Message) -> list[Block]:
        """List a message's blocks in the order in which they are cached."""
        if not self._caches_documents_first or message.role != "user":
            return message.blocks
        return sorted(message.blocks, key=lambda block: type(block) not in (ToolResult, Document))

    def of_tool(self, tool: Tool) -> Segment | None:
        """Make a tool's segment. None for a tool that is not in the prompt's head."""
        return self._segment("tools", tool, "", fingerprint(tool))

    def of_block(self, block: Block, message: Message, section: Section) -> Segment | None:
        """Make a block's segment. None for one that the provider leaves out, such as earlier thinking."""
        return self._segment(section, block, message.role, f"{message.role} {message.name} {fingerprint(block)}")

    def _segment(self, section: Section, node: Tool | Block, role: str, identity: str) -> Segment | None:
        if node not in self._shares:
            return None
        shares = self._shares[node].tokens
        framing = [outside_messages(other, tokens) for other, tokens in shares.items() if other not in self._owners]
        parts = framing + self._parts.get(node, [])
        inner = sum(tokens for other, tokens in shares.items() if other in self._owners and other is not node)
        return Segment(section, identity, node, role, parts, sum(part.tokens for part in parts), inner)
