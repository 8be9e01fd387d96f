"""Bytes to text, and text that every encoder accepts."""

import json
import math
from os.path import commonprefix
from typing import Any

from charset_normalizer import CharsetMatch, from_bytes

from promptgauge.core.errors import InputError

# Each further candidate is a further way to misread a short file: with all of them, half of the Western names
# in a two-row sheet came out wrong.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932"]
_GARBLED = 0.2  # charset-normalizer's own threshold for the share of a text that looks wrong


def decode(data: bytes) -> str:
    """Read a file's text, from Unicode or from the Western, Cyrillic or Japanese code page of Windows."""
    # Infinite thresholds keep the library from discarding a valid reading before it can be ranked.
    readings = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, language_threshold=math.inf, preemptive_behaviour=False
    )
    best = min(readings, key=_rank, default=None)
    if best is None or (best.chaos >= _GARBLED and not best.bom and _rank(best) > 0):
        raise InputError("The file is not text, or its encoding cannot be told. Save it as UTF-8.")
    return str(best)


def _rank(reading: CharsetMatch) -> int:
    """Put UTF-8 first however odd its text, then Western text that looks right. Ties keep the library's order."""
    if "utf_8" in reading.could_be_from_charset and "\0" not in str(reading)[:2]:  # not UTF-16 without its mark
        return 0
    return 1 if "cp1252" in reading.could_be_from_charset and reading.chaos < _GARBLED else 2


def well_formed(text: str) -> str:
    """Replace each lone surrogate, which JSON allows and UTF-8 does not, with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def ends_in_half_a_pair(text: str) -> bool:
    """Whether the last character is the first half of a surrogate pair, as at the end of a stream's delta."""
    return "\ud800" <= text[-1:] <= "\udbff"


def compact_json(value: Any) -> str:
    """Write JSON with no spaces and no escapes for letters."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def shared_opening(first: str, second: str) -> str:
    """Return the characters with which both texts begin."""
    return commonprefix([first, second])  # noqa: RUF071 - texts, not paths
