"""The text that a reader of an HTML page sees.

html-text is not used: it divides words at inline tags, flattens tables and code, and stops 255 unclosed tags deep.
"""

import re
from collections import Counter

from lxml import etree

from promptgauge.core.notices import Notice
from promptgauge.core.text import decode, well_formed
from promptgauge.documents.office import unread

_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "xml"})
_LINES = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|details|div|fig(caption|ure)|footer|form|h[1-6r]|header"
    "|li|main|nav|[ou]l|option|p|pre|section|summary|table|title|tr"
)
_SPACE = re.compile(r"[ \t\n\r\f]+")
_DECLARED = re.compile(rb"""<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.I)
_UNREAD = {"iframe": "frame", "frame": "frame", "embed": "embedded file", "object": "embedded file", "img": "picture"}


def html_text(data: bytes, notices: list[Notice], charset: str | None = None) -> str:
    """Read a page's text. A block or a table row is a line, and a tab divides cells."""
    declared = _DECLARED.search(data, 0, 65_536)
    text = decode(data, notices, charset or (declared[1].decode() if declared else None))
    parser = etree.HTMLParser(target=(page := _PageText()), encoding="utf-8", huge_tree=True)
    parser.feed(well_formed(text).encode() or b" ")
    text = str(parser.close())
    notices += unread(page.unread)
    return text


class _PageText:
    """Takes the parser's events. A tree would have a limit on depth, which unclosed tags soon reach."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._cells: list[list[str]] = [[]]  # of the current line; the first holds what is outside any cell
        self.unread = Counter[str]()
        self._unseen = 0
        self._preformatted = False

    def start(self, tag: str, attributes: object) -> None:
        if tag in _UNREAD and not self._unseen:
            self.unread[_UNREAD[tag]] += 1
        if tag in ("td", "th"):
            self._cells.append([])
        self._edge(tag, opens=True)

    def end(self, tag: str) -> None:
        self._edge(tag, opens=False)

    def data(self, data: str) -> None:
        if not self._unseen:
            self._cells[-1].append(data)

    def close(self) -> str:
        self._end_line()
        return "\n".join(self._lines)

    def _end_line(self) -> None:
        cells = ["".join(cell) for cell in self._cells]
        line = "\t".join(cell if self._preformatted else _SPACE.sub(" ", cell).strip() for cell in cells)
        if line.strip():
            self._lines.append(line.removeprefix("\t").strip("\n"))
        self._cells = [[]]

    def _edge(self, tag: str, *, opens: bool) -> None:
        if tag in _UNSEEN:
            self._unseen = max(self._unseen + (1 if opens else -1), 0)
        elif _LINES.fullmatch(tag):
            if len(self._cells) > 1 and tag not in ("tr", "table"):
                self.data(" ")
            else:
                self._end_line()
                self._preformatted = opens if tag == "pre" else self._preformatted
