"""Claude's vocabularies, as reconstructed by ctok."""

from importlib.metadata import version

import ctok

from promptgauge.text import well_formed
from promptgauge.vocab.base import Vocabulary


class Claude(Vocabulary):
    method = "modelled"

    def __init__(self, family: str) -> None:
        super().__init__()
        self.name = f"Claude {family}"
        self.version = f"claude {family} ctok {version('ctok')}"
        self._family = family
        self._frame = ctok.token_count("a", family) - 1

    def measure(self, text: str) -> int:
        return max(int(ctok.token_count(well_formed(text), self._family) - self._frame), 0)


load = Claude
