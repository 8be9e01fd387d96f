"""Logging a google-genai client.

Its `models` and `chats` call through one inner object, which a copy of the client has a logging stand-in for. Its
`interactions` have their own way to send a request, which is wrapped.
"""

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from functools import cache, cached_property
from typing import Any

from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.recording.background import logging_call
from promptgauge.recording.wrappers.body import tap
from promptgauge.recording.wrappers.call import LoggedCall, LogSettings

_GENERATE = re.compile(r"([^/:]+):(?:generateContent|streamGenerateContent)(?:\?|$)")
_FETCH = re.compile(r"GET .*/interactions/[^/]+|POST .*/interactions/[^/]+[/:]cancel")


def recognises(client: Any) -> bool:
    return hasattr(client, "_api_client") and hasattr(type(client), "chats")


def host_columns(client: Any) -> Row:
    """Give no columns, since the model's name says who serves it."""
    return {}


def logged_copy(client: Any, settings: LogSettings) -> Any:
    """Copy a `Client`, or its `aio`."""
    original = vars(client).get("_original", client)
    twin: Any = object.__new__(_logged_type(original.__class__))
    vars(twin).update(vars(original), _original=original, promptgauge_settings=settings)
    twin._models = type(original.models)(_LoggedApi(original._api_client, settings))
    if hasattr(original, "aio"):
        twin._aio = logged_copy(original.aio, settings)
    return twin


@cache
def _logged_type(kind: type) -> type:
    def interactions(self: Any) -> Any:
        resource = type(self._original.interactions)(self._api_client)
        _log_interactions(resource, self.promptgauge_settings)
        return resource

    # A client closes its connections when it is collected, and a copy shares the original's.
    return type(kind.__name__, (kind,), {"interactions": cached_property(interactions), "__del__": lambda self: None})


class _LoggedApi:
    def __init__(self, api: Any, settings: LogSettings) -> None:
        self._api, self._settings = api, settings

    def __getattr__(self, name: str) -> Any:
        return getattr(self._api, name)

    def request(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Any:
        with self._receiving(path, body) as keep:
            return keep(self._api.request(method, path, body, *args, **kwargs))

    async def async_request(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Any:
        with self._receiving(path, body) as keep:
            return keep(await self._api.async_request(method, path, body, *args, **kwargs))

    def request_streamed(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Iterator[Any]:
        chunks = self._api.request_streamed(method, path, body, *args, **kwargs)
        with self._receiving(path, body, is_stream=True) as keep, closing(chunks):
            yield from map(keep, chunks)

    async def async_request_streamed(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Any:
        async def chunks() -> AsyncIterator[Any]:
            with self._receiving(path, body, is_stream=True) as keep:
                async with aclosing(await self._api.async_request_streamed(method, path, body, *args, **kwargs)) as got:
                    yield None
                    async for chunk in got:
                        yield keep(chunk)

        opened = chunks()
        await anext(opened)  # the request is sent now, and its refusal raised here, as without logging
        return opened

    @contextmanager
    def _receiving(self, path: str, body: Json, *, is_stream: bool = False) -> Iterator[Callable[[Any], Any]]:
        """Give a function to pass each reply through. The call is logged when the context ends, however it does."""
        named = _GENERATE.search(path)
        if not named:
            yield lambda reply: reply
            return
        sent = {key: value for key, value in body.items() if not key.startswith("_")}  # those make the address
        call = LoggedCall(self._settings, {"model": named[1], **sent}, is_stream=is_stream)
        received, error = bytearray(), None

        def keep(reply: Any) -> Any:
            with logging_call(self._settings.log):
                received.extend((f"data: {reply.body}\n\n" if is_stream else reply.body).encode())
            return reply

        try:
            yield keep
        except GeneratorExit:  # the caller stopped reading
            raise
        except BaseException as raised:
            error = raised
            raise
        finally:
            call.received(received, error)


def _log_interactions(resource: Any, settings: LogSettings) -> None:
    send: Any = getattr(resource, "do_request", None)
    send_async: Any = getattr(resource, "do_request_async", None)

    def do_request(**given: Any) -> Any:
        with _interaction(given, settings) as keep:
            return keep(send(**given))

    async def do_request_async(**given: Any) -> Any:
        with _interaction(given, settings) as keep:
            return keep(await send_async(**given))

    resource.do_request, resource.do_request_async = do_request, do_request_async


@contextmanager
def _interaction(given: Json, settings: LogSettings) -> Iterator[Callable[[Any], Any]]:
    call = None
    with logging_call(settings.log):
        request = given["request"]
        if request.method == "POST" and request.url.path.endswith("/interactions"):
            body = json.loads(request.content)
            call = LoggedCall(settings, body, is_stream=bool(body.get("stream")))
        elif _FETCH.fullmatch(f"{request.method} {request.url.path}"):
            call = LoggedCall(settings, None, is_stream=request.url.params.get("stream") == "true")
    if call is None:
        yield lambda reply: reply
        return

    def keep(reply: Any) -> Any:
        with logging_call(settings.log):
            tap(reply, call.received)
        return reply

    with call:
        yield keep
