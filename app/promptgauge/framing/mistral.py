"""Mistral's instruct templates as mistral-common encodes them, and what Mistral's API does beyond them."""

import json
from typing import Any

from promptgauge.catalog import Model
from promptgauge.catalog.traits import MistralTraits
from promptgauge.core.parts import Added
from promptgauge.core.request import Request, Text, Tool, ToolCall, ToolResult
from promptgauge.framing.hosts import size_of_tools
from promptgauge.framing.prompt import MARKERS, PREAMBLE, TEMPLATE_TEXT, Piece, Prompt
from promptgauge.framing.turns import Turn, functions, last_question, merged, to_json, turns_of, with_runs_merged, write

_SETTINGS = Added("Model settings")
_SETTINGS_TOKENS = 12
_SAFETY_PROMPT = 40  # that `safe_prompt` adds, with its markers
_CALL_ID_TOKENS = 10  # at most, with its marker


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(method="exact")
    turns = _normalised(request, model.traits_as(MistralTraits).template)
    _MistralPrompt(prompt, request, model).conversation(turns)
    _allow_for_versions(prompt, turns, model)
    return prompt


def _normalised(request: Request, version: int) -> list[Turn]:
    """Join neighbouring turns of the user or the assistant. Before v7 the system text is part of a user turn."""
    turns = with_runs_merged(turns_of(request, "" if version >= 15 else "\n\n"), "user", "assistant")
    if version >= 7:
        return turns
    system = [turn for turn in turns if turn.role == "system"]
    turns = [turn for turn in turns if turn.role != "system"]
    if not turns or turns[0].role != "user":
        turns.insert(0, Turn("user", []))
    if system and (content := merged(system).content):
        host = turns[0 if version == 1 else last_question(turns)]
        host.content = [*content, Piece("\n\n", MARKERS), *host.content]
    return turns


def _allow_for_versions(prompt: Prompt, turns: list[Turn], model: Model) -> None:
    """Widen the range for older templates and other hosts.

    Templates before v13 write call ids, whose length the API decides; and other hosts pad the tags with spaces.
    """
    traits = model.traits_as(MistralTraits)
    if traits.template < 13 or traits.settings_vary:
        ids = sum(len(turn.calls) for turn in turns) + sum(1 for turn in turns if turn.result)
        tokens = _CALL_ID_TOKENS * ids
        prompt.widen(tokens if traits.template < 13 else 0, tokens)
    if model.host or "/" in model.name or traits.template < 7:
        prompt.widen(3 + 3 * len(turns))


def _listed_tools(prompt: Prompt, request: Request, model: Model, *, has_calls: bool) -> list[Tool]:
    """List only the tools that the model may call, as the API does, unless earlier calls need explaining."""
    tools = listed = functions(request)
    if request.tool_choice in ("none", "tool") and tools:
        allowed = [tool for tool in tools if request.tool_choice == "tool" and tool.name == request.forced_tool]
        spare = size_of_tools([tool for tool in tools if tool not in allowed], model) + 4
        if has_calls:
            prompt.widen(spare, 0)
        else:
            listed = allowed
            prompt.widen(0, spare)
        prompt.method = "modelled"
    # Clients and proxies reorder a schema's keys, which moves about a token an object.
    prompt.widen(sum(1 + to_json(tool.parameters).count('"properties"') for tool in listed))
    return listed


