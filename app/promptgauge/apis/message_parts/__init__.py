"""Messages made of typed parts, as the AI SDK and OpenTelemetry write them."""

from promptgauge.apis.message_parts.known import KNOWN
from promptgauge.apis.message_parts.request import NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
