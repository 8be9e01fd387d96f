"""A counted request, sorted into what is fixed, what stays or goes whole, and what can be cut."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from promptgauge.core.parts import Node, Part
from promptgauge.core.request import Document, Media, Message, Request, Text, ToolResult, walk
from promptgauge.fitting.cuts import Cuttable, is_json
from promptgauge.fitting.lists import Place, passage_lists
from promptgauge.fitting.stubs import STUB
from promptgauge.fitting.turns import Round, UserTurn, is_question, last_question, needed_rounds, turns_of
from promptgauge.framing.prompt import MARKERS
from promptgauge.inputs.passages import Passage
from promptgauge.inputs.passages.own_words import gaps, own_words
from promptgauge.inputs.passages.stretches import Span
from promptgauge.vocab import Vocabulary

_MIN_QUESTION = 16  # tokens of a question that is nothing but a document


class Shed(NamedTuple):
    """What goes whatever the plan is: whole messages, and the tool results that become a stub."""

    messages: frozenset[Message] = frozenset()
    results: frozenset[ToolResult] = frozenset()


@dataclass(slots=True, eq=False)
class MessageGroup:
    """Messages that stay or go together."""

    rounds: list[Round]
    tokens: float = 0  # that can't be cut while it stays
    passages: list[Cuttable] = field(default_factory=list)
    results: list[Cuttable] = field(default_factory=list)

    @property
    def messages(self) -> list[Message]:
        return [message for round_ in self.rounds for message in round_]


class Inventory:
    """`fixed` always stays. `loop` (the current turn's earlier rounds) and `earlier` (turns) are newest first."""

    def __init__(
        self,
        request: Request,
        parts: list[Part],
        passages: Mapping[Text, list[Passage]],
        vocabulary: Vocabulary,
        shed: Shed,
        room: float,
    ) -> None:
        """Sort the parts. `room` is the tokens from which doubtful parts of an unmarked text may be kept."""
        self.request, self.parts, self.vocabulary, self.shed = request, parts, vocabulary, shed
        self.stub_tokens = vocabulary.count(STUB)
        self.passages: dict[Place, Passage] = {
            (text, found[:2]): found for text, within in passages.items() for found in within
        }
        self._parts: defaultdict[Message | None, list[Part]] = defaultdict(list)
        owners: dict[Node, Message] = {block: each for each in request.messages for block in walk(each.blocks)}
        for part in parts:
            self._parts[owners.get(part.node)].append(part)
        markers = sum(part.tokens for part in self._parts[None] if part.node is MARKERS)
        self._markers_each = markers / max(len(request.messages), 1)
        system = [message for message in request.messages if message.is_system]
        self.standing_tokens = sum(part.tokens for each in (None, *system) for part in self._parts[each]) - markers

        left = ([round_ for round_ in turn if round_[0] not in shed.messages] for turn in turns_of(request))
        self.turns = [turn for turn in left if turn]
        *earlier, current = self.turns or [[]]
        self.question = last_question(current)
        self.current = {message for round_ in current for message in round_}
        kept_parts = {message: own for message, own in self._parts.items() if message and message not in shed.messages}
        self.lists = passage_lists(kept_parts, self.passages, self.current)
        self._own_words = self._find_own_words(owners, room - self.standing_tokens)
        needed = needed_rounds(current) | {n for n, round_ in enumerate(current) if self.is_pinned([round_])}
        self.loop = [self.group([current[n]]) for n in reversed(range(len(current))) if n not in needed]
        kept = [[message] for message in system] + [current[n] for n in sorted(needed)]
        self.earlier: list[MessageGroup] = []
        for turn in reversed(earlier):
            if self.is_pinned(turn):
                kept += turn
            else:
                self.earlier.append(self.group(turn))
        self.fixed = self.group(kept)
        self.fixed.tokens += sum(part.tokens for part in self._parts[None]) - markers
        self._keep_the_question()

    def parts_of(self, message: Message | None) -> list[Part]:
        """List a message's parts. None stands for what is in no message: tools, and what the provider adds."""
        return self._parts[message]

    def group(self, rounds: list[Round]) -> MessageGroup:
        group = MessageGroup(rounds)
        for round_ in rounds:
            for message in round_:
                group.tokens += self._markers_each
                parts = self._parts[message]
                if self.shed.results:
                    group.tokens += self.stub_tokens * len(self.shed.results.intersection(message.blocks))
                    parts = [part for part in parts if part.result not in self.shed.results]
                if (
                    len(parts) == 1
                    and parts[0].component == "history"
                    and message not in self.current
                    and not message.is_system
                ):
                    group.tokens += parts[0].tokens  # most messages, so worth a short cut
                else:
                    self._sort(message, parts, group)
        return group

    def _sort(self, message: Message, parts: list[Part], group: MessageGroup) -> None:
        results = [block for block in message.blocks if isinstance(block, ToolResult)]
        in_results = {block for result in results for block in walk(result.blocks)}
        json_texts = {block for block in in_results if isinstance(block, Text) and is_json(block.text)}
        is_current = message in self.current
        for part in _unsplit(parts, json_texts) if is_current else parts:
            node = part.node
            passage, inner = None, None
            if isinstance(node, Text):
                passage = self.passages.get((node, part.span)) if part.span else None
                inner = passage.inner if passage else part.span or (0, len(node.text))
            cuttable = Cuttable(part, message, inner, node in in_results, node in json_texts)
            is_syntax = cuttable.in_json and part.span is not None and passage is None
            if not isinstance(node, Text | Media | Document) or is_syntax:
                group.tokens += part.tokens
            elif part.component == "passages" or (part.component == "history" and message.is_system):
                self._protect(cuttable, passage)
                group.tokens += cuttable.least
                group.passages.append(cuttable)
            elif part.component == "history" and is_current and cuttable.in_result and inner:
                group.results.append(cuttable)
            else:
                group.tokens += part.tokens

    def _find_own_words(self, owners: Mapping[Node, Message], room: float) -> dict[Node, list[Span]]:
        found: defaultdict[Node, list[Span]] = defaultdict(list)
        for each in set(self.lists.values()):
            unmarked: defaultdict[Text, list[Passage]] = defaultdict(list)
            for part in () if each.stays else each.parts:
                passage = self.passages.get((part.node, part.span))
                if passage and passage.is_unmarked and isinstance(part.node, Text):
                    unmarked[part.node].append(passage)
            for node, own in unmarked.items():
                # An earlier turn stays only if all that it must keep fits beside the later ones.
                tokens = room if owners[node] in self.current or owners[node].is_system else room / 4
                characters = tokens * sum(len(part.text) for part in each.parts) / max(each.tokens, 1)
                found[node] += own_words(node.text, sorted(own), characters)
        return found

    def _protect(self, cuttable: Cuttable, passage: Passage | None) -> None:
        """Set aside what may be the user's own words."""
        part = cuttable.part
        if passage is None:
            return
        start, end = passage.inside or passage.inner
        kept = [span for span in self._own_words.get(part.node, ()) if span[0] < end and span[1] > start]
        if (own := self.lists.get((part.node, part.span))) and own.stays:
            cuttable.least = part.tokens
        elif passage.inside or kept:
            cuttable.gaps = gaps((start, end), kept)
            least = cuttable.shortened(0, self.vocabulary).tokens if cuttable.gaps else part.tokens
            cuttable.least = min(least, part.tokens)

    def is_pinned(self, turn: UserTurn) -> bool:
        """Whether the user moved one of its parts to a component that is never cut."""
        for round_ in turn:
            for message in round_:
                for part in self._parts[message]:
                    if part.component not in ("history", "passages"):
                        return True
        return False

    def _keep_the_question(self) -> None:
        """Keep the start of a question that is only a document or an image."""
        if self.question is None or not is_question(self.question):
            return
        own = [passage for passage in self.fixed.passages if passage.message is self.question]
        has_words = any(part.component != "passages" and part.text.strip() for part in self._parts[self.question])
        if own and not has_words and not any(passage.least for passage in own):
            first = own[0]
            first.least = min(_MIN_QUESTION, first.part.tokens) if first.inner else first.part.tokens
            self.fixed.tokens += first.least


def _unsplit(parts: list[Part], json_texts: set[Text]) -> Iterator[Part]:
    """Join the parts of a JSON result that has much beside its list of hits, since spans can't cut the rest."""
    by_node: defaultdict[Node, list[Part]] = defaultdict(list)
    for part in parts:
        by_node[part.node].append(part)
    for node, own in by_node.items():
        tokens, rest = sum(part.tokens for part in own), [part for part in own if part.component == "history"]
        is_pinned = any(part.component not in ("history", "passages") for part in own)
        if node in json_texts and not is_pinned and sum(part.tokens for part in rest) > max(tokens / 4, 200):
            yield replace(rest[0], tokens=tokens, span=None)
        else:
            yield from own
