"""Tokens as stretches that can be coloured, a window of the text at a time."""

from itertools import accumulate, pairwise

import regex

from promptgauge.vocab import Token, Vocabulary

WINDOW = 2_000  # characters

_CHARACTER = regex.compile(r"\X")  # as a reader sees one: with its accents, skin tone or other half of a flag
# Where tokenizers begin a token anyway, so that a window splits as it does within the whole text. Best first.
_BREAKS = [regex.compile(rf"(?r){place}") for place in (r"(?<=\n)(?=\w)", r"(?<=\S)(?= \w)", r"(?<=\p{P})(?=\w)")]


def spans(text: str, vocabulary: Vocabulary) -> list[Token] | None:
    """Split a text into tokens, joined wherever they divide a character. None if the vocabulary has no boundaries."""
    if (tokens := vocabulary.split(text)) is None:
        return None
    read = "".join(token.text for token in tokens)
    whole = {character.end() for character in _CHARACTER.finditer(read)}
    ends = accumulate(len(token.text) for token in tokens)
    # Keyed by the place in the text, so that a token with no text of its own goes with the one before it.
    cuts = {end: index for index, end in enumerate(ends, 1) if end in whole or end == len(read)}
    return [_joined(tokens[start:end]) for start, end in pairwise([0, *cuts.values()])]


def windows(text: str, size: int = WINDOW) -> list[slice]:
    """Divide a text into consecutive stretches of at most `size` characters."""
    cuts = [0]
    while len(text) - cuts[-1] > size:
        cuts.append(_last_break(text, cuts[-1] + size // 2, cuts[-1] + size))
    return [slice(start, end) for start, end in pairwise([*cuts, len(text)])]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if found := pattern.search(text, earliest, latest):
            return int(found.start())
    return max(int(character.start()) for character in _CHARACTER.finditer(text, earliest, latest))


def _joined(tokens: list[Token]) -> Token:
    ids = tuple(token_id for token in tokens for token_id in token.ids)
    return Token("".join(token.text for token in tokens), sum(token.size for token in tokens), ids)
