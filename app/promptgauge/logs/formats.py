"""The formats of logs and transcripts, and the reading of records in any mix of them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.identity import digest, is_placeholder
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.response import Usage
from promptgauge.core.values import checked
from promptgauge.logs.base import NO_CALL, Found, LeftOut, LogFormat
from promptgauge.logs.batches import AnthropicBatch, BatchInput, BedrockBatch, GeminiBatch, OpenAIBatch, VertexBatch
from promptgauge.logs.bedrock import BedrockInvocations
from promptgauge.logs.checks import account_for, packed_figures, unread_figures
from promptgauge.logs.exchanges import Exchanges, InboxLines, Responses, StreamEvents
from promptgauge.logs.har import HttpArchive
from promptgauge.logs.langfuse import Langfuse
from promptgauge.logs.langsmith import LangSmith
from promptgauge.logs.litellm import LiteLLM
from promptgauge.logs.otel import OtelSpans, SpanIndex
from promptgauge.logs.transcripts.claude_code import ClaudeCode, ClaudeCodeBodies
from promptgauge.logs.transcripts.codex import Codex, CodexOutput
from promptgauge.logs.transcripts.gemini_cli import GeminiCli, QwenCode
from promptgauge.logs.transcripts.opencode import OpenCode
from promptgauge.logs.transcripts.pi import Pi

_MAX_NAMED = 10

# The first that recognises a record reads it, so the most particular come first.
LOG_FORMATS: tuple[type[LogFormat], ...] = (
    InboxLines,
    OtelSpans,
    HttpArchive,
    LiteLLM,
    Langfuse,
    LangSmith,
    BedrockInvocations,
    QwenCode,
    GeminiCli,
    OpenCode,
    Pi,
    ClaudeCodeBodies,
    ClaudeCode,
    Codex,
    CodexOutput,
    AnthropicBatch,
    OpenAIBatch,
    GeminiBatch,
    VertexBatch,
    BedrockBatch,
    StreamEvents,
    Exchanges,
    Responses,
    BatchInput,
)
_GENERAL = (StreamEvents, Exchanges, Responses)  # whose records any program may write, with anything around them


def format_of(record: Json) -> type[LogFormat] | None:
    """Find the format that a record is in."""
    return next((log_format for log_format in LOG_FORMATS if log_format.recognises(record)), None)


class RecordReader:
    """Reads the records of one file, or of one post to the collector, each by its own format."""

    def __init__(
        self, all_records: Callable[[], Iterator[Json]], path: Path | None = None, spans: SpanIndex | None = None
    ) -> None:
        self._all_records, self._path = all_records, path
        self._readers: dict[type[LogFormat], LogFormat] = {OtelSpans: OtelSpans(all_records, path, spans)}
        self._last_keys: object = None  # a record like the last is tried in its format first, which is far quicker
        self._last_format: type[LogFormat] | None = None
        self._unread: set[str] = set()  # what looks like usage in records that are no calls

    def read_all(self, records: Iterable[Json]) -> Iterator[Found]:
        """Yield what each record holds, and then what the formats held back."""
        for record in records:
            yield from self.read(record)
        yield from self.finish()

    def read(self, record: Json) -> Iterator[Found]:
        """Yield what a record holds. A call with no id gets the record's digest."""
        record_digest = None
        try:
            for found in self._read(record):
                if type(found) is Exchange and not has_id(found):
                    found.digest = record_digest = record_digest or digest(repr(record))
                yield found
        except InputError as error:
            yield error
        except RecursionError:
            yield InputError("This record is nested too deeply.")

    def finish(self) -> Iterator[Found]:
        """Yield what the formats held back."""
        for reader in self._readers.values():
            for item in reader.passed_over:
                self._unread.update(unread_figures(item, Usage(), reader.NOT_USAGE))
            for found in reader.finish():
                if type(found) is Exchange and not has_id(found):
                    found.digest = digest(repr((found.run, found.time, found.response)))
                yield found
        if self._unread:
            names = ", ".join(sorted(self._unread)[:_MAX_NAMED])
            yield Notice(f"Some records are not read as calls, though they seem to hold usage: {names}.", "cost")

    def _read(self, record: Json) -> Iterator[Found]:
        transcript = next((known for known in self._readers if known.IS_TRANSCRIPT), None)
        likely = transcript or (self._last_format if record.keys() == self._last_keys else None)
        log_format = likely if likely and likely.recognises(record) else format_of(record)
        self._last_keys, self._last_format = record.keys(), log_format
        if transcript and log_format in (None, *_GENERAL):  # each version of an agent has new kinds of line
            self._unread.update(unread_figures(record, Usage(), transcript.NOT_USAGE))
            yield NO_CALL
            return
        log_format = log_format or Exchanges  # which takes a line of usage alone, or a request alone, too
        if log_format not in self._readers:
            self._readers[log_format] = log_format(self._all_records, self._path)
        for found in self._readers[log_format].read(record):
            if isinstance(found, LeftOut) and found.may_hide_usage:
                self._unread.update(unread_figures(record, Usage(), log_format.NOT_USAGE))
            elif type(found) is Exchange and log_format is not InboxLines:
                account_for(found, record, log_format.NOT_USAGE)
                if log_format in _GENERAL:
                    account_for(found, packed_figures(record, ("response", "message", "usage")))
                try:
                    checked(dict(found.stated))
                except InputError as error:
                    found = error
            yield found


def is_transcript(records: Iterable[Json]) -> bool:
    """Say whether any of these records is from a coding agent's transcript."""
    return any(found.IS_TRANSCRIPT for found in map(format_of, records) if found)


def has_id(exchange: Exchange) -> bool:
    """Say whether a log gave a call an id that means something."""
    call_id = exchange.id or exchange.stated.get("id") or (exchange.response and exchange.response.id)
    return bool(call_id) and not is_placeholder(str(call_id))
