"""Text as people paste it, turned into a JSON value. Nothing in it is ever run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from promptgauge.core.bounds import check_size
from promptgauge.core.errors import InputError, UnreadableRequestError
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.text import decode
from promptgauge.inputs.pasted import curl, javascript, literals, python, yaml
from promptgauge.inputs.pasted.paste import MAX_SURROUNDINGS, Paste, Reading, Span, alone, around, outermost

__all__ = ["Paste", "as_plain_text", "parse"]

_FENCE = re.compile(r"(?:^|(?<=\n))[ \t]*(`{3,}|~{3,})[\w+-]*[ \t\r]*\n")
_JSON_START = re.compile(r"""\{(?![{%#\\])|\[\s*(?:[{"'(\]]|\[\s*[\[{"']|$)|\[\[\[|\[\s*[A-Z]\w*\(""")
_QUOTED_JSON = re.compile(r"""b?["'](?:\s|\\[nrt])*(?:\{|\[(?:\s|\\[nrt])*\{)""")
_EMBEDDED_START = re.compile(r"""["']?(?:\[\s*)?\{(?:\s|\\n)*\\?["']|\[\s*\w+Message\(""")
_REQUEST_KEY = re.compile(r"""["'](?:messages|contents|input|role)\\?["']\s*:|Message\((?:content=|["'])""")
_REQUEST_WORD = re.compile(r"""\b(?:messages|contents|input|role)\\?["']?\s*[:=]""")
_BARE_FIELDS = re.compile(r""""\w+"\s*:""")
_DEBUG_OPTIONS = re.compile(r"Request options: (?=\{'method': 'post')")


def parse(source: str | bytes) -> Paste:
    """Find the request in a text. Text that holds none is one user message."""
    notices: list[Notice] = []
    text = _text(source, notices)
    try:
        paste = _structured(text) or _found_in(text, _debug_log(text), *_fenced(text))
    except InputError as error:
        raise UnreadableRequestError(str(error)) from None
    paste = paste or Paste(as_plain_text(text)).noting("Read as plain text, in one user message.")
    return replace(paste, notices=(*notices, *paste.notices))


def as_plain_text(source: str | bytes) -> list[Json]:
    """Make a text one user message, whatever it looks like."""
    return [{"role": "user", "content": _text(source)}]


def _text(source: str | bytes, notices: list[Notice] | None = None) -> str:
    check_size(len(source))
    text = decode(source, notices) if isinstance(source, bytes) else source.removeprefix("\ufeff")
    if not text.strip():
        raise InputError("The request is empty. Paste a request or some text.")
    if "\0" in text[:4096]:
        raise InputError(
            "This is a binary file, not a request. The Documents page and command read PDF and DOCX files."
        )
    # Line ends are a matter of how the file was saved, and inside JSON they are escapes.
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def _structured(text: str) -> Paste | None:
    """Read a text that is one value from start to end."""
    start = len(text) - len(text.lstrip())
    if _JSON_START.match(text, start):
        return literals.parse(text)
    if _QUOTED_JSON.match(text, start):
        quoted = literals.parse(text).value
        return _structured(decode(quoted) if isinstance(quoted, bytes) else str(quoted))
    if _BARE_FIELDS.match(text, start) and _REQUEST_KEY.search(text):
        is_closed = text.count("}") > text.count("{")
        return literals.parse("{" + text + ("" if is_closed else "}"))
    return yaml.parse(text)


def _found_in(text: str, *wrappings: Reading | None) -> Paste | None:
    """Read a request that is only part of the text."""
    readings = [*wrappings, curl.find(text), python.find(text), javascript.find(text), _log_line(text)]
    paste = outermost(text, [reading for reading in readings if reading])
    if paste and isinstance(paste.value, str):  # code that writes its body as text
        return replace(paste, value=literals.parse(paste.value).value)
    return paste


def _debug_log(text: str) -> Reading | None:
    """Find the last request that the OpenAI or Anthropic SDK wrote to its debug log."""
    spans: list[Span] = []
    while found := _DEBUG_OPTIONS.search(text, spans[-1][1] if spans else 0):
        spans.append((found.end(), literals.end_of_value(text, found.end())))

    def read() -> Paste:
        paste = literals.parse(alone(text, spans[-1]))
        body, extra = paste.value.get("json_data"), paste.value.get("extra_json")
        if isinstance(body, dict) and isinstance(extra, dict):
            body.update(extra)
        return replace(paste, surroundings=text[spans[-1][1] :]).last_of(len(spans))

    return Reading(spans, spans[-1], read) if spans else None


def _fenced(text: str) -> Iterator[Reading]:
    """Find the blocks of Markdown that have no more than a remark on either side."""
    end = 0
    while fence := _FENCE.search(text, end, MAX_SURROUNDINGS):
        inside, end = _block(text, fence)
        remarks = around(text, (fence.start(), end))
        if len(text) - end <= MAX_SURROUNDINGS and (not remarks.strip() or _REQUEST_WORD.search(text, *inside)):
            span = (fence.start(), end)
            yield Reading([span], span, partial(_read_block, alone(text, inside), remarks))


def _block(text: str, fence: re.Match[str]) -> tuple[Span, int]:
    """Give a block's inside and its end. A fence within one of Python's long strings does not close it."""
    for found in re.compile(rf"""\"\"\".*?\"\"\"|'''.*?'''|(\n{fence[1]})""", re.S).finditer(text, fence.end() - 1):
        if found[1]:
            return (fence.end(), max(found.start(), fence.end())), found.end()
    return (fence.end(), len(text)), len(text)


def _read_block(code: str, remarks: str) -> Paste | None:
    paste = _structured(code) or _found_in(code)
    return paste and paste.without(remarks)


def _log_line(text: str) -> Reading | None:
    """Find a request, as JSON or as Python prints it, after a short prefix."""
    opening = _EMBEDDED_START.search(text, 0, MAX_SURROUNDINGS)
    if not opening or not _REQUEST_KEY.search(text, opening.start()):
        return None
    span = (opening.start(), literals.end_of_value(text, opening.start()))
    if len(text) - span[1] > MAX_SURROUNDINGS:
        return None

    def read() -> Paste | None:
        paste = _structured(alone(text, span))
        return paste and paste.without(around(text, span))

    return Reading(literals.strings_in(text, span), span, read)
