"""How a Bedrock Converse body is edited."""

from promptgauge.apis.anthropic.edits import can_mark
from promptgauge.apis.editing.spelling import BodySpelling, bare_text

SPELLING = BodySpelling(
    text_block=bare_text,
    output_limits=(("inferenceConfig", "maxTokens"),),
    thinks_within_output=True,
    can_mark=can_mark,
    marks_on_tools=("cachePoint",),
    marks_are_blocks=True,
)
