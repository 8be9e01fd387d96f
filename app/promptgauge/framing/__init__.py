"""A request as the pieces that the model sees. Each family is a module with `render(request, model)`."""

from importlib import import_module

from promptgauge.catalog import Model
from promptgauge.core.request import Other, Request, Tool
from promptgauge.framing.json_schema import rough_size
from promptgauge.framing.prompt import Piece, Prompt
from promptgauge.framing.turns import to_json

__all__ = ["Piece", "Prompt", "render"]

_EXAMPLE_TAGS = 40  # at most, around one example written as a call


def render(request: Request, model: Model) -> Prompt:
    """Render a request as its model's family does."""
    family = "plain" if request.untemplated else model.framing
    prompt: Prompt = import_module(f"{__name__}.{family}").render(request, model)
    if any(tool.examples for tool in request.tools):
        _add_examples(prompt)
    if request.itemised:
        _report_unshown_tools(prompt, request)
    return prompt


def _add_examples(prompt: Prompt) -> None:
    """Put a tool's examples of input after its definition. No recording shows how a provider writes them."""
    ends = {piece.node: index for index, piece in enumerate(prompt.pieces) if type(piece.node) is Tool}
    for tool, end in sorted(ends.items(), key=lambda entry: -entry[1]):
        if type(tool) is Tool and tool.examples:
            prompt.pieces.insert(end + 1, Piece("".join(f"{to_json(example)}\n" for example in tool.examples), tool))
            prompt.widen(rough_size(tool.examples) / 2, rough_size(tool.examples) + _EXAMPLE_TAGS * len(tool.examples))


def _report_unshown_tools(prompt: Prompt, request: Request) -> None:
    """Leave the range open for tools that were not rendered.

    Only some families have a place for tools that are defined in the middle of a conversation.
    """
    blocks = (block for message in request.messages for block in message.blocks)
    for block in blocks:
        if type(block) is Other and block.definitions and not any(piece.node is block for piece in prompt.pieces):
            prompt.leave_open(block.path, "defines tools midway, which this model has no known place for")
