"""What a model's local counts depend on, so that a calibration is used only with counts like those it was fitted on."""

import json
import zlib
from functools import cache

from promptgauge import framing
from promptgauge.apis import anthropic, openai_chat, openai_responses, read_body
from promptgauge.catalog import Model, shipped
from promptgauge.core.paths import DATA
from promptgauge.core.request import Json
from promptgauge.vocab import load_vocabulary

_FRAMING = ", framing "

_SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "description": "Where."}}, "required": ["city"]}
_FUNCTION = {"name": "weather", "description": "Look it up.", "parameters": _SCHEMA}
_QUESTION = {"role": "user", "content": "Is it raining?"}
_ANSWER = {"role": "assistant", "content": "Yes."}
_THOUGHT = {"type": "thinking", "thinking": "I need the weather.", "signature": "c2ln"}
_CALL = {"type": "tool_use", "id": "call00001", "name": "weather", "input": {"city": "Oslo"}}

# Between them, these meet the rules that ordinary requests do. A change to them sets every calibration aside.
_PROBES: dict[str, Json] = {
    anthropic.NAME: {
        "system": "Be brief.",
        "tools": [_FUNCTION],
        "thinking": {"type": "enabled"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "messages": [
            _QUESTION,
            {"role": "assistant", "content": [_THOUGHT, _CALL]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call00001", "content": "Rain."}]},
        ],
    },
    openai_chat.NAME: {
        "tools": [{"type": "function", "function": _FUNCTION}],
        "tool_choice": {"type": "function", "function": {"name": "weather"}},
        "parallel_tool_calls": False,
        "response_format": {"type": "json_schema", "json_schema": {"name": "place", "schema": _SCHEMA}},
        "messages": [_QUESTION, _ANSWER, _QUESTION],
    },
    openai_responses.NAME: {
        "instructions": "Be brief.",
        "tools": [{"type": "function", **_FUNCTION}],
        "input": [
            _QUESTION,
            {"type": "function_call", "call_id": "call00001", "name": "weather", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call00001", "output": "Rain."},
            _ANSWER,
            _QUESTION,
        ],
    },
}


def counting_version(model: Model) -> str:
    """Name the model's tokenizer, and its framing if that is not the first one that it was shipped with."""
    tokenizer = load_vocabulary(model.vocabulary).version
    if not model.row or _first_framings().get(model.row) == framing_digest(model.row):
        return tokenizer
    return f"{tokenizer}{_FRAMING}{framing_digest(model.row)}"


def what_changed(before: str, after: str) -> str:
    """Name the cause of the difference between two versions."""
    same_tokenizer = before.partition(_FRAMING)[0] == after.partition(_FRAMING)[0]
    return "promptgauge's framing" if same_tokenizer else "the tokenizer"


@cache
def framing_digest(row: str) -> str:
    """Digest how a shipped model frames the probes, so that a change to its traits or to the code shows by itself."""
    model = shipped.find(row)
    assert model is not None
    pieces = [piece for api, body in _PROBES.items() for piece in framing.render(read_body(body, api), model).pieces]
    shown = "".join(text if tokens is None else "\0" * tokens for text, _, tokens in pieces)
    return f"{zlib.crc32(shown.encode()):08x}"


@cache
def _first_framings() -> dict[str, str]:
    """Give the digest that a stored version with no framing in it stands for, by model. The file never changes."""
    digests: dict[str, list[str]] = json.loads((DATA / "first_framings.json").read_bytes())
    return {row: digest for digest, rows in digests.items() for row in rows}
