"""Claude's turns: role markers, tool calls as tags, their results, and replayed thinking."""

import json
from itertools import groupby
from typing import NamedTuple

from promptgauge.catalog import Model
from promptgauge.catalog.traits import ClaudeTraits
from promptgauge.core.parts import Added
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
from promptgauge.framing.claude_documents import LIST_TOKENS, add_document, is_document
from promptgauge.framing.claude_head import definition
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import MARKERS, PRIMING, Prompt
from promptgauge.framing.seals import add_claudes_seal
from promptgauge.framing.turns import SPEAKERS, Speaker

_NS = "antml"  # the namespace of the tags that Claude writes
# These rest on one project's recordings, on the models named, so each has a range.
_PLACEHOLDER_TOKENS = (6, 9, 12)  # a user turn before an opening assistant turn: 3 requests, Haiku and Sonnet 4.5
_ATTACHED_TOKENS = (5, 11, 17)  # around an image inside a result: 8 requests, Sonnet 4.5
_CITATION_TOKENS = (9, 18, 27)  # 5 requests, Sonnet 4.6 and 5

_HANDOVER_TOKENS = 3  # between calls and their results, where there are no role tokens: 150 requests, nine models
_RESULT_TAGS_MARGIN = 20  # for each of several results: their tags are measured only without role tokens
_THINKING_TAG_TOKENS = 7
_LOADING_TOKENS = {"found_tool": 4, "added_tool": 33}  # of the text that announces a loaded tool


class _ClaudeTurn(NamedTuple):
    speaker: Speaker
    messages: list[list[Block]]  # a line break comes between them


def _turns(messages: list[Message]) -> list[_ClaudeTurn]:
    """Group the messages into turns.

    Neighbouring messages of one role are one turn, and tool results are a turn of their own.
    """
    turns: list[_ClaudeTurn] = []
    for message in messages:
        role = SPEAKERS[message.role]
        for are_results, blocks in groupby(message.blocks, lambda block: type(block) is ToolResult):
            speaker: Speaker = "tool" if are_results else role
            if not turns or turns[-1].speaker != speaker:
                turns.append(_ClaudeTurn(speaker, []))
            first, *rest = blocks
            if not turns[-1].messages or type(first) is Text:
                turns[-1].messages.append([])
            turns[-1].messages[-1] += [first, *rest]
    return turns


