"""Exchange logs, with a `request` and then a `response`, `usage` or `error`; and providers' responses as they came."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from promptgauge.apis.responses.bodies import USAGE_KEYS
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage
from promptgauge.core.schema import TYPES
from promptgauge.core.values import checked
from promptgauge.logs.base import (
    Found,
    LeftOut,
    LogFormat,
    first,
    known,
    labels_in,
    object_in,
    overlaid,
    parsed,
    text_in,
    time_in,
)
from promptgauge.logs.batches import batch_request

INBOX_MARK = "promptgauge_usage"
_STATED = ("app_estimate", "dropped_passages", "batch")
_STREAM_EVENTS = (
    *("message_start", "message_delta", "message_stop", "ping"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)
_EVENT_KEYS = {"type", "message", "index", "content_block", "delta", "usage", "context_management"}


class Exchanges(LogFormat):
    TITLE = "exchange log"

    @staticmethod
    def recognises(record: Json) -> bool:
        response = object_in(first(record, "response", "message"))
        has_request = isinstance(parsed(record.get("request")), dict | list) or {"request", "usage"} <= record.keys()
        return (has_request and not batch_request(record)) or not response.keys().isdisjoint(USAGE_KEYS)

    def read(self, record: Json) -> Iterator[Exchange]:
        response = _response_in(record)
        body = record if response is None and is_bare_request(record) else record.get("request")
        if body is None and response is None:
            raise InputError("This record has no response, usage or error.")
        yield replace(
            _labelled(record, response),
            body=body,
            id=text_in(record, "id"),
            model=text_in(record, "model"),
            provider=text_in(record, "provider"),
            time=time_in(record, "time", "timestamp", "created_at"),
            stated=known({name: record.get(name) for name in _STATED}),
        )


class Responses(LogFormat):
    TITLE = "provider responses"
    NOT_USAGE = USAGE_KEYS  # which their API's reader goes through by name

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("object") in ("chat.completion", "text_completion", "response", "interaction"):
            return True
        if isinstance(first(record, "usageMetadata", "usage_metadata"), dict) or "prompt_eval_count" in record:
            return True
        if isinstance(record.get("error"), dict):
            return record.keys() <= {"error", "type", "request_id"}
        has_answer = not record.keys().isdisjoint({"choices", "stopReason", "data", "outputs", "steps"})
        return isinstance(record.get("usage"), dict) and (record.get("type") == "message" or has_answer)

    def read(self, record: Json) -> Iterator[Exchange]:
        yield replace(_labelled(record, read_response(record)), time=time_in(record, "time"))


class StreamEvents(LogFormat):
    """Anthropic's streams with an event on each line. The first has the input, and a later one the output."""

    TITLE = "stream events"
    NOT_USAGE = ("message", "usage")  # which their API's reader goes through by name

    def __init__(self, all_records: Callable[[], Iterator[Json]], path: Path | None = None) -> None:
        super().__init__(all_records, path)
        self._events: list[Json] = []

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in _STREAM_EVENTS and record.keys() <= _EVENT_KEYS

    def read(self, record: Json) -> Iterator[Found]:
        if record["type"] == "message_start":
            yield from self.finish()
        if self._events or record["type"] == "message_start":
            self._events.append(record)
        elif "usage" in record:
            raise InputError("This event has usage, but the start of its stream is missing.")
        if len(self._events) != 1:
            yield LeftOut("that are parts of a stream")
        if record["type"] == "message_stop":
            yield from self.finish()

    def finish(self) -> Iterator[Found]:
        events, self._events = self._events, []
        try:
            yield from [Exchange(response=read_response(events))] if events else ()
        except InputError as error:
            yield error


class InboxLines(LogFormat):
    """Rows that were recorded, and counted, on another machine."""

    TITLE = "promptgauge inbox file"

    @staticmethod
    def recognises(record: Json) -> bool:
        return INBOX_MARK in record

    def read(self, record: Json) -> Iterator[Exchange]:
        if "withdraws" in record:
            raise InputError("A collector withdrew a row here, which only the inbox can do. Move the file there.")
        checked({name: record[name] for name in record.keys() & TYPES.keys()})
        yield Exchange(stated=record)


def is_bare_request(record: Json) -> bool:
    """Say whether a record is a request with nothing around it."""
    return "messages" in record or "contents" in record or {"model", "input"} <= record.keys()


def _labelled(record: Json, response: Response | None) -> Exchange:
    free = parsed(record.get("labels")) or {}
    if not isinstance(free, dict):
        raise InputError('labels should be an object, such as {"release": "1.4"}.')
    return Exchange(response=response, run=text_in(record, "run"), labels=labels_in(free, free) | labels_in(record))


def _response_in(record: Json) -> Response | None:
    """Put together what the record says came back. None if it says nothing."""
    if record.keys().isdisjoint({"response", "message", "usage", "error"}):
        beside = read_response(record)  # usage figures among the record's own fields
        return beside if beside.usage != Usage() else None
    answer = parsed(first(record, "response", "message"))
    response = read_response(answer) if isinstance(answer, dict | list) or _is_stream(answer) else Response()
    if record.get("usage") is not None:
        usage = parsed(record["usage"])
        if not isinstance(usage, dict):
            raise InputError("usage should be the object that the provider returned.")
        # The model shows whether a larger total is thinking.
        model = response.model or record.get("model") or object_in(record.get("request")).get("model")
        reported = read_response({"usage": usage, "model": model})
        response = overlaid(response, replace(reported, model=None) if reported.model == model else reported)
    if record.get("error"):
        response = replace(response, error=str(record["error"]))
    return response


def _is_stream(answer: object) -> bool:
    """Any other text there is the model's answer, which says nothing about the call."""
    return isinstance(answer, str) and answer.lstrip().startswith(("data:", "event:"))
