"""Calling a provider, with each way of failing turned into a plain message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from promptgauge.catalog import Model, names
from promptgauge.clients.access import TIMEOUT, Access
from promptgauge.core.errors import ProviderError
from promptgauge.core.install import MissingPackageError, explaining_missing_packages
from promptgauge.core.request import Json
from promptgauge.counting.rejected import is_named

_ANTHROPIC_VERSION = "2023-06-01"
_GATEWAY = re.compile(r"^(?:(?!arn:)[a-z_-]+[/:](?!\d))+")  # such as LiteLLM's bedrock/converse/
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance is too low|insufficient (?:credit|balance)", re.I
)


def api_name(model: Model) -> str:
    """Spell a model as its maker's API does, without a gateway's prefix or the user's own name for it."""
    bare = names.split(model.name).bare
    return bare if model.newer or bare.startswith(model.row) else model.row


def cloud_name(model: Model, requested: str | None) -> str:
    """Spell a model as Bedrock, Vertex or Foundry was asked for it, since their ids cannot be worked out."""
    name = model.name
    if requested and not names.split(name).host and is_named(model, requested):
        name = requested
    return _GATEWAY.sub("", name)


def headers(access: Access) -> dict[str, str]:
    """Write the headers that a provider needs, with the one that carries the key."""
    if access.provider == "anthropic":
        return {"anthropic-version": _ANTHROPIC_VERSION, "x-api-key": access.key or "none", **access.headers}
    if not access.key:
        return {}
    return {"x-goog-api-key": access.key} if access.provider == "gemini" else {"authorization": f"Bearer {access.key}"}


def ask(access: Access, url: str, body: Json | None = None) -> Any:
    """Post a body, or get the address where there is none, and return the reply's JSON.

    No SDK is used, as each adds headers and credentials from the environment, whatever it is given.
    """
    import httpx2

    access.check()
    with httpx2.Client(timeout=TIMEOUT, trust_env=access.environment) as client:
        response = client.request("GET" if body is None else "POST", url, json=body, headers=headers(access))
    return response.raise_for_status().json()


@contextmanager
def plain_failures(who: str, key: str = "") -> Iterator[None]:
    """Turn any failure into a `ProviderError` without the key.

    Any SDK may be inside, so failures are told apart by shape and not by class.
    """
    try:
        with explaining_missing_packages():
            yield
    except (ProviderError, MissingPackageError):
        raise
    except Exception as error:
        message = _describe(who, error)
        raise ProviderError(message.replace(key, "…") if key else message) from None


def _describe(who: str, error: Exception) -> str:
    response = getattr(error, "response", None)
    status, kind = getattr(response, "status_code", None), type(error).__name__
    if status in (401, 403):
        return f"{who} refused the key ({status}). Check that it is current and may use this model."
    if status in (400, 402, 429) and _NO_CREDIT.search(_text_of(response)):
        return f"{who} says that the account has no credit left ({status}). Check its billing: waiting won't help."
    if status == 429:
        return f"{who} is limiting the rate of requests (429). Try again in a minute."
    if status is not None and status >= 300:
        return f"{who} answered {status}{_own_words(response)}."
    if "Timeout" in kind:
        return f"{who} did not answer in time."
    if any(word in kind for word in ("Connect", "Protocol", "Proxy", "ReadError", "WriteError", "InvalidURL")):
        return f"{who} could not be reached, or hung up. Check the address and the network."
    if re.search("authentication|credential", f"{kind} {error}", re.I):
        return f"{who} needs a key or other credentials, and the client has none."
    return f"{who} gave a reply that could not be read. Check the address: a proxy or a sign-in page may have answered."


def _text_of(response: Any) -> str:
    try:
        return str(response.text)
    except Exception:  # a stream that was not read
        return ""


def _own_words(response: Any) -> str:
    try:
        body = response.json()
        return f": {str(body.get('error', body)['message'])[:300].rstrip('.')}"
    except Exception:
        return ""
