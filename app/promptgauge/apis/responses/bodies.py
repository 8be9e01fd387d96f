"""A response's body, read by the API that sent it.

Gateways put one API's usage in another's body, so the two are recognised apart.
"""

from contextlib import suppress
from functools import cache
from typing import Protocol, cast

from promptgauge import apis
from promptgauge.apis.openai_chat import response as openai_chat
from promptgauge.apis.responses.reported import Facts, read_figures
from promptgauge.apis.streams.signals import fields, first, string
from promptgauge.core.request import Json
from promptgauge.core.times import read_time

USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata")
ERROR_CHARACTERS = 20_000


class ResponseFormat(Protocol):
    """The module `response` in an API's folder."""

    def recognises(self, body: Json) -> bool: ...
    def describe(self, body: Json) -> Facts: ...  # all but the usage
    def recognises_usage(self, usage: Json) -> bool: ...
    def read_usage(self, usage: Json) -> Facts: ...


@cache
def _readers() -> tuple[ResponseFormat, ...]:
    """List the readers in order. The first that recognises something reads it."""
    return cast(tuple[ResponseFormat, ...], tuple(apis.modules_named("response").values()))


def body_facts(body: Json) -> Facts:
    """Read a whole body, or a bare usage object."""
    usage = fields(first(body, *USAGE_KEYS))
    if usage:
        return joined(describe(body), usage_facts(usage) or read_figures(usage, {}))
    reported = usage_facts({key: value for key, value in body.items() if key != "request"})
    if "unread" in reported and not body.keys().isdisjoint(("id", "model", "request")):
        # The figures stand among a record's other fields, whose numbers are not usage.
        reported["unread"] = tuple(path for path in reported["unread"] if "token" in path.partition(".")[0].lower())
    return joined(describe(body), reported)


def describe(body: Json) -> Facts:
    """Read all but the usage: what most APIs spell alike, then what this one spells its own way."""
    facts = {
        "id": body.get("id"),
        "model": body.get("model"),
        "time": first(body, "created", "created_at"),
        "service_tier": string(body, "service_tier"),
    }
    error = body if body.get("object") == "error" else body.get("error")  # vLLM and Mistral don't nest theirs
    if error:
        facts["error"] = str(error)[:ERROR_CHARACTERS]
    facts |= next((api for api in _readers() if api.recognises(body)), openai_chat).describe(body)
    for name in ("id", "model"):
        facts[name] = str(facts[name]) if isinstance(facts[name], str | int) else None
    time = facts.pop("time")
    if time is not None:
        with suppress(ValueError):  # some hosts put 0 here
            facts["time"] = read_time(time)
    return facts


def usage_facts(usage: Json) -> Facts:
    """Read a usage object. Raises InputError for a figure that is not a count."""
    for api in _readers():
        if api.recognises_usage(usage):
            return api.read_usage(usage)
    return {}


def joined(described: Facts, reported: Facts) -> Facts:
    """Put a body's facts and its usage's together. Where both speak, the usage is right."""
    facts = described | {name: value for name, value in reported.items() if value is not None and value != ""}
    if "unread" in described:
        facts["unread"] = (*described["unread"], *reported.get("unread", ()))
    return facts
