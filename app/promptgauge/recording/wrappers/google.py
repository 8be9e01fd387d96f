"""Logging a google-genai client.

Its `models` and `chats` call through one inner object, which a copy of the client has a logging stand-in for. Its
`interactions` have their own way to send a request, which is wrapped.
"""

import json
import re
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import aclosing, closing, contextmanager
from functools import cache, cached_property, partial
from itertools import chain, islice
from typing import Any

from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.recording.background import logging_call
from promptgauge.recording.wrappers.body import tap
from promptgauge.recording.wrappers.call import LoggedCall, LogSettings, Sent, send, send_async

_GENERATE = re.compile(r"([^/:]+):(?:generateContent|streamGenerateContent)(?:\?|$)")
_EMBED = re.compile(r"([^/:]+):(?:embedContent|batchEmbedContents)(?:\?|$)|([^/:]*-embedding-[^/:]*):predict(?:\?|$)")
_FETCH = re.compile(r"GET .*/interactions/[^/]+|POST .*/interactions/[^/]+[/:]cancel")


def recognises(client: Any) -> bool:
    return hasattr(client, "_api_client") and hasattr(type(client), "chats")


def address(client: Any) -> str:
    """Give the address that the client calls."""
    return str(client._api_client._http_options.base_url)


def host_columns(client: Any) -> Row:
    """Give no columns, since the address and the model's name say who serves it."""
    return {}


def logged_copy(client: Any, settings: LogSettings) -> Any:
    """Copy a `Client`, or its `aio`."""
    original = vars(client).get("_original", client)
    settings = settings._replace(address=address(original))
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
        def attempt(call: LoggedCall) -> Sent:
            with _receiving(call) as keep:
                return Sent(keep(self._api.request(method, path, _body_for(call, body), *args, **kwargs)))

        call = self._call(path, body)
        return send(call, attempt) if call else self._api.request(method, path, body, *args, **kwargs)

    async def async_request(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Any:
        async def attempt(call: LoggedCall) -> Sent:
            with _receiving(call) as keep:
                return Sent(keep(await self._api.async_request(method, path, _body_for(call, body), *args, **kwargs)))

        call = self._call(path, body)
        return await (
            send_async(call, attempt) if call else self._api.async_request(method, path, body, *args, **kwargs)
        )

    def request_streamed(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Iterator[Any]:
        def chunks(call: LoggedCall) -> Generator[Any, None, None]:
            got = self._api.request_streamed(method, path, _body_for(call, body), *args, **kwargs)
            with _receiving(call, is_stream=True) as keep, closing(got):
                first = [*islice(got, 1)]
                yield None
                yield from map(keep, chain(first, got))

        def attempt(call: LoggedCall) -> Sent:
            opened = chunks(call)
            next(opened)  # the request is sent now, and its refusal raised here
            return Sent(opened)

        call = self._call(path, body, is_stream=True)
        yield from send(call, attempt) if call else self._api.request_streamed(method, path, body, *args, **kwargs)

    async def async_request_streamed(self, method: str, path: str, body: Json, *args: Any, **kwargs: Any) -> Any:
        request = partial(self._api.async_request_streamed, method, path)

        async def chunks(call: LoggedCall) -> AsyncGenerator[Any, None]:
            with _receiving(call, is_stream=True) as keep:
                async with aclosing(await request(_body_for(call, body), *args, **kwargs)) as got:
                    yield None
                    async for chunk in got:
                        yield keep(chunk)

        async def attempt(call: LoggedCall) -> Sent:
            opened = chunks(call)
            await anext(opened)  # the request is sent now, and its refusal raised here, as without logging
            return Sent(opened)

        call = self._call(path, body, is_stream=True)
        return await (send_async(call, attempt) if call else request(body, *args, **kwargs))

    def _call(self, path: str, body: Json, *, is_stream: bool = False) -> LoggedCall | None:
        """Begin logging a call. None for a call that is not to a model."""
        with logging_call(self._settings.log):
            if named := _GENERATE.search(path) or _EMBED.search(path):
                sent = {key: value for key, value in body.items() if not key.startswith("_")}  # those make the address
                if "instances" in sent:  # Vertex's own form for embeddings
                    sent = {"input": [each.get("content", "") for each in sent["instances"]]}
                request = {"model": named[1] or named[2], **sent}
                return LoggedCall(self._settings, request, is_stream=is_stream, is_embedding=named.re is _EMBED)
        return None


def _body_for(call: LoggedCall, body: Json) -> Json:
    """Put what was fitted into the SDK's body, which leaves the model to the address."""
    if call.changed is None:
        return body
    fitted = {key: value for key, value in call.changed.items() if key != "model"}
    return {key: value for key, value in body.items() if key.startswith("_")} | fitted


@contextmanager
def _receiving(call: LoggedCall, *, is_stream: bool = False) -> Iterator[Callable[[Any], Any]]:
    """Give a function to pass each reply through. The call is logged when the context ends, however it does."""
    received, error = bytearray(), None

    def keep(reply: Any) -> Any:
        with logging_call(call.settings.log):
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
    request: Any = getattr(resource, "do_request", None)
    request_async: Any = getattr(resource, "do_request_async", None)

    def do_request(**given: Any) -> Any:
        def attempt(call: LoggedCall) -> Sent:
            with call:
                return _tapped(call, request(**_arguments_for(call, given)))

        call = _interaction(given, settings)
        return send(call, attempt) if call else request(**given)

    async def do_request_async(**given: Any) -> Any:
        async def attempt(call: LoggedCall) -> Sent:
            with call:
                return _tapped(call, await request_async(**_arguments_for(call, given)))

        call = _interaction(given, settings)
        return await (send_async(call, attempt) if call else request_async(**given))

    resource.do_request, resource.do_request_async = do_request, do_request_async


def _interaction(given: Json, settings: LogSettings) -> LoggedCall | None:
    with logging_call(settings.log):
        request = given["request"]
        if request.method == "POST" and request.url.path.endswith("/interactions"):
            body = json.loads(request.content)
            return LoggedCall(settings, body, is_stream=bool(body.get("stream")))
        if _FETCH.fullmatch(f"{request.method} {request.url.path}"):
            return LoggedCall(settings, None, is_stream=request.url.params.get("stream") == "true")
    return None


def _arguments_for(call: LoggedCall, given: Json) -> Json:
    if call.changed is None:
        return given
    old = given["request"]
    headers = [(name, value) for name, value in old.headers.raw if name.lower() != b"content-length"]
    new = type(old)(old.method, old.url, headers=headers, json=call.changed, extensions=old.extensions)
    return given | {"request": new}


def _tapped(call: LoggedCall, response: Any) -> Sent:
    with logging_call(call.settings.log):
        tap(response, call.received)
    return Sent(response, response)
