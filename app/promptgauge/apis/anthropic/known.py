"""Every field of an Anthropic Messages body, and what it means for the count."""

from promptgauge.apis.requests import marks
from promptgauge.apis.requests.accounting import CALL_OPTIONS, STORED, Fields, Variants
from promptgauge.apis.requests.definitions import FUNCTION

_TYPED = marks.KNOWN | Fields("type")
_CITATIONS = Fields(inside={"citations": Fields("enabled")})

BLOCK = Variants(
    {
        "text": _TYPED | Fields("text citations", ignored="parsed_output"),
        "thinking": _TYPED | Fields("thinking signature"),
        "redacted_thinking": _TYPED | Fields("data"),
        "tool_use": _TYPED | Fields("id name input", ignored="caller toolset_name"),
        "tool_reference": _TYPED | Fields("tool_name"),
        "tool_addition": _TYPED | Fields("tool"),
        "tool_removal": _TYPED | Fields(ignored="tool"),
    },
    reported="*_tool_result server_tool_use mcp_tool_* container_upload compaction browser_state fallback",
)
_SOURCE = Fields("type data media_type url file_id", inside={"content": BLOCK})
BLOCK.kinds |= {
    "image": _TYPED | Fields(ignored="transformations", inside={"source": _SOURCE}),
    "document": _TYPED | _CITATIONS | Fields("title context", inside={"source": _SOURCE}),
    "search_result": _TYPED | _CITATIONS | Fields("title source", inside={"content": BLOCK}),
    "tool_result": _TYPED | Fields("tool_use_id is_error", ignored="status toolset_name", inside={"content": BLOCK}),
}

_MESSAGE = Fields(
    "role",
    # From `id` on they are a response's, for when a whole one is appended to the history.
    ignored="output_config id type model stop_reason stop_sequence stop_details usage",
    inside={"content": BLOCK},
    opens={"clear_at": "changes which messages the model is shown"},
)
_SCHEMA = Fields("type schema")
THINKING = Fields("type budget_tokens", ignored="display block_binding")

_SAMPLING = Fields(ignored="temperature top_p top_k stop_sequences metadata anthropic_version anthropic_beta")

# The settings that Bedrock passes through.
SETTINGS = _SAMPLING | Fields(
    "speed context_management",
    inside={
        "thinking": THINKING,
        "output_format": _SCHEMA,
        "output_config": Fields("effort", inside={"format": _SCHEMA, "task_budget": Fields("type total remaining")}),
    },
)

_BUILTIN_TOOLS = "bash_* code_execution_* computer_* browser_* memory_* text_editor_* web_* tool_search_* wait_* "
_OWN = Fields(
    "model max_tokens",
    ignored="""stream service_tier inference_geo diagnostics user_profile_id workspace_id billing_policy betas
    fallbacks fallback_credit_token server_timeout_minutes""",
    inside={
        "system": BLOCK,
        "messages": _MESSAGE,
        "tools": Variants({"": FUNCTION, "custom": FUNCTION}, reported=_BUILTIN_TOOLS + "advisor_* mcp_toolset"),
        "tool_choice": Fields("type name disable_parallel_tool_use"),
        "extra_body": _SAMPLING,
        "thread": Fields(ignored="type", opens={"previous_message_id": STORED}),
        "resumption": Fields(ignored="type", opens={"token": STORED}),
    },
    opens={"mcp_servers": STORED, "container": STORED, "compaction": "has the provider add instructions to summarise"},
)
KNOWN = _OWN | SETTINGS | marks.KNOWN | CALL_OPTIONS

# The count endpoint refuses the fields that only matter to an answer.
COUNTED = ("messages", "system", "tools", "tool_choice", "thinking", "output_config", "cache_control")
