"""One JSON value, also with trailing commas or comments, or as Python or JavaScript writes it."""

import json
import re

from promptgauge.core.bounds import too_deep
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted import javascript, python
from promptgauge.inputs.pasted.paste import Paste, Span

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_LENIENCIES = re.compile(rf"({_STRING})|{_COMMENT}|,(?=(?:\s++|{_COMMENT})*+[\]}}])|\xa0", re.S)
_BRACKETS = re.compile(rf"""{_STRING}|'(?:[^'\\\n]++|\\.)*+'?|[\[\]{{}}]""", re.S)
_JAVASCRIPT = re.compile(r"[A-Za-z_$][\w$]*\s*:|`|undefined|new |(?:Object|Array)\]|\.\.\.")
_CAUSES = {
    "Expecting ',' delimiter": 'a comma or a bracket is missing, or a quote inside a text is not written as \\"',
    "Expecting ':' delimiter": "a colon is missing after a key",
    "Expecting property name": "a key in straight double quotes should come here",
    "Expecting value": "a value should come here",
    "Unterminated string": "this text has no closing quote. Was the request cut short?",
    "Invalid control character": "a line break or tab inside a text should be written as \\n or \\t",
    "Invalid \\": "a backslash inside a text should be written as \\\\",
    "Extra data": "more follows the end of the request. Count one request at a time, or use `usage import`",
}


def parse(text: str, subject: str = "The JSON") -> Paste:
    """Read one value, or say where `subject` is broken."""
    try:
        try:
            return Paste(json.loads(text))
        except json.JSONDecodeError:
            # Blanked and not removed, so that an error's line and column stay true.
            return Paste(json.loads(_LENIENCIES.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)))
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError as error:
        fault = error
    except ValueError:
        raise InputError(f"{subject} holds a number with thousands of digits.") from None
    if _JAVASCRIPT.match(text, fault.pos) and (paste := javascript.parse_literal(text)):
        return paste
    # JSON that breaks at a quote mark, a name or a bracket may be Python that doesn't.
    looks_like_python = re.compile(r"""['(#]|b?'|[A-Za-z_]\w*\s*[(:]|True|False|None""").match(text, fault.pos)
    is_joined_text = text.startswith('"', fault.pos) and ("\n" in text[: fault.pos][-40:] or '"""' in text)
    if is_joined_text and _is_in_list(text, fault.pos):  # Python would make one item of the two
        is_joined_text = False
    if looks_like_python or is_joined_text:
        try:
            return python.parse_literal(text)
        except python.NotPython as error:
            if looks_like_python and text.startswith(("'", "b'"), fault.pos):
                raise InputError(f"The Python literal is broken at {error}") from None
    raise InputError(f"{subject} is broken at line {fault.lineno}, column {fault.colno}: {_cause(fault)}")


def end_of_value(text: str, start: int) -> int:
    """Find where the bracket or quote at `start` closes, or the end of the text if it doesn't."""
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)


def strings_in(text: str, span: Span) -> list[Span]:
    """Find the strings of the value at `span`."""
    return [token.span() for token in _BRACKETS.finditer(text, *span) if len(token[0]) > 1]


def _is_in_list(text: str, place: int) -> bool:
    opened = []
    for token in _BRACKETS.finditer(text, 0, place):
        if token[0] in ("[", "{"):
            opened.append(token[0])
        elif token[0] in ("]", "}"):
            del opened[-1:]
    return opened[-1:] == ["["]


def _cause(fault: json.JSONDecodeError) -> str:
    if not fault.doc[fault.pos :].strip():
        return "it ends before its brackets are closed. Was the request cut short?"
    cause = next((cause for start, cause in _CAUSES.items() if fault.msg.startswith(start)), fault.msg)
    return cause if cause.endswith("?") else f"{cause}."
