"""How each way of counting a stream went, delta by delta, and where a cap falls."""

from collections.abc import Iterator
from typing import NamedTuple

from promptgauge.apis.streams.wire import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.core.text import decode
from promptgauge.streaming.counter import StreamCounter
from promptgauge.streaming.models import wait_for

_MAX_POINTS = 600


class Point(NamedTuple):
    deltas: int
    heuristic: int
    summed: int  # each delta counted alone
    counted: int


class Chance(NamedTuple):
    """A moment at which `watch` could have closed the stream."""

    deltas: int
    tokens: int
    is_estimate: bool


class Trace:
    def __init__(self, counter: StreamCounter) -> None:
        self.counter = counter
        self.latest = Point(0, 0, 0, 0)
        self._chances: list[Chance] = []
        self._points = [self.latest]
        self._stride = 1

    @property
    def points(self) -> list[Point]:
        return [*(point for point in self._points if point.deltas < self.latest.deltas), self.latest]

    @property
    def stop(self) -> Chance | None:
        """Where the cap closes the stream. It is judged anew, since some APIs report the input's cost only last."""
        lines = {is_estimate: self.counter.stop_line(on_estimate=is_estimate) for is_estimate in (False, True)}
        for chance in self._chances:
            line = lines[chance.is_estimate]
            if line is not None and chance.tokens >= line:
                return chance
        return None

    def sample(self) -> None:
        """Call after each event. It waits for the vocabulary."""
        counter, transcript = self.counter, self.counter.transcript
        if not transcript.arrivals:
            return
        vocabulary = wait_for(counter.model.vocabulary)
        added = sum([vocabulary.count(text) for _, text in transcript.arrivals[self.latest.deltas :]])
        self.latest = Point(len(transcript.arrivals), counter.heuristic, self.latest.summed + added, counter.counted)
        if self.latest.deltas >= self._points[-1].deltas + self._stride:
            self._points.append(self.latest)
        if len(self._points) > _MAX_POINTS:
            self._points, self._stride = self._points[::2], self._stride * 2
        if transcript.is_worth_closing:
            self._chances.append(Chance(self.latest.deltas, counter.tokens, counter.method == "estimated"))

    def play(self, stream: str | bytes) -> Iterator[float]:
        """Feed a whole recorded stream, past any cap, giving the share done after each delta."""
        if len(stream) > MAX_BYTES:
            raise InputError(f"The stream is over {MAX_BYTES >> 20} MB. Pipe it to `promptgauge stream`.")
        lines = (decode(stream) if isinstance(stream, bytes) else stream).splitlines(keepends=True)
        for number, line in enumerate(lines, 1):
            self.counter.feed(line)
            if len(self.counter.transcript.arrivals) > self.latest.deltas:
                self.sample()
                yield number / len(lines)
        self.counter.finish()
        self.counter.transcript.require_events()
        self.sample()
