"""Every field of an OpenAI Responses body, and what it means for the count."""

from promptgauge.apis.openai_chat import known as chat
from promptgauge.apis.requests.accounting import NOT_COUNTED, STORED, Fields, Variants

_TEXT = chat.TYPED | Fields("text", ignored="annotations logprobs parsed")
_BLOCK = Variants(
    {
        **dict.fromkeys(("input_text", "output_text", "text"), _TEXT),
        "refusal": chat.TYPED | Fields("refusal"),
        "input_image": chat.TYPED | Fields("image_url file_id detail"),
        "input_file": chat.TYPED | chat.FILE,
        "input_audio": chat.TYPED | Fields("audio_url file_id format", inside={"input_audio": chat.AUDIO}),
    },
    reported="input_video*",
)

_FUNCTION = chat.TOOL | Fields(opens={"output_schema": NOT_COUNTED})
_TOOL = Variants(
    dict.fromkeys(("", "function", "custom"), _FUNCTION),
    reported="""file_search computer* web_search* mcp code_interpreter programmatic_tool_calling image_generation
    *shell tool_search apply_patch clock video_read""",
)
_TOOL.kinds["namespace"] = Fields("type name description", inside={"tools": _TOOL})

# Codex gives OpenAI, and no other host, the turn and the origin of each item.
_ITEM = Fields("type id", ignored="status caller execution async internal_chat_message_metadata_passthrough")
_MESSAGE = _ITEM | Fields("role phase", inside={"content": _BLOCK})
_CALL = _ITEM | Fields("call_id name namespace arguments input", ignored="parsed_arguments")
_RESULT = _ITEM | Fields("call_id", ignored="name namespace", inside={"output": _BLOCK})
_LOADED_TOOLS = _ITEM | Fields(ignored="role call_id", inside={"tools": _TOOL})
_INPUT = Variants(
    {
        **dict.fromkeys(("", "message"), _MESSAGE),
        **dict.fromkeys(("function_call", "custom_tool_call"), _CALL),
        **dict.fromkeys(("function_call_output", "custom_tool_call_output"), _RESULT),
        **dict.fromkeys(("additional_tools", "tool_search_output"), _LOADED_TOOLS),
        "tool_search_call": _ITEM | Fields("arguments", ignored="call_id"),
        "reasoning": _ITEM | Fields("encrypted_content", ignored="summary format", inside={"content": _TEXT}),
    },
    reported="""*_call *_call_output mcp_* compaction* item_reference program* configuration_update
    current_time_reminder reasoning_deadline""",
)

KNOWN = chat.SHARED | Fields(
    "instructions max_output_tokens",
    ignored="""include truncation background background_options max_tool_calls access_programs storage_routing
    client_metadata""",
    inside={
        "input": _INPUT,
        "tools": _TOOL,
        "text": Fields(ignored="verbosity", inside={"format": chat.SCHEMA | Fields("type")}),
        "reasoning": chat.REASONING | Fields("context mode", opens={"experimental": NOT_COUNTED}),
    },
    opens={
        **dict.fromkeys(("previous_response_id", "conversation", "prompt"), STORED),
        "context_management": "lets the provider compact the conversation",
        "image": "changes how the provider shows images to the model",
    },
)

# The count endpoint refuses the fields that only matter to an answer.
COUNTED = (
    *("input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "text", "reasoning"),
    *("previous_response_id", "conversation", "truncation"),
)
