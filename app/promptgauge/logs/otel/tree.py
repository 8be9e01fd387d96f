"""Which spans and events repeat the usage of others, whatever the order that they come in.

A span with calls beneath it is left out whatever its figures. Unlike a comparison with their sum, that needs no word
on whether all of a trace has come, which a collector never gets, and emitters' sums often omit the cache or a step.
"""

import sqlite3

from promptgauge.logs.otel.calls import SPAN, CallSpan

# `below` has a row for each span with calls beneath it, which may itself be yet to come.
_TABLES = """
    CREATE TABLE IF NOT EXISTS spans (id PRIMARY KEY, parent);
    CREATE TABLE IF NOT EXISTS below (id PRIMARY KEY, response);
    CREATE TABLE IF NOT EXISTS calls (id PRIMARY KEY, usage, source, trace, minute, response);
    CREATE INDEX IF NOT EXISTS calls_by_usage ON calls (usage, source, minute);
"""
_SEVERAL = ""  # in place of a response's id: the calls beneath have several, or none
# A span and an event are one call if their usage is the same, and their trace too where the event has one.
_SAME_CALL = """
    FROM calls kept, calls echo WHERE kept.usage = echo.usage AND kept.source IN (0, 1) AND echo.source IN (1, 2)
        AND kept.source < echo.source AND echo.trace IN (kept.trace, '')
        AND kept.minute BETWEEN echo.minute - 30 AND echo.minute + 30
        AND echo.minute BETWEEN kept.minute - 30 AND kept.minute + 30
"""


class SpanTree:
    """Keeps the spans' links in a database, so that any number of them take the same memory. It holds no text."""

    TABLES = ("spans", "below", "calls")

    def __init__(self, links: sqlite3.Connection) -> None:
        self._links = links
        links.executescript(_TABLES)

    def add(self, call: CallSpan) -> list[str]:
        """Take a span or an event in, and give the ids of the others that it may have shown to be repeats."""
        span, changed = call.span, []
        if call.source == SPAN:
            self._links.execute("INSERT OR IGNORE INTO spans VALUES (?, ?)", (span.id, span.parent))
        response = self._response_below(span.id) if span.parent else None
        if call.is_call:
            trace = span.trace if span.trace.strip("0") else ""
            facts = (span.id, call.usage_key, call.source, trace, _minute(call), call.response_key)
            self._links.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?)", facts)
            changed = [
                echo for (echo,) in self._links.execute(f"SELECT echo.id {_SAME_CALL} AND kept.id = ?", facts[:1])
            ]
            response = _together(response, (call.response_key or _SEVERAL) if call.source == SPAN else call.usage_key)
        above = span.parent
        while above and response is not None:  # a span changes twice at most, so even a loop of parents ends
            before = self._response_below(above)
            response = _together(before, response)
            if response == before:
                break
            self._links.execute("INSERT OR REPLACE INTO below VALUES (?, ?)", (above, response))
            changed.append(above)
            [above] = self._links.execute("SELECT max(parent) FROM spans WHERE id = ?", [above]).fetchone()
        return changed

    def is_repeat(self, span_id: str, response_key: str | None) -> bool:
        """Say whether a call's usage is that of the calls below it, or whether it is an event that echoes a span.

        Two with the same response id are no repeat, as they are merged into one call.
        """
        below = self._response_below(span_id)
        found = self._links.execute("SELECT usage, source FROM calls WHERE id = ?", [span_id]).fetchone()
        usage, source = found or (None, SPAN)
        if source == SPAN:
            return below not in (None, response_key, usage)
        same = self._links.execute(f"SELECT kept.id, kept.response {_SAME_CALL} AND echo.id = ?", [span_id]).fetchall()
        is_merged = response_key is not None and any(response == response_key for _, response in same)
        return not is_merged and any(not self.is_repeat(*kept) for kept in same)

    def has_calls_below(self, span_id: str) -> bool:
        """Say whether a span stands above any call."""
        return self._response_below(span_id) is not None

    def _response_below(self, span_id: str) -> str | None:
        found = self._links.execute("SELECT response FROM below WHERE id = ?", [span_id]).fetchone()
        return str(found[0]) if found else None


def _minute(call: CallSpan) -> int:
    nanoseconds = str(call.span.fields.get("startTimeUnixNano"))
    return int(nanoseconds) // (60 * 10**9) if nanoseconds.isdecimal() and len(nanoseconds) < 25 else 0


def _together(one: str | None, other: str) -> str:
    return other if one in (None, other) else _SEVERAL
