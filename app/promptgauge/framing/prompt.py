"""The prompt that a provider builds from a request, piece by piece."""

from dataclasses import dataclass, field
from typing import NamedTuple

from promptgauge.catalog.traits import Sizes
from promptgauge.core.notices import Notice, Path, of_kind
from promptgauge.core.parts import Added, Method, Node

MARKERS = Added("Role markers and separators")
PRIMING = Added("Reply priming")
TEMPLATE_TEXT = Added("The template's own text")
PREAMBLE = Added("Tool preamble", "tools")


class Piece(NamedTuple):
    text: str
    node: Node  # whose tokens these are
    tokens: int | None = None  # set where the text only stands for something that cannot be counted from it


@dataclass(slots=True)
class Prompt:
    """Neighbouring text pieces are tokenized as one text. A fixed piece ends that text, as a special token does."""

    method: Method = "modelled"
    pieces: list[Piece] = field(default_factory=list)
    below: float = 0  # tokens that the real prompt may have fewer
    above: float = 0  # and more
    share: float = 0  # a further margin either way, as a share of the total
    sealed: int = 0  # tokens that are estimated from the length of sealed reasoning
    notices: list[Notice] = field(default_factory=list)

    @property
    def unseen(self) -> list[Notice]:
        """What the provider adds that the body doesn't show."""
        return of_kind(self.notices, "unseen")

    def text(self, text: str, node: Node = MARKERS) -> None:
        """Add text. Pass a `Text` node's own string unchanged where possible, so that it can be split exactly."""
        if text:
            self.pieces.append(Piece(text, node))

    def fixed(self, shown: str, tokens: int = 1, node: Node = MARKERS) -> None:
        """Add special tokens, hidden text or media, whose size is known without counting."""
        self.pieces.append(Piece(shown, node, tokens))

    def widen(self, below: float, above: float | None = None) -> None:
        """Widen the range by these many tokens, the same either way unless `above` is given."""
        self.below += below
        self.above += below if above is None else above

    def usual(self, sizes: Sizes) -> int:
        """Give the usual size, and widen the range to hold the other two."""
        fewest, usual, most = sizes
        self.widen(usual - fewest, most - usual)
        return usual

    def leave_open(self, path: Path, why: str) -> None:
        """Record something that the provider counts and the request doesn't show."""
        self.notices.append(Notice(why, "unseen", path))

    def note(self, text: str) -> None:
        """Add a notice, once."""
        if (notice := Notice(text)) not in self.notices:
            self.notices.append(notice)
