"""Counts for models whose own vocabulary is not available. docs/framing/estimates.md gives the method.

Each o200k token is weighed by its shape, then scaled by a ratio for the language or kind of content around it.
"""

import json
import math
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import NamedTuple, TypedDict, get_args

from promptgauge.core.paths import DATA
from promptgauge.vocab.base import CONTEXT, Vocabulary
from promptgauge.vocab.content import Content, describe, stretches
from promptgauge.vocab.shapes import LATIN, NO_SCRIPT, STAND_IN, SYMBOLS, After, ending_of, token_ids, token_shape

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


@dataclass(slots=True, eq=False)
class _WeighedToken:
    script: str
    weight: float
    is_in_capitals: bool
    ending: After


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
        # By whether the text is foreign, what the token comes after, and its id. Bounded by the stand-in's size.
        self._weighed: dict[bool, dict[After, dict[int, _WeighedToken]]] = {
            is_foreign: {after: {} for after in get_args(After)} for is_foreign in (False, True)
        }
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
        tokens = self._tokens(as_read(text, self.name), content.is_foreign)
        if text.isascii() and not content.is_foreign:  # as most English and code, whose tokens all take one ratio
            sums = {LATIN: sum([token.weight for token in tokens])}
            capitals = sum([token.weight for token in tokens if token.is_in_capitals])
        else:
            sums, capitals = {}, 0.0
            for token, times in Counter(tokens).items():
                sums[token.script] = sums.get(token.script, 0) + token.weight * times
                if token.is_in_capitals:
                    capitals += token.weight * times
        readings = [self._scaled(weight, content, script) for script, weight in sums.items()]
        return [*readings, _Reading(0, capitals * self._margins.capitals)]

    def _tokens(self, text: str, is_foreign: bool) -> list[_WeighedToken]:
        tokens, weighed = [], self._weighed[is_foreign]
        after: After = "other"
        for token_id in token_ids(text):
            if (token := weighed[after].get(token_id)) is None:
                token = weighed[after][token_id] = self._weigh(token_id, after, is_foreign)
            tokens.append(token)
            after = token.ending
        return tokens

    def _weigh(self, token_id: int, after: After, is_foreign: bool) -> _WeighedToken:
        script, features, is_in_capitals = token_shape(token_id, after, is_foreign)
        weights = self._fit["weights"]
        weight = 1 + sum([weights.get(name, 0) * amount for name, amount in features.items()])
        return _WeighedToken(script, max(weight, 0), is_in_capitals, ending_of(token_id))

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
