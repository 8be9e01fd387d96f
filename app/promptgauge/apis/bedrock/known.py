"""Every field of a Bedrock Converse body, and what it means for the count."""

from promptgauge.apis.anthropic import known as anthropic
from promptgauge.apis.requests.accounting import NOT_COUNTED, STORED, Fields

_TEXT = Fields("text")
_CITATIONS = Fields("enabled")
_FILE = Fields(
    "format name context",
    ignored="error",
    inside={"source": Fields("bytes text s3Location", inside={"content": _TEXT}), "citations": _CITATIONS},
)
_BLOCK = Fields(
    "text json cachePoint",
    ignored="type",
    inside={
        **dict.fromkeys(("image", "document", "video", "audio"), _FILE),
        "toolUse": Fields("toolUseId name input", ignored="type"),
        "reasoningContent": Fields("redactedContent", inside={"reasoningText": Fields("text signature")}),
        "citationsContent": Fields("citations", inside={"content": _TEXT}),
        "guardContent": Fields(inside={"text": Fields("text", ignored="qualifiers")}, opens={"image": NOT_COUNTED}),
        "searchResult": Fields("source title", inside={"content": _TEXT, "citations": _CITATIONS}),
    },
    opens={"toolAddition": NOT_COUNTED, "toolRemoval": NOT_COUNTED},
)
_BLOCK.inside["toolResult"] = Fields("toolUseId status", ignored="type", inside={"content": _BLOCK})

_TOOL_SPEC = Fields("name description strict", inside={"inputSchema": Fields("json")})
_TOOL_CONFIG = Fields(
    inside={
        "tools": Fields("cachePoint systemTool", inside={"toolSpec": _TOOL_SPEC}),
        "toolChoice": Fields("auto any", inside={"tool": Fields("name")}),
    }
)
_TEXT_FORMAT = Fields("type", inside={"structure": Fields(inside={"jsonSchema": Fields("schema name description")})})
_OTHER_MAKERS = Fields("reasoning_effort", ignored="inferenceConfig", inside={"reasoning_config": anthropic.THINKING})

KNOWN = Fields(
    "modelId model",
    ignored="""guardrailConfig projectIdentifier additionalModelResponseFieldPaths requestMetadata performanceConfig
    serviceTier""",
    inside={
        "system": _BLOCK,
        "messages": Fields("role", inside={"content": _BLOCK}),
        "toolConfig": _TOOL_CONFIG,
        "inferenceConfig": Fields("maxTokens", ignored="temperature topP topK stopSequences"),
        "outputConfig": Fields("effort", inside={"textFormat": _TEXT_FORMAT}),
        "additionalModelRequestFields": anthropic.SETTINGS | _OTHER_MAKERS,
    },
    opens={"promptVariables": STORED},
)
