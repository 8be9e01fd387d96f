"""The vocabularies inside quicktok's wheel, which need no download."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

import quicktok

from promptgauge.core.text import well_formed
from promptgauge.vocab.base import REMEMBERED, Token, Vocabulary, whole_characters

ENCODINGS = ("o200k_base", "o200k_harmony", "cl100k_base", "llama3", "qwen3")

_WORTH_THREADS = 1_000_000  # characters
_WORTH_LOADING_NUMPY = 10_000_000  # which quicktok's threads need
_MAX_THREADS = 4


class Bundled(Vocabulary):
    def __init__(self, encoding: str) -> None:
        super().__init__()
        self.name = encoding.removesuffix("_base")
        self.version = f"{encoding} quicktok {quicktok.__version__}"
        self._encoding = quicktok.get_encoding(encoding)

    def measure(self, text: str) -> int:
        try:
            tokens: int = self._encoding.count(text)
        except (TypeError, UnicodeError):  # quicktok refuses lone surrogates, which are too rare to look for first
            tokens = self._encoding.count(well_formed(text))
        return tokens

    def count_ahead(self, texts: Iterable[str]) -> None:
        enough = _WORTH_THREADS if "numpy" in sys.modules else _WORTH_LOADING_NUMPY
        if sum(map(len, texts := list(texts))) < enough:
            return
        new = {key: text for text in texts if (key := (hash(text), len(text))) not in self._counts}
        if sum(map(len, new.values())) >= enough and len(self._counts) + len(new) < REMEMBERED:
            with suppress(TypeError, UnicodeError):  # a lone surrogate, which `measure` deals with
                counts = quicktok.count_batch(self._encoding, new.values(), min(os.cpu_count() or 1, _MAX_THREADS))
                self._counts.update(zip(new, counts.tolist(), strict=True))

    def split(self, text: str) -> list[Token]:
        ids = self._encoding.encode_ordinary(well_formed(text))
        return whole_characters(zip(ids, map(self._encoding.decode_single_token_bytes, ids), strict=True))


load = Bundled
