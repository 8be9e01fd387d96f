"""HTTP archives, as browsers and proxies save them. Of the headers, where keys are, only Content-Encoding is read."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.compression import decompressed
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.inputs.wrappers import is_model_path, model_in_url
from promptgauge.logs.base import LeftOut, LogFormat, object_in, parsed, text_in, time_in

_DECODERS = {"base64": base64.b64decode, "hex": bytes.fromhex}
_PACKED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")  # gzip and deflate


class HttpArchive(LogFormat):
    TITLE = "HAR file"

    @staticmethod
    def recognises(record: Json) -> bool:
        return isinstance(record.get("log"), dict) and isinstance(record["log"].get("entries"), list)

    def read(self, record: Json) -> Iterator[Exchange | LeftOut | InputError]:
        for number, entry in enumerate(dicts_in(record["log"]["entries"]), 1):
            try:
                yield _exchange(entry) or LeftOut("of traffic that is no call to a model")
            except ValueError as error:
                cause = error if isinstance(error, InputError) else "Its address or its body cannot be read."
                yield InputError(f"Entry {number}: {cause}")


def _exchange(entry: Json) -> Exchange | None:
    sent, received = object_in(entry.get("request")), object_in(entry.get("response"))
    url = str(sent.get("url"))
    if sent.get("method") == "GET":
        return None
    is_listed = sent.get("method") == "POST" and is_model_path(urlsplit(url).path)
    try:
        body, response = object_in(_text(sent, "postData")), _response(received)
    except ValueError:
        if is_listed:
            raise
        return None
    if not (response.model and response.usage.reported()):  # which shows a call at any address
        is_other_service = body and body.keys().isdisjoint({"messages", "input", "contents", "prompt"})
        if is_other_service or not is_listed:
            return None
    return Exchange(
        body=body or None,
        response=response,
        model=text_in(body, "model") or model_in_url(url),
        time=time_in(entry, "startedDateTime"),
    )


def _response(received: Json) -> Response:
    text, status = _text(received, "content"), received.get("status")
    if isinstance(status, int) and status >= 400:
        return Response(error=text or f"status {status}")
    response = read_response(text)
    # A body that was not saved, or is binary, reads as an error's message, but the call itself succeeded.
    return response if response.id or response.model or response.usage.reported() else replace(response, error=None)


def _text(message: Json, key: str) -> str:
    """Give a body's text. Recorders keep a packed one as it came, in one piece or as a list of them."""
    content = object_in(message.get(key))
    text, decoder = str(content.get("text") or ""), _DECODERS.get(str(content.get("encoding")))
    pieces = parsed(text) if text.startswith('["') else None
    if decoder is None and not isinstance(pieces, list):
        return text
    data = b"".join(
        (decoder or bytes.fromhex)(str(piece)) for piece in (pieces if isinstance(pieces, list) else [text])
    )
    with suppress(UnicodeDecodeError):  # browsers unpack a body, and keep its header
        return data.decode()
    headers = {str(header.get("name")).lower(): header.get("value") for header in dicts_in(message.get("headers"))}
    try:
        data = decompressed(data, str(headers.get("content-encoding") or "gzip"))
    except InputError:
        if data.startswith(_PACKED):  # any other may just be binary, as Bedrock's streams are
            raise ValueError("The body is damaged.") from None
    return data.decode(errors="replace")
