"""Tool calls and their results, as OpenAI's hosted models are shown them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from promptgauge.catalog import Model
from promptgauge.catalog.traits import OpenAITraits
from promptgauge.core.request import Block, Media, Request, Text, ToolCall, ToolResult, walk
from promptgauge.framing.openai.layouts import JSON_MARK, MarkerLayout
from promptgauge.framing.prompt import Prompt

_BUNDLE = "multi_tool_use.parallel"
_COMPACT = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)
_ESCAPE_TOKENS = 4  # at most, that \uXXXX adds to the character it stands for


@dataclass
class Calls:
    """Writes each run of calls, and then the run of results that answers it."""

    prompt: Prompt
    request: Request
    model: Model
    layout: MarkerLayout
    add_content: Callable[[Sequence[Block]], None]

    def __post_init__(self) -> None:
        self._namespaces: dict[str, str] = {}  # by call id
        self._bundled = False

    def add_calls(self, calls: list[ToolCall]) -> None:
        for call in calls:
            self._namespaces[call.id] = call.namespace or "functions"
        self._bundled = len(calls) > 1 and (self.layout.is_chat or self.layout.has_channels)
        if self._bundled:
            self._open_call(_BUNDLE, calls[0], self.layout.marks_json == "always")
            for index, call in enumerate(calls):
                use = f'{{"recipient_name":"{self._recipient(call)}","parameters":{_arguments(call)}}}'
                self.prompt.text(f",{use}" if index else f'{{"tool_uses":[{use}', call)
            self.prompt.text("]}", calls[-1])
            self.prompt.pieces.append(self.layout.end)
            return
        for call in calls:
            stored = len(calls) == 1 and call.stored
            self._open_call(self._recipient(call), call, self.layout.marks_json == "always" or stored)
            self.prompt.text(_arguments(call), call)
            self.prompt.pieces.append(self.layout.end)

    def add_results(self, results: list[ToolResult]) -> None:
        if self._bundled and self.layout.is_chat:
            self._add_result_list(results)
        else:
            for result in results:
                author = result.name if self.layout.is_chat else self._recipient(result)
                self._open_result(author, result)
                self.add_content(result.blocks)
                self.prompt.pieces.append(self.layout.end)
        self._bundled = False
        self.prompt.widen(0, 2 * sum(max(len(result.blocks) - 1, 0) for result in results))  # how parts are joined

    def _add_result_list(self, results: list[ToolResult]) -> None:
        """Add the results of parallel calls.

        One JSON list answers a bundle, so a result's quotes and line breaks are escaped and cost more.
        """
        escapes = self.model.traits_as(OpenAITraits).escapes_results
        writer = json.JSONEncoder(ensure_ascii=bool(escapes))
        self._open_result(_BUNDLE, results[0])
        for index, result in enumerate(results):
            texts = [block for block in walk(result.blocks) if type(block) is Text]
            self.prompt.text(", " if index else "[", result)
            if len(texts) == 1 and (value := _reserialised(texts[0].text, writer)):
                self.prompt.text(value, texts[0])
            else:
                self.prompt.text('"', result)
                for block in texts:
                    self.prompt.text(writer.encode(block.text)[1:-1], block)
                self.prompt.text('"', result)
            if escapes is None:
                self.prompt.widen(0, _ESCAPE_TOKENS * sum(_non_ascii(block.text) for block in texts))
        self.prompt.text("]", results[-1])
        self.add_content([block for result in results for block in walk(result.blocks) if type(block) is Media])
        self.prompt.pieces.append(self.layout.end)

    def _open_call(self, recipient: str, call: ToolCall, marks_json: bool) -> None:
        self.prompt.pieces.append(self.layout.start)
        self.prompt.text(f"assistant to={recipient}", call)
        self.prompt.pieces += (JSON_MARK, self.layout.before_call) if marks_json else (self.layout.before_call,)
        self.prompt.widen(3 if self.layout.marks_json == "stored calls" else 1)

    def _open_result(self, author: str, result: ToolResult) -> None:
        self.prompt.pieces.append(self.layout.start)
        self.prompt.text(author, result)
        self.prompt.pieces.append(self.layout.before_result)

    def _recipient(self, block: ToolCall | ToolResult) -> str:
        return f"{self._namespaces.get(block.id, 'functions')}.{block.name}"


def _arguments(call: ToolCall) -> str:
    return _reserialised(call.arguments, _COMPACT) or call.arguments


def _reserialised(text: str, writer: json.JSONEncoder) -> str | None:
    """Write JSON again as the provider does, so that the sender's spacing is not counted. None if it is not JSON."""
    try:
        return writer.encode(json.loads(text))
    except (ValueError, RecursionError):
        return None


def _non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
