"""What can be seen of an o200k token that tells how many tokens another vocabulary needs for it."""

import math
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import quicktok

from promptgauge.core.text import well_formed

STAND_IN = "o200k_base"
LATIN = "LATIN"
SYMBOLS = "SYMBOLS"  # emoji and other signs beyond ASCII, and parts of characters
NO_SCRIPT = ""

After = Literal["letter", "space", "other"]

_EMOJI = b"\xf0\x9f"  # how their UTF-8 begins
_COMMON = 1000  # ids follow frequency, and every vocabulary has the tokens below this one
_FREQUENT = 60_000


class TokenShape(NamedTuple):
    script: str  # the first word of its letters' Unicode names, with both kinds of kana as one
    features: dict[str, float]
    is_in_capitals: bool = False


def tokens_in(text: str) -> Counter[tuple[int, After]]:
    """Count how often each stand-in token occurs, by what it comes after."""
    ids = token_ids(text)
    return Counter(zip(ids, ["other", *map(ending_of, ids)], strict=False))


def token_ids(text: str) -> list[int]:
    """List the stand-in's tokens."""
    ids: list[int] = _stand_in().encode_ordinary(well_formed(text))
    return ids


def ending_of(token_id: int) -> After:
    """Say what the token after this one comes after."""
    last = _stand_in().decode_single_token_bytes(token_id).decode("utf-8", "replace")[-1]
    return "letter" if last.isalpha() else "space" if last in " \t" else "other"


def is_frequent_word(word: str) -> bool:
    """Say whether the stand-in has the whole word among its more frequent tokens."""
    ids = token_ids(f" {word}")
    return len(ids) == 1 and ids[0] < _FREQUENT


def token_shape(token_id: int, after: After, is_foreign: bool) -> TokenShape:
    """Describe a token.

    A rare English word is in most vocabularies and a rare foreign one is not, so the two are weighed apart.
    """
    data = _stand_in().decode_single_token_bytes(token_id)
    rarity = math.log(token_id / _COMMON) if token_id > _COMMON else 0.0
    if not data.isascii() and _EMOJI in data:
        return TokenShape(SYMBOLS, {"emoji": data.count(_EMOJI)})
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return TokenShape(SYMBOLS, {"part of a character": 1, "longer part": len(data.strip()) > 1})
    if text.isspace():
        return TokenShape(NO_SCRIPT, _spacing(text, after))
    if text.isascii() and text.isdigit():
        return TokenShape(NO_SCRIPT, {f"number of length {len(text)}": 1})
    letters = text[1:] if text[0] == " " else text
    if not letters.isalpha():  # most tokens are a word, which spares looking at each character
        letters = "".join(filter(_is_letter, text))
    if not letters:
        return TokenShape(NO_SCRIPT if text.isascii() else SYMBOLS, _signs(text, rarity))
    name = LATIN if letters.isascii() else unicodedata.name(letters[-1], "").partition(" ")[0]
    script = "KANA" if name.startswith(("HIRAGANA", "KATAKANA")) else name
    if script == LATIN:
        continues = after == "letter" and _is_letter(text[0])
        place = "word" if text[0] == " " else "rest of a word" if continues else "unspaced"
        features = _latin(letters, place, rarity)
        if is_foreign:
            features |= {f"foreign {name}": amount for name, amount in features.items()}
    else:
        features = {script: 1, f"{script}, further letters": len(letters) - 1, "space before a script": text[0] == " "}
    if not text.startswith((letters[0], " ")):
        features["tab before letters" if text[0].isspace() else "sign before letters"] = 1
    if "'" in text.lstrip()[1:]:
        features["apostrophe inside"] = 1
    if after == "space":
        features["word after an indent"] = 1
    return TokenShape(script, features, letters[1:].isupper())


@cache
def _stand_in() -> Any:
    return quicktok.get_encoding(STAND_IN)


@cache  # bounded by the vocabulary's characters
def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def _spacing(text: str, after: After) -> dict[str, float]:
    breaks = text.count("\n")
    return {
        "line break" if breaks else "one space" if text == " " else "indent": 1,
        "end of an indent": after == "space",
        "blank line": breaks > 1,
        "changes of spacing": sum(first != second for first, second in pairwise(text.replace("\r", ""))),
        "carriage return": text.count("\r"),
        "tabs": "\t" in text,
        "wide spaces": sum(not space.isascii() for space in text),
    }


def _latin(letters: str, place: str, rarity: float) -> dict[str, float]:
    case = "lower case" if letters.islower() else "capitals" if letters[1:].isupper() else "capitalised"
    any_such, long, rare, very_rare = _feature_names(place, case)
    features = {any_such: 1.0}
    if len(letters) > 3:
        features[long] = len(letters) - 3
    if rarity > 2:
        features[rare] = rarity - 2
    if rarity > 4:
        features[very_rare] = rarity - 4
    if rarity > 2 and len(letters) > 3:
        features["rare and long"] = features[rare] * features[long] / 10
    if not letters.isascii():
        features["accents"] = len(letters) - len(letters.encode("ascii", "ignore"))
    return features


@cache
def _feature_names(place: str, case: str) -> tuple[str, str, str, str]:
    return f"{place}, {case}", f"{place}, {case}, long", f"{place}, {case}, rare", f"{place}, very rare"


def _signs(text: str, rarity: float) -> dict[str, float]:
    signs = text.strip()
    ending = {"line break after signs": "\n" in text, "carriage return": text.count("\r")}
    if not signs.isascii():
        return {"symbol": 1, "further symbols": len(signs) - 1, **ending}
    return {
        "signs after a space" if text[0] == " " else "signs": 1,
        "further signs": min(len(signs) - 1, 4) if len(set(signs)) > 1 else 0,
        "repeated sign": math.log(len(signs)) if len(set(signs)) == 1 else 0,
        "rare signs": max(rarity - 2, 0),
        **ending,
    }
