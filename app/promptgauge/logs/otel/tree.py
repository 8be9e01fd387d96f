"""Which spans stand above others that are calls, whatever the order that they come in."""

import sqlite3
import weakref
from collections.abc import Iterable

from promptgauge.logs.otel.calls import CallSpan

# `below` has a row for each span with calls beneath it, which may itself be yet to come.
_TABLES = """
    CREATE TABLE IF NOT EXISTS spans (id PRIMARY KEY, parent);
    CREATE TABLE IF NOT EXISTS below (id PRIMARY KEY, response);
"""
_SEVERAL = ""  # in place of a response's id: the calls beneath have several, or none


class SpanTree:
    """Keeps the spans' links in a database, so that any number of them take the same memory. It holds no text."""

    TABLES = ("spans", "below")

    def __init__(self, links: sqlite3.Connection) -> None:
        self._links = links
        links.executescript(_TABLES)

    def add(self, call: CallSpan) -> list[str]:
        """Take a span in, and give the ids of the spans above it that have other calls beneath them than before."""
        span = call.span
        self._links.execute("INSERT OR IGNORE INTO spans VALUES (?, ?)", (span.id, span.parent))
        if not span.parent:
            return []
        response = self._response_below(span.id)
        if call.is_call:
            response = _together(response, call.response_key or _SEVERAL)
        changed, above = [], span.parent
        while above and response is not None:  # a span changes twice at most, so even a loop of parents ends
            before = self._response_below(above)
            response = _together(before, response)
            if response == before:
                break
            self._links.execute("INSERT OR REPLACE INTO below VALUES (?, ?)", (above, response))
            changed.append(above)
            [above] = self._links.execute("SELECT max(parent) FROM spans WHERE id = ?", [above]).fetchone()
        return changed

    def repeats_calls_inside(self, span_id: str, response_key: str | None) -> bool:
        """Say whether a span's usage is only the sum of other calls below it.

        A span with the same response id as the one call below it is no repeat, as the two are merged into one call.
        """
        return self._response_below(span_id) not in (None, response_key)

    def _response_below(self, span_id: str) -> str | None:
        found = self._links.execute("SELECT response FROM below WHERE id = ?", [span_id]).fetchone()
        return str(found[0]) if found else None


class FileSpanTree(SpanTree):
    """All the spans of one file, with their error messages, in a temporary database."""

    def __init__(self, spans: Iterable[CallSpan]) -> None:
        super().__init__(sqlite3.connect("", check_same_thread=False))  # a database with no name is a temporary one
        weakref.finalize(self, self._links.close)
        self._links.execute("CREATE TABLE messages (id PRIMARY KEY, message)")
        for call in spans:
            self.add(call)
            if call.message:
                self._links.execute("INSERT OR IGNORE INTO messages VALUES (?, ?)", (call.span.id, call.message))

    def message_around(self, call: CallSpan) -> str:
        """Return the error message of a span's parent."""
        found = self._links.execute("SELECT message FROM messages WHERE id = ?", [call.span.parent]).fetchone()
        return str(found[0]) if found else ""


def _together(one: str | None, other: str) -> str:
    return other if one in (None, other) else _SEVERAL
