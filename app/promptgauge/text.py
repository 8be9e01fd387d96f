"""Bytes to text, and text that every encoder accepts."""

import codecs
import json
from typing import Any

from promptgauge.errors import InputError


def decode(data: bytes) -> str:
    """A file's text, from UTF-8, UTF-16 or UTF-32."""
    try:
        return codecs.decode(data, json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(f"The file is not Unicode text (see byte {error.start:,}). Save it as UTF-8.") from None


def well_formed(text: str) -> str:
    """The text with each lone surrogate, which JSON allows and UTF-8 does not, as one U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
