"""The tokens that a model writes around its output, which are billed but never sent as text.

The figures are measured: the reported output of recorded streams, less the count of what they show.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from promptgauge.apis import openai_responses
from promptgauge.apis.streams.transcript import StreamBlock
from promptgauge.catalog import Model
from promptgauge.core.request import ToolCall
from promptgauge.core.text import compact_json

_NS = "antml"
_STRUCTURE = re.compile(r'\\.?|["{}\[\]:]', re.DOTALL)


def _as_sent(name: str, arguments: str) -> list[str]:
    return [name, arguments]


def _compact(name: str, arguments: str) -> list[str]:
    """Spell a call compactly. OpenAI writes parallel calls again, with spaces that the model did not write."""
    try:
        return [name, arguments if "\n" in arguments else compact_json(json.loads(arguments))]
    except (ValueError, RecursionError):
        return [name, arguments]


def _as_tags(name: str, arguments: str) -> list[str]:
    values = ToolCall((), "", name, arguments).parsed_arguments()
    parameters = "".join(
        f'<{_NS}:parameter name="{key}">{value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}'
        f"</{_NS}:parameter>\n"
        for key, value in values.items()
    )
    return [f'<{_NS}:invoke name="{name}">\n{parameters}</{_NS}:invoke>\n']


class ArgumentScanner:
    """Finds a call's top-level arguments in JSON that is not yet whole."""

    def __init__(self) -> None:
        self._depth = 0
        self._in_string = self._is_escaped = False

    def begun_in(self, text: str) -> int:
        signs = _STRUCTURE.findall("\\" + text if self._is_escaped else text)
        self._is_escaped = signs[-1:] == ["\\"]
        begun = 0
        for sign in signs:
            if sign == '"':
                self._in_string = not self._in_string
            elif self._in_string:
                continue
            elif sign in "{[":
                self._depth += 1
            elif sign in "}]":
                self._depth -= 1
            elif sign == ":" and self._depth == 1:
                begun += 1
        return begun


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputNotation:
    ending: int = 1  # the header and stop token of an answer that was not cut short
    responses_ending: int = 0  # more of them, on the Responses API
    calls: tuple[int, ...] = (5,)  # for the first of a run of calls, the second, and so on; the last repeats
    thinking: int = 0
    json_answer: int = 0
    citation: int = 0
    spell: Callable[[str, str], list[str]] = _as_sent  # a call's name and arguments, as the model wrote them
    tags_arguments: bool = False  # each one is written between tags, unescaped

    def around(self, block: StreamBlock, calls_before: int) -> int:
        """Count the markers around a block. `calls_before` is how many calls come directly before the block."""
        match block.kind:
            case "call":
                return self.calls[min(calls_before, len(self.calls) - 1)]
            case "result":  # the model stopped for it
                return self.ending if calls_before else 0
            case "thinking":
                return self.thinking
            case "citation":
                return self.citation
        return self.json_answer if block.deltas[0].startswith("{") else 0


_CLAUDE = OutputNotation(ending=3, calls=(15, 0), thinking=8, citation=16, spell=_as_tags, tags_arguments=True)
# A second call puts both into one call of a tool that runs them in parallel.
_GPT_4 = OutputNotation(ending=0, calls=(7, 24, 10), spell=_compact, responses_ending=1)
_BY_NAME = {
    "": OutputNotation(),
    "claude-3": _CLAUDE,
    "claude-4-8": replace(_CLAUDE, ending=2, calls=(1, 0), thinking=0, citation=19),
    "gpt-4": _GPT_4,
    "gpt-5": replace(_GPT_4, ending=3, json_answer=3),
    "deepseek": OutputNotation(calls=(27,)),
    "gemini": OutputNotation(ending=0, calls=(7,)),
    "harmony": OutputNotation(ending=4, calls=(7,), thinking=6),
    "mistral": OutputNotation(calls=(2,)),
    "qwen": OutputNotation(calls=(11,), thinking=3),
}


def notation_of(model: Model, api: str) -> OutputNotation:
    """Give the notation that the model's row names, as `api` bills it. Bare text has no API."""
    notation = _BY_NAME[model.notation if api else ""]
    if api == openai_responses.NAME:
        return replace(notation, ending=notation.ending + notation.responses_ending)
    return notation
