"""OpenAI's hosted models."""

from promptgauge.catalog import Model
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import PREAMBLE, PRIMING, Prompt
from promptgauge.request import Media, Request, Text, ToolCall, walk
from promptgauge.text import compact_json


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(share=0.005)
    if request.tools:
        prompt.fixed("# Tools\n\n", 16, PREAMBLE)
    for tool in request.tools:
        prompt.text(f"// {tool.description}\ntype {tool.name} = {compact_json(tool.parameters)}\n\n", tool)
    if schema := request.response_schema:
        prompt.text(compact_json(schema.schema), schema)
    for message in request.messages:
        prompt.fixed(f"<|im_start|>{message.role}<|im_sep|>", 4)
        for block in walk(message.blocks):
            match block:
                case Text():
                    prompt.text(block.text, block)
                case ToolCall():
                    prompt.text(f"to=functions.{block.name} {block.arguments}", block)
                case Media():
                    add_media(prompt, block, request, model)
    prompt.fixed("<|im_start|>assistant", 3 if model.traits["generation"] < "5" else 2, PRIMING)
    return prompt
