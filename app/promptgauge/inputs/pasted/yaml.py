"""A request written as YAML."""

import re
from typing import TYPE_CHECKING, Any, cast

from promptgauge.core.bounds import MAX_BYTES, MAX_DEPTH, too_deep
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted.paste import Paste, is_quoted

if TYPE_CHECKING:
    from yaml import Node

_MAX_VALUES = 1_000_000
_VALUE_SIZE = MAX_BYTES // _MAX_VALUES  # what each value weighs besides its text, so that one limit covers both

_START = re.compile(r"(?:[ \t]*+(?:#[^\n]*+|---[ \t]*+)?\n)*+[ \t]*+(?:- +)?[\w.-]++:\s(?![ \t]*\{\n)")
_MESSAGES = re.compile(
    r"""^[ \t]*+(?:- +)?(?:messages|contents|input):(?:\s++|#[^\n]*+|&\w++)*+"""
    r"""(?:[-\[][\s{"']*+(?:role|content|parts|type|<<)["']?:|(?:[-\[]\s*+)?\*\w++[ \t]*+(?:[,\]]|$))"""
    r"""|^[- ] role: *["']?(?:system|developer|user|assistant)["']?$""",
    re.M,
)
_MODEL = re.compile(r"^model: *\S+$", re.M)
_INPUT = re.compile(r"^(?:input|prompt|contents):", re.M)
_TEXT_KEYS = ("content", "text", "system", "instructions", "description", "prompt")
_TYPED = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d+(?:e[-+]\d+)?)?|true|false|null|~|<<|", re.I)


def parse(text: str) -> Paste | None:
    """Read YAML that holds messages, or a model and its input. None for any other text, with colons or without."""
    if not _START.match(text):
        return None
    has_messages = _MESSAGES.search(text)
    if not has_messages and not (_MODEL.search(text) and _INPUT.search(text)):
        return None
    import yaml

    try:
        _check_expansion(text)
        return Paste(_load(text))
    except (yaml.YAMLError, UnicodeError, ValueError, KeyError, AttributeError) as error:
        if isinstance(error, InputError):
            raise
        if not has_messages or is_quoted(text, (has_messages.start(), len(text))):
            return None
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(f"The YAML is broken{place}: {getattr(error, 'problem', error)}.") from None


def _check_expansion(text: str) -> None:
    """Measure the value from the parser's events, before anything recurses into it or copies its aliases."""
    import yaml

    size = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            anchored[event.anchor] = MAX_BYTES  # until it closes, an alias to it is endless
            size += _VALUE_SIZE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = opened.pop()
            anchored[anchor] = size - size_before
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = _VALUE_SIZE + len(event.value)
            size += anchored[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchored.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH:
            raise too_deep()
        if size > MAX_BYTES:
            raise InputError("With its aliases written out, the YAML is too large to read.")


def _load(text: str) -> Any:
    import yaml

    loader = yaml.CSafeLoader(text)
    root = cast("Node", loader.get_single_node())  # the text has a key, so it is not empty
    _keep_text(root, is_text=False)
    return loader.construct_document(root)


def _keep_text(node: "Node", *, is_text: bool) -> None:
    """Keep as written what YAML would turn into something else, such as `no`, `12:30`, a date or a message's `42`."""
    if isinstance(node.value, str):
        is_standard = node.tag.rpartition(":")[2] in ("bool", "int", "float", "timestamp", "value")
        if is_standard and (is_text or not _TYPED.fullmatch(node.value)):
            node.tag = "tag:yaml.org,2002:str"
        return
    for item in node.value:
        if isinstance(item, tuple):
            _keep_text(item[0], is_text=True)
            _keep_text(item[1], is_text=item[0].value in _TEXT_KEYS)
        else:
            _keep_text(item, is_text=False)
