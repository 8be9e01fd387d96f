"""Every field of a Chat Completions body, from OpenAI and the hosts that copy it, and what it means for the count."""

from promptgauge.apis.anthropic import known as anthropic
from promptgauge.apis.requests import marks
from promptgauge.apis.requests.accounting import CALL_OPTIONS, NOT_COUNTED, STORED, Fields, Variants
from promptgauge.apis.requests.definitions import FUNCTION
from promptgauge.core.request import Json

TYPED = marks.KNOWN | Fields("type")
FILE = Fields("file_data file_id file_url filename detail", ignored="format")
AUDIO = Fields("data format")
SCHEMA = Fields("name description schema strict")


def is_bare_schema(wrapper: Json) -> bool:
    """Whether this is the schema itself, which some hosts take where OpenAI takes an object that holds it."""
    return "properties" in wrapper and "schema" not in wrapper


_JSON_SCHEMA = Variants({"wrapper": SCHEMA}, kind_of=lambda wrapper: "bare" if is_bare_schema(wrapper) else "wrapper")
_LINK = Fields("url detail", ignored="format")
_TEXT = TYPED | Fields("text", ignored="annotations")
BLOCK = Variants(
    {
        "text": _TEXT,
        "refusal": TYPED | Fields("refusal"),
        "file": TYPED | Fields(inside={"file": FILE}),
        "input_audio": TYPED | Fields(inside={"input_audio": AUDIO}),
        "thinking": TYPED | Fields("signature", ignored="closed", inside={"thinking": _TEXT}),
        **{
            kind: TYPED | Fields(ignored="document_name uuid", inside={kind: _LINK})
            for kind in ("image_url", "video_url", "audio_url", "document_url")
        },
    }
)

_ARGUMENTS = Fields("name arguments input", ignored="parsed_arguments")
_SIGNED = Fields("thought_signature")
CALL = (
    TYPED
    | _ARGUMENTS
    | Fields(
        "id",
        ignored="index",
        inside={
            "function": _ARGUMENTS | Fields(ignored="index"),
            "custom": _ARGUMENTS,
            "extra_content": Fields(inside={"google": _SIGNED}),
            "provider_specific_fields": _SIGNED,
        },
    )
)
_REASONING_BLOCK = TYPED | Fields("thinking text summary signature data", ignored="id format index")
_MESSAGE = marks.KNOWN | Fields(
    "role name tool_call_id refusal reasoning reasoning_content",
    ignored="id prefix partial annotations parsed provider_specific_fields",
    inside={
        "content": BLOCK,
        "tool_calls": CALL,
        "function_call": CALL,
        "thinking_blocks": _REASONING_BLOCK,
        "reasoning_details": _REASONING_BLOCK,
    },
    opens={"audio": NOT_COUNTED, "images": NOT_COUNTED},
)

_GRAMMAR = Fields("type definition", ignored="syntax")
_DEFINITION = FUNCTION | Fields(inside={"format": _GRAMMAR | Fields(inside={"grammar": _GRAMMAR})})
# The reader warns of `arguments`: Hugging Face's old name for the schema, which the recordings show hosts to drop.
TOOL = _DEFINITION | Fields(inside={"function": _DEFINITION | Fields("arguments"), "custom": _DEFINITION})
TOOL_CHOICE = Fields(
    "type name mode allowed_tools",
    ignored="tools server_label",  # a narrower choice leaves every definition in the prompt
    inside={"function": Fields("name"), "custom": Fields("name")},
)

_TEMPLATE_OPTIONS = Fields("enable_thinking thinking preserve_thinking clear_thinking reasoning_effort thinking_budget")
REASONING = Fields("effort max_tokens enabled", ignored="exclude summary generate_summary")

# What hosts add to both of OpenAI's APIs, and their SDK therefore sends under `extra_body`.
_HOSTS = Fields(
    "reasoning_effort enable_thinking",
    ignored="""top_k min_p top_a typical_p repetition_penalty length_penalty min_tokens random_seed provider models
    route transforms usage session_id trace private cache_prompt cache_salt n_predict reasoning_format include_reasoning
    clear_thinking disable_search return_images return_related_questions keep_alive options prompt_mode fallbacks
    stop_token_ids ignore_eos skip_special_tokens guided_json guided_regex guided_choice guided_grammar priority
    structured_outputs thinking_budget request_id user_id do_sample""",
    inside={
        "reasoning": REASONING,
        "thinking": anthropic.THINKING | Fields(ignored="clear_thinking"),
        "chat_template_kwargs": _TEMPLATE_OPTIONS,
        "chat_template_args": _TEMPLATE_OPTIONS,
    },
    opens={"preset": STORED},
)
SHARED = (
    CALL_OPTIONS
    | marks.KNOWN
    | _HOSTS
    | Fields(
        "model parallel_tool_calls prompt_cache_retention",
        ignored="""temperature top_p top_logprobs stream stream_options store metadata moderation user safety_identifier
        service_tier prompt_cache_key""",
        inside={
            "tool_choice": TOOL_CHOICE,
            "prompt_cache_options": Fields("mode ttl", ignored="comparison_response_id prewarm"),
            "extra_body": _HOSTS,
        },
    )
)

# Everything but the messages, which libraries write in their own ways.
SETTINGS = SHARED | Fields(
    "max_tokens max_completion_tokens safe_prompt context_management web_search_options plugins enable_search",
    ignored="""n seed stop frequency_penalty presence_penalty logit_bias logprobs audio modalities prediction verbosity
    search_context_size search_settings""",
    inside={
        "tools": Variants({"": TOOL, "function": TOOL, "custom": TOOL}),
        "functions": TOOL,
        "venice_parameters": Fields(
            "include_venice_system_prompt",
            ignored="disable_thinking strip_thinking_response enable_web_citations",
            opens=dict.fromkeys(("character_slug", "enable_web_search"), STORED),
        ),
        "function_call": Fields("name"),
        # The hosts that take a `schema` here apply it while decoding, as the recordings show.
        "response_format": Fields("type", ignored="schema", inside={"json_schema": _JSON_SCHEMA}),
    },
)
KNOWN = SETTINGS | Fields(inside={"messages": _MESSAGE})

# What vLLM's /tokenize takes.
COUNTED = ("messages", "tools", "chat_template_kwargs", "add_generation_prompt", "continue_final_message")
