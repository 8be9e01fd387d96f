"""The sessions of Gemini CLI, and of Qwen Code, which descends from it. Both hold Gemini's form of a conversation."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from promptgauge.apis.gemini.response import add_parts
from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reading import read_response
from promptgauge.apis.responses.reported import FREE, read_figures, to_response
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange, History
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage
from promptgauge.logs.base import NO_CALL, REPEAT, Found, known, object_in, text_in, time_in
from promptgauge.logs.checks import account_for
from promptgauge.logs.transcripts.base import Transcript

_TOKENS = {
    **dict.fromkeys(("input", "prompt", "input_tokens", "input_token_count"), "input_tokens"),
    **dict.fromkeys(("output", "candidates", "output_tokens", "output_token_count"), "output_tokens"),
    **dict.fromkeys(("cached", "cached_content_token_count"), "cache_read_tokens"),
    **dict.fromkeys(("thoughts", "thoughts_token_count"), "reasoning_tokens"),
    **dict.fromkeys(("tool", "tool_token_count"), "tool_tokens"),
    **dict.fromkeys(("total", "total_tokens", "total_token_count"), "total"),
    "api": FREE,
}


class GeminiCli(Transcript):
    """A session as one object, or as lines of which a later one with the same id replaces an earlier."""

    TITLE = "Gemini CLI session"
    NOT_USAGE = ("stats",)

    def start(self) -> None:
        self._session: str | None = None
        self._conversation: str | None = None
        self._history = History(None, [])
        self._steps: dict[str | None, History] = {}  # by the message's id
        self._calls: dict[str | None, Exchange] = {}
        if self.path and (chats := next((one for one in self.path.parents if one.name == "chats"), None)):
            if chats != self.path.parent:  # a sub-agent's file is in a folder named after its parent
                self._conversation = self.path.parent.name
            with suppress(OSError, ValueError):
                self.works_in((chats.parent / ".project_root").read_text(encoding="utf-8").strip())

    @staticmethod
    def recognises(record: Json) -> bool:
        if {"sessionId", "projectHash"} <= record.keys() or record.keys() == {"$set"}:
            return True
        if _sums_by_model(record) or (record.get("type") == "init" and {"session_id", "timestamp"} <= record.keys()):
            return True
        is_user = record.get("type") == "user" and record.keys() <= {
            "id",
            "timestamp",
            "type",
            "content",
            "displayContent",
        }
        return {"id", "timestamp"} <= record.keys() and (is_user or record.get("type") == "gemini")

    def read(self, record: Json) -> Iterator[Found]:
        if sums := _sums_by_model(record):
            yield from self._sums(record, sums)
        elif record.get("type") == "init":
            self._session = text_in(record, "session_id")
            yield NO_CALL
        elif "type" in record:
            yield from self._message(record)
        else:
            fields = object_in(record.get("$set", record))
            self._session = text_in(fields, "sessionId") or self._session
            messages = dicts_in(fields.get("messages"))
            for message in messages:
                try:
                    yield from self._message(message)
                except InputError as error:
                    yield error
            if not messages:
                yield NO_CALL

    def _message(self, message: Json) -> Iterator[Found]:
        message_id, parts = text_in(message, "id"), _parts(message.get("content"))
        if message_id is None or message_id not in self._steps:
            self._history = self._steps[message_id] = History(self._history, [])
        step = self._steps[message_id]
        if message.get("type") != "gemini":
            if message.get("type") == "user" and parts:
                self.asked(self._session, parts)
                step.added[:] = [{"role": "user", "parts": parts}]
                if "functionResponse" in parts[0] and step.earlier:  # newer versions repeat the results here
                    del step.earlier.added[1:]
            yield NO_CALL
            return
        tools = dicts_in(message.get("toolCalls"))
        if not any("functionCall" in part for part in parts):
            parts += [{"functionCall": {"name": tool.get("name"), "args": tool.get("args")}} for tool in tools]
        turns = {"model": parts, "user": [part for tool in tools for part in dicts_in(tool.get("result"))]}
        step.added[:] = [{"role": role, "parts": own} for role, own in turns.items() if own]
        if not message.get("tokens"):
            self.passed_over.append(message)
            yield NO_CALL
            return
        model = text_in(message, "model")
        response = _response(object_in(message["tokens"]), model)
        if message_id and message_id in self._calls:
            self._calls[message_id].response = response
            yield REPEAT
            return
        call = Exchange(
            body={"model": model, "contents": []},
            history=step.earlier,
            response=response,
            id=message_id,
            model=model,
            time=time_in(message, "timestamp"),
            run=self._session,
            conversation=self._conversation,
        )
        self._calls[message_id] = self.hold(call, message)

    def _sums(self, record: Json, sums: Json) -> Iterator[Exchange]:
        """Read the end of a headless run, which has each model's sums and no single call."""
        for model, figures in sums.items():
            requests = object_in(object_in(figures).get("api")).get("totalRequests")
            yield Exchange(
                response=_response(object_in(object_in(figures).get("tokens", figures)), model),
                time=time_in(record, "timestamp"),
                run=text_in(record, "session_id") or self._session,
                stated={"requests": requests},
            )


