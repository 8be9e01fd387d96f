"""Text as people paste it, turned into a JSON value. Nothing in it is ever run."""

import re
from dataclasses import replace

from promptgauge.errors import InputError
from promptgauge.formats.bounds import check_size
from promptgauge.formats.pasted import curl, literals, python
from promptgauge.formats.pasted.paste import Paste
from promptgauge.formats.wrappers import model_in_url
from promptgauge.text import decode

__all__ = ["Paste", "parse"]

_MAX_SURROUNDINGS = 600  # characters of log prefix or remark around a request; more is a document that quotes one
_FENCE = re.compile(r"(?:^|(?<=\n))[ \t]*(`{3,}|~{3,})[\w+-]*[ \t\r]*\n")
_JSON_START = re.compile(r"""\{(?![{%#\\])|\[\s*(?:[{"'(\]]|\[\s*[\[{"']|$)|\[\[\[|\[\s*[A-Z]\w*\(""")
_QUOTED_JSON = re.compile(r"""b?["'](?:\s|\\[nrt])*(?:\{|\[(?:\s|\\[nrt])*\{)""")
_EMBEDDED_START = re.compile(r"""["']?(?:\[\s*)?\{(?:\s|\\n)*\\?["']""")
_REQUEST_KEY = re.compile(r"""["'](?:messages|contents|input|role)\\?["']\s*:""")
_BARE_FIELDS = re.compile(r""""\w+"\s*:""")


def parse(source: str | bytes) -> Paste:
    check_size(len(source))
    text = decode(source) if isinstance(source, bytes) else source.removeprefix("\ufeff")
    if not text.strip():
        raise InputError("The request is empty. Paste a request or some text.")
    if "\0" in text[:4096]:
        raise InputError(
            "This is a binary file, not a request. The Documents page and command read PDF and DOCX files."
        )
    # Line ends are a matter of how the file was saved, and inside JSON they are escapes.
    text = text.replace("\r\n", "\n")
    plain = Paste([{"role": "user", "content": text}], warnings=("Read as plain text, in one user message.",))
    return _structured(text) or _fenced(text) or _embedded(text) or plain


def _structured(text: str) -> Paste | None:
    start = len(text) - len(text.lstrip())
    if _JSON_START.match(text, start):
        return literals.parse(text)
    if _QUOTED_JSON.match(text, start):
        quoted = literals.parse(text).value
        return _structured(quoted.decode(errors="replace") if isinstance(quoted, bytes) else str(quoted))
    if curl.START.match(text, start):
        body, url = curl.body_and_url(text)
        return replace(literals.parse(body, "The curl command's body"), model=model_in_url(url))
    if _BARE_FIELDS.match(text, start) and _REQUEST_KEY.search(text):
        return literals.parse("{" + text + "}" * (text.count("{") >= text.count("}")))
    return python.parse_call(text)


def _fenced(text: str) -> Paste | None:
    fence = _FENCE.search(text, 0, _MAX_SURROUNDINGS)
    if not fence:
        return None
    end = text.find("\n" + fence[1], fence.end())
    end = len(text) if end < 0 else end
    remarks = text[: fence.start()].strip() or text[end:].strip().strip("`~")
    if len(text) - end > _MAX_SURROUNDINGS or (remarks and not _REQUEST_KEY.search(text)):
        return None
    paste = _structured("\n" * text.count("\n", 0, fence.end()) + text[fence.end() : end])  # keeps line numbers
    return _noting_surroundings(paste) if paste and remarks else paste


def _embedded(text: str) -> Paste | None:
    """A log line: a short prefix, then the request as JSON or as Python prints it."""
    opening = _EMBEDDED_START.search(text, 0, _MAX_SURROUNDINGS)
    if not opening or not _REQUEST_KEY.search(text, opening.start()):
        return None
    start, end = opening.start(), literals.end_of_value(text, opening.start())
    if len(text) - end > _MAX_SURROUNDINGS:
        return None
    paste = _structured(re.sub(r"[^\n]", " ", text[:start]) + text[start:end])  # keeps line and column numbers
    return paste and _noting_surroundings(paste)


def _noting_surroundings(paste: Paste) -> Paste:
    return replace(paste, warnings=(*paste.warnings, "The text around the request was left out."))
