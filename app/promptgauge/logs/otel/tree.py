"""Which spans and events repeat the usage of others, whatever the order that they come in.

A span with calls beneath it is left out whatever its figures. Unlike a comparison with their sum, that needs no word
on whether all of a trace has come, which a collector never gets, and emitters' sums often omit the cache or a step.
"""

import sqlite3
from collections import Counter
from typing import NamedTuple

from promptgauge.core.identity import digest, plain_model
from promptgauge.logs.otel.calls import RANKS, SOURCES, SPAN, CallSpan
from promptgauge.logs.otel.otlp import SCOPE

# `below` has a row for each span with calls beneath it, which may itself be yet to come.
# In `siblings`, the calls of one `kin` have the same parent, model and usage.
_TABLES = """
    CREATE TABLE IF NOT EXISTS spans (id PRIMARY KEY, parent);
    CREATE TABLE IF NOT EXISTS below (id PRIMARY KEY, response);
    CREATE TABLE IF NOT EXISTS calls (id PRIMARY KEY, usage, rank, trace, minute, response);
    CREATE INDEX IF NOT EXISTS calls_by_usage ON calls (usage, rank, trace, minute);
    CREATE TABLE IF NOT EXISTS siblings (kin, id PRIMARY KEY, scope, start, finish, rank, response);
    CREATE INDEX IF NOT EXISTS siblings_by_kin ON siblings (kin);
"""
_SEVERAL = ""  # in place of a response's id: the calls beneath have several, or none
_MAX_MINUTES = 30  # between two reports of one call, of which one may bear its start and the other its end
_MAX_REPORTS = 20
_MAX_SIBLINGS = 200


class _Report(NamedTuple):
    """A span or an event that is a call."""

    id: str
    usage: str
    rank: int
    trace: str
    minute: int
    response: str | None


class _Sibling(NamedTuple):
    """A span that is a call, and names its instrumentation and its times."""

    id: str
    scope: str
    start: int
    finish: int
    rank: int
    response: str | None


class SpanTree:
    """Keeps the spans' links in a database, so that any number of them take the same memory. It holds no text."""

    TABLES = ("spans", "below", "calls", "siblings")

    def __init__(self, links: sqlite3.Connection) -> None:
        self._links = links
        links.executescript(_TABLES)
        # Most services send only spans, and then no call has a second report to look for.
        self._has_events = bool(links.execute(f"SELECT 1 FROM calls WHERE rank % {SOURCES} <> {SPAN}").fetchone())
        # Most also have one instrumentation, so it is enough to know of two.
        self._scopes = {scope for (scope,) in links.execute("SELECT DISTINCT scope FROM siblings LIMIT 2")}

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
            changed += self._add_sibling(call) if call.source == SPAN and trace else []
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
        below = self._response_below(span_id)
        if below is None and not self._has_events and len(self._scopes) < 2:
            return False
        found = self._links.execute("SELECT * FROM calls WHERE id = ?", [span_id]).fetchone()
        report = _Report(*found) if found else None
        if below not in (None, response_key, report and report.usage):
            return True
        if report and self._has_better_sibling(span_id):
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

        Two spans are never paired here, nor are two reports of one rank, since calls may well have equal usage.
        """
        if not self._has_events:
            return []
        wanted = [str(rank) for rank in ranks if rank % SOURCES != SPAN or report.rank % SOURCES != SPAN]
        query = f"""SELECT * FROM calls WHERE usage = :usage AND rank IN ({", ".join(wanted)})
            AND minute BETWEEN :minute - {_MAX_MINUTES} AND :minute + {_MAX_MINUTES}
            {"AND trace IN (:trace, '')" if report.trace else ""} LIMIT {_MAX_REPORTS}"""
        return [_Report(*row) for row in self._links.execute(query, report._asdict())] if wanted else []

    def _add_sibling(self, call: CallSpan) -> list[str]:
        """Note a span, and give the ids of other instrumentations' spans that may report its call."""
        span, scope = call.span, call.span.attributes.get(SCOPE)
        start, finish = _microseconds(call, "startTimeUnixNano"), _microseconds(call, "endTimeUnixNano")
        if not (scope and start and finish):
            return []
        kin = digest(ascii((span.trace, span.parent, plain_model(str(call.model)), call.usage_key)))
        this = _Sibling(span.id, digest(ascii(scope)).hex(), start, finish, call.rank, call.response_key)
        self._links.execute("INSERT OR IGNORE INTO siblings VALUES (?, ?, ?, ?, ?, ?, ?)", (kin, *this))
        if len(self._scopes) < 2:
            self._scopes.add(this.scope)
        return [other.id for other in self._overlapping(span.id) if other.scope != this.scope]

    def _has_better_sibling(self, span_id: str) -> bool:
        """Say whether another instrumentation has a better report of this call. Each stands for one of this one's."""
        siblings = self._overlapping(span_id)
        this = next((one for one in siblings if one.id == span_id), None)
        if this is None or len(siblings) == 1:
            return False

        def order(one: _Sibling) -> tuple[object, ...]:
            return not self.has_calls_below(one.id), one.rank, one.response is None, one.scope

        better = Counter(
            other.scope
            for other in siblings
            if other.scope != this.scope and not (this.response and other.response) and order(other) < order(this)
        )
        return [one for one in siblings if one.scope == this.scope].index(this) < max(better.values(), default=0)

    def _overlapping(self, span_id: str) -> list[_Sibling]:
        """List a span and those of its kin that overlap it in time, in the order in which they came."""
        if len(self._scopes) < 2:
            return []
        query = f"""SELECT b.id, b.scope, b.start, b.finish, b.rank, b.response FROM siblings a JOIN siblings b
            ON a.kin = b.kin AND b.start < a.finish AND a.start < b.finish WHERE a.id = ?
            ORDER BY b.rowid LIMIT {_MAX_SIBLINGS}"""
        return [_Sibling(*row) for row in self._links.execute(query, [span_id])]

    def _response_below(self, span_id: str) -> str | None:
        found = self._links.execute("SELECT response FROM below WHERE id = ?", [span_id]).fetchone()
        return str(found[0]) if found else None


def _minute(call: CallSpan) -> int:
    return _microseconds(call, "startTimeUnixNano") // (60 * 10**6)


def _microseconds(call: CallSpan, key: str) -> int:
    nanoseconds = str(call.span.fields.get(key))
    return int(nanoseconds) // 1000 if nanoseconds.isdecimal() and len(nanoseconds) < 22 else 0


def _together(one: str | None, other: str) -> str:
    return other if one in (None, other) else _SEVERAL
