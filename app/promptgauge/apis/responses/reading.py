"""Whatever came back from a call, read into one `Response`."""

import json
from typing import Any

from promptgauge.apis.responses.bodies import ERROR_CHARACTERS, body_facts
from promptgauge.apis.responses.captured import OBJECT, read_saved
from promptgauge.apis.responses.frameworks import read_result
from promptgauge.apis.responses.reported import to_response
from promptgauge.apis.streams.signals import fields
from promptgauge.apis.streams.transcript import fold
from promptgauge.core.response import Response, Usage


def read_response(source: Any) -> Response:
    """Read a body, an SDK's or a framework's object, bare usage, a whole stream as text or events, or an error.

    What has none of these gives an empty `Response`. Raises InputError for a usage figure that is not a count.
    """
    if isinstance(source, Response):
        return source
    if isinstance(source, Usage):
        return Response(usage=source)
    if isinstance(source, BaseException):
        return Response(error=str(source)[:ERROR_CHARACTERS] or type(source).__name__)
    if isinstance(source, str | bytes | bytearray):
        return _read_text(source if isinstance(source, str) else source.decode(errors="replace"))
    if isinstance(source, list | tuple):
        return fold(source).response
    if isinstance(source, dict) and source.get("object") == OBJECT:
        return read_saved(source)
    result = read_result(source)
    if result is not None:
        return result
    if hasattr(source, "model_dump"):
        source = source.model_dump(mode="json", warnings=False)
    return to_response(body_facts(fields(source)))


def _read_text(text: str) -> Response:
    """Read text as an answer or a stream, or failing those as an error's message."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        stream = fold([text])
        if stream.api:
            return stream.response
    else:
        response = read_response(parsed) if isinstance(parsed, dict | list) else Response()
        if response.usage != Usage() or response.is_pending:
            return response
    return Response(error=text[:ERROR_CHARACTERS] or "an error with no message")
