"""Qwen's chat templates."""

from collections.abc import Container
from itertools import groupby
from typing import Any

from promptgauge.catalog import Model
from promptgauge.catalog.traits import QwenTraits
from promptgauge.core.parts import Added
from promptgauge.core.request import Json, Request, Tool, ToolCall
from promptgauge.core.text import compact_json
from promptgauge.framing.hosts import allow_for_hosts, is_ollama, listed_tools, size_of, size_of_tools
from promptgauge.framing.prompt import MARKERS, PREAMBLE, PRIMING, TEMPLATE_TEXT, Piece, Prompt
from promptgauge.framing.turns import (
    Turn,
    definition,
    last_question,
    to_json,
    trimmed,
    turns_of,
    without_system,
    write,
)
from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.qwen import StandIn

# The template's text before and after the tool definitions, in tokens.
_JSON_CALL_INSTRUCTIONS = (35, 42)
_XML_CALL_INSTRUCTIONS = (14, 170)
_NEWER_XML_CALL_INSTRUCTIONS = (16, 179)  # the same text in 3.5's vocabulary
_EFFORT_INSTRUCTIONS = {"low": 26, "medium": 0}
_HIGHEST_EFFORT_INSTRUCTIONS = 33
_CODER_IDENTITY = "You are Qwen, a helpful AI assistant that can interact with a computer to solve tasks."

# What hosts alter in tools.
_SPACING_SHARE = 0.3  # of a definition, saved by compact JSON
_KEY_TOKENS = 8  # a tool, for a key such as `strict`
_WORDING_TOKENS = 12
_FORCING_TOKENS = 25  # a sentence that demands a call


def render(request: Request, model: Model) -> Prompt:
    writer = _QwenPrompt(request, model)
    system, turns = without_system(turns_of(request, "" if model.traits_as(QwenTraits).template == "3.5" else "\n"))
    writer.opening(system)
    question, index = -1 if model.traits_as(QwenTraits).states_effort else last_question(turns), 0
    for is_result, group in groupby(turns, key=lambda turn: turn.role == "tool"):
        run = list(group)
        if is_result:
            writer.results(run)
        else:
            for at, turn in enumerate(run, index):
                writer.turn(turn, keeps_thinking=at > question, is_last=at == len(turns) - 1)
        index += len(run)
    writer.priming()
    allow_for_hosts(writer.prompt, request, model)
    if isinstance(vocabulary := load_vocabulary(model.vocabulary), StandIn):
        texts = [text for text, _, fixed in writer.prompt.pieces if fixed is None]
        writer.prompt.widen(vocabulary.possible_saving(texts), 0)
    return writer.prompt


