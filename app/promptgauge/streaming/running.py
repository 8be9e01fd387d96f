"""The count of a growing text, at a cost for each addition that does not grow with it.

The count is a settled figure plus the count of a short tail. When the tail gets long its start is dropped, and the
settled figure takes up the difference. That is exact as long as later text cannot change the difference, which
holds at the end of a word. A long run with no such break is cut anyway, and counted whole once it is over.
"""

import re

from promptgauge.core.text import ends_in_half_a_pair, well_formed
from promptgauge.vocab import Vocabulary
from promptgauge.vocab.content import stretches

_TAIL = 96  # characters, beyond which it is shortened
_MARGIN = 16  # kept on each side of a break
_RUN = 640  # characters without a break, beyond which the tail is shortened all the same
_RUN_KEPT = 280  # more than two of the longest tokens, which are runs of spaces
_STRETCH = 1600

# The end of a word or a number. Tokens end there however the text began, so nothing after it reaches back.
_LAST_BREAK = re.compile(
    r".*(?:[^\W\d_](?=[\t\n -&(-@\[-`{-~、。，])|[0-9](?=[\t\n -/:-~]))",
    re.DOTALL,
)


class RunningCount:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.tokens = 0
        self._vocabulary = vocabulary
        self._settled = 0
        self._tail = ""
        self._run: list[str] = []  # dropped from the tail where there was no break
        self._settled_before_run = 0

    def add(self, text: str) -> None:
        self._tail = _with_pairs_joined(self._tail + text)
        cut = _cut_at_break(self._tail) if self._run or len(self._tail) > _TAIL else 0
        if cut and self._run:
            # How a run ends can change how all of it is read, so it is counted once more, whole.
            run = "".join(self._run)
            self._settled, self._tail, self._run, cut = self._settled_before_run, run + self._tail, [], cut + len(run)
        self.tokens = self._settled + self._vocabulary.measure(self._tail)
        if not cut and len(self._tail) > _RUN:
            cut = self._cut_in_run()
            if not self._run:
                self._settled_before_run = self._settled
            self._run.append(self._tail[:cut])
        if cut:
            self._tail = self._tail[cut:]
            self._settled = self.tokens - self._vocabulary.measure(self._tail)

    def settle(self) -> None:
        """Finish the count of a text that has ended, perhaps inside a run."""
        if self._run:
            self._settled, self._tail, self._run = self._settled_before_run, "".join(self._run) + self._tail, []
            self.tokens = self._settled + self._vocabulary.measure(self._tail)

    def _cut_in_run(self) -> int:
        """Find a token boundary from which the rest reads as it does now.

        Digits and spaces are grouped from their start.
        """
        tokens = self._vocabulary.split(self._tail) or []
        cut, wanted = len(self._tail), len(self._tail) - _RUN_KEPT
        for token in reversed(tokens):
            if cut > wanted:
                cut -= len(token.text)
        if not (tokens and cut > 0):
            return wanted
        ending = [token.text for token in tokens[-3:]]
        for nearby in range(cut, cut + 3):  # a vocabulary may put a space of its own before the text
            if [token.text for token in (self._vocabulary.split(self._tail[nearby:]) or [])[-3:]] == ending:
                return nearby
        return cut


class RunningEstimate:
    """An estimate reads a few paragraphs at a time, to judge their language, so it settles the same way."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.tokens = 0
        self._vocabulary = vocabulary
        self._settled = 0
        self._tail = ""

    def add(self, text: str) -> None:
        self._tail += text
        if len(self._tail) > _STRETCH:
            *whole, self._tail = [stretch for stretch, _ in stretches(self._tail)]
            self._settled += sum(map(self._vocabulary.measure, whole))
        self.tokens = self._settled + self._vocabulary.measure(self._tail)

    def settle(self) -> None:
        pass


def running_count(vocabulary: Vocabulary) -> RunningCount | RunningEstimate:
    """Start the kind of running count that suits a vocabulary."""
    return RunningEstimate(vocabulary) if vocabulary.method == "estimated" else RunningCount(vocabulary)


def _cut_at_break(text: str) -> int:
    """Find the place a little before the last break that is not near the end; 0 if there is none."""
    found = _LAST_BREAK.match(text, _MARGIN, len(text) - _MARGIN)
    return found.end() - _MARGIN if found else 0


def _with_pairs_joined(text: str) -> str:
    """Make a growing text well formed.

    A delta can end between the halves of a surrogate pair, so a last half waits for the other.
    """
    return well_formed(text[:-1]) + text[-1] if ends_in_half_a_pair(text) else well_formed(text)