class QwenCode(Transcript):
    """Lines like Claude Code's. A line of telemetry reports each call, and the answer's line then repeats it."""

    TITLE = "Qwen Code transcript"
    NOT_USAGE = ("toolCallResult", "info")

    def start(self) -> None:
        self._history = History(None, [])
        self._unanswered: dict[int | None, Exchange] = {}  # calls known only from telemetry, by their input

    @staticmethod
    def recognises(record: Json) -> bool:
        is_own = "systemPayload" in record or "parts" in object_in(record.get("message"))
        return is_own and {"uuid", "sessionId"} <= record.keys()

    def read(self, record: Json) -> Iterator[Found]:
        self.works_in(record.get("cwd"))
        payload, message = object_in(record.get("systemPayload")), object_in(record.get("message"))
        event, before = object_in(payload.get("uiEvent")), self._history
        if compacted := dicts_in(payload.get("compressedHistory")):
            self._history = History(None, compacted)
        elif parts := [part for part in dicts_in(message.get("parts")) if not part.get("thought")]:
            self._history = History(before, [{"role": message.get("role"), "parts": parts}])
            if record.get("type") == "user":
                self.asked(text_in(record, "sessionId"), parts)
        if str(event.get("event.name")).endswith("api_response"):
            figures = {name: figure for name, figure in event.items() if "token" in name}
            call = self._call(record, _response(figures, text_in(event, "model")), text_in(event, "response_id"))
            self._unanswered[(call.response or Response()).usage.input_tokens] = call
        elif record.get("usageMetadata"):
            response = read_response(known({"usageMetadata": record["usageMetadata"], "model": record.get("model")}))
            if reported := self._unanswered.pop(response.usage.input_tokens, None):
                reported.response = response if response.usage != Usage() else reported.response
                account_for(reported, record, self.NOT_USAGE)
                yield REPEAT
            call = reported or self._call(record, response, None)
            call.body, call.history = {"model": call.model, "contents": []}, before
        else:
            yield NO_CALL

    def _call(self, record: Json, response: Response, response_id: str | None) -> Exchange:
        call = Exchange(
            response=response,
            id=response_id or text_in(record, "uuid"),
            model=response.model,
            time=time_in(record, "timestamp"),
            run=text_in(record, "sessionId"),
        )
        return self.hold(call, record)


def _sums_by_model(record: Json) -> Json:
    is_end = record.get("type") == "result" or "response" in record
    return object_in(object_in(record.get("stats")).get("models")) if is_end and "usage" not in record else {}


def _response(tokens: Json, model: str | None) -> Response:
    return to_response(add_parts(read_figures(tokens, _TOKENS)) | {"model": model})


def _parts(content: Any) -> list[Json]:
    return [{"text": content}] if content and isinstance(content, str) else dicts_in(content)
