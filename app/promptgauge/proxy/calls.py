"""A call as it passed over the wire, and the request and response that it holds."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import httpx2

from promptgauge.apis.responses.reading import read_response
from promptgauge.apis.streams.stream_ends import ends_of, read_ends
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.compression import decompressed
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.inputs.wrappers import model_in_url

_STREAM_BYTES = 1 << 18  # that a stream may grow by before its middle is let go
_LOGIN_PATH = "/v1internal:"  # Gemini CLI's with a Google login, whose bodies each have a wrapper


@dataclass
class Body:
    encoding: str = ""
    chunks: list[bytes] = field(default_factory=list)  # joined only in the writer, as a copy would delay the call
    size: int = 0

    def add(self, chunk: bytes) -> None:
        """Keep a chunk, up to just past the limit."""
        if self.size <= MAX_BYTES:
            self.chunks.append(chunk)
            self.size += len(chunk)

    def plain(self) -> bytes:
        """Decompress the body, or as much of it as arrived."""
        data = decompressed(b"".join(self.chunks), self.encoding)
        if max(len(data), self.size) > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES // 2**20} MB")
        return data


@dataclass
class WireCall:
    """Holds no header and no query, since that is where keys are."""

    address: str
    request: Body
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    status: int | None = None
    response: Body = field(default_factory=Body)
    is_stream: bool = False
    is_whole: bool = False
    _shorten_at: int = _STREAM_BYTES

    @classmethod
    def to(cls, url: httpx2.URL, headers: httpx2.Headers) -> "WireCall":
        """Begin a call."""
        return cls(f"{url.scheme}://{url.netloc.decode()}{url.path}", Body(headers.get("content-encoding", "")))

    def answered(self, status: int, headers: httpx2.Headers) -> None:
        """Note the head of the response."""
        self.status, self.response = status, Body(headers.get("content-encoding", ""))
        self.is_stream = headers.get("content-type", "").startswith("text/event-stream")

    def received(self, chunk: bytes) -> None:
        """Keep a piece of the response. A stream has its usage at its ends, so memory need not grow with it."""
        self.response.add(chunk)
        if self.is_stream and not self.response.encoding and self.response.size > self._shorten_at:
            ends = bytes(ends_of(b"".join(self.response.chunks)))
            self.response, self._shorten_at = Body("", [ends], len(ends)), 2 * len(ends) + _STREAM_BYTES

    def read_request(self) -> Json:
        """Give the request's body, with its model. Raises InputError if there is none to be had."""
        try:
            body = json.loads(self.request.plain())
        except InputError:
            raise
        except (ValueError, RecursionError):
            raise InputError("it is not JSON") from None
        if not isinstance(body, dict):
            raise InputError("it is not a JSON object")
        model = body.get("model") or model_in_url(self.address)
        if _LOGIN_PATH in self.address and isinstance(body.get("request"), dict):
            body = body["request"]
        return {**body, "model": model} if model else body

    def read_response(self) -> Response:
        """Give what came back. Raises InputError if that cannot be read."""
        if self.status is None:
            return Response(error="The call ended before any answer came.")
        body = self.response.plain()
        if self.status >= 400:
            return Response(error=body.decode(errors="replace") or f"status {self.status}")
        if _LOGIN_PATH in self.address:
            body = _unwrapped(body)
        if body.lstrip().startswith((b"{", b"[")):
            try:
                return read_response(json.loads(body))
            except json.JSONDecodeError:
                return Response(error="The answer broke off.")
        stream = read_ends(body)
        if not stream.api and self.is_whole:
            raise InputError("it is in no known format")
        if stream.is_reported:
            return stream.response
        # Any output figure is from along the way, and not the last.
        return replace(stream.response, usage=replace(stream.response.usage, output_tokens=None))


def _unwrapped(body: bytes) -> bytes:
    events = []
    for text in body.split(b"\n") if body.startswith(b"data:") else [body]:
        with suppress(ValueError, KeyError, TypeError):  # a blank line, or the one at which the stream broke off
            events.append(b"data: %b\n\n" % json.dumps(json.loads(text.removeprefix(b"data:"))["response"]).encode())
    return b"".join(events)
