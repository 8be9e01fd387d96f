"""Bytes to text, and text that every encoder accepts."""

import codecs
import json
import logging
from contextlib import suppress
from os.path import commonprefix
from typing import Any

from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice

# Each further code page is a further way to misread a short file.
_CODE_PAGES = {"cp1252": "Western", "cp1251": "Cyrillic", "cp932": "Japanese"}
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "euc_kr": "cp949",
}  # as browsers read them


def decode(data: bytes, notices: list[Notice] | None = None, declared: str | None = None) -> str:
    """Read a file's text. A code page is a guess, so it is named in `notices`, or else in a logged warning.

    `declared` is the encoding that the file itself names, as a web page or an e-mail does.
    """
    # UTF-8 goes before what is declared, which an editor that saves the file again leaves as it was.
    # UTF-16 with no mark starts with a zero, and ISO 2022 is valid ASCII, so neither is taken for it.
    if b"\0" not in data[:2] and not (declared and "2022" in declared):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")  # not left to the library, which takes a short "€5" for Japanese
    if declared and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        with suppress(ValueError, LookupError):
            return data.decode(_SUPERSETS.get(codecs.lookup(declared).name, declared))
    from charset_normalizer import from_bytes

    unmarked = ["utf_16_le", "utf_16_be"] if b"\0" in data else _CODE_PAGES
    readings = from_bytes(data, cp_isolation=["utf_16", "utf_32", *unmarked], preemptive_behaviour=False)
    # The library's best. Of those that it holds equal, `best()` gives the first, Cyrillic, and the last is Western.
    reading = min(reversed(list(readings)), default=None)
    if reading is None:
        raise InputError("The file is not text, or its encoding cannot be told. Save it as UTF-8.")
    if page := next((page for page in _CODE_PAGES if page in reading.could_be_from_charset), None):
        notice = Notice(
            f"The file is not Unicode, and was read as {_CODE_PAGES[page]} text ({page}). "
            "If its letters look wrong, save it as UTF-8."
        )
        if notices is None:
            logging.getLogger("promptgauge").warning(notice.text)
        elif notice not in notices:
            notices.append(notice)
    return str(reading)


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
