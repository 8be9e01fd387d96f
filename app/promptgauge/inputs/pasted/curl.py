"""The body and address of a curl command, as a Unix shell, PowerShell, cmd or LiteLLM's log quotes it."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted import javascript, literals
from promptgauge.inputs.pasted.paste import Paste, Reading, Span, alone
from promptgauge.inputs.pasted.shell import Script, Variable, Word, unclosed_quote
from promptgauge.inputs.wrappers import model_in_url

if TYPE_CHECKING:
    from tree_sitter import Node

_NAME = r"(?:curl(?:\.exe)?|Invoke-RestMethod|Invoke-WebRequest)"
_COMMAND = re.compile(
    r"""(?:^[ \t]*+(?:(?:PS [^>\n]*+|\S{0,80}?)?[$%>] +|!|\$?\w++ ?= ?"?(?:\$\()?)??(?:\w++=\S++ +)*+"""
    rf"""|(?:&&|;|\||time) )(?P<name>{_NAME})\s+(?=[-\\^`'"$<]|\S+[./:]\S)""",
    re.M,
)
# A line with which a script may begin before its command: one that sets a variable, or writes a text.
_SETS_UP = re.compile(
    r"""^[ \t]*+(?:\$ )?((?:export )?\w++=|(?P<powershell>\$\w++ ?=)"""
    r"""|(?:cat|read) [^\n]{0,200}<<|(?:echo|printf) ['"-])""",
    re.M,
)
_OPTION = r"-d|--data(?:-raw|-binary|-ascii)?|--json|-Body"
_DATA_OPTION = re.compile(rf"\s(?:{_OPTION})(?![\w-])(?:[\s=]|[\\^`][ \t]*\n)*+")
_DATA_WORD = re.compile(rf"(?:{_OPTION})(?:=|(?![\w-]))")
_REQUEST_KEY = re.compile(r"""\b(?:messages|contents|input|prompt)[\\`^]*["']""")
_URL = re.compile(r"""https?://[^\s'"^]+""")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.S)
_STRAY_QUOTE = re.compile(r"""['"]| ['"][{\[]""")  # where the parser gave up on one
_SUBJECT = "The curl command's body"

_NOT_UNIX = re.compile(r"""curl\.exe|Invoke-|[^{]*?\s[`^][ \t]*\n|[^{]*+\{\s*(?:[`^]+\\?\^?"|'\w+': )""")
_PRINTED_DICT = re.compile(r"'\{'\w+': ")
_POWERSHELL_TEXT = re.compile(
    r"""@'\n(?P<here>.*?)\n'@|@"\n(?P<expanded>.*?)\n"@|'(?P<single>(?:[^']++|'')*+)'"""
    r"""|"(?=[{\[\s]*+(?:`|""))(?P<double>(?:[^"`]++|`.|"")*+)\"""",
    re.S,
)
_POWERSHELL_PIECE = re.compile(r'`(.)|(\$(?:\([^()]*\)|\{\w+\}|(?:env:)?\w+))|""|[^`$"]++|.', re.S)
_CMD_TEXT = re.compile(r'\^"(?:[^^]++|\^\\\^"|\^[^"])*+\^"|"(?:[^"\\]++|\\.)*+"', re.S)


class _Command(NamedTuple):
    span: Span  # from its name to the end of its body
    body: Callable[[], Paste]


def find(text: str) -> Reading | None:
    """Find the last command in a snippet that sends a request. None if there is none."""
    first = _COMMAND.search(text) if "curl" in text or "Invoke-" in text else None
    if not first:
        return None
    is_first = not text[: first.start()].strip()
    if not (is_first or _REQUEST_KEY.search(text) or "/v1" in text):
        return None
    set_up = _SETS_UP.search(text, 0, first.start("name"))
    start = set_up.start(1) if set_up else first.start("name")
    is_unix = not (set_up and set_up["powershell"]) and not _NOT_UNIX.match(text, first.start("name"))
    commands, strings = _in_unix_shell(text, start) if is_unix else _in_other_shells(text, start)
    if not commands:
        if is_first:
            raise InputError("The curl command has no body. It should have -d or --data, followed by the request.")
        return Reading(strings) if set_up and not text[: set_up.start()].strip() else None
    span, body = commands[-1]

    def read() -> Paste:
        url = _URL.search(text, *span) or _URL.search(text, span[1])
        paste = replace(body(), model=model_in_url(url[0]) if url else None, surroundings=text[span[1] :])
        return paste.last_of(len(commands))

    return Reading(strings, span, read, may_be_quoted=not is_first)


def _in_unix_shell(text: str, start: int) -> tuple[list[_Command], list[Span]]:
    script = Script(text, start)
    commands = []
    for words in script.commands("curl"):
        for at, word in enumerate(words):
            if option := _DATA_WORD.match(script.source(word)):
                is_attached = option.end() < len(script.source(word))
                value = word if is_attached else words[min(at + 1, len(words) - 1)]
                body = partial(_unix_body, text, script, value, option.end() if is_attached else 0)
                commands.append(_Command((words[0].start_byte, value.end_byte), body))
                break
    return commands, script.strings


