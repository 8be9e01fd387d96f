"""What comes before Claude's first turn: sections with a blank line between them."""

import json

from promptgauge.catalog import Model
from promptgauge.catalog.traits import ClaudeTraits
from promptgauge.core.parts import Added, Node
from promptgauge.core.request import NO_PARAMETERS, Media, Message, Request, ResponseSchema, Text, Tool, walk
from promptgauge.framing.claude_documents import is_cited
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import PREAMBLE, Prompt

_THINKING = Added("Thinking instructions")
_BUDGET = Added("Task budget instructions")
_CITATIONS = Added("Citation instructions")

_BUDGET_TOKENS = (24, 34, 44)  # two requests of one project, on Opus 4.7
# Measured on 50 of Claude Code's requests to Haiku and Sonnet 4.5: 148 on a first call, and a few more in a tool loop.
_INTERLEAVING_TOKENS = (140, 148, 200)
_UNMEASURED_VARIANT = 30  # how far a setting that no recording shows may move a hidden text


def definition(tool: Tool) -> str:
    """Write a tool as Claude is shown it."""
    described = {"description": tool.description} if tool.description else {}
    fields = {**described, "name": tool.name, "parameters": tool.parameters or NO_PARAMETERS}
    return f"<function>{json.dumps(fields, sort_keys=True)}</function>\n"


class Head:
    def __init__(self, prompt: Prompt, request: Request, model: Model) -> None:
        self._prompt, self._request, self._model = prompt, request, model
        self._traits = model.traits_as(ClaudeTraits)
        self._is_empty = True

    def add(self, system: list[Message]) -> None:
        request, schema = self._request, self._request.response_schema
        self._prompt.fixed("[start of prompt]", self._traits.start)
        self._thinking()
        self._task_budget()
        # Gateways give a model that has no structured outputs the schema as a tool that it must call.
        as_tool = schema if self._traits.schema is None else None
        if request.tools or request.remote_tools or as_tool:
            self._tools(as_tool)
        if schema and self._traits.schema is not None:
            self._hidden("[output format instructions]\n", self._traits.schema, schema)
            self._prompt.text(json.dumps(schema.schema, indent=2), schema)
            self._prompt.widen(2 + self._traits.margin)
        if any(is_cited(block) for message in request.messages for block in walk(message.blocks)):
            self._hidden("[citation instructions]", self._traits.citations, _CITATIONS)
            self._prompt.widen(_UNMEASURED_VARIANT)
        self._system(system)

    def _hidden(self, shown: str, tokens: int, node: Node) -> None:
        """Open a section. A measured size includes the break before it only where the prompt opens with one."""
        self._prompt.fixed(shown if self._is_empty else f"\n\n{shown}", tokens + self._extra_break(), node)
        self._is_empty = False

    def _extra_break(self) -> int:
        return 0 if self._is_empty or self._traits.opening_break else 1

    def _system(self, system: list[Message]) -> None:
        blocks = [block for message in system for block in walk(message.blocks)]
        shown = [block for block in blocks if isinstance(block, Media) or (isinstance(block, Text) and block.text)]
        if shown and (not self._is_empty or self._traits.opening_break):
            self._prompt.text("\n\n")
        for block in shown:
            if isinstance(block, Text):
                self._prompt.text(block.text, block)
            else:
                add_media(self._prompt, block, self._request, self._model)
        self._prompt.widen(0, max(len(system) - 1, 0))

    def _thinking(self) -> None:
        """Add the instructions for thinking.

        Gateways turn their own reasoning settings into Claude's thinking, or may not.
        """
        asked = self._request.thinking or ("requested" if self._model.name.endswith(":thinking") else "")
        mode = "enabled" if asked == "requested" else asked
        if (tokens := self._traits.thinking.get(mode)) and not self._is_forced():
            self._hidden("[thinking instructions]", tokens, _THINKING)
            self._prompt.widen(tokens if asked == "requested" else 1, 1)

    def _task_budget(self) -> None:
        if budget := self._request.task_budget:
            self._hidden("[task budget instructions]", self._prompt.usual(_BUDGET_TOKENS), _BUDGET)
            self._prompt.text(str(budget), _BUDGET)

    def _is_forced(self) -> bool:
        return bool(self._request.tools) and self._request.tool_choice in ("any", "tool")

    def _tools(self, schema: ResponseSchema | None) -> None:
        prompt, request = self._prompt, self._request
        self._hidden("[tool instructions]\n", self._preamble("tool" if schema else request.tool_choice), PREAMBLE)
        if any(tool.deferred for tool in request.tools):
            prompt.fixed("[deferred tool instructions]\n", prompt.usual(self._traits.deferred), PREAMBLE)
        for tool in request.tools:
            if tool.builtin:
                self._builtin(tool)
            elif not tool.deferred:
                prompt.text(definition(tool), tool)
        if schema:
            prompt.text(definition(Tool(schema.path, schema.name or "json", schema.description, schema.schema)), schema)
            prompt.widen(_UNMEASURED_VARIANT)
            prompt.note(
                f"{self._model.id} has no structured outputs, so the response schema is counted as a forced tool."
            )
        if request.tool_choice == "tool":
            prompt.text(f'"{request.forced_tool}"', PREAMBLE)
        self._interleaving()
        prompt.fixed("[end of tools]", 0, PREAMBLE)
        prompt.widen(2 + len(request.tools) / 4)

    def _interleaving(self) -> None:
        """Add the instructions for thinking between tool calls.

        The measured requests both asked for that and said which thinking to keep, so either may be the cause.
        """
        prompt, request = self._prompt, self._request
        causes = [request.interleaves_thinking, request.keeps_thinking is not None and request.maker != "openai"]
        if not any(causes) or request.thinking not in ("enabled", "adaptive") or self._is_forced():
            return
        fewest, usual, most = _INTERLEAVING_TOKENS
        if request.thinking == "enabled" and "enabled" in self._traits.thinking:
            tokens = prompt.usual((fewest if all(causes) else 0, usual, most))
            prompt.fixed("[instructions for thinking between calls]\n", tokens, PREAMBLE)
        else:  # adaptive thinking adds nothing in any recording, but none has either cause
            prompt.widen(0, most)

    def _preamble(self, tool_choice: str) -> int:
        traits = self._traits
        free, forced = traits.preamble
        tokens, serial = {"any": (forced, traits.serial_any), "tool": (forced, traits.serial_tool)}.get(
            tool_choice, (free, traits.serial_auto)
        )
        self._prompt.widen(traits.margin)
        if self._request.parallel_calls is False:
            tokens += self._prompt.usual(serial)
        return tokens

    def _builtin(self, tool: Tool) -> None:
        """Add a built-in tool.

        The definition is the provider's own, so its size is known only roughly, and only for some.
        """
        kind = next((kind for kind in self._traits.builtin if tool.builtin.startswith(kind)), "")
        tokens = 0 if tool.deferred else self._traits.builtin.get(kind, 0)
        self._prompt.fixed(f"[definition of {tool.builtin}]\n", tokens, tool)
        self._prompt.widen(tokens / 2, 0)
        if kind == "tool_search":
            self._prompt.leave_open(tool.path, "lets the provider search for tools and add their definitions")
