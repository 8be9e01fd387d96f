"""Keeping a copy of an HTTP response's body while the caller reads it."""

import re
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Any

from promptgauge.recording.process import this_process

Done = Callable[[bytearray, BaseException | None], None]

# The first whole event that is more than the Responses API's announcement of an answer.
_FIRST_RESULT = re.compile(rb'(?m)^data:(?![^\n]*"response\.(?:created|in_progress)")[^\n]*\n')


def tap(response: Any, done: Done) -> None:
    """Call `done` once with what was read, when the body ends, breaks, is closed or is forgotten."""
    if response.is_closed:
        done(bytearray(response.content), None)
        return
    copy = _Copy(response, done)
    # Every other way to read a response goes through these two.
    iter_bytes, aiter_bytes, close, aclose = response.iter_bytes, response.aiter_bytes, response.close, response.aclose

    def tapped_iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        with copy.reading(), closing(iter_bytes(*args, **kwargs)) as chunks:
            for chunk in chunks:
                yield copy.keep(chunk)
                copy.is_receiving = True

    async def tapped_aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        with copy.reading():
            async with aclosing(aiter_bytes(*args, **kwargs)) as chunks:
                async for chunk in chunks:
                    yield copy.keep(chunk)
                    copy.is_receiving = True

    def tapped_close() -> None:
        try:
            close()
        finally:  # last, or the background thread would wake and compete with it
            copy.closed()

    async def tapped_aclose() -> None:
        try:
            await aclose()
        finally:
            copy.closed()

    response.iter_bytes, response.aiter_bytes = tapped_iter_bytes, tapped_aiter_bytes
    response.close, response.aclose = tapped_close, tapped_aclose


def may_refuse(response: Any) -> bool:
    """Say whether an unread response may hold an error, as a stream's first events can under status 200."""
    if response is None:
        return False
    return bool(response.status_code >= 400 or response.headers.get("content-type", "").startswith("text/event-stream"))


def peek(response: Any) -> bytes:
    """Read a response as far as its first result. Its reader still gets all of it, and any error in its place."""
    chunks, start, failure = response.iter_bytes(), b"", None
    try:
        while not _FIRST_RESULT.search(start) and (chunk := next(chunks, None)) is not None:
            start += chunk
    except Exception as error:
        failure = error

    def iter_bytes(*_: Any, **__: Any) -> Iterator[bytes]:
        with closing(chunks):
            yield start
            if failure:
                raise failure
            yield from chunks

    response.iter_bytes = iter_bytes
    return start


async def peek_async(response: Any) -> bytes:
    """As `peek`."""
    chunks, start, failure = response.aiter_bytes(), b"", None
    try:
        while not _FIRST_RESULT.search(start) and (chunk := await anext(chunks, None)) is not None:
            start += chunk
    except Exception as error:
        failure = error

    async def aiter_bytes(*_: Any, **__: Any) -> AsyncIterator[bytes]:
        async with aclosing(chunks):
            yield start
            if failure:
                raise failure
            async for chunk in chunks:
                yield chunk

    response.aiter_bytes = aiter_bytes
    return start


class _Copy:
    """Holds no reference to the response, or that would never be collected."""

    def __init__(self, response: Any, done: Done) -> None:
        self._done = done
        self._open = this_process().open_streams
        self._open[self.finish] = weakref.ref(response, lambda _: self.finish())
        self._body = bytearray()
        self._error: Exception | None = None
        self.is_receiving = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        self.is_receiving = True
        try:
            yield
        except Exception as error:
            self._error = error
            raise
        finally:
            self.finish()

    def keep(self, chunk: bytes) -> bytes:
        self._body += chunk
        self.is_receiving = False
        return chunk

    def closed(self) -> None:
        if not self.is_receiving:  # a response closes itself before its last bytes, or its error, are passed on
            self.finish()

    def finish(self) -> None:
        if self._open.pop(self.finish, None):
            self._done(self._body, self._error)
