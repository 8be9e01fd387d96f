"""Logging every call of an Anthropic or OpenAI client.

All of an SDK's ways to call a model end in its client's `request`, so a copy of the client with that one method
wrapped stays the real thing: its type, namespaces, helpers and raw responses are untouched.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from promptgauge.errors import InputError

if TYPE_CHECKING:
    from promptgauge.usage import UsageLog

Client = TypeVar("Client")

_SETTINGS = "_promptgauge_logging"
_HOSTS = {"Azure": "azure", "Bedrock": "aws", "Vertex": "google"}  # by a word in the client's class name


class _Settings(NamedTuple):
    log: "UsageLog"
    labels: dict[str, Any]


def logged(
    client: Client,
    log: "UsageLog | None" = None,
    *,
    feature: str | None = None,
    customer: str | None = None,
    document: str | None = None,
    app_estimate: int | None = None,
    passages: Sequence[str] | None = None,
    provider: str | None = None,
) -> Client:
    """A copy of `client` whose calls to a model are logged in the background. It shares the client's connections.

    Given a client that is already logged, it keeps that one's log and labels and adds these, which is how to label
    one call: `logged(client, customer="acme").messages.create(...)`. The labels are those of `UsageLog.record`.
    """
    from promptgauge.usage import UsageLog

    if not (hasattr(type(client), "request") and hasattr(type(client), "with_options")):
        raise InputError(
            f"logged() takes an Anthropic or OpenAI client, not {type(client).__name__}. "
            "Log other calls with UsageLog.record."
        )
    if not isinstance(log, UsageLog | None):
        raise InputError(f"logged() takes a UsageLog after the client, not {type(log).__name__}.")
    host = next((host for word, host in _HOSTS.items() if word in type(client).__name__), None)
    before = vars(client).get(_SETTINGS) or _Settings(log or UsageLog(), {"provider": host})
    given = {
        "feature": feature,
        "customer": customer,
        "document": document,
        "app_estimate": app_estimate,
        "passages": passages,
        "provider": provider,
    }
    labels = before.labels | {name: value for name, value in given.items() if value is not None}
    return _logged_copy(client, _Settings(log or before.log, labels))


def _logged_copy(client: Client, settings: _Settings, **options: Any) -> Client:
    kind: Any = type(client)
    twin = kind.with_options(client, **options)  # the class's, which is not logged yet

    def with_options(**options: Any) -> Any:
        return _logged_copy(twin, settings, **options)

    twin.request = _logging(twin.request, settings)
    twin.copy = twin.with_options = with_options
    setattr(twin, _SETTINGS, settings)
    return cast(Client, twin)


def _logging(request: Callable[..., Any], settings: _Settings) -> Callable[..., Any]:
    from promptgauge.clients.logged_call import LoggedCall

    def logged_request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        with LoggedCall(options, *settings) as call:
            return call.answered(request(cast_to, options, *args, **kwargs))

    async def logged_async_request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        with LoggedCall(options, *settings) as call:
            return call.answered(await request(cast_to, options, *args, **kwargs))

    return logged_async_request if inspect.iscoroutinefunction(request) else logged_request
