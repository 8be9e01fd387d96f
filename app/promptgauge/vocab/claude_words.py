"""Plain words, numbers and ASCII signs in Claude's vocabularies, counted many times as fast as through ctok.

ctok cuts text into runs of letters, digits, signs and spaces, and marks where each begins and ends. None of its pieces
joins two runs, except for a contraction, so a run costs the fewest pieces that spell it with its marks.
"""

import re
import unicodedata
from collections.abc import Iterable

# One control character for each of ctok's marks. No piece holds one, since Claude strips them from text.
_BEGIN, _END, _CAPITAL, _CAPITALS = "\x01", "\x02", "\x03", "\x04"
_MARKS = {"⟨bow⟩": _BEGIN, "⟨eow⟩": _END, "⟨shift⟩": _CAPITAL, "⟨caps⟩": _CAPITALS}

_ALPHABETS = range(0x530)  # Latin, Greek and Cyrillic
MAX_RUN = 40  # letters or digits: the time grows with the square
_MIN_CAPITALS = 4  # that are marked as a word in capitals, where the vocabulary has that mark
_RUN = re.compile(r"[\t\n ]+|[^\t\n ]+")


class PlainWords:
    """Counts the runs of a text that needs none of ctok's rules for Unicode."""

    def __init__(self, pieces: Iterable[str]) -> None:
        joined = "\0".join(pieces)
        for name, mark in _MARKS.items():
            joined = joined.replace(name, mark)
        self._pieces = frozenset(joined.split("\0"))
        known = self._pieces.intersection(map(chr, _ALPHABETS))
        letters = "".join(letter for letter in known if unicodedata.category(letter) == "Ll")
        capitals = "".join(letter.upper() for letter in letters if letter.upper().lower() == letter)
        # Not after an apostrophe, which may join the word.
        self._closing = re.compile(rf"(?<=[\t\n -&(-@\[-`{{-~])[{capitals}]?[{letters}]{{1,{MAX_RUN}}}\Z")

    def closing_word(self, text: str) -> str:
        """Find the word that ends `text`, if it is in lower case or has one opening capital."""
        found = self._closing.search(text)
        return found[0] if found else ""

    def word(self, word: str) -> int:
        """Count a closing word, or any word of ASCII letters."""
        lower = word.lower()
        if word == lower:
            spelled = _BEGIN + word
        elif word.isupper() and len(word) >= _MIN_CAPITALS and _CAPITALS in self._pieces:
            spelled = _CAPITALS + _BEGIN + lower
        elif word[1:] == lower[1:]:
            spelled = _CAPITAL + _BEGIN + lower
        else:
            spelled = _BEGIN + word
        return self.fewest_pieces(spelled + _END)

    def fewest_pieces(self, spelled: str) -> int:
        """Count a marked run, or a number, which has no marks. Any single character is one token."""
        pieces = self._pieces
        if spelled in pieces or len(spelled) == 1:
            return 1
        # Each round finds the places that one more piece can reach, furthest first, until the rest is one piece.
        last = len(spelled) - 1
        reached, newest, size = set(), [0], 1
        while True:
            size += 1
            starts, newest = newest, []
            for start in starts:
                for end in range(last, start, -1):
                    if end not in reached and (spelled[start:end] in pieces or end == start + 1):
                        if end == last or spelled[end:] in pieces:
                            return size
                        reached.add(end)
                        newest.append(end)


def marked_runs(gap: str, *, after_word: bool, before_word: bool) -> list[str]:
    """Spell the ASCII signs and spaces between words or numbers. A lone space between two marks is not spelled."""
    runs = _RUN.findall(gap)
    last = len(runs) - 1
    opens_quote = before_word and runs[-1:] == ["'"]  # such an apostrophe takes no mark
    marked = []
    for index, run in enumerate(runs):
        if not run.isspace():
            begins = index > 0 and runs[index - 1][-1] == " " and not (opens_quote and index == last)
            ends = index < last and runs[index + 1][0] == " " and runs[index + 1][:2] != "  "
            marked.append((_BEGIN if begins else "") + run + (_END if ends else ""))
            continue
        has_mark_before = index > 0 or after_word
        has_mark_after = before_word if index == last else not (opens_quote and index + 1 == last)
        if not (run == " " and has_mark_before and has_mark_after):
            marked.append(run)
    return marked
