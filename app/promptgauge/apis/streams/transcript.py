"""What a stream has said so far, which folds into one `Response`. Nothing is counted here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from promptgauge.apis.responses.bodies import describe, joined, usage_facts
from promptgauge.apis.responses.reported import Facts, to_response, to_usage
from promptgauge.apis.streams.events import read_event, stray
from promptgauge.apis.streams.signals import MARKS, Delta, DeltaKind, Ended, Failed, Opened, Reported, Uncounted, fields
from promptgauge.apis.streams.wire import DONE, Wire
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage

_MAX_UNCOUNTED = 10
_CUT_SHORT = ("length", "max_tokens", "max_output_tokens")


@dataclass(slots=True, eq=False)
class StreamBlock:
    """One choice's text, its thinking, one of its tool calls, or a mark."""

    kind: DeltaKind
    choice: int
    name: str = ""
    deltas: list[str] = field(default_factory=list)
    is_unfinished: bool = False  # its last delta ended inside a value


class Transcript:
    def __init__(self) -> None:
        self.wire = Wire()
        self.api = self.model = self.stop_reason = ""
        self.error: str | None = None
        self.faults: list[str] = []
        self.blocks: list[StreamBlock] = []
        self.arrivals: list[tuple[StreamBlock, str]] = []  # every delta, in order
        self.characters = 0
        self.usage = Usage()
        self.uncounted: dict[str, None] = {}  # kinds of output that are not text, or not known
        self.has_ended = False  # the model has written all that it will
        self.is_closed = False  # nothing more will be fed
        self._resumed = False  # after it said that it had ended, so its word can't be taken
        self._latest: dict[tuple[DeltaKind, int, int | str], StreamBlock] = {}
        self._writing: set[int] = set()  # choices
        self._usage_is_current = False  # no output came after it
        self._body: Json = {}  # what the events held of the whole response
        self._figures: Json = {}  # the usage so far, as it was sent
        self._reported: Facts = {}

    @property
    def response(self) -> Response:
        """All that was said, as if the answer had come whole."""
        said = {"model": self.model, "error": self.error, "is_pending": False}
        described = describe(self._body)
        described["stop_reason"] = described.get("stop_reason") or self.stop_reason
        return to_response(joined(described | said, self._reported))

    @property
    def is_reported(self) -> bool:
        return self.has_ended and self._usage_is_current

    @property
    def model_chose_to_stop(self) -> bool:
        """Whether the answer has a reason for ending, other than the output limit."""
        return bool(self.stop_reason) and self.stop_reason.lower() not in _CUT_SHORT

    @property
    def is_worth_closing(self) -> bool:
        """Once the answer has ended there is nothing to save, and its usage is about to come."""
        return self._resumed or not self.has_ended

    def feed(self, item: Any) -> None:
        """Take an event, or a piece of the raw stream."""
        if isinstance(item, dict) and "chunk" in item:  # as boto3 gives a model's own events
            item = fields(item["chunk"]).get("bytes", item)
        for event in self.wire.read(item) if isinstance(item, str | bytes | bytearray) else (item,):
            self._take(event)

    def close(self) -> None:
        self.is_closed = True
        for event in self.wire.close():
            self._take(event)

    def require_events(self) -> None:
        if not (self.api or self.error):
            raise InputError(
                'No stream events were found. Give the response as it was sent, with lines like data: {"…"}, from '
                'OpenAI, Anthropic, Gemini, Bedrock or Ollama. The request needs "stream": true.'
            )

    def add(self, delta: Delta) -> None:
        if delta.kind in MARKS:
            self.blocks.append(StreamBlock(delta.kind, delta.choice))
        key = (delta.kind, delta.choice, delta.call if delta.kind == "call" else 0)
        block = self._latest.get(key)
        text = delta.text if block and block.is_unfinished else delta.lead + delta.text
        if not (text or delta.name) or (delta.is_repeat and block and any(block.deltas)):
            return
        # Gemini and some hosts give every call the same index, and others repeat a call's name in each delta.
        if block is None or (delta.name and (delta.name != block.name or _is_next_call(block, delta))):
            block = self._latest[key] = StreamBlock(delta.kind, delta.choice, delta.name)
            self.blocks.append(block)
        block.deltas.append(text)
        block.is_unfinished = delta.is_unfinished
        self.arrivals.append((block, text))
        self.characters += len(text)
        self._writing.add(delta.choice)
        self._resumed |= self.has_ended
        self.has_ended = self._usage_is_current = False

    def _take(self, event: Any) -> None:
        if event is DONE:
            self.has_ended = True
            return
        api, signals = read_event(event, self.api)
        self.api = self.api or api
        if not (api or signals):
            signals = stray(event)
        for signal in signals:
            match signal:
                case Delta():
                    self.add(signal)
                case Opened():
                    self.model = self.model or signal.model
                    self._body |= {key: value for key, value in signal.body.items() if value}
                case Ended():
                    self.stop_reason = self.stop_reason or signal.reason
                    self._writing -= self._writing if signal.choice is None else {signal.choice}
                    self.has_ended = not self._writing
                case Reported():
                    self._report(signal)
                case Failed():
                    self.error = self.error or signal.message
                case Uncounted() if len(self.uncounted) < _MAX_UNCOUNTED:
                    self.uncounted[str(signal.what)[:80]] = None

    def _report(self, report: Reported) -> None:
        """Take a report of usage. Its figures are running totals, so a later one replaces an earlier one."""
        figures = {key: value for key, value in report.usage.items() if value is not None}
        if report.is_opening:
            figures.pop("output_tokens", None)
        try:
            alone = usage_facts(figures)
            output = alone.get("output_tokens")
            if output == 0 and self.characters:  # a placeholder, which some hosts put in every chunk
                return
            self._reported = usage_facts(self._figures | figures) if self._figures else alone
        except InputError as error:
            self.faults = [f"{error} It was ignored."]
            return
        self._figures |= figures
        self.usage = to_usage(self._reported)
        self._usage_is_current = self._usage_is_current or output is not None


def fold(items: Iterable[Any]) -> Transcript:
    """Read a whole stream, from its events or from pieces of its text."""
    transcript = Transcript()
    for item in items:
        transcript.feed(item)
    transcript.close()
    return transcript


def _is_next_call(block: StreamBlock, delta: Delta) -> bool:
    last = block.deltas[-1].rstrip()
    return last.endswith("}") and delta.text[:1] in ("", "{")
