"""Undoing the compression of an HTTP body."""

from contextlib import suppress

from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError

_CODECS = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "gzip", "br": "brotli", "zstd": "zstd"}


def decompressed(data: bytes, content_encoding: str) -> bytes:
    """Undo what a Content-Encoding header lists, for as much of the body as there is, up to just past the limit."""
    for encoding in reversed(content_encoding.lower().replace(",", " ").split()):
        data = data if encoding == "identity" else _unpacked(data, encoding)
    return data


def _unpacked(data: bytes, encoding: str) -> bytes:
    import pyarrow as pa  # has every codec, and is slow to load

    if encoding not in _CODECS:
        raise InputError("its compression is not gzip, deflate, br or zstd")
    plain = bytearray()
    with suppress(OSError), pa.CompressedInputStream(pa.BufferReader(data), _CODECS[encoding]) as stream:
        while len(plain) <= MAX_BYTES and (piece := stream.read(256 + len(plain) // 16)):
            plain += piece  # in small pieces, since the one in which a stream breaks off is lost
    if data and not plain:
        raise InputError(f"it is not valid {encoding}")
    return bytes(plain)
