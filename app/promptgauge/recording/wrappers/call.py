"""One call of a logged client. A fault in logging it is a warning, and the call goes on."""

import copy
import json
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, Self

from anyio import to_thread

from promptgauge.apis.responses.bodies import ERROR_CHARACTERS
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.core.values import now
from promptgauge.recording.background import Streamed, logging_call, snapshot, submit
from promptgauge.recording.recorder import CountColumns, Recorder
from promptgauge.recording.wrappers import body as bodies
from promptgauge.recording.wrappers.fitter import Prepared, RequestFitter

_VECTOR = re.compile(rb'"(?:embedding|values)":\s*(?:\[[^\]]*\]|"[^"]*")')


class LogSettings(NamedTuple):
    log: Recorder
    columns: Row  # labels, and what else the caller said of every call
    passages: Sequence[str] | None = None
    capture: Path | None = None
    fit: dict[str, Any] | None = None  # its keywords, if requests are fitted
    address: str = ""


class LoggedCall:
    """One sending of a request. As a context, it logs the error that this raises.

    `request` is None for fetching an earlier call's result.
    """

    def __init__(
        self, settings: LogSettings, request: Json | None, *, is_stream: bool = False, is_embedding: bool = False
    ) -> None:
        self.settings, self.is_embedding = settings, is_embedding
        self.changed: Json | None = None  # the body to send in place of the caller's
        self.unparsed: Any = None  # an answer that was given and billed, whatever the SDK then makes of it
        self._request, self._is_stream = request, is_stream
        self._sent = None if request is None else snapshot(request)
        self._fitter: RequestFitter | None = None
        self._count: CountColumns | None = (lambda _: {}) if is_embedding and _holds_token_ids(request) else None
        self._time, self._process = now(), os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and self._sent is not None:
            self.answered(self.unparsed or error)

    def new_fitter(self) -> RequestFitter | None:
        """Give the fitter for this call's request, if it is to be fitted. Raises InputError if it cannot be."""
        log, _, passages, _, keywords, address = self.settings
        if keywords is None or self._request is None or self.is_embedding:
            return None
        return RequestFitter(self._request, {"passages": passages, **keywords}, log.home, address)

    def fitted(self, fitter: RequestFitter, prepared: Prepared) -> "LoggedCall":
        """Give the call that sends what a fitter prepared."""
        call = copy.copy(self)
        call.changed, call._count, call._fitter, call._time = prepared.changed, prepared.columns, fitter, now()
        if prepared.changed is not None:
            call._sent = snapshot(prepared.changed)
        return call

    def answered(self, response: Any, error: BaseException | None = None) -> None:
        """Log what came back, in any form that `read_response` reads."""
        if os.getpid() != self._process:  # a stream that was open at a fork is the parent's to log
            return
        log, columns, passages, capture, _, address = self.settings
        is_fetched = self._sent is None
        with logging_call(log):
            if self.is_embedding and not isinstance(response, BaseException | None):
                response = _embedding_usage(response)
            read = submit(
                log,
                self._sent,
                response,
                passages=passages,
                error=error,
                capture=capture,
                is_fetched=is_fetched,
                address=address,
                count=self._count,
                **(columns if is_fetched else {**columns, "time": self._time}),
            )
            if self._fitter and read and read.error:
                self._fitter.learn_from(read.error[:ERROR_CHARACTERS])

    def received(self, body: bytearray, error: BaseException | None) -> None:
        """Log a body as it came over the wire, and what broke it off, if anything did."""
        with logging_call(self.settings.log):
            is_events = self._is_stream and not body.startswith(b"{")  # a refusal is plain JSON
            content = _VECTOR.sub(b'"vector":null', body) if self.is_embedding else body  # which are slow to parse
            self.answered(Streamed(body) if is_events else _parsed(content), error)


class Sent(NamedTuple):
    result: Any  # for the caller
    unread: Any = None  # the HTTP response, if the SDK has yet to read it


def send(call: LoggedCall, attempt: Callable[[LoggedCall], Sent]) -> Any:
    """Make a call by `attempt`. One that is fitted, and rejected for its length, is fitted and sent once more."""
    fitter = call.new_fitter()
    if fitter is None:
        return attempt(call).result
    prepared = fitter.without_counting() or fitter.fit()
    try:
        result, unread = attempt(call.fitted(fitter, prepared))
    except Exception as error:
        if not (shorter := _refit(fitter, error)):
            raise
    else:
        if not (bodies.may_refuse(unread) and (shorter := _refit(fitter, _error_in(bodies.peek(unread))))):
            return result
        unread.close()
    return attempt(call.fitted(fitter, shorter)).result


async def send_async(call: LoggedCall, attempt: Callable[[LoggedCall], Awaitable[Sent]]) -> Any:
    """As `send`. Counting goes to a thread, so that the event loop runs meanwhile."""
    fitter = call.new_fitter()
    if fitter is None:
        return (await attempt(call)).result
    prepared = fitter.without_counting() or await to_thread.run_sync(fitter.fit)
    try:
        result, unread = await attempt(call.fitted(fitter, prepared))
    except Exception as error:
        if not (shorter := await to_thread.run_sync(_refit, fitter, error)):
            raise
    else:
        refusal = _error_in(await bodies.peek_async(unread)) if bodies.may_refuse(unread) else None
        if not (refusal and (shorter := await to_thread.run_sync(_refit, fitter, refusal))):
            return result
        await unread.aclose()
    return (await attempt(call.fitted(fitter, shorter))).result


def _refit(fitter: RequestFitter, error: Exception | str | None) -> Prepared | None:
    """Where no shorter request can be made, the caller gets the provider's own error."""
    try:
        return fitter.refit(str(error)[:ERROR_CHARACTERS]) if error else None
    except InputError as why:
        if isinstance(error, Exception):
            error.add_note(f"promptgauge could not fit the request to this limit. {why}")
        return None


def _error_in(start: bytes) -> str | None:
    try:
        return read_response(start).error if b"error" in start else None
    except InputError:
        return None


def _parsed(body: bytes | bytearray) -> Any:
    try:
        return json.loads(body)
    except ValueError:  # the caller did not read it all
        return None


def _embedding_usage(answer: Any) -> Any:
    """Read an embeddings answer without its vectors. Vertex gives each input's tokens apart."""
    if hasattr(answer, "model_dump"):
        answer = answer.model_dump(mode="json", exclude={"data"}, warnings=False)
    if "predictions" in answer:
        tokens = [each["embeddings"]["statistics"]["token_count"] for each in answer["predictions"]]
        answer = {"input_tokens": round(sum(tokens))}
    return read_response(answer)


def _holds_token_ids(request: Json | None) -> bool:
    inputs = (request or {}).get("input")
    return isinstance(inputs, list) and bool(inputs) and not isinstance(inputs[0], str | dict)
