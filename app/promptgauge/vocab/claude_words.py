"""Plain words in Claude's vocabularies, counted several times as fast as through ctok's general path.

None of ctok's pieces runs into a word or out of one, so a word costs the fewest pieces that spell it, wherever it is.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate

_ALPHABETS = range(0x530)  # Latin, Greek and Cyrillic
_LONGEST = 40  # letters: the time grows with the square


class PlainWords:
    """Words in lower case or with one opening capital, whose letters are all pieces."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = frozenset(pieces)
        known = self._pieces.intersection(map(chr, _ALPHABETS))
        letters = "".join(letter for letter in known if unicodedata.category(letter) == "Ll")
        capitals = "".join(letter.upper() for letter in letters if letter.upper().lower() == letter)
        # Not after an apostrophe, which may join the word.
        self._closing = re.compile(rf"(?<=[\t\n -&(-@\[-`{{-~])[{capitals}]?[{letters}]{{1,{_LONGEST}}}\Z")

    def closing(self, text: str) -> str:
        """The plain word that ends `text`, or nothing."""
        found = self._closing.search(text)
        return found[0] if found else ""

    def size(self, word: str) -> int:
        head = word[0].lower()
        signs = [*([] if head == word[0] else ["⟨shift⟩"]), "⟨bow⟩", head, *word[1:], "⟨eow⟩"]
        spelled, pieces = "".join(signs), self._pieces
        if spelled in pieces:
            return 1
        fewest = {0: 0}  # for the spelling up to each place
        for end in accumulate(map(len, signs)):
            fewest[end] = 1 + min([size for start, size in fewest.items() if spelled[start:end] in pieces])
        return fewest[len(spelled)]
