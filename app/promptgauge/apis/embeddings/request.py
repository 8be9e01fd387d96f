"""Embeddings requests, to any provider. Each input is read as one message from the user."""

import re

from promptgauge.apis.gemini import request as gemini
from promptgauge.apis.gemini.known import CONTENT
from promptgauge.apis.requests import fields
from promptgauge.apis.requests.accounting import CALL_OPTIONS, NOT_COUNTED, Fields
from promptgauge.apis.requests.fields import dicts_in, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Path
from promptgauge.core.request import Json, Message, Request, Text

NAME = "embeddings"
TITLE = "an embeddings request"

_TEXT_KEYS = ("input", "texts", "prompt", "inputText")
_OWN_KEYS = "encoding_format dimensions input_type taskType task_type outputDimensionality"
_MODELS = re.compile(r"embed|voyage|\bbge-|\be5-|minilm")
_CHAT_MODELS = re.compile(r"gpt-|claude|gemini-\d|\bo\d")


_SETTINGS = Fields(
    "model modelId",
    ignored="""dimensions encoding_format user input_type embedding_types output_dimension output_dtype truncate
    truncation normalize keep_alive options task_type taskType output_dimensionality outputDimensionality mime_type
    auto_truncate autoTruncate http_options document_ocr audio_track_extraction""",
    opens={"title": NOT_COUNTED},
)
_GEMINI = _SETTINGS | Fields(inside={"content": CONTENT, "contents": CONTENT, "config": _SETTINGS})
KNOWN = CALL_OPTIONS | _GEMINI | Fields("input texts prompt inputText", inside={"requests": _GEMINI})


def recognises(outline: BodyOutline) -> bool:
    body = outline.body
    if "messages" in body or not outline.has(" ".join([*_TEXT_KEYS, "content contents requests"])):
        return False
    batch = dicts_in(body.get("requests"))
    is_plain_list = isinstance(body.get("input"), list) and body["input"] and not dicts_in(body["input"])
    is_plain_list = is_plain_list and not _CHAT_MODELS.search(outline.model)
    is_gemini = "parts" in fields.object_or_empty((batch[0] if batch else body).get("content"))
    return bool(_MODELS.search(outline.model) or outline.has(_OWN_KEYS) or is_plain_list or is_gemini)


def read(body: Json) -> Request:
    request = Request(NAME, body, untemplated=True)
    for key in _TEXT_KEYS:
        request.messages += _texts(body, key)
    for holder, path in [(body, ()), *objects(body, "requests", ())]:
        request.model = request.model or string(holder, "model", path) or string(holder, "modelId", path) or None
        request.messages += gemini.read_contents(request, holder, "content", path, "user")
        contents = holder.get("contents")
        if isinstance(contents, list) and not dicts_in(contents):
            request.messages += _texts(holder, "contents", path)
        else:
            request.messages += gemini.read_contents(request, holder, "contents", path, "user")
    return request


def _texts(parent: Json, key: str, path: Path = ()) -> list[Message]:
    value, at = parent.get(key), (*path, key)
    if not isinstance(value, list):
        return [] if value is None else [Message(at, "user", [fields.text_at(parent, key, path)])]
    if value and all(isinstance(item, int | list) for item in value):
        sizes = [len(item) for item in value if isinstance(item, list)] or [len(value)]
        raise InputError(
            f"This embeddings request holds token ids and no text, so it is counted already: {sum(sizes):,} tokens, "
            f"with {max(sizes):,} in its longest input."
        )
    for index, item in enumerate(value):
        if not isinstance(item, str):
            fields.refuse((*at, index), "text", item)
    return [Message((*at, index), "user", [Text((*at, index), text)]) for index, text in enumerate(value)]
