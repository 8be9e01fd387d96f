"""Recognising retrieved text, for which no wire format has a field."""

import json
import re
from collections.abc import Mapping, Sequence

from promptgauge.core.errors import InputError
from promptgauge.core.request import Message, Request, Role, Text, ToolResult, walk
from promptgauge.inputs.passages.marked import marked_passages
from promptgauge.inputs.passages.search_results import search_results
from promptgauge.inputs.passages.stretches import MIN_PASSAGE, Passage, add_if_free
from promptgauge.inputs.passages.unmarked import holds_its_marks, pasted_document

__all__ = ["GIVEN", "Given", "Passage", "find_passages", "some_are_missing"]

# Callers give texts. A fit, which has just edited the request, gives their places.
Given = Sequence[str] | Mapping[Text, list[Passage]]

GIVEN = "Named as a passage by the caller"
_SEARCH_TOOL = re.compile(
    r"search|retriev|knowledge|(?:^|_)(?:rag|kb)(?:_|$)|(?:lookup|query|find|get)_?(?:doc|passage|context|source)", re.I
)
_REMEMBERED = 20_000  # texts, so that a recount reads only what has changed
_MAX_REMEMBERED_IN_A_TEXT = 20

_recognised: dict[tuple[int, int, Role], tuple[Passage, ...]] = {}


def find_passages(request: Request, given: Given | None = None) -> dict[Text, list[Passage]]:
    """Find each text's passages, in order and not overlapping. `given` texts replace recognition."""
    if isinstance(given, Mapping):
        return dict(given)
    if given is not None:
        return _locate(request, given)
    found = {}
    for message in request.messages:
        if message.role == "assistant":
            continue
        for block in message.blocks:
            if type(block) is Text and len(block.text) >= MIN_PASSAGE:
                if recognised := _recognise(block.text, message):
                    found[block] = [*recognised]
            elif type(block) is ToolResult and _SEARCH_TOOL.search(block.name) and not block.is_error:
                for inner in block.blocks:
                    if isinstance(inner, Text) and (passages := search_results(inner.text)):
                        found[inner] = passages
    return found


def some_are_missing(given: Given | None, found: Mapping[Text, list[Passage]]) -> bool:
    """Whether fewer passages were found than the caller gave texts."""
    if not isinstance(given, Sequence):
        return False
    distinct = {passage.strip() for passage in given} - {""}
    return sum(map(len, found.values())) < len(distinct)


def forget() -> None:
    """Empty the memory of recognised texts."""
    _recognised.clear()


def _recognise(text: str, message: Message) -> tuple[Passage, ...]:
    key = (hash(text), len(text), message.role)  # not the text, so that the cache holds nobody's prompt
    if (passages := _recognised.get(key)) is None:
        if len(_recognised) >= _REMEMBERED:
            forget()
        marked = marked_passages(text, in_system=message.is_system)
        if message.role == "user" and (not marked or holds_its_marks(text, marked)):
            marked = pasted_document(text) or marked
        passages = tuple(marked)
        if len(passages) <= _MAX_REMEMBERED_IN_A_TEXT:
            _recognised[key] = passages
    return passages


def _locate(request: Request, given: Sequence[str]) -> dict[Text, list[Passage]]:
    if isinstance(given, str) or not all(isinstance(passage, str) for passage in given):
        raise InputError("passages should be a list of texts.")
    # An answer may quote a passage, so the assistant's turns are not searched.
    blocks = [block for message in request.messages if message.role != "assistant" for block in walk(message.blocks)]
    texts = [block for block in blocks if isinstance(block, Text)]
    found: dict[Text, list[Passage]] = {}
    for passage in sorted({passage.strip() for passage in given} - {""}, key=lambda text: (-len(text), text)):
        # Inside a tool's JSON result the passage is escaped.
        for spelling in {passage, json.dumps(passage)[1:-1], json.dumps(passage, ensure_ascii=False)[1:-1]}:
            for text in texts:
                start = text.text.find(spelling)
                while start >= 0:
                    end = start + len(spelling)
                    add_if_free(found.setdefault(text, []), [Passage(start, end, GIVEN, (start, end))])
                    start = text.text.find(spelling, end)
    return found
