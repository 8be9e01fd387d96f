"""Answering Anthropic's and OpenAI's count endpoints offline. Nothing of a request is kept."""

from http import HTTPStatus

from starlette.responses import JSONResponse

from promptgauge.apis import anthropic, openai_responses, read_body
from promptgauge.catalog.calibration import Calibration
from promptgauge.catalog.logged_names import known_model
from promptgauge.collector import bodies
from promptgauge.core.errors import InputError
from promptgauge.core.notices import of_kind
from promptgauge.core.text import well_formed
from promptgauge.counting import Breakdown, count

# Each path's API, and what its answer holds besides the count.
COUNT_PATHS = {
    "/v1/messages/count_tokens": (anthropic.NAME, {}),
    "/v1/responses/input_tokens": (openai_responses.NAME, {"object": "response.input_tokens"}),
}


def answer_count(path: str, body: bytes, calibration: Calibration | None) -> JSONResponse:
    """Count a request, and answer as its provider would. The range and the method go in headers."""
    format_name, answer = COUNT_PATHS[path]
    try:
        counted = _counted(body, format_name, calibration)
    except InputError as error:
        return _error(HTTPStatus.BAD_REQUEST, str(error), {})
    headers = {"promptgauge-method": counted.method, "promptgauge-low": str(counted.low)}
    if counted.high is None:  # a client that reads only the body would take a part for the whole
        reasons = " ".join(map(str, of_kind(counted.notices, "unseen")))
        message = f"The request has at least {counted.low:,} tokens, but cannot be counted offline. {reasons}"
        return _error(HTTPStatus.UNPROCESSABLE_ENTITY, message, headers)
    headers["promptgauge-high"] = str(counted.high)
    return JSONResponse({**answer, "input_tokens": counted.total}, headers=headers)


def _counted(body: bytes, format_name: str, calibration: Calibration | None) -> Breakdown:
    request = read_body(bodies.request_in(body), format_name)
    if not request.messages and not request.unseen:
        raise InputError("The request has no messages or input.")
    model = known_model(request.model)  # which never downloads or opens what a caller names
    if model is None:
        raise InputError("The request must name a model that `promptgauge models` lists.")
    return count(request, model, calibration=calibration)


def _error(status: HTTPStatus, message: str, headers: dict[str, str]) -> JSONResponse:
    error = {"type": "invalid_request_error", "message": well_formed(message)}
    return JSONResponse({"type": "error", "error": error}, status, headers)
