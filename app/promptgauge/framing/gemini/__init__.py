"""Gemini's prompt. docs/framing/gemini.md gives the rules."""

import json
from collections.abc import Iterator, Sequence

from promptgauge.catalog import Model
from promptgauge.catalog.traits import GeminiTraits
from promptgauge.core.request import (
    Block,
    Document,
    Media,
    Other,
    Request,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolResult,
    alternating_turns,
    walk,
)
from promptgauge.framing.gemini.notation import Declaration
from promptgauge.framing.gemini.schema import Schema
from promptgauge.framing.gemini.strings import STRINGS, write_schema
from promptgauge.framing.gemini.structs import STRUCTS
from promptgauge.framing.gemini.stubs import STUBS
from promptgauge.framing.json_schema import rough_size
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import Prompt
from promptgauge.framing.seals import GEMINI_RATE, add_seal, allow_for_seal
from promptgauge.framing.turns import functions

_PLACEHOLDER_SIGNATURE = 64  # characters; Google's stand-ins for a missing signature are shorter, real ones longer
# Signatures come in two encodings. The Gemini API's, from Gemini 3 on, start with this letter and are billed. Those of
# Gemini 2.5 and of Vertex start with another, and were billed on 2 of 93 recordings.
_BILLED_SIGNATURE_START = "E"
_NOTATIONS = {"strings": STRINGS, "stubs": STUBS, "structs": STRUCTS}
_RECURSION_MARGIN = 0.25


def render(request: Request, model: Model) -> Prompt:
    writer = _GeminiPrompt(request, model)
    for tool in functions(request):
        writer.declare(tool)
    writer.response_schema()
    turns = list(_turns(request))
    question = max((at for at, (role, blocks) in enumerate(turns) if _is_question(role, blocks)), default=-1)
    for at, (role, blocks) in enumerate(turns):
        writer.turn(role, blocks, is_current=at > question)
    return writer.prompt


def _is_question(role: str, blocks: list[Block]) -> bool:
    return role == "user" and any(type(block) is not ToolResult for block in blocks)


def _turns(request: Request) -> Iterator[tuple[str, list[Block]]]:
    system = [block for message in request.messages if message.is_system for block in message.blocks]
    if any(type(block) is not Text or block.text for block in system):
        yield "system", system
    if request.maker == "google" and not request.itemised:
        turns = [(message.role == "assistant", message.blocks) for message in request.messages if not message.is_system]
    else:
        turns = list(alternating_turns(request))
    yield from (("model" if is_model else "user", blocks) for is_model, blocks in turns)


class _GeminiPrompt:
    def __init__(self, request: Request, model: Model) -> None:
        self._request = request
        self._model = model
        self._traits = model.traits_as(GeminiTraits)
        self._notation = STRINGS if model.host == "google" else _NOTATIONS[self._traits.tools]
        self._is_current = True  # the turn being written comes after the last question
        self._is_native = request.maker == "google"
        # Another maker's thinking and signatures cannot be sent to Gemini.
        self._replays_thinking = self._is_native or "gemini" in (request.model or "").lower()
        self.prompt = Prompt(below=1, above=1)

    def declare(self, tool: Tool) -> None:
        parameters = Schema(tool.parameters)
        is_json_schema = self._is_native and not tool.openapi
        self._notation.declare(self.prompt, Declaration(tool, parameters, Schema(tool.returns), is_json_schema))
        self.prompt.widen(0, parameters.left_out)
        if parameters.is_recursive:
            self.prompt.widen(_RECURSION_MARGIN * rough_size(parameters.value))

    def response_schema(self) -> None:
        """Add the response schema, where it is billed.

        From 2.5 on, and as JSON Schema before that, it steers decoding and is not in the prompt.
        """
        schema = self._request.response_schema
        if schema and self._notation is STRINGS and schema.openapi:
            write_schema(self.prompt, Schema(schema.schema).value, schema)

    def turn(self, role: str, blocks: Sequence[Block], *, is_current: bool) -> None:
        self._is_current = is_current
        self.prompt.fixed(f"\n<{role}>\n", 0 if self._notation is STRINGS else 1)
        for index, block in enumerate(blocks):
            if index:
                self.prompt.fixed("\n", 0)  # each part is tokenized alone
            self._block(block)
        if not self._is_native and len(blocks) > 1:  # a gateway may keep apart the messages that were joined here
            self.prompt.widen(0, len(blocks) - 1)

    def _block(self, block: Block) -> None:
        match block:
            case Text():
                self.prompt.text(block.text, block)
            case Document():
                self.prompt.widen(0, rough_size([block.title, block.source, block.context]))
                for index, text in enumerate(block.texts):
                    self.prompt.text("\n\n" if index else "", block)
                    self.prompt.text(text.text, text)
            case Media():
                add_media(self.prompt, block, self._request, self._model)
            case ToolCall():
                self._notation.call(self.prompt, block)
            case ToolResult():
                self._result(block)
            case Thinking() if self._replays_thinking:
                self._thinking(block)
            case Other(purpose="code"):
                self.prompt.text(block.text, block)

    def _result(self, result: ToolResult) -> None:
        """Add a tool's result.

        A response is an object. Another API's text goes under "result", and any further blocks follow it.
        """
        texts = [block for block in walk(result.blocks) if type(block) is Text]
        if texts and texts[0].stored_as == "json" and texts[0].text.startswith("{"):
            response = json.loads(texts[0].text)
        else:
            response = {"result": texts[0].text if texts else ""}
            self.prompt.widen(4, 16)  # each SDK and gateway has its own wrapping
        self._notation.result(self.prompt, result, response, texts[0] if texts else result)
        for text in texts[1:]:
            self.prompt.fixed("\n", 0)
            self.prompt.text(text.text, text)
        for media in result.blocks:
            if type(media) is Media:
                self.prompt.fixed("\n", 0)
                add_media(self.prompt, media, self._request, self._model, in_result=True)

    def _thinking(self, thinking: Thinking) -> None:
        self.prompt.text(thinking.text, thinking)
        if len(thinking.sealed) <= _PLACEHOLDER_SIGNATURE or self._notation is STRINGS:
            return
        if self._notation is STUBS or not thinking.sealed.startswith(_BILLED_SIGNATURE_START):
            allow_for_seal(self.prompt, thinking, GEMINI_RATE)
        elif self._is_current or self._traits.keeps_thinking:
            add_seal(self.prompt, thinking, GEMINI_RATE, may_be_dropped=not self._is_current)