class Turns:
    def __init__(self, prompt: Prompt, request: Request, model: Model) -> None:
        self._prompt, self._request, self._model = prompt, request, model
        self._role_tokens = model.traits_as(ClaudeTraits).role_tokens
        self._tools = {tool.name: tool for tool in request.tools}
        self._speaker: Speaker | None = None
        self._keeps_thinking: bool | None = False  # in the turn being added; None where it may or may not

    def add(self, messages: list[Message]) -> None:
        turns = _turns(messages)
        if turns and turns[0].speaker == "assistant":
            self._open("user")
            self._prompt.fixed("[placeholder for the missing first turn]", self._prompt.usual(_PLACEHOLDER_TOKENS))
        may_keep_from, keeps_from = self._thinking_starts(turns)
        for at, (speaker, contents) in enumerate(turns):
            self._keeps_thinking = True if at > keeps_from else None if at > may_keep_from else False
            if speaker == "tool":
                self._results([block for blocks in contents for block in blocks if type(block) is ToolResult])
                continue
            first = contents[0][0]
            self._open(speaker, first.text if type(first) is Text else None)
            for index, blocks in enumerate(contents):
                self._prompt.text("\n" if index else "")
                self._blocks(blocks)
        self._open("assistant", "", PRIMING)
        self._prompt.widen(len(turns) / 8)

    def _thinking_starts(self, turns: list[_ClaudeTurn]) -> tuple[int, int]:
        """Find the turn after which thinking may be kept, and the one after which it is."""
        asked = self._request.keeps_thinking
        if asked or (asked is None and self._model.traits_as(ClaudeTraits).keeps_thinking):
            return -1, -1
        questions = [-1, *(at for at, turn in enumerate(turns) if turn.speaker == "user")]
        kept = self._request.thinking_turns or 1
        # No recording shows whether a turn that has no answer yet is one of those that a request asks to keep.
        at_most = kept if asked is None else kept + 1
        return questions[-at_most:][0], questions[-kept:][0]

    def _open(self, speaker: Speaker, text: str | None = None, node: Added = MARKERS) -> None:
        if speaker == self._speaker:
            return
        self._speaker = speaker
        if self._role_tokens:
            self._prompt.text("\n\n", node)
            self._prompt.fixed(f"<|{speaker}|>", 1, node)
            return
        self._prompt.text("\n\nHuman:" if speaker == "user" else "\n\nAssistant:", node)
        if text is None or (text[:1].isascii() and text[:1].isalpha()):
            self._prompt.fixed(" ", 0)  # a word holds the space before it
        elif text and not text.startswith(" "):
            self._prompt.text(" ")

    def _blocks(self, blocks: list[Block]) -> None:
        prompt, after_document = self._prompt, False
        for are_calls, run in groupby(blocks, lambda block: type(block) is ToolCall):
            if are_calls:
                self._calls([block for block in run if type(block) is ToolCall])
                continue
            for block in run:
                if is_document(block) and not after_document:
                    after_document = True
                    prompt.fixed("<documents>\n", LIST_TOKENS, block)
                self._block(block)

    def _block(self, block: Block) -> None:
        match block:
            case Text():
                self._prompt.text(block.text, block)
                self._citation(block)
            case Document():
                add_document(self._prompt, block, self._model)
            case Media():
                add_media(self._prompt, block, self._request, self._model)
            case Thinking():
                self._thinking(block)
            case Other():
                self._other(block)

    def _calls(self, calls: list[ToolCall]) -> None:
        self._tag(f"<{_NS}:function_calls>")
        self._prompt.text("\n")
        for call in calls:
            arguments = "".join(
                f'<{_NS}:parameter name="{name}">{_value(value)}</{_NS}:parameter>\n'
                for name, value in call.parsed_arguments().items()
            )
            self._prompt.text(f'<{_NS}:invoke name="{call.name}">\n{arguments}</{_NS}:invoke>\n', call)
        self._tag(f"</{_NS}:function_calls>")
        self._prompt.widen(2 * len(calls))

    def _tag(self, tag: str) -> None:
        if self._role_tokens:
            self._prompt.fixed(tag)
        else:
            self._prompt.text(tag)

    def _results(self, results: list[ToolResult]) -> None:
        """Add tools' results.

        Results have a turn of their own where there are role tokens. Before that, they are in the assistant's.
        """
        prompt, several = self._prompt, len(results) > 1
        if self._role_tokens:
            self._open("tool")
            prompt.fixed("<function_results>")
            if several:
                prompt.widen(_RESULT_TAGS_MARGIN * len(results))
        else:
            prompt.fixed("[handover to the tools]", _HANDOVER_TOKENS)
            prompt.text("<function_results>")
        for result in results:
            if several:
                prompt.text(f"\n<result>\n<name>{result.name}</name>\n<output>", result)
            self._result(result)
            if several:
                prompt.text("</output>\n</result>", result)
        if not self._role_tokens:
            prompt.text("\n</function_results>" if several else "</function_results>")

    def _result(self, result: ToolResult) -> None:
        prompt = self._prompt
        prompt.text("<error>" if result.is_error else "", result)
        self._blocks(result.blocks)
        prompt.text("</error>" if result.is_error else "", result)
        for block in result.blocks:
            if type(block) is Media and block.kind == "image":
                prompt.fixed("[tags around an attached image]", prompt.usual(_ATTACHED_TOKENS), result)
        is_usual = len(result.blocks) == 1 and not result.is_error
        prompt.widen(0 if is_usual else 5 + len(result.blocks), 0 if is_usual else 12 + 2 * len(result.blocks))

    def _thinking(self, thinking: Thinking) -> None:
        if self._keeps_thinking is False or self._request.maker not in ("anthropic", None):  # another maker's
            return
        if self._keeps_thinking is None:
            self._prompt.widen(0, _THINKING_TAG_TOKENS + max(len(thinking.text), len(thinking.sealed)) / 2)
            return
        self._prompt.fixed("<thinking>", _THINKING_TAG_TOKENS, thinking)
        self._prompt.text(thinking.text, thinking)
        self._prompt.fixed("</thinking>", 0, thinking)
        self._prompt.widen(_THINKING_TAG_TOKENS)
        add_claudes_seal(self._prompt, thinking, always_summarises=self._role_tokens)

    def _citation(self, text: Text) -> None:
        """Give a replayed answer back the tags with which it cited a document."""
        if text.cites and self._speaker == "assistant":
            self._prompt.fixed("[citation tags]", self._prompt.usual(_CITATION_TOKENS), text)

    def _other(self, block: Other) -> None:
        """Add a provider's own block.

        The reader has already left the range open for blocks that the provider expands.
        """
        if block.purpose in _LOADING_TOKENS:
            self._loaded_tool(block)
        elif block.purpose in ("summary", "provider_call"):
            self._prompt.text(block.text, block)

    def _loaded_tool(self, block: Other) -> None:
        if tool := self._tools.get(block.text):
            self._prompt.fixed("[tool loaded]", _LOADING_TOKENS[block.purpose], tool)
            self._prompt.text(f"<functions>\n{definition(tool)}</functions>", tool)
            self._prompt.widen(12)
        else:
            self._prompt.leave_open(block.path, "loads a tool that the request does not define")


def _value(argument: object) -> str:
    return argument if isinstance(argument, str) else json.dumps(argument, ensure_ascii=False)
