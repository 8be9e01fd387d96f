"""How a body of Ollama's own API is edited."""

from promptgauge.apis.editing.spelling import BodySpelling

SPELLING = BodySpelling(output_limits=(("options", "num_predict"),))