class _QwenPrompt:
    def __init__(self, request: Request, model: Model) -> None:
        self._request = request
        self._model = model
        self._traits = model.traits_as(QwenTraits)
        self._template = self._traits.template
        self._calls_in_xml = self._template in ("coder", "3.5")
        self._instructions = {"coder": _XML_CALL_INSTRUCTIONS, "3.5": _NEWER_XML_CALL_INSTRUCTIONS}.get(
            self._template, _JSON_CALL_INSTRUCTIONS
        )
        self._thinks = _asks_to_think(request)
        self.prompt = Prompt(method="exact")

    def opening(self, system: list[Piece] | None) -> None:
        tools = listed_tools(
            self.prompt, self._request, self._model, preamble=sum(self._instructions) + _WORDING_TOKENS
        )
        effort = self._effort_instructions()
        identity = _CODER_IDENTITY if tools and self._template == "coder" else self._traits.identity
        if system is None and identity:
            system = [Piece(identity, TEMPLATE_TEXT)]
            self.prompt.widen(size_of(identity, self._model) + 5, 0)  # hosts leave it out, with its turn
        if system is None and not tools and not effort:
            return
        self._start("system")
        if effort:
            self.prompt.fixed("[Qwen's instructions on reasoning effort]", effort, TEMPLATE_TEXT)
            self.prompt.text("\n\n" if system or tools else "", TEMPLATE_TEXT)
        if self._template != "3.5":
            self._write(system or [])
            self.prompt.text("\n\n" if system is not None and tools else "")
            self._tools(tools)
        else:
            self._tools(tools)
            self.prompt.text("\n\n" if system and tools else "")
            self._write(system or [])
        self._end()

    def turn(self, turn: Turn, *, keeps_thinking: bool, is_last: bool) -> None:
        prompt, content, thinking = self.prompt, turn.content, turn.thinking
        self._start(turn.role)
        if turn.role == "assistant" and self._template in ("3", "3.5"):
            content, thinking = _apart_from_thinking(turn)
            if keeps_thinking and (thinking or is_last or self._template == "3.5"):
                self._thinking(thinking)
        if turn.calls and self._template == "coder":
            content = trimmed(content)
        self._write(content)
        for index, call in enumerate(turn.calls):
            if index:
                prompt.text("\n")
            elif content:
                prompt.text("\n\n" if self._calls_in_xml else "\n")
            plain = to_json({"name": call.name, "arguments": call.parsed_arguments()})
            self._tagged("tool_call", [Piece(_xml_call(call) if self._calls_in_xml else plain, call)])
        prompt.widen(4 * len(turn.calls))
        self._end()

    def results(self, turns: list[Turn]) -> None:
        self._start("user")
        for index, turn in enumerate(turns):
            self.prompt.text("\n" if index else "")
            self._tagged("tool_response", turn.content)
        self.prompt.text("\n" if self._template == "coder" else "")
        self._end()

    def priming(self) -> None:
        self._start("assistant", PRIMING)
        rule = self._traits.thinks
        thinks = rule != "if asked" if self._thinks is None else self._thinks
        if rule == "always" or (thinks and self._template == "3.5"):
            self.prompt.fixed("<think>\n", 2, PRIMING)
        elif not thinks and self._template in ("3", "3.5"):
            self.prompt.fixed("<think>\n\n</think>\n\n", 4, PRIMING)

    def _effort_instructions(self) -> int:
        if self._thinks is False or not self._traits.states_effort:
            return 0
        tokens = _EFFORT_INSTRUCTIONS.get(self._request.effort or "", _HIGHEST_EFFORT_INSTRUCTIONS)
        self.prompt.widen(tokens + 5, 5)  # hosts differ in the default effort and in its wording
        return tokens

    def _start(self, role: str, node: Added = MARKERS) -> None:
        self.prompt.fixed(f"<|im_start|>{role}", 2, node)
        self.prompt.text("\n", node)

    def _end(self) -> None:
        self.prompt.fixed("<|im_end|>\n", 2)

    def _write(self, content: list[Piece]) -> None:
        write(self.prompt, trimmed(content) if self._template == "3.5" else content, self._request, self._model)

    def _tagged(self, tag: str, content: list[Piece]) -> None:
        # Qwen 2.5 has no tokens for the tags around a result.
        add = self.prompt.text if (self._template, tag) == ("2.5", "tool_response") else self.prompt.fixed
        add(f"<{tag}>")
        self.prompt.text("\n")
        self._write(content)
        self.prompt.text("\n")
        add(f"</{tag}>")

    def _thinking(self, thinking: list[Piece]) -> None:
        self._tagged("think", trimmed(thinking))
        self.prompt.text("\n\n")

    def _tools(self, tools: list[Tool]) -> None:
        if not tools:
            return
        before, after = self._instructions
        as_json = compact_json if is_ollama(self._model) else to_json
        self.prompt.fixed("[Qwen's introduction to the tools]\n<tools>\n", before, PREAMBLE)
        for tool in tools:
            self.prompt.text((_xml_tool(tool) if self._template == "coder" else as_json(definition(tool))) + "\n", tool)
        self.prompt.fixed("</tools>\n\n[Qwen's instructions for calling a tool]", after, PREAMBLE)
        self.prompt.widen(_WORDING_TOKENS + _KEY_TOKENS * len(tools))
        forcing = _FORCING_TOKENS if self._request.tool_choice != "auto" else 0
        self.prompt.widen(_SPACING_SHARE * size_of_tools(tools, self._model), forcing)


def _asks_to_think(request: Request) -> bool | None:
    """Whether the request asks for thinking. None where the request leaves it to the host."""
    if request.thinking:
        return request.thinking != "disabled"
    return True if request.effort else None


def _apart_from_thinking(turn: Turn) -> tuple[list[Piece], list[Piece]]:
    """Divide a reply's text from its thinking, which some hosts return inside the text."""
    if turn.thinking or not turn.content or "</think>" not in turn.content[0].text:
        return turn.content, turn.thinking
    text, node, _ = turn.content[0]
    thought = text.partition("</think>")[0].rpartition("<think>")[2]
    answer = text.rpartition("</think>")[2].lstrip("\n")
    return [Piece(answer, node), *turn.content[1:]], [Piece(thought, node)] if thought.strip() else []


def _xml_call(call: ToolCall) -> str:
    arguments = call.parsed_arguments().items()
    lines = [f"<parameter={name}>\n{_xml_value(value)}\n</parameter>" for name, value in arguments]
    return "\n".join([f"<function={call.name}>", *lines, "</function>"])


def _xml_tool(tool: Tool) -> str:
    schema = tool.parameters or {}
    lines = ["<function>", f"<name>{tool.name}</name>"]
    if tool.description is not None:
        lines.append(f"<description>{tool.description.strip()}</description>")
    lines.append("<parameters>")
    properties = schema.get("properties")
    for name, fields in properties.items() if isinstance(properties, dict) else ():
        fields = fields if isinstance(fields, dict) else {}
        leading = [f"<{key}>{str(fields[key]).strip()}</{key}>" for key in ("type", "description") if key in fields]
        rest = _xml_fields(fields, skip=("name", "type", "description"))
        lines += ["<parameter>", f"<name>{name}</name>", *leading, *rest, "</parameter>"]
    return "\n".join([*lines, *_xml_fields(schema, skip=("type", "properties")), "</parameters>", "</function>"])


def _xml_fields(fields: Json, skip: Container[str]) -> list[str]:
    return [f"<{key}>{_xml_value(value)}</{key}>" for key, value in fields.items() if key not in skip]


def _xml_value(value: Any) -> str:
    return to_json(value) if isinstance(value, dict | list) else str(value)
