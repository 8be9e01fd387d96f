"""From a stream as it was sent or saved to its events: server-sent events, JSON Lines, or a JSON array."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from promptgauge.core.errors import InputError

MAX_BYTES = 64 * 2**20  # of one event, and of a stream that is held whole
DONE: Any = object()  # OpenAI's `[DONE]`

_LINE_BREAK = re.compile(r"\r\n?|\n")  # JSON may hold the others that `splitlines` knows
_WITHOUT_DATA = ("event:", "id:", "retry:", ":")
_BETWEEN_EVENTS = re.compile(r"[\s\[\],]*")
_MAX_ATTEMPTS = 20  # to parse one event of many lines, which keeps the work linear
_ENCODING_BYTES = 4
_JSON = json.JSONDecoder()


class Wire:
    """Takes a stream in chunks of any size, or line by line without the line breaks."""

    def __init__(self) -> None:
        self.unreadable = 0  # events that were meant as JSON and are not
        self._decoder: codecs.IncrementalDecoder | None = None
        self._opening = b""  # too short as yet to show its encoding
        self._line = ""
        self._event: list[str] = []
        self._size = self._attempts = 0

    def read(self, chunk: str | bytes | bytearray) -> Iterator[Any]:
        text = chunk if isinstance(chunk, str) else self._decode(chunk)
        if self._line.startswith(_WITHOUT_DATA) and text.startswith(("data:", "event:")):
            self._line = ""
        *lines, rest = _LINE_BREAK.split(text)
        for line in lines:
            line, self._line = self._line + line, ""
            yield from self._take(line)
        self._line += rest
        if self._size + len(self._line) > MAX_BYTES:
            raise InputError(f"One event is over {MAX_BYTES >> 20} MB, so this is not a model's stream.")
        if rest.rstrip().endswith(("}", "]")) and _is_whole(self._line):
            yield from self.read("\n")

    def close(self) -> Iterator[Any]:
        yield from self.read("\n")
        yield from self._parse(is_last_chance=True)

    def _decode(self, data: bytes | bytearray) -> str:
        if not self._decoder:
            data = self._opening + data
            if len(data) < _ENCODING_BYTES:
                self._opening = data
                return ""
            self._decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
        try:
            return self._decoder.decode(data)
        except UnicodeError:
            raise InputError(
                "The stream is not Unicode text. Save it as UTF-8; Bedrock's binary streams need boto3 to read them."
            ) from None

    def _take(self, line: str) -> Iterator[Any]:
        bare = line.lstrip("\ufeff \t\xa0")
        if bare.startswith(_WITHOUT_DATA):
            return
        if bare.startswith("data:"):
            line = bare = bare[5:].lstrip()
        if self._event and line.startswith(("{", "[DONE]")):
            yield from self._parse(is_last_chance=True)
        if bare.startswith("[DONE]"):
            yield DONE
        elif self._event or bare.startswith("{", _skip(bare, 0)):  # what else curl prints is passed over
            self._event.append(bare)
            self._size += len(bare)
            if len(self._event) == 1 or not bare or line.startswith(("}", "]")):
                yield from self._parse(is_last_chance=self._attempts >= _MAX_ATTEMPTS)

    def _parse(self, *, is_last_chance: bool) -> Iterator[Any]:
        text, at = "\n".join(self._event), 0
        self._event, self._size = [], 0
        while (at := _skip(text, at)) < len(text):
            try:
                event, at = _JSON.raw_decode(text, at)
            except (ValueError, RecursionError):
                if is_last_chance:
                    self.unreadable += 1
                    break
                self._event, self._size = [text[at:]], len(text) - at
                self._attempts += 1
                return
            if isinstance(event, dict):
                yield event
        self._attempts = 0


def _skip(text: str, at: int) -> int:
    gap = _BETWEEN_EVENTS.match(text, at)
    return gap.end() if gap else at


def _is_whole(line: str) -> bool:
    data = line.removeprefix("data:").strip()
    try:
        return data == "[DONE]" or isinstance(json.loads(data), dict)
    except (ValueError, RecursionError):
        return False
