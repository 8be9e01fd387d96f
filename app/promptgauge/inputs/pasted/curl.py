"""The body and address of a curl command, as a Unix shell, PowerShell, cmd or LiteLLM's log quotes it."""

import re
from dataclasses import replace

from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted import literals
from promptgauge.inputs.pasted.javascript import unescaped
from promptgauge.inputs.pasted.paste import Paste, is_quoted
from promptgauge.inputs.wrappers import model_in_url

_COMMAND = re.compile(
    r"""(?:^[ \t]*+(?:(?:PS [^>\n]*+)?[$%>] +|!|\$?\w++ ?= ?(?:\$\()?)??(?:\w++=\S++ +)*+|(?:&&|;) )"""
    r"""(?:curl(?:\.exe)?|Invoke-RestMethod|Invoke-WebRequest)\s+(?=[-\\^`'"$]|\S+[./:]\S)""",
    re.M,
)
_DATA_OPTION = re.compile(r"\s(?:-d|--data(?:-raw|-binary|-ascii)?|--json|-Body)(?![\w-])(?:[\s=]|[\\^`][ \t]*\n)*+")
_REQUEST_KEY = re.compile(r"""\b(?:messages|contents|input|prompt)[\\`^]*["']""")
_URL = re.compile(r"""https?://[^\s'"^]+""")
_IS_POWERSHELL = re.compile(r"""curl\.exe|Invoke-(?:Rest|Web)|\s`[ \t]*\n\s*-|\{\s*`"|^\$\w+ ?=""", re.M)
_PRINTED_DICT = re.compile(r"'\{'\w+': ")
_VARIABLE = re.compile(r""""?\$\{?(\w+)\}?"?(?!\S)""")
_HERE_DOCUMENT = re.compile(
    r"""(?:@-|"?\$\(cat)[^\n<]{0,200}<<-?[ \t]*['"]?(\w+)['"]?[^\n]*\n(.*?)\n[ \t]*\1\b""", re.S
)
# shlex knows neither $'…', which browsers write, nor here-documents, and reads a character at a time.
_SHELL_PIECE = re.compile(
    r"""\$'(?P<ansi>(?:[^'\\]++|\\.)*+)'|'(?P<single>[^']*+)'|"(?P<double>(?:[^"\\]++|\\.)*+)"|\\(?P<escaped>[^\n])"""
    r"""|(?P<bare>[^\s'"\\$;)]++|\$)|(?P<unclosed>['"])""",
    re.S,
)
_POWERSHELL_TEXT = re.compile(
    r"""@['"]\n(?P<here>.*?)\n['"]@|'(?P<single>(?:[^']++|'')*+)'"""
    r"""|"(?=[{\[\s]*+(?:`|""))(?P<double>(?:[^"`]++|`.|"")*+)\"""",
    re.S,
)


def parse(text: str) -> Paste | None:
    """Read the last command in a snippet that sends a request. None if there is none, or a document quotes it."""
    commands = list(_COMMAND.finditer(text))
    if not commands:
        return None
    is_first = not text[: commands[0].start()].strip()
    ends = [*(command.start() for command in commands[1:]), len(text)]
    options = [
        (command, _DATA_OPTION.search(text, command.end() - 1, end))
        for command, end in zip(commands, ends, strict=True)
    ]
    sending = [(command, option) for command, option in options if option]
    if is_first and not sending:
        raise InputError("The curl command has no body. It should have -d or --data, followed by the request.")
    if not sending or not (is_first or _REQUEST_KEY.search(text) or "/v1" in text):
        return None
    command, option = sending[-1]
    if is_quoted(text, command.start(), len(text)):
        return None
    body, end = _body(text, option.end())
    if not is_first and is_quoted(text, command.start(), end):
        return None
    url = _URL.search(text, command.end(), option.start()) or _URL.search(text, end)
    paste = replace(literals.parse(body, "The curl command's body"), model=model_in_url(url[0]) if url else None)
    if re.search(r"""'"?\$[{(]?\w""", text[option.end() + 1 : end]):
        paste = paste.noting("The body holds shell variables. Their names were counted, and not their values.")
    return paste.last_of(len(sending))


def _body(text: str, start: int) -> tuple[str, int]:
    """Read the argument at `start`, or the variable that it names, and say where it ends."""
    variable = _VARIABLE.match(text, start)
    assigned = variable and list(re.finditer(rf"\b{variable[1]} ?= ?", text[:start]))
    body, end = _argument(text, assigned[-1].end() if assigned else start)
    if body.startswith(("@", "$", "(")):
        raise InputError(f"The curl command takes its body from {body[:60]}. Paste the body itself, as JSON.")
    return body, max(start, end)


def _argument(text: str, start: int) -> tuple[str, int]:
    if _PRINTED_DICT.match(text, start):  # LiteLLM puts quotes around a dict, and escapes nothing
        end = literals.end_of_value(text, start + 1)
        return text[start + 1 : end], end
    here = _HERE_DOCUMENT.match(text, start)
    if here:
        return here[2], here.end()
    if text.startswith('^"', start):  # a browser's "Copy as cURL (cmd)"
        return _shell_word(re.sub(r"\^\n?(.)", r"\1", text[start:], flags=re.S), 0)[0], len(text)
    quoted = _POWERSHELL_TEXT.match(text, start)
    if quoted and _IS_POWERSHELL.search(text[: start + 5]):
        return _powershell_text(quoted), quoted.end()
    return _shell_word(text, start)


def _powershell_text(quoted: re.Match[str]) -> str:
    if quoted["double"]:
        text = re.sub(r'`(.)|"(")', _powershell_character, quoted["double"], flags=re.S)
    else:
        text = quoted["here"] or (quoted["single"] or "").replace("''", "'")
    # Windows takes a further layer of backslashes off the quotes that it passes to a program.
    if re.match(r'[{\[\s]*\\"', text):
        return re.sub(r'(\\*)\1\\"', r'\1"', text)
    return text


def _powershell_character(escape: re.Match[str]) -> str:
    character = escape[1] or escape[2]
    return {"n": "\n", "r": "\r", "t": "\t"}.get(character, character)


def _shell_word(text: str, at: int) -> tuple[str, int]:
    pieces = []
    while piece := _SHELL_PIECE.match(text, at):
        kind, at = str(piece.lastgroup), piece.end()
        if kind == "unclosed":
            line = text.count("\n", 0, piece.start()) + 1
            raise InputError(
                f"The curl command has a quote on line {line} that is never closed. "
                "Inside single quotes, an apostrophe is written as '\\''."
            )
        if kind == "ansi":
            pieces.append(unescaped(piece[kind]))
        elif kind == "double":
            pieces.append(re.sub(r'\\(["\\$`])|\\\n', lambda escape: escape[1] or "", piece[kind]))
        else:
            pieces.append(piece[kind])
    return "".join(pieces), at
