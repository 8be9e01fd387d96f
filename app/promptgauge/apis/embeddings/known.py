"""Every field of an embeddings body, and what it means for the count."""

from promptgauge.apis.gemini.known import CONTENT
from promptgauge.apis.requests.accounting import CALL_OPTIONS, NOT_COUNTED, Fields

_SETTINGS = Fields(
    "model modelId",
    ignored="""dimensions encoding_format user input_type embedding_types output_dimension output_dtype truncate
    truncation normalize keep_alive options task_type taskType output_dimensionality outputDimensionality mime_type
    auto_truncate autoTruncate http_options document_ocr audio_track_extraction""",
    opens={"title": NOT_COUNTED},
)
_GEMINI = _SETTINGS | Fields(inside={"content": CONTENT, "contents": CONTENT, "config": _SETTINGS})
KNOWN = CALL_OPTIONS | _GEMINI | Fields("input texts prompt inputText", inside={"requests": _GEMINI})
