"""From a request and what came back to the columns of a row. No text of either is kept."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from promptgauge.apis.responses.bodies import ERROR_CHARACTERS
from promptgauge.apis.responses.captured import billed_columns
from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog import names
from promptgauge.catalog.calibration import Calibration
from promptgauge.catalog.logged_names import known_model, model_name, provider_at
from promptgauge.catalog.price_lists import SELF_HOSTED
from promptgauge.core.parts import Part
from promptgauge.core.schema import Row
from promptgauge.counting import Breakdown, count
from promptgauge.counting.breakdown import sum_by_component
from promptgauge.counting.calibrated import dominant_content
from promptgauge.inputs import read_request
from promptgauge.inputs.rejections import read_rejection

_WITH_RESULTS = ("history", "passages")

host_at = lru_cache(maxsize=256)(provider_at)


def response_columns(response: Any, requested: str | None = None) -> Row:
    """Give the columns of a `Response`, or of whatever `read_response` reads. `requested` is the request's model."""
    response = read_response(response)
    row = {
        "id": response.id,
        **name_columns(requested, response.model),
        "time": response.time,
        "stop_reason": response.stop_reason,
        "status": "ok",
        **billed_columns(response),
    }
    return row | error_columns(response.error) if response.error else row


def error_columns(error: Any) -> Row:
    """Give the columns of a call that failed. The error's words are not kept, as they may quote the prompt."""
    rejection = read_rejection(str(error)[:ERROR_CHARACTERS])
    if rejection is None:
        return {"status": "error", "error_kind": "other", "unreported": False}
    return {"status": "error", "error_kind": rejection.kind, "rejected_tokens": rejection.counted, "unreported": False}


def name_columns(requested: Any, answered: Any) -> Row:
    """Give the model's name, and the requested one where that differs."""
    name = model_name(requested, answered)
    is_other = isinstance(requested, str) and requested != name
    return {"model": name, "requested_model": requested} if is_other else {"model": name}


def host_columns(address: str, row: Row) -> Row:
    """Say who served a row's call, and where, by the address that it went to.

    At no known seller's address, a closed model is behind a gateway and has its maker's price. Any other is taken to
    run there, unless its name shows a host, since a public host's rate would be a guess.
    """
    provider, region = host_at(address)
    if provider is None and "provider" not in row:
        logged = [row[column] for column in ("model", "requested_model") if column in row]
        if logged and all(map(_may_be_self_hosted, logged)):
            provider = SELF_HOSTED
    return {name: value for name, value in (("provider", provider), ("region", region)) if value}


@lru_cache(maxsize=256)
def _may_be_self_hosted(name: str) -> bool:
    model = known_model(name)
    return (model is None or model.open_weights) and not names.split(name).host


def request_columns(
    request: Any,
    model: str | None = None,
    *,
    passages: Sequence[str] | None = None,
    calibration: Calibration | None = None,
) -> Row:
    """Our count of a request or a fit's result, for the `model` that answered. Raises InputError if unreadable."""
    if hasattr(request, "breakdown"):
        named = name_columns(request.breakdown.model, model)
        return {**named, **count_columns(request.breakdown), **cut_columns(request)}
    request = read_request(request)
    named = name_columns(request.model, model)
    known = known_model(named["model"])
    if known is None:
        return {**named, "message_count": len(request.messages), "max_output": request.max_output}
    return {**named, **count_columns(count(request, known, passages=passages, calibration=calibration))}


def cut_columns(fitted: Any) -> Row:
    """Give the columns that say what a fit cut."""
    cut = sum(each.tokens for each in fitted.dropped)
    return {"dropped_passages": fitted.dropped_passages, "passage_coverage": fitted.coverage, "cut_tokens": cut}


def uncut_columns(breakdown: Breakdown) -> Row:
    """Give the columns of a request that was to be fitted, and went whole."""
    columns = count_columns(breakdown)
    return columns | {
        "dropped_passages": 0,
        "cut_tokens": 0,
        "passage_coverage": 1 if columns["passages_tokens"] else None,
    }


def count_columns(breakdown: Breakdown) -> Row:
    """Give the columns of our count, and of the limits that it was judged against."""
    basis = breakdown.basis
    content = dominant_content(basis.local_parts)
    return {
        **{f"{component}_tokens": tokens for component, tokens in sum_by_component(basis.local_parts).items()},
        "tool_result_tokens": sum(
            part.tokens for part in basis.local_parts if _is_tool_result(part) and part.component in _WITH_RESULTS
        ),
        "language": content.language,
        "content_type": content.kind,
        "message_count": len(basis.request.messages),
        "tool_count": len(basis.request.tools),
        "passage_count": sum(part.component == "passages" for part in basis.local_parts),
        "method": basis.local_method,
        "open_range": breakdown.high is None or bool(basis.request.unseen),
        "tokenizer_version": basis.tokenizer_version,
        "estimated_tokens": basis.unconfirmed_total,
        "context_limit": basis.limits.window,
        "input_room": None if breakdown.room is None else max(breakdown.room, 0),
        "max_output": basis.limits.reserve or None,
    }


def _is_tool_result(part: Part) -> bool:
    return part.kind == "tool_result" or part.result is not None
