"""Text as people paste it, turned into a JSON value. Nothing in it is ever run."""

import re

from promptgauge.core.bounds import check_size
from promptgauge.core.errors import InputError, UnreadableRequestError
from promptgauge.core.request import Json
from promptgauge.core.text import decode
from promptgauge.inputs.pasted import curl, javascript, literals, python, yaml
from promptgauge.inputs.pasted.paste import MAX_SURROUNDINGS, Paste

__all__ = ["Paste", "as_plain_text", "parse"]

_FENCE = re.compile(r"(?:^|(?<=\n))[ \t]*(`{3,}|~{3,})[\w+-]*[ \t\r]*\n")
_JSON_START = re.compile(r"""\{(?![{%#\\])|\[\s*(?:[{"'(\]]|\[\s*[\[{"']|$)|\[\[\[|\[\s*[A-Z]\w*\(""")
_QUOTED_JSON = re.compile(r"""b?["'](?:\s|\\[nrt])*(?:\{|\[(?:\s|\\[nrt])*\{)""")
_EMBEDDED_START = re.compile(r"""["']?(?:\[\s*)?\{(?:\s|\\n)*\\?["']|\[\s*\w+Message\(""")
_REQUEST_KEY = re.compile(r"""["'](?:messages|contents|input|role)\\?["']\s*:|Message\(content=""")
_REQUEST_WORD = re.compile(r"""\b(?:messages|contents|input|role)\\?["']?\s*[:=]""")
_BARE_FIELDS = re.compile(r""""\w+"\s*:""")
_DEBUG_OPTIONS = re.compile(r"Request options: (?=\{'method': 'post')")


def parse(source: str | bytes) -> Paste:
    """Find the request in a text. Text that holds none is one user message."""
    text = _text(source)
    try:
        paste = _structured(text) or _debug_log(text) or _fenced(text) or _in_code(text) or _embedded(text)
    except InputError as error:
        raise UnreadableRequestError(str(error)) from None
    return paste or Paste(as_plain_text(text)).noting("Read as plain text, in one user message.")


def as_plain_text(source: str | bytes) -> list[Json]:
    """Make a text one user message, whatever it looks like."""
    return [{"role": "user", "content": _text(source)}]


def _text(source: str | bytes) -> str:
    check_size(len(source))
    text = decode(source) if isinstance(source, bytes) else source.removeprefix("\ufeff")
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
        return _structured(quoted.decode(errors="replace") if isinstance(quoted, bytes) else str(quoted))
    if _BARE_FIELDS.match(text, start) and _REQUEST_KEY.search(text):
        is_closed = text.count("}") > text.count("{")
        return literals.parse("{" + text + ("" if is_closed else "}"))
    return yaml.parse(text)


def _in_code(text: str) -> Paste | None:
    return curl.parse(text) or python.parse_call(text) or javascript.parse_call(text)


def _debug_log(text: str) -> Paste | None:
    """Read the last request that the OpenAI or Anthropic SDK wrote to its debug log."""
    starts = [found.end() for found in _DEBUG_OPTIONS.finditer(text)]
    if not starts:
        return None
    paste = literals.parse(_alone(text, starts[-1], literals.end_of_value(text, starts[-1])))
    body, extra = paste.value.get("json_data"), paste.value.get("extra_json")
    if isinstance(body, dict) and isinstance(extra, dict):
        body.update(extra)
    return paste.last_of(len(starts))


def _fenced(text: str) -> Paste | None:
    fence = _FENCE.search(text, 0, MAX_SURROUNDINGS)
    if not fence:
        return None
    end = text.find("\n" + fence[1], fence.end())
    end = len(text) if end < 0 else end
    remarks = text[: fence.start()].strip() or text[end:].strip().strip("`~")
    if len(text) - end > MAX_SURROUNDINGS or (remarks and not _REQUEST_WORD.search(text)):
        return None
    code = "\n" * text.count("\n", 0, fence.end()) + text[fence.end() : end]  # keeps line numbers
    paste = _structured(code) or _in_code(code)
    return paste.without_surroundings() if paste and remarks else paste


def _embedded(text: str) -> Paste | None:
    """Read a log line: a short prefix, then the request as JSON or as Python prints it."""
    opening = _EMBEDDED_START.search(text, 0, MAX_SURROUNDINGS)
    if not opening or not _REQUEST_KEY.search(text, opening.start()):
        return None
    start, end = opening.start(), literals.end_of_value(text, opening.start())
    if len(text) - end > MAX_SURROUNDINGS:
        return None
    paste = _structured(_alone(text, start, end))
    return paste and paste.without_surroundings()


def _alone(text: str, start: int, end: int) -> str:
    """Cut out a stretch, keeping its line and column numbers for messages."""
    return re.sub(r"[^\n]", " ", text[:start]) + text[start:end]
