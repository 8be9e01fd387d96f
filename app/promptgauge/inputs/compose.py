"""A request from the boxes of a form, for people who have no JSON."""

import re

from promptgauge.apis import openai_chat
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.inputs.pasted import literals
from promptgauge.inputs.tools import definitions_in, write_tools

_SPEAKER = re.compile(r"^[ \t]*(user|assistant)[ \t]*:[ \t]*", re.I | re.M)
_DIVIDER = re.compile(r"^[ \t]*-{3,}[ \t\r]*$", re.M)


def compose(*, system: str, tools: str, history: str, passages: str, question: str) -> tuple[Json, list[str]]:
    """Build a Chat Completions body, and list the texts in it that are passages."""
    texts = [text.strip() for text in _DIVIDER.split(passages) if text.strip()]
    messages = [{"role": "system", "content": system.strip()}] if system.strip() else []
    messages += _turns(history)
    if last := "\n\n".join([*texts, question.strip()]).strip():
        messages.append({"role": "user", "content": last})
    if not messages:
        raise InputError("The form is empty. Fill in at least one box besides the tools.")
    return {"messages": messages, **({"tools": _tools(tools)} if tools.strip() else {})}, texts


def _turns(history: str) -> list[dict[str, str]]:
    """Read turns that each start with "User:" or "Assistant:". Text before the first is the user's."""
    first, *rest = _SPEAKER.split(history)
    turns = [("user", first), *zip(rest[::2], rest[1::2], strict=True)]
    return [{"role": role.lower(), "content": text.strip()} for role, text in turns if text.strip()]


def _tools(text: str) -> list[Json]:
    """Read definitions in any API's JSON or MCP's, or one "name: what it does" a line."""
    if text.lstrip().startswith(("[", "{")):
        definitions = literals.parse(text, "The tools' JSON").value
    else:
        lines = [line.partition(":") for line in text.splitlines() if line.strip()]
        definitions = [{"name": name.strip(), "description": about.strip()} for name, _, about in lines]
    tools: list[Json] = []
    for tool in definitions_in(definitions):
        is_flat = "name" in tool and "type" not in tool  # which the request's reader takes whole, in any spelling
        tools += [{"type": "function", "function": tool}] if is_flat else write_tools([tool], openai_chat.NAME)
    return tools
