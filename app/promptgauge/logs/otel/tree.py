"""Which spans and events repeat the usage of others, whatever the order that they come in.

A span with calls beneath it is left out whatever its figures. Unlike a comparison with their sum, that needs no word
on whether all of a trace has come, which a collector never gets, and emitters' sums often omit the cache or a step.
"""

import sqlite3
from typing import NamedTuple

from promptgauge.logs.otel.calls import RANKS, SOURCES, SPAN, CallSpan

# `below` has a row for each span with calls beneath it, which may itself be yet to come.
_TABLES = """
    CREATE TABLE IF NOT EXISTS spans (id PRIMARY KEY, parent);
    CREATE TABLE IF NOT EXISTS below (id PRIMARY KEY, response);
    CREATE TABLE IF NOT EXISTS calls (id PRIMARY KEY, usage, rank, trace, minute, response);
    CREATE INDEX IF NOT EXISTS calls_by_usage ON calls (usage, rank, trace, minute);
"""
_SEVERAL = ""  # in place of a response's id: the calls beneath have several, or none
_MAX_MINUTES = 30  # between two reports of one call, of which one may bear its start and the other its end
_MAX_REPORTS = 20


class _Report(NamedTuple):
    """A span or an event that is a call."""

    id: str
    usage: str
    rank: int
    trace: str
    minute: int
    response: str | None


class SpanTree:
    """Keeps the spans' links in a database, so that any number of them take the same memory. It holds no text."""

    TABLES = ("spans", "below", "calls")

    def __init__(self, links: sqlite3.Connection) -> None:
        self._links = links
        links.executescript(_TABLES)
        # Most services send only spans, and then no call has a second report to look for.
        self._has_events = bool(links.execute(f"SELECT 1 FROM calls WHERE rank % {SOURCES} <> {SPAN}").fetchone())

    def add(self, call: CallSpan) -> list[str]:
        """Take a span or an event in, and give the ids of the others that it may have shown to be repeats."""
        span, changed = call.span, []
        if call.source == SPAN:
            self._links.execute("INSERT OR IGNORE INTO spans VALUES (?, ?)", (span.id, span.parent))
        response = self._response_below(span.id) if span.parent else None
        if call.is_call:
            self._has_events = self._has_events or call.source != SPAN
            trace = span.trace if span.trace.strip("0") else ""
            report = _Report(span.id, call.usage_key, call.rank, trace, _minute(call), call.response_key)
            self._links.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?)", report)
            changed = [other.id for other in self._same_call(report, range(call.rank + 1, RANKS))]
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
        """Say whether a call's usage is that of the calls below it, or of a better report of the same call.

        Two with the same response id are no repeat, as they are merged into one call.
        """
        found = self._links.execute("SELECT * FROM calls WHERE id = ?", [span_id]).fetchone()
        report = _Report(*found) if found else None
        if self._response_below(span_id) not in (None, response_key, report and report.usage):
            return True
        better = self._same_call(report, range(report.rank)) if report else []
        if response_key is not None and any(other.response == response_key for other in better):
            return False
        return any(self._response_below(other.id) in (None, other.response, other.usage) for other in better)

    def has_calls_below(self, span_id: str) -> bool:
        """Say whether a span stands above any call."""
        return self._response_below(span_id) is not None

    def _same_call(self, report: _Report, ranks: range) -> list[_Report]:
        """Find the reports of these ranks that have this one's usage, and its trace where both have one.

        Two spans are always two calls, as are two reports of one rank, since calls may well have equal usage.
        """
        if not self._has_events:
            return []
        wanted = [str(rank) for rank in ranks if rank % SOURCES != SPAN or report.rank % SOURCES != SPAN]
        query = f"""SELECT * FROM calls WHERE usage = :usage AND rank IN ({", ".join(wanted)})
            AND minute BETWEEN :minute - {_MAX_MINUTES} AND :minute + {_MAX_MINUTES}
            {"AND trace IN (:trace, '')" if report.trace else ""} LIMIT {_MAX_REPORTS}"""
        return [_Report(*row) for row in self._links.execute(query, report._asdict())] if wanted else []

    def _response_below(self, span_id: str) -> str | None:
        found = self._links.execute("SELECT response FROM below WHERE id = ?", [span_id]).fetchone()
        return str(found[0]) if found else None


def _minute(call: CallSpan) -> int:
    nanoseconds = str(call.span.fields.get("startTimeUnixNano"))
    return int(nanoseconds) // (60 * 10**9) if nanoseconds.isdecimal() and len(nanoseconds) < 25 else 0


def _together(one: str | None, other: str) -> str:
    return other if one in (None, other) else _SEVERAL
