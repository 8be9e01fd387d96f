"""Codex's transcripts: the items of a Responses conversation, with a running total of usage between them."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.exchange import Exchange, History
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage
from promptgauge.logs.base import LeftOut, LogFormat, first, known, object_in, text_in, time_in

_NO_CALL = LeftOut("of the conversation that are not calls")
_LOCAL_ITEMS = ("ghost_snapshot",)  # kept with the history, and never sent
# A fork starts with a copy of its parent's lines, dated before or as it began. A real call takes longer than this.
_COPYING_PAUSE = timedelta(seconds=1)


class Codex(LogFormat):
    TITLE = "Codex transcript"
    IS_TRANSCRIPT = True

    def __init__(self, all_records: Callable[[], Iterator[Json]], path: Path | None = None) -> None:
        super().__init__(all_records, path)
        self._begin({}, None)

    def _begin(self, meta: Json, time: datetime | None) -> None:
        self._session = text_in(meta, "id")
        self._instructions = first(object_in(meta.get("base_instructions")), "text")
        self._model: str | None = None
        self._tier: str | None = None
        self._items: list[Json] = []
        self._answer_start: int | None = None  # where the model began to write since the last call
        self._answer_follows: bool | None = None  # some versions write a call's usage before its answer
        self._latest_at = self._asked_at = time  # of the last item, and of the last before the answer
        self._total = Usage()
        self._is_compacted = False
        is_fork = "forked_from_id" in known(meta) or "thread_spawn" in str(meta.get("source"))
        self._copied_until: datetime | None = time if is_fork else None

    @staticmethod
    def recognises(record: Json) -> bool:
        return {"timestamp", "type"} <= record.keys() and isinstance(record.get("payload"), dict)

    def read(self, record: Json) -> Iterator[Exchange | LeftOut]:
        kind, payload, time = record["type"], record["payload"], time_in(record, "timestamp")
        if self._copied_until and time:
            is_copy = time - self._copied_until < _COPYING_PAUSE
            self._copied_until = max(time, self._copied_until) if is_copy else None
        if kind == "event_msg" and payload.get("type") == "token_count":
            yield self._call(object_in(payload.get("info")), time)
            return
        if kind == "session_meta" and not self._copied_until and text_in(payload, "id") != self._session:
            self._begin(payload, time)
        elif kind == "turn_context":
            self._model = text_in(payload, "model") or self._model
            self._tier = text_in(payload, "service_tier")
        elif kind == "response_item" and payload.get("type") not in _LOCAL_ITEMS:
            self._add(payload, time)
        elif kind == "compacted":
            self._compact(payload)
        yield _NO_CALL

    def _add(self, item: Json, time: datetime | None) -> None:
        kind = str(item.get("type"))
        is_answer = item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")
        if self._answer_start is None and is_answer:
            self._answer_start = len(self._items)
            self._asked_at = self._latest_at
        self._latest_at = time
        self._items.append(item)

    def _compact(self, payload: Json) -> None:
        """Older versions log only the summary, and keep the user's own messages before it."""
        summary = {"type": "message", "role": "user", "content": str(payload.get("message") or "")}
        asked = [item for item in self._items if item.get("role") == "user"]
        self._items = dicts_in(payload.get("replacement_history")) or [*asked, summary]
        self._answer_start, self._is_compacted = None, True

    def _call(self, info: Json, time: datetime | None) -> Exchange | LeftOut:
        total, last = (_usage(object_in(info.get(key))) for key in ("total_token_usage", "last_token_usage"))
        if not (total.reported() or last.reported()):
            return _NO_CALL
        if total.reported() and total == self._total:
            return LeftOut("repeating a call's usage")
        usage = last if last.reported() else total.without(self._total)
        self._total = total
        if not (usage.input_tokens or usage.output_tokens):  # only a new estimate of the context, after a compaction
            return _NO_CALL
        exchange = self._exchange(usage, time)
        self._answer_start, self._is_compacted = None, False
        return LeftOut("that a fork copied from its parent") if self._copied_until else exchange

    def _exchange(self, usage: Usage, time: datetime | None) -> Exchange:
        if self._answer_follows is None and self._items:
            self._answer_follows = self._answer_start is None
        if self._answer_follows or self._answer_start is None:
            items, sent_at = self._items[:], self._latest_at if self._items else None
        else:
            items, sent_at = self._items[: self._answer_start], self._asked_at
        body = known({"model": self._model, "instructions": self._instructions, "input": []})
        place = self._total.input_tokens if self._session and self._total.input_tokens else time
        return Exchange(
            body=body,
            history=History(None, items),
            response=Response(usage=usage, service_tier=self._tier),
            id=f"codex-{self._session or 'call'}-{place}-{usage.input_tokens}",
            model=self._model,
            time=sent_at or time,
            run=self._session,
            is_partial=True,
            follows_compaction=self._is_compacted,
        )


def _usage(figures: Json) -> Usage:
    cache = {"cached_tokens": figures.get("cached_input_tokens")}
    cache["cache_write_tokens"] = figures.get("cache_write_input_tokens")
    as_responses = {
        "input_tokens": figures.get("input_tokens"),
        "input_tokens_details": cache,
        "output_tokens": figures.get("output_tokens"),
        "output_tokens_details": {"reasoning_tokens": figures.get("reasoning_output_tokens")},
    }
    return read_response({"usage": as_responses}).usage
