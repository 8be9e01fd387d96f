"""The words of a Unix shell's commands, with quotes taken off and the variables that the script sets filled in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptgauge.core.bounds import check_size
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted import syntax
from promptgauge.inputs.pasted.syntax import source_of

if TYPE_CHECKING:
    from tree_sitter import Node

_STRINGS = ("string", "raw_string", "ansi_c_string", "heredoc_body")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_WORDS = ("word", "number", "concatenation", "string", "raw_string", "ansi_c_string", *_EXPANSIONS)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\$`])|\\\n')
_ESCAPE_IN_DOCUMENT = re.compile(r"\\([\\$`])|\\\n")
# The grammar leaves a here-document's backticks, and a variable at the start of its lines, as text.
_LEFT_IN_DOCUMENT = re.compile(r"\\.|(\$\w+|\$\{\w+\}|\$\([^()\n]*\))", re.S)
_PROMPT = re.compile(r"""^(?:[^\n'"]{0,80}[$%] +|!)(?=curl )""", re.M)  # a terminal's, or a notebook's
_MAX_NESTING = 50


@dataclass(frozen=True, slots=True)
class Variable:
    """An expansion whose value is not in the paste."""

    source: str


Word = list[str | Variable]


class Script:
    """A script's commands. What they write to a variable or a file is known where that is a literal."""

    def __init__(self, text: str, start: int) -> None:
        """Parse from `start`, since an apostrophe in a remark before it would open a string."""
        self._text = text
        code = " " * start + _PROMPT.sub(lambda prompt: " " * len(prompt[0]), text[start:])
        nodes = list(syntax.walk(syntax.parse(code, "bash")))
        self._depth = self._characters = 0
        self.strings = [node.byte_range for node in nodes if node.type in _STRINGS]
        self._commands = [node for node in nodes if node.type == "command"]
        self._setters: dict[str, list[Node]] = {}
        for node in nodes:
            if node.type == "variable_assignment":
                self._setters.setdefault(self.source(node.children[0]), []).append(node)
            elif node.type == "command" and text.startswith("read ", node.start_byte):
                self._setters.setdefault(self.source(node).split()[-1], []).append(node)

    def commands(self, name: str) -> Iterator[list["Node"]]:
        """Yield the words of each command of this name.

        A lost backslash, or an unquoted & in an address, ends a command early. The options after it are still its own.
        """
        words: list[Node] = []
        for command in self._commands:
            own = _words_of(command)
            if words and own and self.source(own[0]).startswith("-"):
                words += own
            elif not words or command.start_byte >= words[-1].end_byte:  # not one that is substituted into it
                if words:
                    yield words
                # The name may follow a word such as `time`.
                words = own if name in map(self.source, own[:2]) else []
        if words:
            yield words

    def source(self, node: "Node") -> str:
        """Give a node as it was written."""
        return source_of(node, self._text)

    def word(self, node: "Node") -> Word:
        """Give what the shell makes of a word."""
        self._depth += 1
        self._characters += node.end_byte - node.start_byte
        check_size(self._characters)
        try:
            return self._word(node) if self._depth < _MAX_NESTING else [Variable(self.source(node))]
        finally:
            self._depth -= 1

    def input_of(self, word: "Node") -> Word | None:
        """Give the standard input of the command that has this word."""
        command = word
        while command.parent and command.type not in ("command", "redirected_statement"):
            command = command.parent
        for redirect in _redirects(command):
            if redirect.type == "herestring_redirect":
                return self.word(redirect.children[-1])
            if redirect.type == "heredoc_redirect":
                return self._document(redirect)
        # Piped in. The grammar puts what follows `cat <<EOF |` inside that command's redirect.
        pipeline = command.parent
        if pipeline is None or pipeline.type != "pipeline":
            return None
        if pipeline.parent and pipeline.parent.type == "heredoc_redirect":
            return self._document(pipeline.parent)
        return self._output(source) if (source := command.prev_named_sibling) else None

    def file(self, name: str, before: int) -> Word | None:
        """Give what the script last wrote to a file."""
        for command in reversed(self._commands):
            if command.start_byte < before:
                for redirect in _redirects(command):
                    if redirect.type == "file_redirect" and self.word(redirect.children[-1]) == [name]:
                        return self._output(command) if redirect.children[0].type == ">" else None
        return None

    def _word(self, node: "Node") -> Word:
        source = self.source(node)
        if node.has_error:
            line = self._text.count("\n", 0, node.start_byte) + 1
            raise unclosed_quote(line)
        match node.type:
            case "raw_string":
                return [source[1:-1]]
            case "ansi_c_string":
                return [syntax.unescaped(source[2:-1])]
            case "string":
                return self._expanded(node, node.start_byte + 1, node.end_byte - 1)
            case "concatenation":
                return [piece for child in node.children for piece in self.word(child)]
            case "command_substitution":
                printed = self._output(node.named_children[0]) if node.named_child_count == 1 else None
                return [Variable(source)] if printed is None else printed
            case kind if kind in _EXPANSIONS:
                return self._variable(source, node.start_byte)
        return [re.sub(r"\\(.)|\\\n", lambda escape: escape[1] or "", source)]

    def _expanded(self, node: "Node", start: int, end: int) -> Word:
        pieces: Word = []
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                opens = child.end_byte - len(self.source(child).lstrip())  # the grammar may take spaces into it
                pieces += self._literal(node, start, opens) + self.word(child)
                start = child.end_byte
        return pieces + self._literal(node, start, end)

    def _literal(self, node: "Node", start: int, end: int) -> Word:
        if node.type == "string":
            return [_ESCAPE_IN_QUOTES.sub(lambda escape: escape[1] or "", self._text[start:end])]
        pieces: Word = []
        for found in _LEFT_IN_DOCUMENT.finditer(self._text, start, end):
            if found[1]:
                pieces += [self._text[start : found.start()], *self._variable(found[1], start)]
                start = found.end()
            elif escape := _ESCAPE_IN_DOCUMENT.match(found[0]):
                pieces.append(self._text[start : found.start()] + (escape[1] or ""))
                start = found.end()
        return [*pieces, self._text[start:end]]

    def _variable(self, source: str, before: int) -> Word:
        source = source.strip()
        name = source.strip("${}")
        setters = [node for node in self._setters.get(name, []) if node.end_byte <= before]
        # Set more than once, it may be in a branch or a loop.
        if len(setters) == 1 and setters[0].type == "command":
            return self.input_of(setters[0]) or [Variable(source)]
        if len(setters) == 1 and setters[0].children[1].type == "=":
            value = setters[0].child_by_field_name("value")
            pieces: Word = self.word(value) if value else [""]
            return [Variable(source)] if [type(piece) for piece in pieces if piece] == [Variable] else pieces
        return [Variable(source)]

    def _document(self, redirect: "Node") -> Word | None:
        parts = {child.type: child for child in redirect.children}
        if (body := parts.get("heredoc_body")) is None:
            return None
        if re.search(r"""['"\\]""", self.source(parts["heredoc_start"])):
            return [self.source(body)]
        return self._expanded(body, body.start_byte, body.end_byte)

    def _output(self, statement: "Node") -> Word | None:
        """Give what `echo` or `cat` prints, less its last line break, which a body or a variable does not keep."""
        command = statement.child_by_field_name("body") or statement
        words = _words_of(command, with_redirects=False) if command.type == "command" else []
        printed = None
        match [self.source(word) for word in words]:
            case ["echo", _] | ["echo", "-n", _] | ["printf", "'%s'" | '"%s"', _]:
                printed = self.word(words[-1])
            case ["cat"]:
                printed = self.input_of(command)
        if printed and isinstance(printed[-1], str):
            return [*printed[:-1], printed[-1].rstrip("\n")]
        return printed


def unclosed_quote(line: int) -> InputError:
    """Refuse a command whose quotes don't pair up."""
    return InputError(
        f"The curl command has a quote on line {line} that is never closed. "
        "Inside single quotes, an apostrophe is written as '\\''."
    )


def _redirects(command: "Node") -> list["Node"]:
    holders = [command]
    while (outer := holders[-1].parent) and outer.type in ("redirected_statement", "pipeline"):
        if outer.type == "pipeline" and outer.children[-1] != holders[-1]:
            break
        holders.append(outer)
    found = [child for holder in holders for child in holder.children if child.type.endswith("_redirect")]
    return found + [child for redirect in found for child in redirect.children if child.type == "file_redirect"]


def _words_of(command: "Node", *, with_redirects: bool = True) -> list["Node"]:
    """List a command's words. Those after a placeholder such as <URL> are in what the grammar takes for redirects."""
    nodes = list(command.children)
    if with_redirects:
        nodes += [child for redirect in _redirects(command) for child in redirect.children]
    named = (node.children[0] if node.type == "command_name" else node for node in nodes)
    return [node for node in named if node.type in _WORDS or node.is_error]
