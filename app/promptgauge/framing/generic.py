"""A typical chat template, for models whose own is not known. A model's traits give the sizes that were measured."""

from promptgauge.catalog import Model
from promptgauge.catalog.traits import GenericTraits
from promptgauge.core.request import Request
from promptgauge.framing.json_schema import rough_size
from promptgauge.framing.prompt import PREAMBLE, PRIMING, TEMPLATE_TEXT, Prompt
from promptgauge.framing.turns import Turn, definition, functions, last_question, to_json, turns_of, write

_NOTATION_MARGIN = 0.25  # of tools and calls, which are counted as JSON but may be written otherwise
_SCHEMA_INSTRUCTIONS = 100


def render(request: Request, model: Model) -> Prompt:
    is_measured = model.traits is not None
    template = model.traits_as(GenericTraits) if is_measured else GenericTraits()
    prompt = Prompt(method="modelled" if is_measured else "estimated")
    if opening := prompt.usual(template.opening):
        prompt.fixed("[The provider's own opening]\n", opening, TEMPLATE_TEXT)
    _add_tools(prompt, request, template)
    _add_response_schema(prompt, request, template)
    turns = turns_of(request)
    question = last_question(turns)
    for index, turn in enumerate(turns):
        prompt.fixed(f"\n<{turn.role}>\n", prompt.usual(template.turn))
        _add_thinking(prompt, turn, is_current=index > question)
        write(prompt, turn.content, request, model)
        for call in turn.calls:
            prompt.fixed("\n<call>", prompt.usual(template.call), call)
            prompt.text(f"{call.name} {call.arguments}", call)
            prompt.widen(_NOTATION_MARGIN * rough_size(call.arguments))
    prompt.fixed("\n<assistant>\n", prompt.usual(template.priming), PRIMING)
    return prompt


def _add_tools(prompt: Prompt, request: Request, template: GenericTraits) -> None:
    if not (tools := functions(request)):
        return
    prompt.fixed("[Instructions for calling tools]\n", prompt.usual(template.preamble), PREAMBLE)
    for tool in tools:
        function = definition(tool)["function"]
        prompt.text(to_json(function) + "\n", tool)
        # Some hosts leave out the tools that may not be called.
        is_barred = request.tool_choice == "none" or request.forced_tool not in ("", tool.name)
        size = rough_size(function)
        prompt.widen(size if is_barred else size * _NOTATION_MARGIN, size * _NOTATION_MARGIN)
    if request.tool_choice == "none":
        prompt.widen(template.preamble[0], 0)


def _add_response_schema(prompt: Prompt, request: Request, template: GenericTraits) -> None:
    if not (schema := request.response_schema):
        return
    if template.shows_schema:
        prompt.text(to_json(schema.schema) + "\n", schema)
        prompt.widen(_NOTATION_MARGIN * rough_size(schema.schema))
    else:  # it is applied while decoding, but some hosts describe it too
        prompt.widen(0, _SCHEMA_INSTRUCTIONS + rough_size(schema.schema))


def _add_thinking(prompt: Prompt, turn: Turn, *, is_current: bool) -> None:
    """Add a turn's thinking.

    Most templates keep the thinking since the last question and drop the rest, but hosts do both.
    """
    for text, node, _ in turn.thinking:
        if is_current:
            prompt.text(text + "\n", node)
            prompt.widen(rough_size(text), 0)
        else:
            prompt.widen(0, rough_size(text))
    for text, _, _ in turn.content:
        if turn.role == "assistant" and "</think>" in text:  # thinking that a host returned inside the text
            prompt.widen(rough_size(text.rpartition("</think>")[0]), 0)
