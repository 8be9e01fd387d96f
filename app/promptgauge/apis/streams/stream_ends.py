"""A stream's bytes, of which only the ends need reading to know the response."""

import re
from base64 import b64decode

from promptgauge.apis.streams.transcript import Transcript, fold

_FIRST_EVENTS, _LAST_EVENTS = 5, 5  # which hold the id, the model, the usage and the reason for stopping
_WRAPPED_EVENT = re.compile(rb'\{"bytes":\s*"([^"]+)"')


def read_ends(body: bytes | bytearray) -> Transcript:
    """Fold the first and the last few events, which takes as long for any length of answer."""
    return fold([stream_text(ends_of(body))])


def ends_of(body: bytes | bytearray) -> bytes | bytearray:
    """Leave out all but the first and the last few events."""
    mark = b'{"bytes":' if _is_wrapped(body) else b"\ndata:"
    head, tail = 0, len(body)
    for _ in range(_LAST_EVENTS):
        tail = max(body.rfind(mark, 0, tail), 0)
    for _ in range(_FIRST_EVENTS):
        head = body.find(mark, head + 1, tail)
        if head < 0:
            return body
    return bytes(body[:head]) + body[tail:]


def stream_text(body: bytes | bytearray) -> str:
    """Give the events as text that `replay` reads."""
    plain = b"\n".join(map(b64decode, _WRAPPED_EVENT.findall(body))) if _is_wrapped(body) else body
    return plain.decode(errors="replace")


def _is_wrapped(body: bytes | bytearray) -> bool:
    """Whether a stream is in Bedrock's binary frames, which start with a length and hold each event in base64."""
    return body.startswith(b"\0")
