"""A typical chat template, for models whose own is not known."""

import json

from promptgauge.catalog import Model
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import PRIMING, Prompt
from promptgauge.request import Media, Request, Text, ToolCall, walk


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(method="estimated", share=0.1)
    for tool in request.tools:
        definition = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        prompt.text(json.dumps(definition, ensure_ascii=False) + "\n", tool)
    for message in request.messages:
        prompt.fixed(f"<{message.role}>", 4)
        for block in walk(message.blocks):
            match block:
                case Text():
                    prompt.text(block.text, block)
                case ToolCall():
                    prompt.text(f"{block.name}({block.arguments})", block)
                case Media():
                    add_media(prompt, block, request, model)
    prompt.fixed("<assistant>", 3, PRIMING)
    return prompt
