"""Claude's vocabularies, as reconstructed by ctok. Its counts are real; its token boundaries are not.

ctok is slow and counts only whole messages. But no token runs past the end of a word, or into a
number or an ideograph, so a text costs the sum of the short units between such places, and units repeat.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.metadata import version

from promptgauge.core.text import well_formed
from promptgauge.vocab.base import Token, Vocabulary
from promptgauge.vocab.claude_words import PlainWords, marked_runs

_NOTE = "Claude's tokens are estimated here. For a closer count, install promptgauge on Python 3.12 or later."

_WORD = "a"  # stands for the word before a unit, which can absorb the unit's first space
_GUARD = "一"  # merges with nothing, so it keeps the message frame away from the text
_NO_WORD = "\udc00"  # opens a chunk that no word precedes; well-formed text never holds it

# Alphabets and kana, without the letters that normalising turns into a letter and a mark.
_LETTERS = filter(str.isalpha, map(chr, [*range(0x2000), *range(0x3041, 0x3100)]))
_LETTER = "[" + "".join(letter for letter in _LETTERS if unicodedata.is_normalized("NFC", letter)) + "]"
_WORD_END = rf"(?=[\t\n -@\[-`{{-~])(?<={_LETTER})"
_NUMBER_START = r"(?=[0-9])(?<=[\t\n -/:-~])"
_IDEOGRAPH_START = "(?=[\u4e00-\u9fff\uac00-\ud7a3])"
_CUT = re.compile(f"{_WORD_END}|{_NUMBER_START}|{_IDEOGRAPH_START}")
_RARE_CUT = re.compile(rf'(?=[.\n"]){_WORD_END}|(?<=[\n。])(?:{_NUMBER_START}|{_IDEOGRAPH_START})')

# Most units are ASCII: a number, then signs and spaces, then a word. A contraction is left to ctok.
_PLAIN_UNIT = re.compile(
    rf"({_NO_WORD}?)([0-9]{{0,40}})([\t\n -/:-@\[-`{{-~]{{0,100}})(?!(?<=')(?:[stdm]|ll|re|ve)\Z)([A-Za-z]{{0,40}})"
)

_SHORTEST_CHUNK = 1024
_LONGEST_CHUNK = 6144  # a multiple of the longest tokens of spaces, newlines, rules and digits
_REMEMBERED = 200_000
_CHARACTERS_PER_TOKEN_OF_MARGIN = 8000  # for pieces that the reconstruction lacks, and cuts forced inside a long run

_MARKER = re.compile("⟨(?:bow|eow|shift|caps)⟩")
_BYTE = re.compile("⟨0x..⟩")


class Claude(Vocabulary):
    method = "modelled"

    def __init__(self, generation: str) -> None:
        import ctok

        super().__init__()
        self.name = f"Claude {generation}"
        self.version = f"claude {generation} ctok {version('ctok')}"
        self._ctok = ctok
        self._release = generation if "." in generation else f"{generation}.0"
        self._word_size = ctok.token_count(_WORD, self._release)  # with the frame
        self._guard_size = ctok.token_count(_WORD + _GUARD, self._release) - self._word_size
        self._plain = PlainWords(ctok.pieces(self._release))
        self._sizes: dict[tuple[int, ...], int] = {}  # of chunks, units and the parts of units

    def measure(self, text: str) -> int:
        return sum(map(self._chunk_size, _chunks(well_formed(text))))

    def split(self, text: str) -> list[Token]:
        @cache
        def tokens_of(unit: str) -> list[Token]:
            read = self._ctok.normalize(unit.removeprefix(_NO_WORD), self._release)
            return _aligned(read, self._tokenize(unit))

        units = (unit for chunk in _chunks(well_formed(text)) for unit in _CUT.split(chunk))
        return [token for unit in units for token in tokens_of(unit)]

    def uncertainty(self, texts: Iterable[str]) -> float:
        return sum(map(len, texts)) // _CHARACTERS_PER_TOKEN_OF_MARGIN

    def forget(self) -> None:
        super().forget()
        self._sizes.clear()

    def _chunk_size(self, chunk: str) -> int:
        if (size := self._sizes.get(key := _key(chunk))) is None:
            if len(self._sizes) >= _REMEMBERED:
                self._sizes.clear()
            units = _CUT.split(chunk)
            known = map(self._sizes.get, zip(map(hash, units), map(len, units), strict=True))  # `_key`, without a call
            size = self._sizes[key] = sum(
                [size or self._unit_size(unit) for size, unit in zip(known, units, strict=True)]
            )
        return size

    def _unit_size(self, unit: str) -> int:
        key = _key(unit)
        size = self._sizes.get(key)
        if size is None:
            size = self._sizes[key] = self._measure_unit(unit)
        return size

    def _measure_unit(self, unit: str) -> int:
        plain = _PLAIN_UNIT.fullmatch(unit.replace("\r", ""))  # Claude strips carriage returns
        if plain:
            opening, number, gap, word = plain.groups()
            size = self._gap_size(gap, not (opening or number), bool(word))
            if number:
                size += self._run_size(number, self._plain.fewest_pieces)
            return size + self._run_size(word, self._plain.word) if word else size
        word = self._plain.closing_word(unit)
        if word in ("", _WORD):
            return len(self._tokenize(unit))
        # What comes before a word costs the same before any other, such as this one of one token.
        return self._unit_size(unit.removesuffix(word) + _WORD) - 1 + self._plain.word(word)

    def _gap_size(self, gap: str, after_word: bool, before_word: bool) -> int:
        key = (hash(gap), len(gap), after_word, before_word)
        size = self._sizes.get(key)
        if size is None:
            runs = marked_runs(gap, after_word=after_word, before_word=before_word)
            size = self._sizes[key] = sum([self._run_size(run, self._plain.fewest_pieces) for run in runs])
        return size

    def _run_size(self, run: str, measure: Callable[[str], int]) -> int:
        key = (hash(run), -len(run))  # apart from the unit that is spelled the same
        size = self._sizes.get(key)
        if size is None:
            size = self._sizes[key] = measure(run)
        return size

    def _tokenize(self, unit: str) -> list[str]:
        start = self._word_size + (self._guard_size if unit.startswith(_NO_WORD) else 0)
        tokens: list[str] = self._ctok.tokenize(_WORD + unit.replace(_NO_WORD, _GUARD) + _GUARD, self._release)
        return tokens[start : -self._guard_size]


def load(generation: str) -> Vocabulary:
    """Load a vocabulary, or its estimate without ctok. `generation` is "3" (to Claude 4.6) or "4.7" (from then on)."""
    try:
        return Claude(generation)
    except ImportError:
        from promptgauge.vocab import estimate

        stand_in = estimate.load(f"claude-{generation}")
        stand_in.note = _NOTE
        return stand_in


def _key(text: str) -> tuple[int, int]:
    """Make a key that keeps no prompt. The hash alone will not do: "(u" and "用" are the same bytes."""
    return hash(text), len(text)


def _chunks(text: str) -> Iterator[str]:
    """Cut at rare places that the text itself picks, so that the chunks after an edit are mostly the same ones."""
    start, opening = 0, _NO_WORD
    while len(text) - start > _SHORTEST_CHUNK:
        earliest, latest = start + _SHORTEST_CHUNK, start + _LONGEST_CHUNK
        cut = _RARE_CUT.search(text, earliest, latest) or _CUT.search(text, earliest, latest)
        end = cut.start() if cut else latest
        yield opening + text[start:end]
        start, opening = end, "" if cut else _NO_WORD
    if start < len(text):
        yield opening + text[start:]


def _aligned(text: str, pieces: list[str]) -> list[Token]:
    """Share `text` among ctok's pieces, which are in lower case and leave out the space between words."""
    tokens: list[Token] = []
    start = end = size = loose_bytes = 0
    for piece in pieces:
        spelled = _MARKER.sub("", piece)
        if spelled and text.startswith(" ", end) and not spelled.startswith(" "):
            end += 1
        characters, byte_count = _BYTE.subn("", spelled)
        end, size, loose_bytes = end + len(characters), size + 1, loose_bytes + byte_count
        while end < len(text) and loose_bytes >= (width := len(text[end].encode())):
            end, loose_bytes = end + 1, loose_bytes - width
        if spelled and not loose_bytes:
            tokens.append(Token(text[start:end], size))
            start, size = end, 0
    if size or start < len(text):  # a closing marker has no text of its own
        last = tokens.pop() if tokens else Token("", 0)
        tokens.append(Token(last.text + text[start:], last.size + size))
    return tokens
