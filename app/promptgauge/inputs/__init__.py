"""What people bring: a request in any pasted form, the passages in it, and providers' errors."""

from typing import Any

from promptgauge.apis import format_of, read_body
from promptgauge.core.bounds import plain_json
from promptgauge.core.errors import InputError, UnreadableRequestError
from promptgauge.core.request import Request
from promptgauge.inputs import pasted, wrappers


def read_request(source: Any) -> Request:
    """Read a body, a list of messages, or text or a file's bytes in any pasted form."""
    if isinstance(source, Request):
        return source
    paste = pasted.parse(source) if isinstance(source, str | bytes) else pasted.Paste(source)
    record = plain_json(paste.value)
    body, wrapper_model = wrappers.unwrap(record)
    body, error = wrappers.without_error(record, body)
    format_name = format_of(body)
    if format_name is None:
        raise InputError(
            f"This JSON is not a request: it has no messages, input or contents, only {str(list(body))[:120]}. "
            "To count it as a document, put it in a message."
        )
    try:
        request = read_body(body, format_name)
    except InputError as fault:
        if not paste.unresolved:
            raise
        missing = ", ".join(paste.unresolved[:5])
        raise UnreadableRequestError(f"{fault} The paste has no value for {missing}, and code is never run.") from None
    request.model = request.model or wrapper_model or paste.model
    request.notices += paste.notices
    request.unresolved = list(paste.unresolved)
    request.error = error or wrappers.error_among(paste.surroundings)
    return request
