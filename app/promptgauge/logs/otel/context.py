"""What other spans and events say about a call: its model, its error's message and its prompt."""

import json
import sqlite3

from promptgauge.logs.otel.calls import SPAN, SPAN_EVENT, CallSpan
from promptgauge.logs.otel.prompts import body_of_events, is_prompt_event

_TABLES = """
    CREATE TABLE outline (id PRIMARY KEY, parent, model, message);
    CREATE TABLE prompts (id PRIMARY KEY, span, event);
    CREATE INDEX prompts_by_span ON prompts (span);
"""
_MAX_DEPTH = 50


class SpanContext:
    """Holds users' text, so its database must be a temporary one."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(_TABLES)

    def add(self, call: CallSpan) -> None:
        """Take a span or an event in."""
        span = call.span
        if call.source == SPAN:
            model = json.dumps(call.model) if isinstance(call.model, str) else None
            facts = (span.id, span.parent, model, call.message)
            self._database.execute("INSERT OR IGNORE INTO outline VALUES (?, ?, ?, ?)", facts)
            events = span.events
        else:
            events = () if call.source == SPAN_EVENT else (span.attributes,)
        for number, event in enumerate(filter(is_prompt_event, events)):
            prompt = (f"{span.id} {number}", span.id if call.source == SPAN else span.parent, json.dumps(event))
            self._database.execute("INSERT OR IGNORE INTO prompts VALUES (?, ?, ?)", prompt)

    def completed(self, call: CallSpan) -> CallSpan:
        """Give a call with what it lacks. Codex puts the model, and Anthropic's SDK an error, on an outer span."""
        span = call.span
        if call.model is None and (model := self._model_at(span.parent)):
            rank, call = call.rank, CallSpan(span._replace(attributes=span.attributes | {"model": model}), call.source)
            call.rank = rank  # which must not depend on when the model comes
        if call.has_failed and not call.message:
            found = self._database.execute("SELECT message FROM outline WHERE id = ?", [span.parent]).fetchone()
            call.message = found[0] if found else ""
        owner = span.parent if call.source == SPAN_EVENT else span.id
        events = self._database.execute("SELECT event FROM prompts WHERE span = ? ORDER BY rowid", [owner])
        call.prompt = body_of_events([json.loads(event) for (event,) in events])
        return call

    def forget_oldest(self, max_bytes: int) -> None:
        """Drop the older half of the spans and of the events until the rest fit."""
        size = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        while self._database.execute(size).fetchone()[0] > max_bytes:
            for table in ("outline", "prompts"):
                middle = f"SELECT (min(rowid) + max(rowid)) / 2 FROM {table}"
                self._database.execute(f"DELETE FROM {table} WHERE rowid <= ({middle})")

    def _model_at(self, span_id: str) -> str | None:
        for _ in range(_MAX_DEPTH):
            found = self._database.execute("SELECT parent, model FROM outline WHERE id = ?", [span_id]).fetchone()
            if not found or found[1]:
                return str(json.loads(found[1])) if found else None
            span_id = found[0]
        return None
