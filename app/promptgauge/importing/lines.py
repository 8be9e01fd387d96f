"""A file's text, a block of lines at a time, so that a long file is never all in memory."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.core.text import decode, well_formed

_BLOCK = 128 * 1024
_MAX_WIDE_BYTES = 512 * 1024 * 1024
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def text_blocks(content: BinaryIO) -> Iterator[str]:
    """Give the text with plain line ends. A block ends within a line only if that is longer than 64 MB."""
    start = content.read(4)
    content.seek(0)
    if b"\0" in start or start.startswith((codecs.BOM_LE, codecs.BOM_BE)):  # UTF-16 has no byte at which to cut it
        if len(whole := content.read(_MAX_WIDE_BYTES + 1)) > _MAX_WIDE_BYTES:
            raise InputError("A file in UTF-16 may have at most 512 MB. Save it as UTF-8.")
        yield io.StringIO(decode(whole), newline=None).read()
        return
    text = io.TextIOWrapper(content, "utf-8-sig", errors="surrogateescape")
    lines: list[str] = []
    size = 0
    try:
        while line := text.readline(MAX_BYTES):
            lines.append(line)
            size += len(line)
            if size >= _BLOCK:
                yield _decoded(lines)
                lines, size = [], 0
    except EOFError:  # a packed file that is cut short still gives its start
        if lines:
            yield _decoded(lines)
        raise
    yield _decoded(lines)


def _decoded(lines: list[str]) -> str:
    """Only the lines that are not UTF-8 go to `decode`, so that one torn character cannot garble all the others."""
    odd = [place for place, line in enumerate(lines) if not line.isascii() and _STRAY_BYTE.search(line)]
    if odd:
        with suppress(InputError):  # no text in any encoding; its bytes become U+FFFD
            decoded = decode("".join(lines[place] for place in odd).encode("utf-8", "surrogateescape"))
            for place, line in zip(odd, io.StringIO(decoded), strict=False):
                lines[place] = line
    return well_formed("".join(lines)) if odd else "".join(lines)
