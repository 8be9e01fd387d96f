"""The count of a transcript, kept up as the transcript grows."""

from collections import defaultdict
from functools import cached_property

from promptgauge.apis.streams.transcript import StreamBlock, Transcript
from promptgauge.streaming.notation import ArgumentScanner, OutputNotation
from promptgauge.streaming.running import RunningCount, RunningEstimate, running_count
from promptgauge.vocab import Vocabulary


class OutputTally:
    def __init__(self, transcript: Transcript, vocabulary: Vocabulary, notation: OutputNotation) -> None:
        self.vocabulary = vocabulary
        self._transcript, self._notation = transcript, notation
        self._running: dict[StreamBlock, RunningCount | RunningEstimate] = {}
        self._sizes: dict[StreamBlock, int] = {}
        self._written = self._around = 0
        self._blocks_seen = self._arrivals_seen = 0
        self._calls_in_a_row: dict[int, int] = {}  # by choice
        self._scanners: dict[StreamBlock, ArgumentScanner] = defaultdict(ArgumentScanner)
        self._unsettled: set[StreamBlock] = set()
        self._open_calls: set[StreamBlock] = set()

    @property
    def framing(self) -> int:
        """The part of the count that is neither text nor a call's name and arguments."""
        endings = max(len(self._calls_in_a_row), 1) if self._transcript.model_chose_to_stop else 0
        return self._around + endings * self._notation.ending

    @property
    def thinking(self) -> int:
        return sum([size for block, size in self._sizes.items() if block.kind == "thinking"])

    def update(self) -> int:
        transcript = self._transcript
        grown = defaultdict(list)
        for block, text in transcript.arrivals[self._arrivals_seen :]:
            grown[block].append(text)
        self._arrivals_seen = len(transcript.arrivals)
        for block, texts in grown.items():
            self._extend(block, "".join(texts))
        for block in transcript.blocks[self._blocks_seen :]:
            self._open(block)
        self._blocks_seen = len(transcript.blocks)
        if transcript.is_closed or transcript.has_ended:
            self._settle()
        if transcript.has_ended:
            self._close_calls()
        return self._written + self.framing

    def _extend(self, block: StreamBlock, text: str) -> None:
        if block not in self._running:
            self._running[block] = running_count(self.vocabulary)
            self._resize(block, self._spelled(block.name, "") if block.kind == "call" else 0)
        elif block.kind == "call":  # parallel calls may take turns
            self._open_calls.add(block)
        if block.kind == "call" and self._notation.tags_arguments:  # near enough until the call is whole
            self._resize(block, self._sizes[block] + self._scanners[block].begun_in(text) * self._tags)
            text = text.replace("\\n", "\n").replace('\\"', '"')
        running = self._running[block]
        before = running.tokens
        running.add(text)
        self._resize(block, self._sizes[block] + running.tokens - before)
        if block.kind != "call":  # which is counted whole when it closes
            self._unsettled.add(block)

    def _settle(self) -> None:
        while self._unsettled:
            block = self._unsettled.pop()
            running = self._running[block]
            running.settle()
            self._resize(block, running.tokens)

    def _open(self, block: StreamBlock) -> None:
        self._close_calls()
        calls_before = self._calls_in_a_row.get(block.choice, 0)
        self._around += self._notation.around(block, calls_before)
        self._calls_in_a_row[block.choice] = calls_before + 1 if block.kind == "call" else 0
        if block.kind == "call":
            self._open_calls.add(block)

    def _close_calls(self) -> None:
        """Count the open calls in the model's own notation, which only whole arguments can be put into."""
        while self._open_calls:
            call = self._open_calls.pop()
            self._resize(call, self._spelled(call.name, "".join(call.deltas)))

    @cached_property
    def _tags(self) -> int:
        """What an argument takes beyond its JSON."""
        one, two = '{"a": "b"}', '{"a": "b", "c": "d"}'
        return (
            self._spelled("f", two) - self._spelled("f", one) - self.vocabulary.count(two) + self.vocabulary.count(one)
        )

    def _spelled(self, name: str, arguments: str) -> int:
        return sum(map(self.vocabulary.measure, self._notation.spell(name, arguments)))

    def _resize(self, block: StreamBlock, size: int) -> None:
        self._written += size - self._sizes.get(block, 0)
        self._sizes[block] = size
