"""Carrying out a plan: the edited request, where its parts now are, and what was lost."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from promptgauge.apis.editing.edits import Edits
from promptgauge.apis.editing.moved_marks import keep_marks
from promptgauge.core.notices import Path, show_path
from promptgauge.core.parts import Component, Node, Part
from promptgauge.core.request import Block, Document, Media, Message, Text, walk
from promptgauge.core.text import shared_opening
from promptgauge.fitting.cuts import Cut, Cuttable, Spliced
from promptgauge.fitting.inventory import Inventory
from promptgauge.fitting.planning import FitPlan
from promptgauge.fitting.shortening import TRUNCATED
from promptgauge.fitting.stubs import STUB
from promptgauge.inputs.passages import Passage
from promptgauge.inputs.passages.stretches import Span

_FOLLOWING = 2000  # characters after a cut part that are reported with it


@dataclass(frozen=True, slots=True)
class Dropped:
    """A part that was dropped or cut. `path` is its place in the original request."""

    component: Component
    label: str
    path: str
    action: Literal["dropped", "cut"]
    tokens: int  # removed
    kept_tokens: int = 0
    text: str = field(default="", repr=False)  # what went
    kept_before: str = field(default="", repr=False)  # the part's text up to the cut
    kept_after: str = field(default="", repr=False)  # the start of what now follows the cut, such as the question
    is_stub: bool = False  # an old tool result, which was cut down to a stub


class Trim:
    def __init__(self, inventory: Inventory, plan: FitPlan) -> None:
        self.inventory, self.plan = inventory, plan
        self._edits = Edits(inventory.request)
        self._spliced: dict[Node, Spliced] = {}
        self._gone = {(each.part.node, each.part.span) for each, cut in plan.cuts.items() if not cut.text}
        for message in plan.dropped:
            self._edits.remove(message.path)
        self._stubbed = inventory.shed.results
        for result in self._stubbed:
            self._edits.replace_content(result, STUB)
        texts = self._new_texts()
        self._cut = {cuttable.message for cuttable in plan.cuts}
        for message in self._cut:
            self._edits.rewrite(message, texts)
        self.lost_marks = keep_marks(self._edits)
        self.request = self._edits.apply()

    @property
    def sheds_history(self) -> bool:
        """Whether whole messages or tool results went."""
        return bool(self.plan.dropped or self._stubbed)

    def changes(self, message: Message) -> bool:
        """Whether a message of the original request was dropped or altered."""
        return message in self.plan.dropped or message in self._cut or not self._stubbed.isdisjoint(message.blocks)

    def passages(self, before: Mapping[Text, list[Passage]]) -> dict[Text, list[Passage]]:
        """Locate the passages that are left. Recognising them again would miss a document that is now short."""
        left: defaultdict[Path, list[Passage]] = defaultdict(list)
        rules: dict[object, str] = {(text, each[:2]): each.rule for text, found in before.items() for each in found}
        for part in self._kept_parts() if before else ():
            if part.span and (rule := rules.get((part.node, part.span))):
                span = self._span_after(part.node, part.span)
                left[self._edits.path_after(part.node.path)].append(Passage(*span, rule, span))
        blocks = (block for message in self.request.messages for block in walk(message.blocks)) if left else ()
        return {block: left[block.path] for block in blocks if isinstance(block, Text) and block.path in left}

    def moves(self, before: Mapping[str, Component]) -> dict[str, Component]:
        """Give the user's moves, under the paths that their parts now have."""
        after = {part.path: before[part.path] for part in self.inventory.parts_of(None) if part.path in before}
        for part in self._kept_parts() if before else ():
            if part.path in before:
                span = "[{}:{}]".format(*self._span_after(part.node, part.span)) if part.span else ""
                after[show_path(self._edits.path_after(part.node.path)) + span] = before[part.path]
        return after

    def dropped(self) -> list[Dropped]:
        """List what was dropped or cut, in the request's order."""
        cuts = defaultdict(list)
        for cuttable in self.plan.cuts:
            cuts[cuttable.message].append(cuttable)
        listed = []
        for message in self.inventory.request.messages:
            if message in self.plan.dropped:
                listed += [_loss(part, Cut()) for part in self.inventory.parts_of(message)]
                continue
            for result in filter(self._stubbed.__contains__, message.blocks):
                listed += self._stub_losses([p for p in self.inventory.parts_of(message) if p.result is result])
            listed += [self._cut_loss(each) for each in sorted(cuts.get(message, ()), key=_place)]
        return listed

    def _cut_loss(self, cuttable: Cuttable) -> Dropped:
        loss, node = _loss(cuttable.part, self.plan.cuts[cuttable]), cuttable.part.node
        if loss.action == "dropped" or cuttable.part.span is None:
            return loss
        _, end = self._span_after(node, cuttable.span)
        return replace(loss, kept_after=loss.kept_after + self._spliced[node].text[end : end + _FOLLOWING])

    def _stub_losses(self, parts: list[Part]) -> list[Dropped]:
        """List what one tool result loses. Its first part that is no passage stands for the stub."""
        losses = [_loss(part, Cut()) for part in parts]
        for index, loss in enumerate(losses):
            if loss.component == "history":
                kept = min(self.inventory.stub_tokens, loss.tokens)
                losses[index] = replace(loss, action="cut", tokens=loss.tokens - kept, kept_tokens=kept, is_stub=True)
                break
        return losses

    def _new_texts(self) -> dict[Block, str]:
        by_node: defaultdict[Node, list[Cuttable]] = defaultdict(list)
        for cuttable in self.plan.passages + self.plan.results:
            by_node[cuttable.part.node].append(cuttable)
        texts: dict[Block, str] = {}
        for node in {cuttable.part.node for cuttable in self.plan.cuts}:
            if isinstance(node, Text):
                self._spliced[node] = Spliced(node.text, sorted(by_node[node], key=_place), self.plan.cuts)
                texts[node] = self._spliced[node].text
            elif isinstance(node, Media | Document):
                texts[node] = ""
        return texts

    def _kept_parts(self) -> list[Part]:
        recut = {each.part.node for each in self.plan.cuts if each.part.span is None}
        messages = [message for message in self.inventory.request.messages if message not in self.plan.dropped]
        parts = [part for message in messages for part in self.inventory.parts_of(message)]
        parts = [part for part in parts if part.result not in self._stubbed]
        return [p for p in parts if (p.node, p.span) not in self._gone and not (p.span and p.node in recut)]

    def _span_after(self, node: Node, span: Span) -> Span:
        return self._spliced[node].span_after(span) if node in self._spliced else span


def _place(cuttable: Cuttable) -> tuple[list[int], Span]:
    return [step for step in cuttable.part.node.path if isinstance(step, int)], cuttable.span


def _loss(part: Part, cut: Cut) -> Dropped:
    if not cut.text:
        return Dropped(part.component, part.label, part.path, "dropped", part.tokens, 0, part.text)
    kept = min(cut.tokens, part.tokens)
    text, offset = part.text, part.span[0] if part.span else 0
    before = shared_opening(text, cut.text)
    lost, after = text[len(before) :], ""
    if cut.lost:
        pieces = [(start - offset, end - offset) for start, end in cut.lost]
        before = text[: pieces[0][0]]
        lost = "\n\n".join(text[start:end] for start, end in pieces)
        after = cut.text[len(before.strip()) :].partition(TRUNCATED)[2].lstrip()
    return Dropped(part.component, part.label, part.path, "cut", part.tokens - kept, kept, lost, before, after)
