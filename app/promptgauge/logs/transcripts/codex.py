"""Codex's transcripts: the items of a Responses conversation, with a running total of usage between them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from promptgauge.apis.openai_responses.response import read_usage
from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reported import to_response
from promptgauge.core.exchange import Exchange, History
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage
from promptgauge.logs.base import NO_CALL, REPEAT, Found, LeftOut, first, known, object_in, text_in, time_in
from promptgauge.logs.transcripts.base import Transcript

_KINDS = ("response_item", "event_msg", "token_usage_record", "turn_context", "session_meta", "compacted")
_LOCAL_ITEMS = ("ghost_snapshot",)  # kept with the history, and never sent
_COPIED = LeftOut("that a fork copied from its parent")
_COPYING = timedelta(seconds=5)
_INSTANT = timedelta(seconds=0.2)  # no provider answers so soon


class Codex(Transcript):
    TITLE = "Codex transcript"
    NOT_USAGE = ("total_token_usage", "turn_token_usage", "thread_token_usage", "latest_token_usage_record", "item")

    def start(self) -> None:
        self._copies: set[Exchange] = set()
        self._ids: set[str] = set()
        self._begin({}, None)

    def _begin(self, meta: Json, time: datetime | None) -> None:
        spawn = object_in(object_in(object_in(meta.get("source")).get("subagent")).get("thread_spawn"))
        self._session = text_in(meta, "id")
        root = text_in(meta, "session_id")
        self._conversation = root if root and root != self._session else text_in(spawn, "parent_thread_id")
        self._instructions = first(object_in(meta.get("base_instructions")), "text")
        self._forked_at = time if spawn or meta.get("forked_from_id") else None
        self._maybe_copied: list[Exchange] = []
        self._model: str | None = None
        self._tier: str | None = None
        self._history = History(None, [])
        self._sent: History | None = None  # the history when the model began to write, since the last call
        self._answer_follows: bool | None = None  # some versions write a call's usage before its answer
        self._latest_at = self._asked_at = time  # of the last item, and of the last before the answer
        self._total = Usage()
        self._recorded: Usage | None = None  # of a call whose token_count is still to come
        self._is_compacted = False
        self.works_in(meta.get("cwd"))

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in _KINDS and "timestamp" in record and isinstance(record.get("payload"), dict)

    def read(self, record: Json) -> Iterator[Found]:
        kind, payload, time = record["type"], record["payload"], time_in(record, "timestamp")
        if kind == "token_usage_record":  # the only trace of a compaction's call
            response = _response(payload.get("usage"))
            self._recorded, self._model = response.usage, text_in(payload, "model") or self._model
            self._call(record, response, (self._total.input_tokens or 0) + (response.usage.input_tokens or 0))
            return
        if kind == "event_msg" and payload.get("type") == "token_count":
            yield from self._token_count(record, object_in(payload.get("info")))
            return
        if kind == "session_meta" and text_in(payload, "id") != self._session:
            is_parents = self._forked_at and time and time - self._forked_at < _COPYING  # copied with its lines
            if not is_parents:
                self._begin(payload, time)
        elif kind == "turn_context" or payload.get("type") == "thread_settings_applied":
            settings = object_in(payload.get("thread_settings", payload))
            self.works_in(settings.get("cwd"))
            self._model = text_in(settings, "model") or self._model
            if kind != "turn_context" or "service_tier" in settings:
                self._tier = text_in(settings, "service_tier")
        elif kind == "response_item" and payload.get("type") not in _LOCAL_ITEMS:
            self._add(payload, time)
        elif kind == "compacted":
            self._compact(payload)
        yield NO_CALL

    def finish(self) -> Iterator[Found]:
        return (_COPIED if call in self._copies else call for call in super().finish())

    def _add(self, item: Json, time: datetime | None) -> None:
        kind = str(item.get("type"))
        if self._sent is None and (item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")):
            self._sent, self._asked_at = self._history, self._latest_at
        if item.get("role") == "user":
            self.asked(self._session, item.get("content"))
        elif any(part.get("text") == self._instructions for part in dicts_in(item.get("content"))):
            self._instructions = None  # newer versions send them as an item
        self._history, self._latest_at = History(self._history, [item]), time

    def _compact(self, payload: Json) -> None:
        """Older versions log only the summary, and keep the user's own messages before it."""
        summary = {"type": "message", "role": "user", "content": str(payload.get("message") or "")}
        asked = (item for item in self._history.messages() if item.get("role") == "user")
        self._history = History(None, dicts_in(payload.get("replacement_history")) or [*asked, summary])
        self._sent, self._is_compacted = None, True

    def _token_count(self, record: Json, info: Json) -> Iterator[LeftOut]:
        total, last = (_response(info.get(key)) for key in ("total_token_usage", "last_token_usage"))
        if total.usage.reported() and total.usage == self._total:
            yield REPEAT
            return
        if not last.usage.reported():
            last = replace(total, usage=total.usage.without(self._total))
        if total.usage.reported():
            self._total = total.usage
        if not (last.usage.input_tokens or last.usage.output_tokens):  # a new estimate of the context, or nothing
            yield LeftOut(NO_CALL.why, may_hide_usage=not last.usage.reported())
        elif self._recorded and self._recorded.input_tokens == last.usage.input_tokens:
            self._recorded = None
            yield REPEAT
        else:
            self._call(record, last, total.usage.input_tokens)

    def _call(self, record: Json, response: Response, input_so_far: int | None) -> None:
        time, payload = time_in(record, "timestamp"), record["payload"]
        has_items = bool(self._history.earlier or self._history.added)
        if self._answer_follows is None and has_items:
            self._answer_follows = self._sent is None
        if self._answer_follows or self._sent is None:
            history, sent_at = self._history, self._latest_at if has_items else None
        else:
            history, sent_at = self._sent, self._asked_at
        place = input_so_far if self._session and input_so_far else time
        call_id = f"codex-{self._session or 'call'}-{place}-{response.usage.input_tokens}"
        call = Exchange(
            body=known({"model": self._model, "instructions": self._instructions, "input": []}),
            history=history,
            response=replace(response, service_tier=self._tier),
            id=text_in(payload, "response_id") or call_id if call_id in self._ids else call_id,
            model=self._model,
            time=sent_at or time,
            run=self._session,
            conversation=self._conversation,
            follows_compaction=self._is_compacted,
        )
        self._ids.add(call_id)
        self._sent, self._is_compacted = None, False
        self.hold(call, record)
        if self._forked_at:
            self._tell_copy(call, time, text_in(payload, "thread_id"), self._forked_at)

    def _tell_copy(self, call: Exchange, ended: datetime | None, thread: str | None, forked_at: datetime) -> None:
        """Find the calls that a fork copied. The copy comes first, and ends with the last call that took no time."""
        if thread:
            is_copy = thread != self._session
        else:
            is_copy = bool(ended and call.time and (ended < forked_at or ended - call.time < _INSTANT))
        self._maybe_copied.append(call)
        if is_copy:
            self._copies.update(self._maybe_copied)
            self._maybe_copied.clear()


class CodexOutput(Transcript):
    """What `codex exec --json` prints. It names no model, and each turn ends with the thread's usage so far."""

    TITLE = "Codex output"
    NOT_USAGE = ("item",)

    def start(self) -> None:
        self._thread: str | None = None
        self._totals: dict[str | None, Exchange] = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        kind = record.get("type")
        is_event = kind in ("thread.started", "turn.started", "turn.completed", "turn.failed")
        return is_event or (kind in ("item.started", "item.updated", "item.completed") and "item" in record)

    def read(self, record: Json) -> Iterator[Found]:
        self._thread = text_in(record, "thread_id") or self._thread
        if "usage" not in record:
            yield NO_CALL
        elif self._thread and self._thread in self._totals:
            self._totals[self._thread].response = _response(record["usage"])
            yield REPEAT
        else:
            call = Exchange(response=_response(record["usage"]), run=self._thread, stated={"requests": None})
            call.id = self._thread and f"thread-{self._thread}"  # so that a resumed thread's total completes this one
            self._totals[self._thread] = self.hold(call, record)


def _response(figures: object) -> Response:
    return to_response(read_usage(object_in(figures)))
