"""Recognising retrieved text inside a message."""

from collections.abc import Sequence
from typing import NamedTuple

from promptgauge.request import Request, Text


class Passage(NamedTuple):
    """The characters `start:end` of a text. Removing them leaves the text well formed."""

    start: int
    end: int
    rule: str


def find_passages(request: Request, given: Sequence[str] | None = None) -> dict[Text, list[Passage]]:
    """Each text's passages, in order and not overlapping. `given` texts replace recognition."""
    return {}
