"""What the hosts of open models do to the maker's template. docs/framing/open-models.md has the evidence."""

import re

from promptgauge.catalog import Model
from promptgauge.core.request import Request, Tool
from promptgauge.framing.prompt import Prompt
from promptgauge.framing.turns import definition, functions, to_json
from promptgauge.vocab import load_vocabulary

_OLLAMA_NAME = re.compile(r"ollama(_chat)?[/:].+|(llama|qwen)[\d.]+|[\w.-]+:(latest|[\d.]+b([-_][\w.-]+)?)")
_MARKER_TOKENS = 4  # such as a doubled start token, or an empty thinking block
_JSON_MODE_TOKENS = 20  # a sentence that asks for JSON
_SCHEMA_INSTRUCTIONS = 100


def is_ollama(model: Model) -> bool:
    """Whether a name is spelt as Ollama, which has templates of its own, spells it: `llama3.2:3b`, `qwen3`."""
    return bool(_OLLAMA_NAME.fullmatch(model.name.lower()))


def size_of(text: str, model: Model) -> int:
    """Count a text on the model's vocabulary."""
    return load_vocabulary(model.vocabulary).count(text)


def size_of_tools(tools: list[Tool], model: Model, indent: int | None = None) -> int:
    """Count tools as JSON, for sizing a margin."""
    return sum(size_of(to_json(definition(tool), indent), model) + 1 for tool in tools)


def listed_tools(
    prompt: Prompt, request: Request, model: Model, *, preamble: int, indent: int | None = None
) -> list[Tool]:
    """Pick the tools to list.

    Most hosts list no tools that the request forbids, and some list only the one that it forces.
    """
    tools = functions(request)
    if request.tool_choice == "none" and tools:
        prompt.widen(0, preamble + size_of_tools(tools, model, indent))
        prompt.method = "modelled"
        return []
    if request.tool_choice == "tool":
        prompt.widen(size_of_tools([tool for tool in tools if tool.name != request.forced_tool], model, indent), 0)
    return tools


def allow_for_hosts(prompt: Prompt, request: Request, model: Model) -> None:
    """Widen the range by what any host may alter in this request."""
    joins = sum(len(message.blocks) - 1 for message in request.messages if message.blocks)
    prompt.widen(_MARKER_TOKENS + joins)
    # A response format is usually enforced while decoding, but some hosts describe it in the prompt.
    if request.response_schema:
        prompt.widen(0, _SCHEMA_INSTRUCTIONS + size_of(to_json(request.response_schema.schema, indent=2), model))
    elif request.json_mode:
        prompt.widen(0, _JSON_MODE_TOKENS)
    if is_ollama(model):
        prompt.method = "modelled"
        prompt.note("Ollama cuts a prompt to its num_ctx setting, often far below the model's window.")
