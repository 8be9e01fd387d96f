"""Every field of an Ollama chat or generate body, and what it means for the count."""

from promptgauge.apis.openai_chat import known as chat
from promptgauge.apis.requests.accounting import NOT_COUNTED, Fields

_MESSAGE = Fields("role content thinking images tool_name name tool_call_id", inside={"tool_calls": chat.CALL})

KNOWN = Fields(
    "model system prompt images format think options raw",  # the other options steer sampling and the hardware
    ignored="stream keep_alive logprobs top_logprobs truncate shift",
    inside={"messages": _MESSAGE, "tools": chat.TOOL},
    opens={
        "context": "brings in the tokens of earlier turns",
        "template": "replaces the model's template",
        "suffix": NOT_COUNTED,
    },
)
