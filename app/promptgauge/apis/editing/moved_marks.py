"""Keeping a request's cache marks when the blocks that hold them go."""

from collections.abc import Iterator

from promptgauge.apis.editing.edits import Edits, slot_of
from promptgauge.core.request import Block, CacheMark, Message, Text, Tool, walk

_Place = tuple[Tool | Block, Message | None]


def keep_marks(edits: Edits) -> int:
    """Move each mark that the edits lose to the block before. Returns how many had no block before them."""
    request = edits.request
    lost = [mark for mark in request.cache_marks if _is_lost(mark, edits)]
    if not lost:
        return 0
    marked = {mark.after for mark in request.cache_marks if mark not in lost}
    places: list[_Place] = [(tool, None) for tool in request.tools]
    places += [(block, message) for message in request.messages for block in walk(message.blocks)]
    position = {node: index for index, (node, _) in enumerate(places)}
    homeless = 0
    for mark in lost:
        earlier = places[: position[mark.after] + 1] if mark.after in position else []
        node, message = next(_open_to(mark, reversed(earlier), edits), (None, None))
        if edits.spelling.marks_are_blocks:
            edits.remove(mark.path[:-1])
        if node is None:
            homeless += 1
        elif node not in marked:
            marked.add(node)
            _put_mark(mark, node, message, edits)
    return homeless


def _is_lost(mark: CacheMark, edits: Edits) -> bool:
    if edits.spelling.marks_are_blocks and mark.after and edits.is_removed(mark.after.path):
        return True
    return edits.is_changed(mark.path)


def _open_to(mark: CacheMark, places: Iterator[_Place], edits: Edits) -> Iterator[_Place]:
    """Yield the places that stay and can hold the mark."""
    for node, message in places:
        if isinstance(node, Tool):
            can_mark = not node.deferred and mark.path[-1] in edits.spelling.marks_on_tools
        else:
            is_blank = isinstance(node, Text) and not node.text.strip()
            can_mark = message is not None and not is_blank and edits.spelling.can_mark(message, node)
        if can_mark and not edits.is_removed(node.path):
            yield node, message


def _put_mark(mark: CacheMark, node: Tool | Block, message: Message | None, edits: Edits) -> None:
    key, value = mark.path[-1], edits.request.at(mark.path)
    slot = node.path if isinstance(node, Tool) or message is None else slot_of(node, message)
    if slot is None:
        slot = edits.make_block(node.path)
    if not edits.spelling.marks_are_blocks:
        edits.put((*slot, key), value)
    elif slot[:-1] == mark.path[:-2]:  # it follows this block already, now that those between them are gone
        edits.put(mark.path[:-1], {key: value})
    else:
        edits.append(slot[:-1], {key: value})
