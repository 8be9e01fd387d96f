"""Every field of a Gemini generateContent body, and what it means for the count."""

import re
from collections.abc import Mapping
from functools import cache

from promptgauge.apis.requests.accounting import NOT_COUNTED, STORED, Fields, Known, Variants
from promptgauge.apis.requests.definitions import FUNCTION
from promptgauge.core.request import Json


@cache
def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _either_case(
    read: str = "", ignored: str = "", inside: Mapping[str, Known] | None = None, opens: Mapping[str, str] | None = None
) -> Fields:
    """Add each name's other spelling. Google takes each name in camelCase or snake_case."""
    in_snake_case = Fields(
        snake_case(read),
        ignored=snake_case(ignored),
        inside={snake_case(name): inner for name, inner in (inside or {}).items()},
        opens={snake_case(name): why for name, why in (opens or {}).items()},
    )
    return Fields(read, ignored=ignored, inside=inside, opens=opens) | in_snake_case


_PART = _either_case(
    "text thought thoughtSignature executableCode codeExecutionResult toolCall toolResponse",
    ignored="partMetadata videoMetadata audioMetadata speechMetadata",  # audio and video leave the range open anyway
    inside={
        "inlineData": _either_case("mimeType data", ignored="displayName"),
        "fileData": _either_case("mimeType fileUri", ignored="displayName"),
        "functionCall": _either_case("id name args", ignored="willContinue", opens={"partialArgs": NOT_COUNTED}),
        "mediaResolution": _either_case("level", opens={"numTokens": NOT_COUNTED}),
    },
    opens={
        "audioTranscription": NOT_COUNTED,
        **dict.fromkeys(
            ("mediaProcessing", "documentMetadata", "spreadsheetMetadata", "imageMetadata"),
            "changes how much of a file the model is shown",
        ),
    },
)
_RESULT = _either_case("id name response", ignored="willContinue scheduling", inside={"parts": _PART})
_PART.inside |= {"functionResponse": _RESULT, "function_response": _RESULT}


def content_or_part(item: Json) -> str:
    return "content" if "parts" in item or "role" in item else "part"


CONTENT = Variants({"content": Fields("role", inside={"parts": _PART}), "part": _PART}, kind_of=content_or_part)

_DECLARATION = FUNCTION | _either_case("response responseJsonSchema", ignored="behavior")
# The reader reports any other key of a tool as a built-in one.
_TOOL = _either_case(
    """retrieval computerUse fileSearch googleSearch googleMaps codeExecution enterpriseWebSearch googleSearchRetrieval
    parallelAiSearch exaAiSearch urlContext mcpServers""",
    inside={"functionDeclarations": _DECLARATION},
)
_CALLING = _either_case("mode allowedFunctionNames", ignored="streamFunctionCallArguments")

# The REST API spreads these over the body and `generationConfig`, and the SDKs gather them under `config`.
_SETTINGS = _either_case(
    "maxOutputTokens responseMimeType responseSchema responseJsonSchema mediaResolution",
    ignored="""temperature topP topK candidateCount stopSequences responseLogprobs logprobs presencePenalty seed
    frequencyPenalty routingConfig modelSelectionConfig safetySettings labels responseModalities speechConfig store
    audioTimestamp imageConfig enableEnhancedCivicAnswers enableAffectiveDialog modelArmorConfig serviceTier httpOptions
    shouldReturnHttpResponse automaticFunctionCalling automaticContinuation generationOutputConfig cacheControl
    translationConfig audioTranscriptionConfig abortSignal""",
    inside={
        "systemInstruction": CONTENT,
        "tools": _TOOL,
        "toolConfig": _either_case(
            ignored="retrievalConfig includeServerSideToolInvocations", inside={"functionCallingConfig": _CALLING}
        ),
        "thinkingConfig": _either_case("thinkingBudget thinkingLevel", ignored="includeThoughts"),
        "responseFormat": _either_case(
            ignored="audio image video", inside={"text": _either_case("mimeType schema jsonSchema")}
        ),
    },
    opens={"cachedContent": STORED, "continuationToken": STORED},
)
KNOWN = _SETTINGS | _either_case(
    "model", inside={"contents": CONTENT, "generationConfig": _SETTINGS, "config": _SETTINGS}
)
