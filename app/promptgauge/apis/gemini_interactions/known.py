"""Every field of a Gemini Interactions body, and what it means for the count."""

from promptgauge.apis.requests.accounting import CALL_OPTIONS, NOT_COUNTED, STORED, Fields, Variants
from promptgauge.apis.requests.definitions import FUNCTION

_FILE = Fields(
    "type data uri mime_type resolution",
    ignored="annotations name channels sample_rate",
    opens={"processing": "changes how much of a file the model is shown"},
)
CONTENT = Variants(
    {
        "text": Fields("type text", ignored="annotations"),
        **dict.fromkeys(("image", "document", "audio", "video"), _FILE),
        "function_call": Fields("type id name arguments signature"),
        "function_result": Fields("type call_id name result is_error signature"),
    },
    reported="*_call *_result system_input",
)
CONTENT.kinds |= {
    "": Fields("role", inside={"content": CONTENT}),
    "user_input": Fields("type", inside={"content": CONTENT}),
    "model_output": Fields("type", ignored="error", inside={"content": CONTENT}),
    "thought": Fields("type signature", ignored="summary"),
}

_GENERATION = Fields(
    "max_output_tokens thinking_level tool_choice",
    ignored="""temperature top_p seed stop_sequences thinking_summaries stream_function_call_arguments audio_config
    image_config speech_config video_config transcription_config proactivity_config""",
)
_TOOL = Variants(
    {"function": FUNCTION | Fields(opens={"short_description": NOT_COUNTED})},
    reported="code_execution url_context google_* file_search computer_use tool_search mcp_server retrieval",
)

KNOWN = CALL_OPTIONS | Fields(
    "model system_instruction response_format response_mime_type",
    ignored="""background cache_control input_mode labels response_modalities safety_settings service_tier store stream
    webhook_config""",
    inside={"input": CONTENT, "tools": _TOOL, "generation_config": _GENERATION},
    opens={
        **dict.fromkeys(("previous_interaction_id", "cached_content", "continuation_token", "environment"), STORED),
        **dict.fromkeys(("agent", "agent_config"), "runs an agent, whose prompts the provider writes"),
    },
)
