"""The characters that a tokenizer has no token for. It writes `<unk>` for them or drops them, and so seems cheap."""

import unicodedata
from functools import cache, lru_cache

from promptgauge.vocab import Token, Vocabulary

# Letters of two ancient scripts. A vocabulary that can spell any text tells them apart, and another does not.
_RARE_LETTERS = "\U000100b1", "\U0001233b"


def unknown_characters(text: str, vocabulary: Vocabulary) -> int:
    """Count the characters of a text that its tokens do not stand for."""
    if (ids := _unknown_ids(vocabulary)) is None:
        return 0
    if not ids:
        return sum(text.count(character) for character in set(text) if _is_dropped(character, vocabulary))
    unknown = (token for token in vocabulary.split(text) or [] if is_unknown(token, vocabulary))
    return sum(len(token.text.strip()) or len(token.text) for token in unknown)


def is_unknown(token: Token, vocabulary: Vocabulary) -> bool:
    """Say whether a stretch of text is, or holds, something that the vocabulary has no token for."""
    if (ids := _unknown_ids(vocabulary)) is None:
        return False
    return not ids.isdisjoint(token.ids) if ids else any(_is_dropped(each, vocabulary) for each in token.text)


@cache
def _unknown_ids(vocabulary: Vocabulary) -> frozenset[int] | None:
    """Find the id of `<unk>`. Empty if such text is dropped, and None if any text can be spelled."""
    one, other = (_ids(f"a{letter}", vocabulary) for letter in _RARE_LETTERS)
    if not one or one != other:
        return None
    return frozenset() if one == _ids("a", vocabulary) else frozenset(one[-1:])


@lru_cache(maxsize=100_000)
def _is_dropped(character: str, vocabulary: Vocabulary) -> bool:
    is_visible = unicodedata.category(character)[0] in "LNPS"  # spaces and accents may be normalised away
    return is_visible and _ids(f"a{character}", vocabulary) == _ids("a", vocabulary)


def _ids(text: str, vocabulary: Vocabulary) -> list[int]:
    return [token_id for token in vocabulary.split(text) or [] for token_id in token.ids]
