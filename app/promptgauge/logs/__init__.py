"""Logs and transcripts, read into exchanges. Each format is a `LogFormat`, listed here."""

from promptgauge.core.request import Json
from promptgauge.logs.base import LogFormat
from promptgauge.logs.batches import AnthropicBatch, BedrockBatch, GeminiBatch, OpenAIBatch, VertexBatch
from promptgauge.logs.bedrock import BedrockInvocations
from promptgauge.logs.claude_code import ClaudeCode
from promptgauge.logs.codex import Codex
from promptgauge.logs.exchanges import Exchanges, Responses
from promptgauge.logs.har import HttpArchive
from promptgauge.logs.langfuse import Langfuse
from promptgauge.logs.litellm import LiteLLM
from promptgauge.logs.otel import OtelSpans

# The first that recognises a record reads it, so the most particular come first.
LOG_FORMATS: tuple[type[LogFormat], ...] = (
    OtelSpans,
    HttpArchive,
    LiteLLM,
    Langfuse,
    BedrockInvocations,
    ClaudeCode,
    Codex,
    AnthropicBatch,
    OpenAIBatch,
    GeminiBatch,
    VertexBatch,
    BedrockBatch,
    Exchanges,
    Responses,
)


def format_of(record: Json) -> type[LogFormat] | None:
    """Find the format that a record is in."""
    return next((log_format for log_format in LOG_FORMATS if log_format.recognises(record)), None)
