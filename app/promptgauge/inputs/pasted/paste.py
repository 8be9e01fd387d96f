"""What a pasted text turned out to hold."""

import re
from dataclasses import dataclass, replace
from typing import Any

from promptgauge.core.notices import Notice

MAX_SURROUNDINGS = 600  # characters of log prefix or remark around a request; more is a document that quotes one

_FENCE = re.compile(r"^(?:```|~~~)", re.M)
_LINE_OF_CODE = re.compile(r"[;,(){}\[\]\\`]$|^(?://|/?\*|#|@|import |from |export |const |let |def |class |\S+ ?=)")


@dataclass(frozen=True, slots=True)
class Paste:
    value: Any
    model: str | None = None  # where the paste names it outside the body
    notices: tuple[Notice, ...] = ()

    def noting(self, text: str) -> "Paste":
        """Add a notice."""
        return replace(self, notices=(*self.notices, Notice(text)))

    def without_surroundings(self) -> "Paste":
        """Say that some of the text was not the request."""
        return self.noting("The text around the request was left out.")

    def last_of(self, requests: int) -> "Paste":
        """Say so if the text held other requests."""
        return self.noting(f"The text holds {requests:,} requests, and the last was read.") if requests > 1 else self


def is_quoted(text: str, start: int, end: int) -> bool:
    """Tell whether a stretch is quoted in a document, and not the point of a snippet or of a short remark."""
    before, after = text[:start], text[end:]
    if max(len(before), len(after)) <= MAX_SURROUNDINGS:
        return False
    lines = [line.strip() for line in f"{before}\n{after}".splitlines() if line.strip()]
    code = sum(len(line) for line in lines if _LINE_OF_CODE.search(line))
    return bool(_FENCE.search(before)) or code < sum(map(len, lines)) / 2
