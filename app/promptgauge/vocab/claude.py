"""Claude's vocabularies, as reconstructed by ctok. Its counts are real; its token boundaries are not.

ctok is slow and counts only whole messages. But no token runs past the end of a word, or into a
number or an ideograph, so a text costs the sum of the short units between such places, and units repeat.
Where all the letters are ASCII, as in most code and English, the words are counted apart from the gaps between them.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.metadata import version

from promptgauge.core.text import well_formed
from promptgauge.vocab.base import REMEMBERED, Token, Vocabulary
from promptgauge.vocab.claude_words import MAX_RUN, PlainWords, marked_runs

_NOTE = "Claude's tokens are estimated here. For a closer count, install promptgauge on Python 3.12 or later."

_WORD = "a"  # stands for the word before a unit, which can absorb the unit's first space
_GUARD = "一"  # merges with nothing, so it keeps the message frame away from the text
_NO_WORD = "\udc00"  # opens a text that no word precedes, or closes a gap that none follows; never in well-formed text

# Alphabets and kana, without the letters that normalising turns into a letter and a mark.
_LETTERS = filter(str.isalpha, map(chr, [*range(0x2000), *range(0x3041, 0x3100)]))
_LETTER = "[" + "".join(letter for letter in _LETTERS if unicodedata.is_normalized("NFC", letter)) + "]"
_WORD_END = rf"(?=[\t\n -@\[-`{{-~])(?<={_LETTER})"
_NUMBER_START = r"(?=[0-9])(?<=[\t\n -/:-~])"
_IDEOGRAPH_START = "(?=[\u4e00-\u9fff\uac00-\ud7a3])"
_CUT = re.compile(f"{_WORD_END}|{_NUMBER_START}|{_IDEOGRAPH_START}")
_RARE_CUT = re.compile(rf'(?=[.\n"]){_WORD_END}|(?<=[\n。])(?:{_NUMBER_START}|{_IDEOGRAPH_START})')

# Dashes, quotes, arrows, box drawing, ticks and emoji. None of them joins a word or a number.
_SYMBOLS = "§«°·»×\u2010-\u2027\u2190-\u23ff\u2500-\u2775\u2794-\u27bf\ufe0f\U0001f300-\U0001faff"
_PLAIN_TEXT = re.compile(f"{_NO_WORD}?[\t\n\r -~{_SYMBOLS}]*+")
_PLAIN_WORD = re.compile("([A-Za-z][A-Za-z]*+)(?<!['‘’][stdm])(?<!['‘’](?:ll|re|ve))")  # a contraction stays in its gap
_PLAIN_GAP = re.compile(r"[\t\n -/:-@\[-`{-~]{0,100}")
_NUMBER = re.compile("([0-9]+)")

_SHORTEST_CHUNK = 1024
_LONGEST_CHUNK = 6144  # a multiple of the longest tokens of spaces, newlines, rules and digits
_CHARACTERS_PER_TOKEN_OF_MARGIN = 8000  # for pieces that the reconstruction lacks, and cuts forced inside a long run

_MARKER = re.compile("⟨(?:bow|eow|shift|caps)⟩")
_BYTE = re.compile("⟨0x..⟩")


class _Sizes:
    """Measures texts of one sort, and remembers their sizes but not the texts."""

    def __init__(self, measure: Callable[[str], int]) -> None:
        self._measure = measure
        self._known: dict[int, int] = {}

    def total(self, texts: Iterable[str]) -> int:
        known, total = self._known, 0
        for text in texts:
            # The hash alone will not do: "(u" and "用" are the same bytes.
            if (size := known.get(key := hash(text) + len(text))) is None:
                if len(known) >= REMEMBERED:
                    known.clear()
                size = known[key] = self._measure(text)
            total += size
        return total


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
        self._start_remembering()

    def measure(self, text: str) -> int:
        return self._chunks.total(_chunks(well_formed(text)))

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
        self._start_remembering()

    def _start_remembering(self) -> None:
        self._chunks = _Sizes(self._measure_chunk)
        self._units = _Sizes(self._measure_unit)
        self._words = _Sizes(self._measure_word)
        self._gaps = _Sizes(self._measure_gap)
        self._runs = _Sizes(self._measure_run)

    def _measure_chunk(self, chunk: str) -> int:
        return self._measure_plain(chunk) if _PLAIN_TEXT.fullmatch(chunk) else self._units.total(_CUT.split(chunk))

    def _measure_unit(self, unit: str) -> int:
        if _PLAIN_TEXT.fullmatch(unit):
            return self._measure_plain(unit)
        word = self._plain.closing_word(unit)
        if word in ("", _WORD):
            return len(self._tokenize(unit))
        # What comes before a word costs the same before any other, such as this one of one token.
        return self._units.total([unit.removesuffix(word) + _WORD]) - 1 + self._plain.word(word)

    def _measure_plain(self, text: str) -> int:
        parts = _PLAIN_WORD.split(text.replace("\r", "") + _NO_WORD)  # Claude strips carriage returns
        return self._gaps.total(parts[::2]) + self._words.total(parts[1::2])

    def _measure_word(self, word: str) -> int:
        return self._plain.word(word) if len(word) <= MAX_RUN else len(self._tokenize(f" {word}"))

    def _measure_gap(self, gap: str) -> int:
        """Count what lies between two words. `_NO_WORD` at either end says that there is no word on that side."""
        if len(parts := _NUMBER.split(gap)) > 1:
            first, *inner, last = parts[::2]
            around = [first + _NO_WORD, *[_NO_WORD + part + _NO_WORD for part in inner], _NO_WORD + last]
            return self._gaps.total(around) + self._runs.total(parts[1::2])
        after_word, before_word = not gap.startswith(_NO_WORD), not gap.endswith(_NO_WORD)
        if _PLAIN_GAP.fullmatch(signs := gap.strip(_NO_WORD)):
            return self._runs.total(marked_runs(signs, after_word=after_word, before_word=before_word))
        return len(self._tokenize(gap + _WORD)) - 1 if before_word else len(self._tokenize(gap[:-1]))

    def _measure_run(self, run: str) -> int:
        is_long_number = len(run) > MAX_RUN and run.isdigit()
        return len(self._tokenize(run)) if is_long_number else self._plain.fewest_pieces(run)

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
