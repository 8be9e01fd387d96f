"""A stand-in vocabulary, for models whose own is not available."""

from collections.abc import Iterable

from promptgauge.vocab.base import Vocabulary
from promptgauge.vocab.bundled import Bundled


class Estimate(Vocabulary):
    method = "estimated"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self._stand_in = Bundled("o200k_base")
        self.version = f"{name} from {self._stand_in.version}"

    def measure(self, text: str) -> int:
        return self._stand_in.measure(text)

    def doubt(self, texts: Iterable[str]) -> float:
        return 0.25 * sum(map(self.count, texts))


load = Estimate
