"""Syntax trees of JavaScript and shell, from tree-sitter, which is imported only when a paste needs it."""

import re
import time
from collections.abc import Container, Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from promptgauge.core.errors import InputError
from promptgauge.core.text import well_formed

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Grammar = Literal["typescript", "bash"]

_MAX_SECONDS = 10  # recovering from errors can take quadratic time
_CHUNK = 64 * 1024
_ESCAPE = re.compile(r"\\(u\{0*[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def parse(text: str, grammar: Grammar) -> "Node":
    """Parse an ASCII stand-in for the text, so that a node's byte offsets are places in the text itself."""
    from tree_sitter import Parser

    if not text.isascii():
        text = re.sub(r"[^\0-\x7f]", "x", re.sub("[‘’“”]", "@", text.replace("\xa0", " ")))
    source, deadline = text.encode(), time.thread_time() + _MAX_SECONDS

    def chunk(at: int, _: object) -> bytes:
        return source[at : at + _CHUNK] if time.thread_time() < deadline else b""

    tree = Parser(_language(grammar)).parse(chunk)
    if time.thread_time() >= deadline:
        raise InputError("The code takes too long to parse. Paste the request alone, as JSON.")
    return tree.root_node


@cache
def _language(grammar: Grammar) -> "Language":
    from tree_sitter import Language

    if grammar == "bash":
        from tree_sitter_bash import language

        return Language(language())
    from tree_sitter_typescript import language_typescript

    return Language(language_typescript())


def walk(root: "Node", whole: Container[str] = ()) -> Iterator["Node"]:
    """Yield the nodes in the text's order, without going into those whose type is in `whole`."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if node.type not in whole:
            waiting += reversed(node.children)


def first_error(root: "Node") -> "Node | None":
    """Find the first place that could not be parsed, or where something is missing."""
    return next((node for node in walk(root) if node.is_error or node.is_missing), None) if root.has_error else None


def source_of(node: "Node", text: str) -> str:
    """Give a node as it was written."""
    return text[node.start_byte : node.end_byte]


def unescaped(text: str) -> str:
    """Replace the backslash escapes of a JavaScript string, which a shell's $'…' shares."""
    return well_formed(_ESCAPE.sub(_character, text))


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:].strip("{}"), 16)) if len(code) > 1 else _ESCAPED.get(code, code)
