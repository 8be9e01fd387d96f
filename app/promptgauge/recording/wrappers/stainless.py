"""Logging a client of Anthropic's or OpenAI's SDK, which are built alike.

All of their ways to call a model end in the client's `request`, so a copy of the client with that one method wrapped
stays the real thing: its type, namespaces, helpers and raw responses are untouched.
"""

import copy
import inspect
import re
from collections.abc import Callable
from typing import Any

from promptgauge.core.bounds import is_left_out
from promptgauge.core.schema import Row
from promptgauge.recording.background import logging_call
from promptgauge.recording.wrappers.body import tap
from promptgauge.recording.wrappers.call import LoggedCall, LogSettings, Sent, send, send_async

_MODEL_PATHS = ("/v1/messages", "/chat/completions", "/responses", "/responses/compact", "/embeddings")
_FETCH = re.compile(r"get .*/responses/[^/]+|post .*/responses/[^/]+/cancel")
_HOSTS = {"Azure": "azure", "Bedrock": "aws", "Vertex": "google"}  # by a word in the client's class name


def recognises(client: Any) -> bool:
    return hasattr(type(client), "request") and hasattr(type(client), "with_options")


def address(client: Any) -> str:
    """Give the address that the client calls."""
    return str(client.base_url)


def host_columns(client: Any) -> Row:
    """Say who serves the client's calls, and where, if its class shows that whatever its address."""
    host = next((host for word, host in _HOSTS.items() if word in type(client).__name__), None)
    return {"provider": host, "region": getattr(client, "region", None) if host == "google" else None}


def logged_copy(client: Any, settings: LogSettings, **options: Any) -> Any:
    """Copy the client. Its own copies are logged too."""
    twin = type(client).with_options(client, **options)  # the class's, which is not logged yet

    def with_options(**options: Any) -> Any:
        return logged_copy(twin, settings, **options)

    twin.request = _logging(twin.request, settings._replace(address=address(twin)))
    twin.copy = twin.with_options = with_options
    twin.promptgauge_settings = settings
    return twin


def _logging(request: Callable[..., Any], settings: LogSettings) -> Callable[..., Any]:
    def logged_request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        def attempt(call: LoggedCall) -> Sent:
            with call:
                return _answered(call, request(cast_to, _options_for(call, options), *args, **kwargs))

        call = _call(options, settings, is_stream=bool(kwargs.get("stream")))
        return send(call, attempt) if call else request(cast_to, options, *args, **kwargs)

    async def logged_async_request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        async def attempt(call: LoggedCall) -> Sent:
            with call:
                return _answered(call, await request(cast_to, _options_for(call, options), *args, **kwargs))

        call = _call(options, settings, is_stream=bool(kwargs.get("stream")))
        return await (send_async(call, attempt) if call else request(cast_to, options, *args, **kwargs))

    return logged_async_request if inspect.iscoroutinefunction(request) else logged_request


def _call(options: Any, settings: LogSettings, *, is_stream: bool) -> LoggedCall | None:
    """Begin logging a call. None for a call that is not to a model."""
    with logging_call(settings.log):
        method, path = options.method.lower(), options.url.partition("?")[0]
        if _FETCH.fullmatch(f"{method} {path}"):
            return LoggedCall(settings, None, is_stream=is_stream)
        if method == "post" and path.endswith(_MODEL_PATHS):
            given = {**(options.json_data or {}), **(options.extra_json or {})}
            body = {key: value for key, value in given.items() if not is_left_out(value)}
            is_stream = is_stream or bool(body.get("stream"))
            return LoggedCall(settings, body, is_stream=is_stream, is_embedding=path.endswith("/embeddings"))
    return None


def _options_for(call: LoggedCall, options: Any) -> Any:
    """Give the SDK's options for one attempt: with the fitted body, and keeping the answer before it is parsed.

    `parse` can refuse an answer that was given and billed, as when it was cut short.
    """
    parse = options.post_parser
    if call.changed is None and not callable(parse):
        return options

    def keep_and_parse(response: Any) -> Any:
        call.unparsed = response
        return parse(response)

    options = copy.copy(options)
    if call.changed is not None:
        options.json_data, options.extra_json = call.changed, None
    if callable(parse):
        options.post_parser = keep_and_parse
    return options


def _answered(call: LoggedCall, result: Any) -> Sent:
    with logging_call(call.settings.log):
        if hasattr(result, "model_dump"):
            call.answered(result)
        else:  # a stream, a raw response, or the HTTP response itself
            response = getattr(result, "http_response", None) or getattr(result, "response", result)
            tap(response, call.received)
            return Sent(result, response)
    return Sent(result)
