"""Counts for models whose own vocabulary is not available. docs/framing/estimates.md gives the method.

Each o200k token is weighed by its shape, then scaled by a ratio for the language or kind of content around it.
"""

import json
import math
import unicodedata
import zlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from itertools import compress
from typing import NamedTuple, TypedDict

from promptgauge.core.paths import DATA
from promptgauge.vocab.base import CONTEXT, Vocabulary
from promptgauge.vocab.content import Content, describe, stretches
from promptgauge.vocab.shapes import LATIN, NO_SCRIPT, STAND_IN, SYMBOLS, After, token_sequence, token_shape, tokens_in

RATIOS = DATA / "ratios.json"

_SHORT = 200  # characters, below which a text is judged together with what precedes it
_REMEMBERED = 100_000
_GOLDEN = 0.618034  # its multiples spread evenly between whole numbers
_SPREADS = 2
_SYMBOL_MARGIN = 0.8  # the documents hold almost no emoji


class RatioFit(TypedDict):
    weights: dict[str, float]  # by feature; a token counts as 1 plus its features' weights
    ratios: dict[str, tuple[float, float]]  # by group: the ratio, and the spread of its documents' errors


class _Margins(NamedTuple):
    """Shares of the count that cover text unlike the documents that were fitted."""

    english: float  # code, JSON and numbers too
    fitted: float  # other languages with a ratio
    unfitted: float
    capitals: float  # on top of the others
    chance: float  # times the square root of the count, because a few odd words can sway a short text


_CLAUDE = _Margins(english=0.11, fitted=0.16, unfitted=0.4, capitals=0.15, chance=0.7)
_MARGINS = {"gemma": _Margins(0.04, 0.12, 0.45, 0.05, 0.2), "claude-3": _CLAUDE, "claude-4.7": _CLAUDE}
_NO_EVIDENCE = _Margins(english=0.12, fitted=0.2, unfitted=0.7, capitals=0.35, chance=0.4)


class _Reading(NamedTuple):
    tokens: float
    margin: float


class EstimatedVocabulary(Vocabulary):
    method = "estimated"

    def __init__(self, name: str, fit: RatioFit | None) -> None:
        super().__init__()
        self.name = name
        checksum = zlib.crc32(json.dumps(fit).encode())
        self.version = f"{name} ratios {checksum:08x} from {STAND_IN} quicktok {version('quicktok-v1')}"
        if fit is None:
            self.note = "This model's vocabulary was not available to measure, so o200k stands in for it unadjusted."
        self._fit = fit or RatioFit(weights={}, ratios={})
        self._margins = _MARGINS.get(name, _NO_EVIDENCE)
        self._weight_of = cache(self._weigh)  # bounded by the stand-in's size
        self._english_weight_of = cache(self._weigh_english)
        self._in_capitals: set[int] = set()  # among the tokens weighed as English so far
        self._readings: dict[tuple[int, int, Content | None], _Reading] = {}

    def measure(self, text: str) -> int:
        return max(round(self._read(text).tokens), 1) if text else 0

    def count_after(self, before: str, text: str) -> int:
        if not (context := before[-CONTEXT:]):
            return self.count(text)
        head = text[:_SHORT]
        content = describe(before[-_SHORT:] + head)
        start = self._read(context, content).tokens
        end = self._read(context + head, content).tokens
        if len(text) > _SHORT:
            end += self._read(text).tokens - self._read(head, content).tokens
        # Rounding at an arbitrary threshold, and not at a half, keeps a run of short pieces from drifting.
        return math.floor(end - start + (start * 1000 + len(before) * _GOLDEN) % 1)

    def uncertainty(self, texts: Iterable[str]) -> float:
        readings = [self._read(text) for text in texts]
        tokens = sum([reading.tokens for reading in readings])
        return sum([reading.margin for reading in readings]) + self._margins.chance * math.sqrt(tokens)

    def forget(self) -> None:
        super().forget()
        self._readings.clear()

    def _read(self, text: str, content: Content | None = None) -> _Reading:
        """Read `text` as `content`, or else each stretch as what it is."""
        key = (hash(text), len(text), content)
        if (reading := self._readings.get(key)) is None:
            if len(self._readings) >= _REMEMBERED:
                self._readings.clear()
            parts = self._by_script(text, content) if content else [self._read(*part) for part in stretches(text)]
            reading = _Reading(sum([part.tokens for part in parts]), sum([part.margin for part in parts]))
            self._readings[key] = reading
        return reading

    def _by_script(self, text: str, content: Content) -> list[_Reading]:
        if text.isascii() and not content.is_foreign:
            return self._as_english(text, content)
        sums: dict[str, float] = {}
        is_foreign, capitals = content.is_foreign, 0.0
        for (token_id, after), times in tokens_in(as_read(text, self.name)).items():
            script, weight, is_in_capitals = self._weight_of(token_id, after, is_foreign)
            sums[script] = sums.get(script, 0) + weight * times
            if is_in_capitals:
                capitals += weight * times
        readings = [self._scaled(tokens, content, script) for script, tokens in sums.items()]
        return [*readings, _Reading(0, capitals * self._margins.capitals)]

    def _as_english(self, text: str, content: Content) -> list[_Reading]:
        """Read text whose tokens all take one ratio, as most English and code does, with no loop over them."""
        ids, endings = token_sequence(text)
        weights = list(map(self._english_weight_of, ids, endings))
        capitals = sum(compress(weights, map(self._in_capitals.__contains__, ids)))
        return [self._scaled(sum(weights), content, LATIN), _Reading(0, capitals * self._margins.capitals)]

    def _weigh_english(self, token_id: int, after: After) -> float:
        _, weight, is_in_capitals = self._weigh(token_id, after, False)
        if is_in_capitals:
            self._in_capitals.add(token_id)
        return weight

    def _weigh(self, token_id: int, after: After, is_foreign: bool) -> tuple[str, float, bool]:
        script, features, is_in_capitals = token_shape(token_id, after, is_foreign)
        weights = self._fit["weights"]
        weight = 1 + sum([weights.get(name, 0) * amount for name, amount in features.items() if amount])
        return script, max(weight, 0), is_in_capitals

    def _scaled(self, tokens: float, content: Content, script: str) -> _Reading:
        group = group_of(content, script)
        ratio, spread = self._fit["ratios"].get(group, (1.0, None))
        if group == content.kind and script in (LATIN, NO_SCRIPT):
            share = self._margins.english
        elif group == content.kind or spread is None:
            share = _SYMBOL_MARGIN if script == SYMBOLS else self._margins.unfitted
        else:
            share = self._margins.fitted + _SPREADS * spread
        return _Reading(tokens * ratio, tokens * ratio * share)


def as_read(text: str, vocabulary: str) -> str:
    """Give a text as the vocabulary reads it. Claude first joins a letter and its separate accents."""
    return unicodedata.normalize("NFC", text) if vocabulary.startswith("claude") else text


def group_of(content: Content, script: str) -> str:
    """Say whose ratio a token takes: its language's where it has letters, so that numbers and markup are left alone."""
    return f"{content.language} {script}" if content.is_foreign and script != NO_SCRIPT else content.kind


def load(name: str) -> EstimatedVocabulary:
    """Load an estimate. Any name that data/ratios.json lacks is counted as the stand-in, with a wide range."""
    return EstimatedVocabulary(name, _shipped().get(name))


@cache
def _shipped() -> dict[str, RatioFit]:
    fits: dict[str, RatioFit] = json.loads(RATIOS.read_bytes())["vocabularies"]
    return fits