class _MistralPrompt:
    def __init__(self, prompt: Prompt, request: Request, model: Model) -> None:
        self._request = request
        self._model = model
        self._version: int = model.traits_as(MistralTraits).template
        self._prompt = prompt

    def conversation(self, turns: list[Turn]) -> None:
        question = last_question(turns)
        first = next((index for index, turn in enumerate(turns) if turn.role == "user"), 0)
        tools_at = first if self._version >= 13 else max(question, 0)
        self._prompt.fixed("<s>")
        if self._request.safety_prompt:
            self._prompt.fixed("[Mistral's safety prompt]", _SAFETY_PROMPT, TEMPLATE_TEXT)
            self._prompt.widen(4)
        for index, turn in enumerate(turns or [Turn("user", [])]):
            if index == tools_at:
                self._tools(has_calls=any(turn.calls for turn in turns))
                self._settings()
            if self._version == 2 and index < question and (turn.calls or turn.result):
                continue  # v2 forgets the calls that earlier questions led to
            if turn.result:
                self._result(turn, turn.result)
            elif turn.role == "assistant":
                self._reply(turn, is_last=index == len(turns) - 1)
            else:
                self._enclosed("SYSTEM_PROMPT" if turn.role == "system" else "INST", turn.content)

    def _enclosed(self, tag: str, content: list[Piece], node: Added = MARKERS) -> None:
        if self._version == 1:  # which has no special tokens for its tags
            content = [Piece(f"[{tag}] ", node), *content, Piece(f" [/{tag}]", node)]
            write(self._prompt, content, self._request, self._model)
            self._prompt.fixed("", 0)
            return
        self._prompt.fixed(f"[{tag}]", 1, node)
        write(self._prompt, content, self._request, self._model)
        self._prompt.fixed(f"[/{tag}]", 1, node)

    def _tools(self, *, has_calls: bool) -> None:
        listed: list[Piece] = []
        for tool in _listed_tools(self._prompt, self._request, self._model, has_calls=has_calls):
            function = {"name": tool.name, "description": tool.description or "", "parameters": tool.parameters or {}}
            listed.append(Piece((", " if listed else "[") + to_json({"type": "function", "function": function}), tool))
        if listed:
            self._enclosed("AVAILABLE_TOOLS", [*listed, Piece("]", PREAMBLE)], PREAMBLE)

    def _settings(self) -> None:
        request, varies = self._request, self._model.traits_as(MistralTraits).settings_vary
        is_structured = request.response_schema or request.json_mode
        # The API fills in the effort, but not for a request that sets a response format.
        is_written = (self._version >= 15 and not is_structured) or (request.effort and (varies or self._version >= 15))
        if not request.effort and (varies or (self._version >= 15 and is_structured)):
            self._prompt.widen(*((_SETTINGS_TOKENS, 0) if is_written else (0, _SETTINGS_TOKENS)))
            self._prompt.method = "modelled"
        if is_written:
            settings = to_json({"reasoning_effort": request.effort or "none"})
            self._enclosed("MODEL_SETTINGS", [Piece(settings, _SETTINGS)], _SETTINGS)

    def _reply(self, turn: Turn, *, is_last: bool) -> None:
        prompt, content = self._prompt, turn.content
        if self._version >= 13 and turn.thinking:
            self._enclosed("THINK", turn.thinking)
        elif self._version > 1 and content and isinstance(content[-1].node, Text):
            content = [*content[:-1], Piece(content[-1].text.rstrip(" "), content[-1].node)]
        write(prompt, content, self._request, self._model)
        if self._version >= 11:
            for call in turn.calls:
                self._call(call)
        elif turn.calls:
            prompt.fixed("[TOOL_CALLS]")
            for index, call in enumerate(turn.calls):
                named = {"id": call.id} if self._version >= 3 else {}
                written = to_json({"name": call.name, "arguments": _parsed(call.arguments), **named})
                prompt.text((", " if index else "[") + written, call)
            prompt.text("]", turn.calls[-1])
        if turn.calls or not is_last:  # a last reply is a prefix, which the model continues
            prompt.fixed("</s>")

    def _call(self, call: ToolCall) -> None:
        self._prompt.fixed("[TOOL_CALLS]")
        self._prompt.text(call.name, call)
        if self._version == 11:
            self._prompt.fixed("[CALL_ID]")
            self._prompt.text(call.id, call)
        self._prompt.fixed("[ARGS]")
        self._prompt.text(to_json(_parsed(call.arguments)), call)

    def _result(self, turn: Turn, result: ToolResult) -> None:
        prompt = self._prompt
        if self._version >= 13:
            self._enclosed("TOOL_RESULTS", turn.content)
        elif self._version >= 7:
            prompt.fixed("[TOOL_RESULTS]")
            prompt.text(result.id, result)
            prompt.fixed("[TOOL_CONTENT]")
            write(prompt, turn.content, self._request, self._model)
            prompt.fixed("[/TOOL_RESULTS]")
        else:
            value = _parsed("".join(piece.text for piece in turn.content))
            record = {"content": value, "call_id": result.id}
            written = to_json(record if self._version == 3 else [{"name": result.name, "content": value}])
            owner = next((piece.node for piece in turn.content if isinstance(piece.node, Text)), result)
            files = [piece for piece in turn.content if not piece.text]
            self._enclosed("TOOL_RESULTS", [Piece(written, owner), *files])


def _parsed(text: str) -> Any:
    """Parse what is JSON, since the templates write it anew with their own spacing."""
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text
