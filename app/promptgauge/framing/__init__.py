"""A request as the pieces that the model sees. Each family is a module with `render(request, model)`."""

from importlib import import_module

from promptgauge.catalog import Model
from promptgauge.framing.prompt import Piece, Prompt
from promptgauge.request import Request

__all__ = ["Piece", "Prompt", "render"]


def render(request: Request, model: Model) -> Prompt:
    prompt: Prompt = import_module(f"{__name__}.{model.framing}").render(request, model)
    return prompt
