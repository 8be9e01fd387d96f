"""How a Gemini generateContent body is edited."""

from promptgauge.apis.editing.spelling import BodySpelling, bare_text

SPELLING = BodySpelling(
    conversation="contents",
    text_block=bare_text,
    output_limits=tuple(
        (*parent, key)
        for parent in (("generationConfig",), ("generation_config",), ("config",), ())
        for key in ("maxOutputTokens", "max_output_tokens")
    ),
)
