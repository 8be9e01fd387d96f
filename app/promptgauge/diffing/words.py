"""The words that differ between two texts."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

# Coarse to fine. Matching takes quadratic time, so a long text is narrowed down to its changed lines first.
_UNITS = (
    re.compile(r"[^\n]+\n*|\n+"),
    re.compile(r"[^.!?。]+[.!?。]*\s*|[.!?。]+\s*"),
    re.compile(r"[^\W\u3040-\u9fff]+ ?|\s+|.", re.DOTALL),  # Chinese and Japanese have no spaces
)
_MAX_UNITS = 3000  # in one stretch; a larger one is marked as replaced whole
_CONTEXT = 40  # characters


class Stretch(NamedTuple):
    state: Literal["kept", "removed", "added"]
    text: str


def marked_words(before: str, after: str) -> list[Stretch]:
    """Divide two texts into what is kept, removed and added. Long kept stretches are shortened to their ends."""
    stretches: list[Stretch] = []
    for state, text in _stretches(before, after, 0):
        if stretches and stretches[-1].state == state:
            stretches[-1] = Stretch(state, stretches[-1].text + text)
        elif text:
            stretches.append(Stretch(state, text))
    last = len(stretches) - 1
    return [_shortened(stretch, place == 0, place == last) for place, stretch in enumerate(stretches)]


def as_text(stretches: list[Stretch]) -> str:
    """Write marked words as git does: `[-removed-]{+added+}`."""
    brackets = {"kept": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    return "".join(brackets[state].format(text) for state, text in stretches)


def common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """Count the items with which both lists begin, and those with which the rest of both end."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    return head, tail


def _stretches(before: str, after: str, level: int) -> Iterator[Stretch]:
    if level == len(_UNITS) or not (before and after):
        yield from (Stretch("removed", before), Stretch("added", after))
        return
    old, new = _UNITS[level].findall(before), _UNITS[level].findall(after)
    head, tail = common_ends(old, new)
    opening, ending = "".join(old[:head]), "".join(old[len(old) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    yield Stretch("kept", opening)
    if max(len(old), len(new)) > _MAX_UNITS and level == len(_UNITS) - 1:
        yield from (Stretch("removed", "".join(old)), Stretch("added", "".join(new)))
    else:
        for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            removed, added = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
            yield from [Stretch("kept", removed)] if operation == "equal" else _stretches(removed, added, level + 1)
    yield Stretch("kept", ending)


def _shortened(stretch: Stretch, is_first: bool, is_last: bool) -> Stretch:
    if stretch.state != "kept" or len(stretch.text) <= 2 * _CONTEXT:
        return stretch
    opening = "" if is_first else stretch.text[:_CONTEXT]
    ending = "" if is_last else stretch.text[-_CONTEXT:]
    return Stretch("kept", f"{opening}…{ending}")
