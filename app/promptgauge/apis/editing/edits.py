"""Editing a request's body by path, so that whatever is not edited stays exactly as it was sent."""

import base64
import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from promptgauge.apis import TITLES, read_body
from promptgauge.apis.editing.spelling import SPELLINGS, BodySpelling
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Path
from promptgauge.core.request import Block, Document, Json, Message, Request, Text, ToolResult
from promptgauge.core.text import well_formed

OMITTED = "[omitted to fit]"  # stands where an API would refuse empty content

_REMOVED = object()


def can_edit(request: Request) -> bool:
    """Whether the request is in a format whose bodies can be edited."""
    return request.format in SPELLINGS


def spelling_of(format_name: str) -> BodySpelling:
    """Say how a format's bodies are edited and built."""
    if format_name not in SPELLINGS:
        raise InputError(f"A request in the format {TITLES[format_name]} can be counted, but not shortened.")
    return SPELLINGS[format_name]


class Edits:
    """Changes to a request. Every path is one of the original body, which is never touched."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.spelling = spelling_of(request.format)
        self._changes: dict[Path, Any] = {}
        self._made_blocks: set[Path] = set()

    def remove(self, path: Path) -> None:
        self._changes[path] = _REMOVED

    def put(self, path: Path, value: Any) -> None:
        self._changes[path] = value

    def append(self, path: Path, value: Any) -> None:
        """Add a value to the end of a list."""
        items = self._changes[path] if path in self._changes else self.request.at(path)
        self.put((*path, len(items)), value)

    def make_block(self, path: Path) -> Path:
        """Turn content that is a plain string into a list of one block, and return that block's path."""
        self.put(path, [self.spelling.text_block(self._changes.get(path, self.request.at(path)))])
        self._made_blocks.add(path)
        return (*path, 0)

    def is_changed(self, path: Path) -> bool:
        """Whether a value, or anything that holds it, is removed or replaced."""
        return any(path[:depth] in self._changes for depth in range(1, len(path) + 1))

    def is_removed(self, path: Path) -> bool:
        """Whether a value, or anything that holds it, is removed."""
        return any(self._changes.get(path[:depth]) is _REMOVED for depth in range(1, len(path) + 1))

    def put_text(self, node: Text, text: str) -> None:
        value: Any = text
        if node.stored_as == "base64":
            header, comma, _ = self.request.at(node.path).rpartition(",")  # of a data URL
            value = header + comma + base64.b64encode(well_formed(text).encode()).decode()
        elif node.stored_as == "json":
            try:
                value = json.loads(text)
            except ValueError:
                value = {"result": text}
        self.put(node.path, value)

    def put_max_output(self, tokens: int) -> None:
        """Change the output limit under each name that the request gives it."""
        thinking = self.request.thinking_budget
        if self.spelling.thinks_within_output and thinking and thinking >= tokens:
            raise InputError(
                f"The thinking budget of {thinking:,} tokens must be below the output limit of {tokens:,}. "
                "Lower the budget or raise max_output."
            )
        given = [path for path in self.spelling.output_limits if self._value(path)]
        for path in given or self.spelling.output_limits[:1]:
            self.put(path, tokens)

    def rewrite(self, holder: Message | ToolResult | Document, texts: Mapping[Block, str]) -> None:
        """Give blocks their new texts. One whose text is blank goes, but `holder` is never left empty."""
        blocks: Sequence[Block] = holder.texts if isinstance(holder, Document) else holder.blocks
        gone = {block for block in blocks if _is_gone(block, texts)}
        for block in blocks:
            if block in gone:
                slot = slot_of(block, holder)
                if slot and (len(gone) < len(blocks) or block is not blocks[-1]):
                    self.remove(slot)
                elif isinstance(block, Text):
                    self.put_text(block, OMITTED)
                else:
                    self.put(block.path, self.spelling.text_block(OMITTED))
            elif isinstance(block, ToolResult | Document):
                self.rewrite(block, texts)
            elif isinstance(block, Text) and block in texts:
                self.put_text(block, texts[block])

    def replace_content(self, result: ToolResult, text: str) -> None:
        """Leave `text` as all that a tool's result holds."""
        first, *rest = sorted(result.blocks, key=lambda block: not isinstance(block, Text))
        if isinstance(first, Text):
            self.put_text(first, text)
        else:
            self.put(first.path, self.spelling.text_block(text))
        for block in rest:
            self.remove(slot_of(block, result) or block.path)

    def apply(self) -> Request:
        request = read_body(self.body(), self.request.format)
        request.model = self.request.model
        request.unresolved = self.request.unresolved
        # What has no path is about the paste, and reading the body again would not find it.
        kept = [notice for notice in self.request.notices if notice.kind == "note" or not notice.path]
        request.notices = [*kept, *(notice for notice in request.unseen if notice not in kept)]
        return request

    def body(self) -> Json:
        """Build the edited body, which shares no list or object with the original."""
        by_parent: defaultdict[Path, dict[str | int, Any]] = defaultdict(dict)
        for path, value in self._changes.items():
            by_parent[path[:-1]][path[-1]] = value
        on_the_way = {parent[:depth] for parent in by_parent for depth in range(len(parent) + 1)}

        def edited(value: Any, path: Path) -> Any:
            if path not in on_the_way:
                return _copy(value)
            changes = by_parent[path]
            items = {**(value if isinstance(value, dict) else dict(enumerate(value))), **changes}
            kept = {key: edited(item, (*path, key)) for key, item in items.items() if item is not _REMOVED}
            return kept if isinstance(value, dict) else list(kept.values())

        body: Json = edited(self.request.body, ())
        return body

    def path_after(self, path: Path) -> Path:
        """Find where something that was kept is in the edited body. Ask only once all edits are made."""
        after = tuple(
            step - bisect_left(self._removed_indexes.get(path[:depth], ()), step) if isinstance(step, int) else step
            for depth, step in enumerate(path)
        )
        return (*after, 0, "text") if path in self._made_blocks else after

    @cached_property
    def _removed_indexes(self) -> dict[Path, list[int]]:
        removed = defaultdict(list)
        for path, value in self._changes.items():
            if value is _REMOVED and isinstance(path[-1], int):
                removed[path[:-1]].append(path[-1])
        return {parent: sorted(indexes) for parent, indexes in removed.items()}

    def _value(self, path: Path) -> Any:
        try:
            return self.request.at(path)
        except (KeyError, TypeError):
            return None


def _is_gone(block: Block, texts: Mapping[Block, str]) -> bool:
    if isinstance(block, Document) and block.texts:
        return all(_is_gone(text, texts) for text in block.texts)
    return block in texts and not texts[block].strip()


def slot_of(block: Block, holder: Message | ToolResult | Document) -> Path | None:
    """Find the list element that is this block, unless it is a field of its holder."""
    depths = range(len(block.path), len(holder.path), -1)
    return next((block.path[:depth] for depth in depths if isinstance(block.path[depth - 1], int)), None)


def _copy(value: Any) -> Any:
    """Copy JSON, several times as fast as `copy.deepcopy`, which has to allow for more."""
    if type(value) is dict:
        return {key: item if type(item) is str else _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if type(value) is list else value
