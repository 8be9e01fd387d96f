"""The body and address of a curl command."""

import re

from promptgauge.errors import InputError

START = re.compile(r"(?:[$%>] +|!)?(?:\w+=\S+\s+)*curl(?:\.exe)?\s+(?:[-\\^`'\"$]|\S+[./:]\S)")

_DATA_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
# shlex knows neither $'…', which browsers write, nor here-documents, and reads a character at a time.
_PIECE = re.compile(
    r"""(?P<gap>(?:\s|[\\^`][ \t]*\n)++)|\$'(?P<ansi>(?:[^'\\]++|\\.)*+)'|'(?P<single>[^']*+)'"""
    r"""|"(?P<double>(?:[^"\\]++|\\.)*+)"|\\(?P<escaped>.)|(?P<bare>[^\s'"\\$]++|[$\\])|(?P<unclosed>['"])""",
    re.S,
)
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*['"]?(\w+)['"]?[^\n]*\n(.*?)\n[ \t]*\1\b""", re.S)
_ANSI_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.S)


def body_and_url(command: str) -> tuple[str, str]:
    marker = re.search(r"(?:@-|cat)\s*(?=<<)", command)
    here = _HERE_DOCUMENT.match(command, marker.end()) if marker else None
    words = _words(command[: here.start()].replace('"$(cat', "") if here else command)
    url = next((word for word in words if word.startswith(("http://", "https://"))), "")
    if here:
        return here[2], url
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option, _, attached = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if option in _DATA_OPTIONS:
            body = attached or following
            if body.startswith(("@", "$")):
                raise InputError(f"The curl command takes its body from {body[:60]}. Paste the body itself.")
            return body, url
    raise InputError("The curl command has no body. It should have -d or --data, followed by the request.")


def _words(command: str) -> list[str]:
    words: list[list[str]] = [[]]
    for piece in _PIECE.finditer(command):
        kind = str(piece.lastgroup)
        if kind == "unclosed":
            line = command.count("\n", 0, piece.start()) + 1
            raise InputError(
                f"The curl command has a quote on line {line} that is never closed. "
                "Inside single quotes, an apostrophe is written as '\\''."
            )
        if kind == "gap":
            words.append([])
        elif kind == "ansi":
            words[-1].append(_ANSI_ESCAPE.sub(_unescaped, piece[kind]))
        elif kind == "double":
            words[-1].append(re.sub(r'\\(["\\$`])|\\\n', lambda escape: escape[1] or "", piece[kind]))
        else:
            words[-1].append(piece[kind])
    return ["".join(word) for word in words]


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)
