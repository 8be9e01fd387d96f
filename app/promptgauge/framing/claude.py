"""Claude's prompt: tools and the system prompt, then alternating turns."""

import json

from promptgauge.catalog import Model
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import PREAMBLE, PRIMING, Prompt
from promptgauge.request import Media, Request, Text, ToolCall, walk


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(share=0.005)
    if request.tools:
        prompt.fixed(
            "[tool instructions]\n", model.traits["preamble"][request.tool_choice in ("any", "tool")], PREAMBLE
        )
    for tool in request.tools:
        definition = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        prompt.text(f"<function>{json.dumps(definition, ensure_ascii=False, sort_keys=True)}</function>\n", tool)
    for message in request.messages:
        prompt.fixed(f"\n\n{message.role}: ", 1 if message.is_system else 3)
        for block in walk(message.blocks):
            match block:
                case Text():
                    prompt.text(block.text, block)
                case ToolCall():
                    prompt.fixed("[call]", 35, block)
                    prompt.text(f"{block.name}({block.arguments})", block)
                case Media():
                    add_media(prompt, block, request, model)
    prompt.fixed("\n\nAssistant:", 4, PRIMING)
    return prompt
