"""How the AI SDK's and OpenTelemetry's messages are edited."""

from promptgauge.apis.editing.spelling import BodySpelling
from promptgauge.apis.openai_chat import edits as openai_chat

SPELLING = BodySpelling(output_limits=(("maxOutputTokens",), ("maxTokens",), *openai_chat.SPELLING.output_limits))