def _unix_body(text: str, script: Script, value: "Node", option_length: int) -> Paste:
    """Read an option's value, or the input or file that it names."""
    if value.is_error or _STRAY_QUOTE.match(text, value.end_byte):
        raise unclosed_quote(text.count("\n", 0, value.start_byte) + 1)
    word = script.word(value)
    if option_length:
        word[0] = str(word[0])[option_length:]
    written = _as_written(word)
    if written.startswith("@"):
        named = script.input_of(value) if written == "@-" else script.file(written[1:], value.start_byte)
        word = named or word
    return _read_body(word)


def _in_other_shells(text: str, start: int) -> tuple[list[_Command], list[Span]]:
    """Read PowerShell, cmd and LiteLLM's log, one command after another, so that none is sought in a body."""
    commands, strings = [], []
    variables: dict[str, Word] = {}
    statements = re.compile(rf"(?P<variable>\$\w+) ?= ?(?=['\"@])|\b{_NAME}\s")
    while statement := statements.search(text, start):
        start = statement.end()
        if statement["variable"]:
            variables[statement["variable"]], end = _argument(text, start, variables)
        elif option := _DATA_OPTION.search(text, start - 1):
            start = option.end()
            word, end = _argument(text, start, variables)
            commands.append(_Command((statement.start(), end), partial(_read_body, word)))
        else:
            break
        strings.append((start, end))
        start = end
    return commands, strings


def _argument(text: str, start: int, variables: dict[str, Word]) -> tuple[Word, int]:
    """Read the argument at `start`, and say where it ends."""
    if _PRINTED_DICT.match(text, start):  # LiteLLM puts quotes around a dict, and escapes nothing
        end = literals.end_of_value(text, start + 1)
        return [alone(text, (start + 1, end))], end
    if quoted := _POWERSHELL_TEXT.match(text, start):
        return _powershell_word(quoted, variables), quoted.end()
    if quoted := _CMD_TEXT.match(text, start):
        plain = re.sub(r"\^\n?(.)", r"\1", quoted[0], flags=re.S) if quoted[0][0] == "^" else quoted[0]
        pieces = re.split(r"(%[A-Za-z_]\w+%)", re.sub(r'\\(["\\])', r"\1", plain[1:-1]))
        return [Variable(piece) if at % 2 else piece for at, piece in enumerate(pieces)], quoted.end()
    bare = text[start : start + 200].split(maxsplit=1)[:1] or [""]
    return variables.get(bare[0], [bare[0]]), start + len(bare[0])


def _powershell_word(quoted: re.Match[str], variables: dict[str, Word]) -> Word:
    word: Word = [quoted["here"] or (quoted["single"] or "").replace("''", "'")]
    for piece in _POWERSHELL_PIECE.finditer(quoted["double"] or quoted["expanded"] or ""):
        if piece[2]:
            word += variables.get(piece[2], [Variable(piece[2])])
        elif piece[1]:
            word.append({"n": "\n", "r": "\r", "t": "\t"}.get(piece[1], piece[1]))
        else:
            word.append('"' if piece[0] == '""' and quoted["double"] else piece[0])
    # Windows takes a further layer of backslashes off the quotes that it passes to a program.
    if re.match(r'[{\[\s]*\\"', _as_written(word)):
        return [re.sub(r'(\\*)\1\\"', r'\1"', piece) if isinstance(piece, str) else piece for piece in word]
    return word


def _as_written(word: Word) -> str:
    return "".join([piece if isinstance(piece, str) else piece.source for piece in word])


def _read_body(word: Word) -> Paste:
    """Read a body. One with variables is read as JavaScript that has names in their places."""
    written = _as_written(word)
    if written.startswith(("@", "$", "(", "%")):
        raise InputError(f"The curl command takes its body from {written[:60]}. Paste the body itself, as JSON.")
    names: dict[str, ast.expr] = {}
    pieces = []
    for piece in word:
        if isinstance(piece, Variable):
            name = f"_variable_{len(names)}_"
            names[name], piece = ast.Name(piece.source), name
        pieces.append(piece)
    if not names:
        return literals.parse(written, _SUBJECT)
    code = _JSON_STRING.sub(_as_sum, "".join(pieces))
    return javascript.parse_literal(code, _SUBJECT, names) or literals.parse(written, _SUBJECT)


def _as_sum(string: re.Match[str]) -> str:
    """Write a JSON string as the sum of its texts and variables."""
    pieces = re.split(r"(_variable_\d+_)", string[0][1:-1])
    terms = [piece if at % 2 else f'"{piece}"' for at, piece in enumerate(pieces) if piece]
    return " + ".join(terms) or '""'
