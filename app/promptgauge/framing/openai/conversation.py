"""A conversation's messages, as OpenAI's hosted models are shown them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from promptgauge.catalog import Model
from promptgauge.catalog.traits import OpenAITraits
from promptgauge.core.request import (
    Block,
    Document,
    Media,
    Message,
    Other,
    Request,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
)
from promptgauge.framing.media import add_media
from promptgauge.framing.openai.calls import Calls
from promptgauge.framing.openai.definitions import add_loaded_tools
from promptgauge.framing.openai.layouts import COMMENTARY_HEADER, MarkerLayout
from promptgauge.framing.prompt import Piece, Prompt
from promptgauge.framing.seals import OPENAI_RATE, add_seal

_CONTENT = (Text, Document, Media)
_SEAL_START = "gAAAA"  # of every Fernet token, which is how OpenAI encrypts reasoning
_FILE_NOTICE = 27  # seen at 22 and 32


class Conversation:
    def __init__(self, prompt: Prompt, request: Request, model: Model, layout: MarkerLayout) -> None:
        self._prompt = prompt
        self._request = request
        self._model = model
        self._layout = layout
        self._calls = Calls(prompt, request, model, layout, self.add_content)
        self._has_plain_headers = not (layout.is_chat and request.response_schema)

    def add(self, messages: Sequence[Message]) -> None:
        runs = [(kind, list(run)) for kind, run in groupby(self._steps(messages), key=type)]
        current = {block for message in messages[_last_question(messages) :] for block in message.blocks}
        for index, (kind, run) in enumerate(runs):
            steps: list[Any] = run
            if kind is Message:
                self._add_messages(steps, index + 1 < len(runs) and runs[index + 1][0] is ToolCall)
            elif kind is ToolCall:
                self._calls.add_calls(steps)
            elif kind is ToolResult:
                self._calls.add_results(steps)
            elif kind is Thinking:
                for thinking in steps:
                    self._add_reasoning(thinking, is_current=thinking in current)
            else:
                for item in steps:
                    self._add_item(item)

    def add_content(self, blocks: Sequence[Block]) -> None:
        """Add a message's parts, which run together with nothing between them."""
        for block in blocks:
            if type(block) is Text:
                self._prompt.text(block.text, block)
            elif type(block) is Document:
                self._add_document(block)
            elif type(block) is Media:
                add_media(self._prompt, block, self._request, self._model)

    def _steps(self, messages: Sequence[Message]) -> Iterator[Message | Block]:
        """Yield each message that holds only content, with calls, results and other items taken out to stand alone."""
        messages = messages if self._layout.is_chat else _since_compaction(messages)
        reasoning_from = self._reasoning_from(messages)
        for index, message in enumerate(messages):
            blocks = message.blocks
            if not blocks or (len(blocks) == 1 and type(blocks[0]) is Text):
                yield message
                continue
            if len(blocks) == 1 and type(blocks[0]) is ToolResult:
                yield blocks[0]
                continue
            yield from [block for block in blocks if type(block) is ToolResult]
            if index >= reasoning_from:
                yield from [block for block in blocks if type(block) is Thinking]
            content: list[Block] = [block for block in blocks if isinstance(block, _CONTENT)]
            if any(type(block) is not Text or block.text for block in content):
                yield Message(message.path, message.role, content, message.name, message.commentary)
            yield from [block for block in blocks if type(block) is ToolCall or type(block) is Other]

    def _reasoning_from(self, messages: Sequence[Message]) -> int:
        """Find the first message whose reasoning the model still sees. Chat Completions never replays any."""
        if self._layout.is_chat:
            return len(messages)
        keeps = self._request.keeps_thinking
        if keeps or (keeps is None and self._model.traits_as(OpenAITraits).keeps_reasoning):
            return 0
        return _last_question(messages)

    def _add_reasoning(self, thinking: Thinking, *, is_current: bool) -> None:
        if thinking.sealed.startswith(_SEAL_START):
            add_seal(self._prompt, thinking, OPENAI_RATE, may_be_dropped=not is_current)
        else:  # only an id, or a seal of another host's
            self._prompt.leave_open(thinking.path, "is reasoning that the provider holds, and counts")

    def _add_messages(self, messages: list[Message], call_follows: bool) -> None:
        pieces, headers, end = self._prompt.pieces, self._layout.headers, self._layout.end
        last = messages[-1]
        preamble = last if call_follows and self._layout.has_channels and last.role == "assistant" else None
        has_phases = self._layout.has_channels and not self._layout.is_chat
        for message in messages:
            if message is preamble or (has_phases and message.commentary):
                pieces.append(COMMENTARY_HEADER)
            elif self._has_plain_headers and not message.name:
                pieces.append(headers[message.role])
            else:
                self._add_header(message)
            if len(blocks := message.blocks) == 1 and type(block := blocks[0]) is Text:
                pieces += (Piece(block.text, block), end)
            else:
                self.add_content(blocks)
                pieces.append(end)

    def _add_header(self, message: Message) -> None:
        prompt, is_reply = self._prompt, message.role == "assistant"
        prompt.pieces.append(self._layout.start)
        prompt.text(f"{message.role}:{message.name}" if message.name else message.role)
        if is_reply and self._layout.has_channels:
            prompt.fixed("<|channel|>final", 2)
        if is_reply and self._layout.is_chat and (schema := self._request.response_schema):
            prompt.fixed(" <|constrain|>", 2)
            prompt.text(schema.name or "response")
        prompt.pieces.append(self._layout.separator)

    def _add_document(self, document: Document) -> None:
        """Add a document.

        OpenAI has no document block, so this is its text as an application would paste it, or an attached file.
        """
        if not self._layout.is_chat:
            self._prompt.fixed("[the provider's notice of an attached file]\n", _FILE_NOTICE, document)
            self._prompt.widen(_FILE_NOTICE / 2)
        for index, text in enumerate(document.texts):
            self._prompt.text("\n\n" if index else "", document)
            self._prompt.text(text.text, text)
        labels = len(document.title) + len(document.context) + len(document.source)
        self._prompt.widen(0, 2 + labels / 2)

    def _add_item(self, item: Other) -> None:
        """Add loaded tools or a tool search.

        Any other block is one that reading the request has already noted as unseen.
        """
        if self._layout.is_chat:
            return
        if item.purpose == "definitions":
            add_loaded_tools(self._prompt, item, self._layout)
        elif item.purpose == "tool_search":
            self._prompt.pieces.append(self._layout.headers["assistant"])
            self._prompt.text(item.text, item)
            self._prompt.pieces.append(self._layout.end)


def _last_question(messages: Sequence[Message]) -> int:
    return next((index for index in reversed(range(len(messages))) if messages[index].role == "user"), 0)


def _since_compaction(messages: Sequence[Message]) -> Sequence[Message]:
    """Drop the replies, calls and results before the last compaction item, which stands for them."""
    for index in reversed(range(len(messages))):
        blocks = messages[index].blocks
        if blocks and type(blocks[0]) is Other and blocks[0].purpose == "summary":
            return [*(kept for kept in messages[:index] if kept.role not in ("assistant", "tool")), *messages[index:]]
    return messages
