"""From a request and what came back to the columns of a row. No text of either is kept."""

from collections.abc import Sequence
from typing import Any

from promptgauge.apis.responses.bodies import ERROR_CHARACTERS
from promptgauge.apis.responses.captured import billed_columns
from promptgauge.apis.responses.captured import stored_response as stored_response
from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog.calibration import Calibration
from promptgauge.catalog.logged_names import known_model, model_name
from promptgauge.core.parts import Part
from promptgauge.core.schema import Row
from promptgauge.counting import Breakdown, count
from promptgauge.counting.breakdown import sum_by_component
from promptgauge.counting.calibrated import dominant_content
from promptgauge.inputs import read_request
from promptgauge.inputs.rejections import read_rejection

_WITH_RESULTS = ("history", "passages")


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


def request_columns(
    request: Any,
    model: str | None = None,
    *,
    passages: Sequence[str] | None = None,
    calibration: Calibration | None = None,
) -> Row:
    """Our count of a request or a fit's result, for the `model` that answered. Raises InputError if unreadable."""
    if hasattr(request, "breakdown"):
        names = name_columns(request.breakdown.model, model)
        return {**names, **_count_columns(request.breakdown), "dropped_passages": request.dropped_passages}
    request = read_request(request)
    names = name_columns(request.model, model)
    known = known_model(names["model"])
    if known is None:
        return {**names, "message_count": len(request.messages), "max_output": request.max_output}
    return {**names, **_count_columns(count(request, known, passages=passages, calibration=calibration))}


def _count_columns(breakdown: Breakdown) -> Row:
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
