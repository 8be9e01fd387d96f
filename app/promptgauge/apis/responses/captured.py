"""Responses as promptgauge saves them."""

import json
from dataclasses import replace
from typing import Any

from promptgauge.apis.responses.reported import read_figures, to_usage
from promptgauge.apis.streams.signals import each, fields, string
from promptgauge.core.request import Json
from promptgauge.core.response import USAGE_UNITS, Iteration, Response, Usage
from promptgauge.core.schema import Row
from promptgauge.core.times import read_time

OBJECT = "promptgauge.response"

_TEXTS = ("id", "model", "provider", "service_tier", "region", "stop_reason", "error", "cache_miss_reason")
_OWN_NAMES = {name: name for name in USAGE_UNITS}


def write_response(response: Response) -> Json:
    """Write a response as JSON from which `read_response` gets all that its price depends on."""
    body = {
        "object": OBJECT,
        **{name: getattr(response, name) for name in _TEXTS},
        "time": response.time and response.time.isoformat(),
        "iterations": write_iterations(response.iterations),
        "unread": list(response.unread),
        "stated_cost_usd": response.stated_cost_usd,
    }
    return {name: value for name, value in body.items() if value not in (None, [])} | {
        "usage": response.usage.reported()
    }


def read_saved(body: Json) -> Response:
    """Read what `write_response` wrote."""
    unread, stated = body.get("unread"), body.get("stated_cost_usd")
    texts: dict[str, Any] = {name: string(body, name) or None for name in _TEXTS}
    response = Response(
        **texts,
        usage=_usage(fields(body.get("usage"))),
        iterations=read_iterations(body.get("iterations")),
        unread=tuple(map(str, unread)) if isinstance(unread, list) else (),
        stated_cost_usd=stated if isinstance(stated, int | float) else None,
    )
    try:
        return replace(response, time=read_time(body.get("time")))
    except ValueError:
        return response


def billed_columns(response: Response) -> Row:
    """Give the usage table's columns that say what is billed."""
    row: Row = {
        **response.usage.reported(),
        "unreported": response.usage.input_tokens is None,
        "service_tier": response.service_tier,
        "batch": response.service_tier == "batch",
    }
    rare = {"provider": response.provider, "region": response.region, "logged_cost_usd": response.stated_cost_usd}
    row |= {name: value for name, value in rare.items() if value is not None}
    if response.unread:
        row["unread_usage"] = ", ".join(response.unread)
    if response.iterations:
        row["iterations"] = json.dumps(write_iterations(response.iterations), separators=(",", ":"))
    return row


def stored_response(row: Row) -> Response:
    """Rebuild from a row's columns all that its price depends on."""
    unread = [row["unread_usage"]] if row.get("unread_usage") else []
    try:
        iterations = read_iterations(json.loads(row.get("iterations") or "[]"))
    except (ValueError, RecursionError):  # an export that was edited
        iterations, unread = (), [*unread, "iterations"]
    return Response(
        model=row.get("model"),
        provider=row.get("provider"),
        usage=Usage(**{name: row.get(name) for name in USAGE_UNITS}),
        iterations=iterations,
        unread=tuple(unread),
        service_tier=row.get("service_tier"),
        region=row.get("region"),
        stated_cost_usd=row.get("logged_cost_usd"),
    )


def write_iterations(iterations: tuple[Iteration, ...]) -> list[Json]:
    """Write iterations as JSON values."""
    return [{"kind": it.kind, "model": it.model, **it.usage.reported()} for it in iterations]


def read_iterations(saved: Any) -> tuple[Iteration, ...]:
    """Read what `write_iterations` wrote. Raises InputError for a figure that is not a count."""
    return tuple(Iteration(string(it, "kind"), string(it, "model") or None, _usage(it)) for it in each(saved))


def _usage(figures: Json) -> Usage:
    return to_usage(read_figures(figures, _OWN_NAMES))
