"""pi's sessions, whose entries make a tree, and the events that it prints with `--mode json`."""

from collections.abc import Iterator
from dataclasses import replace

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reported import add_to, read_figures, to_response
from promptgauge.core.exchange import Exchange, History
from promptgauge.core.identity import digest
from promptgauge.core.request import Json
from promptgauge.logs.base import NO_CALL, REPEAT, Found, amount_in, object_in, text_in, time_in
from promptgauge.logs.transcripts.base import Transcript

_USAGE = {
    "input": "input_tokens",
    "cacheRead": "cache_read_tokens",
    "cacheWrite": "cache_write_tokens",
    "cacheWrite1h": "cache_write_1h_tokens",
    "output": "output_tokens",
    "reasoning": "reasoning_tokens",
    "totalTokens": "total",
}
_WHOLE_MESSAGES = ("message", "message_end")
_REPEATS = ("message_start", "message_update", "turn_end")


class Pi(Transcript):
    TITLE = "pi session"
    NOT_USAGE = ("details", "tokensBefore", "result", "partialResult")

    def start(self) -> None:
        self._session: str | None = None
        self._model: str | None = None
        self._latest = History(None, [])
        self._entries: dict[str | None, History] = {}
        self._is_compacted = False

    @staticmethod
    def recognises(record: Json) -> bool:
        kind = record.get("type")
        if kind == "session":
            return {"id", "cwd", "timestamp"} <= record.keys()
        if kind in (*_WHOLE_MESSAGES, *_REPEATS):
            return {"role", "timestamp"} <= object_in(record.get("message")).keys()
        is_entry = list(record)[:1] == ["type"] and {"id", "parentId", "timestamp"} <= record.keys()
        return is_entry and isinstance(kind, str) and kind.isidentifier()

    def read(self, record: Json) -> Iterator[Found]:
        kind, message = record["type"], object_in(record.get("message"))
        if kind in _REPEATS:
            yield REPEAT
            return
        if kind == "session":
            self._session, self._latest = text_in(record, "id"), History(None, [])
            self.works_in(record.get("cwd"))
        before = self._entries.get(text_in(record, "parentId") or "", self._latest)
        self._latest = self._entries[text_in(record, "id")] = History(before, _as_anthropic(message))
        if message.get("role") == "user":
            self.asked(self._session, message.get("content"))
        self._model = text_in(message, "model") or self._model
        if "usage" in (holder := message or record) or message.get("role") == "assistant":
            self._call(record, holder, before if message.get("role") == "assistant" else None)
        else:
            yield NO_CALL
        if kind == "compaction":
            kept = self._since(before, self._entries.get(text_in(record, "firstKeptEntryId") or ""))
            self._latest.earlier, self._is_compacted = None, True
            self._latest.added = [{"role": "user", "content": str(record.get("summary"))}, *kept]

    def _call(self, record: Json, holder: Json, history: History | None) -> None:
        """Keep an answer's call. With no history, it is the work behind a summary or a tool's result."""
        usage = object_in(holder.get("usage"))
        facts = read_figures(usage, _USAGE)
        add_to(facts, "input_tokens", "cache_read_tokens", "cache_write_tokens")
        response = replace(
            to_response(facts | {"model": self._model}),
            stop_reason=text_in(holder, "stopReason"),
            error=text_in(holder, "errorMessage"),
            stated_cost_usd=amount_in(object_in(usage.get("cost")), "total"),
        )
        # An entry's id is short. This one is the same in a fork's copy of the call, and in the printed events.
        own_id = f"pi-{digest(repr((holder.get('timestamp'), self._model, facts))).hex()}"
        call = Exchange(
            body={"model": self._model, "messages": []} if history else None,
            history=history,
            response=response,
            id=text_in(holder, "responseId") or own_id,
            model=self._model,
            provider=text_in(holder, "provider"),
            time=time_in(holder, "timestamp"),
            run=self._session,
            follows_compaction=self._is_compacted,
        )
        self._is_compacted = False
        self.hold(call, record)

    @staticmethod
    def _since(last: History, first: History | None) -> list[Json]:
        return last.messages()[len(first.messages()) - len(first.added) :] if first else []


def _as_anthropic(message: Json) -> list[Json]:
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(map(_block, dicts_in(content)))
    if message.get("role") == "toolResult":
        blocks = [{"type": "tool_result", "tool_use_id": message.get("toolCallId"), "content": blocks}]
    return (
        [{"role": "assistant" if message.get("role") == "assistant" else "user", "content": blocks}] if blocks else []
    )


def _block(block: Json) -> Json:
    kind = block.get("type")
    if kind == "toolCall":
        return {"type": "tool_use", "id": block.get("id"), "name": block.get("name"), "input": block.get("arguments")}
    if kind == "image":
        source = {"type": "base64", "media_type": block.get("mimeType"), "data": block.get("data")}
        return {"type": "image", "source": source}
    if kind == "thinking":
        return {"type": kind, "thinking": block.get("thinking"), "signature": block.get("thinkingSignature")}
    return {"type": "text", "text": block.get("text") or ""}
