"""Passing a stream through a counter, and closing it at the cap."""

import inspect
import json
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Generator, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, ExitStack, contextmanager
from typing import Any, TypeVar, overload

from promptgauge.apis.streams.events import read_event
from promptgauge.core.errors import InputError
from promptgauge.streaming.counter import StreamCounter

Event = TypeVar("Event")

_RAW_OPENINGS = ("data:", "event:", "id:", "retry:", ": ")


@overload
def watch(
    stream: Iterable[Event] | AbstractContextManager[Iterable[Event]], counter: StreamCounter
) -> Generator[Event, None, None]: ...
@overload
def watch(
    stream: AsyncIterable[Event] | AbstractAsyncContextManager[AsyncIterable[Event]], counter: StreamCounter
) -> AsyncGenerator[Event, None]: ...
def watch(stream: Any, counter: StreamCounter) -> Any:
    """Pass on a stream's events, counting each first. At the cap the connection is closed and they end.

    `stream` is a sync or async SDK stream, what an SDK's `.stream()` returns, or any iterable of events or raw bytes.
    """
    is_sync = hasattr(stream, "__iter__") or hasattr(stream, "__enter__")
    is_async = hasattr(stream, "__aiter__") or hasattr(stream, "__aenter__")
    is_whole = isinstance(stream, str | bytes | dict) or hasattr(type(stream), "model_dump")  # which iterate too
    if is_whole or not (is_sync or is_async):
        cure = "Await the call first" if inspect.isawaitable(stream) else "Call the API with stream=True, or use replay"
        raise InputError(f"watch() takes a stream, not {type(stream).__name__}. {cure}.")
    if is_sync and is_async:
        return _Either(stream, counter)
    return _watch(stream, counter) if is_sync else _watch_async(stream, counter)


def _watch(stream: Any, counter: StreamCounter) -> Generator[Any, None, None]:
    feeder, last = _Feeder(counter), []
    with ExitStack() as stack:
        stack.enter_context(_finishing(counter))
        if not hasattr(stream, "__iter__"):
            stream = stack.enter_context(stream)
        elif hasattr(stream, "close"):
            stack.callback(stream.close)
        for event in stream:
            if feeder.reaches_cap(event):
                last.append(event)
                break
            yield event
    yield from last  # only now, so that the connection is not left open while the caller handles it


async def _watch_async(stream: Any, counter: StreamCounter) -> AsyncGenerator[Any, None]:
    feeder, last = _Feeder(counter), []
    async with AsyncExitStack() as stack:
        stack.enter_context(_finishing(counter))
        if not hasattr(stream, "__aiter__"):
            stream = await stack.enter_async_context(stream)
        else:
            stack.push_async_callback(_close_async, stream)
        async for event in stream:
            if feeder.reaches_cap(event):
                last.append(event)
                break
            yield event
    for event in last:
        yield event


@contextmanager
def _finishing(counter: StreamCounter) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # SDKs raise an error event, and don't pass it on
        counter.transcript.error = counter.error or str(error) or type(error).__name__
        raise
    finally:
        counter.finish()


async def _close_async(stream: Any) -> None:
    close = getattr(stream, "aclose", None) or getattr(stream, "close", None)
    if close and inspect.isawaitable(closing := close()):
        await closing


class _Feeder:
    def __init__(self, counter: StreamCounter) -> None:
        self._counter = counter
        self._is_plain_text: bool | None = None  # as Anthropic's `text_stream` gives
        self._blank_start = ""  # which could open either kind

    def reaches_cap(self, event: Any) -> bool:
        counter = self._counter
        if self._is_plain_text is None and isinstance(event, str):
            event = self._blank_start + event
            if not event.strip():
                self._blank_start = event
                return False
            self._is_plain_text = not _opens_raw_stream(event)
        (counter.add if self._is_plain_text else counter.feed)(event)
        counter.stopped = counter.transcript.is_worth_closing and counter.should_stop
        return counter.stopped


def _opens_raw_stream(text: str) -> bool:
    try:
        return text.lstrip("\ufeff\r\n").startswith(_RAW_OPENINGS) or bool(read_event(json.loads(text))[0])
    except (ValueError, RecursionError):
        return False


class _Either:
    """For a stream that can be read both ways, as LiteLLM's can."""

    def __init__(self, stream: Any, counter: StreamCounter) -> None:
        self._arguments = stream, counter

    def __iter__(self) -> Iterator[Any]:
        return _watch(*self._arguments)

    def __aiter__(self) -> AsyncIterator[Any]:
        return _watch_async(*self._arguments)
