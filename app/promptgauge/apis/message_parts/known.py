"""Every field of the AI SDK's and OpenTelemetry's messages, and what it means for the count."""

from promptgauge.apis.openai_chat import known as chat
from promptgauge.apis.requests.accounting import NOT_COUNTED, Fields, Variants
from promptgauge.apis.requests.definitions import FUNCTION
from promptgauge.core.request import Json

_ANY = Fields("type providerOptions providerMetadata", ignored="id state")
_CALL = _ANY | Fields("toolCallId toolName name input args arguments", ignored="providerExecuted")
_RESULT = _ANY | Fields("toolCallId toolName name output result response isError", ignored="providerExecuted")
_STEP = _CALL | _RESULT | Fields("errorText rawInput", ignored="step title approval preliminary callProviderMetadata")
_FILE = _ANY | Fields("image data url uri content file_id mediaType mimeType mime_type modality filename")

_FOR_THE_INTERFACE = ("step-start", "source", "source-url", "source-document")


def kind_of(part: Json) -> str:
    """Tell a part's kind.

    The AI SDK names a tool's part after the tool, and keeps parts for its interface that it never sends.
    """
    kind = str(part.get("type") or "")
    if kind in _FOR_THE_INTERFACE or kind.startswith("data-"):
        return "unsent"
    if kind.startswith("tool-") and kind not in ("tool-call", "tool-result", "tool-invocation") and "state" in part:
        return "dynamic-tool"
    return kind


PART = Variants(
    {
        "text": _ANY | Fields("text content"),
        "reasoning": _ANY | Fields("text content reasoning signature", ignored="details"),
        **dict.fromkeys(("tool-call", "tool_call"), _CALL),
        **dict.fromkeys(("tool-result", "tool_call_response"), _RESULT),
        **dict.fromkeys(("image", "file", "blob", "uri", "media", "image-data", "file-data"), _FILE),
        "dynamic-tool": _STEP,
        "tool-invocation": _ANY | Fields(inside={"toolInvocation": _STEP}),
    },
    kind_of=kind_of,
)
_MESSAGE = Fields(
    "role name providerOptions",
    # Earlier versions of the AI SDK repeat a message's parts under the last two.
    ignored="id metadata createdAt annotations finish_reason reasoning toolInvocations",
    inside={"parts": PART, "content": PART},
    opens={"experimental_attachments": NOT_COUNTED},
)

TOOL = FUNCTION | Fields(ignored="execute providerOptions needsApproval")
KNOWN = chat.SETTINGS | Fields(
    "maxOutputTokens maxTokens toolChoice tools",  # the reader accounts for the tools, which may be keyed by name
    ignored="""id trigger messageId topP topK presencePenalty frequencyPenalty stopSequences maxRetries abortSignal
    stopWhen maxSteps providerOptions experimental_telemetry onFinish onError onChunk onStepFinish""",
    inside={
        **dict.fromkeys(("messages", "prompt"), _MESSAGE),
        **dict.fromkeys(("system", "instructions", "system_instructions"), PART),
    },
)
