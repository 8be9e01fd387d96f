"""How a Gemini Interactions body is edited."""

from promptgauge.apis.editing.spelling import BodySpelling

SPELLING = BodySpelling(conversation="input", output_limits=(("generation_config", "max_output_tokens"),))
