"""Which passages there are, and which of them matter most."""

from collections.abc import Callable, Mapping, Sequence

from promptgauge.core.request import Message, Request, Text
from promptgauge.fitting.cuts import Cuttable
from promptgauge.fitting.inventory import Inventory
from promptgauge.inputs.passages import Given, Passage, find_passages, some_are_missing

Located = Mapping[Text, list[Passage]]


def located_passages(request: Request, given: Given | None) -> Located:
    """Find the passages. A given one takes its tags or number with it, so that dropping it leaves no empty shell."""
    located = find_passages(request, given)
    if given is None or isinstance(given, Mapping):
        return located
    marked = {(text, found.inner): found for text, within in find_passages(request).items() for found in within}
    return {
        text: [
            marked.get((text, found.inner), found)._replace(rule=found.rule, inside=None, is_unmarked=False)
            for found in within
        ]
        for text, within in located.items()
    }


def missing_passages(given: Given | None, located: Located) -> list[str]:
    """Warn if fewer passages were found than given."""
    if some_are_missing(given, located):
        return ["Some of the given passages are not in the request's text, so they could not be cut."]
    return []


def ranking(
    inventory: Inventory, given: Given | None, *, last_is_best: bool
) -> Callable[[list[Cuttable]], list[Cuttable]]:
    """Make the function that sorts passages.

    Best first: the question's passages, the current loop's, the system prompt's, then earlier turns'.

    Among those, the caller's order holds, or failing that the order in which they are written.
    """
    position = {message: index for index, message in enumerate(inventory.request.messages)}
    listed = [text.strip() for text in given] if isinstance(given, Sequence) else []
    places = {text: place for place, text in enumerate(dict.fromkeys(listed[::-1] if last_is_best else listed))}

    def standing(message: Message) -> int:
        if message in inventory.current:
            return 0 if message is inventory.question else 1
        return 2 if message.is_system else 3

    def rank(passage: Cuttable) -> tuple[bool, int, int, int]:
        message, node = passage.message, passage.part.node
        text = node.text[slice(*passage.inner)] if places and passage.inner and isinstance(node, Text) else None
        is_history = passage.part.component == "history"  # moved there from the system prompt
        age = position[message] if message.is_system else -position[message]
        return is_history, places.get(text or "", -1), standing(message), age

    return lambda passages: sorted(passages[::-1] if last_is_best else passages, key=rank)
