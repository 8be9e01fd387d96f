"""Models with no chat template: those for embeddings, for completing text, and for sound and images."""

from promptgauge.catalog import Model
from promptgauge.core.request import Media, Request, Text, walk
from promptgauge.framing.prompt import Prompt

_UNMEASURED_MARKERS = 2  # a start and an end token, which some embedding models put around each input


def render(request: Request, model: Model) -> Prompt:
    """Take each message as one input, which is tokenized alone."""
    prompt = Prompt(method="exact" if model.provider == "openai" else "modelled")
    for index, message in enumerate(request.messages):
        if index:
            prompt.fixed("\n", 0)
        for block in walk(message.blocks):
            if isinstance(block, Text):
                prompt.text(block.text, block)
            elif isinstance(block, Media):
                prompt.fixed(f"[{block.kind}, not counted]", 0, block)
                prompt.leave_open(block.path, f"is not text, and only text is counted for {model.id}")
        prompt.widen(0, markers_around_input(model))
    if model.purpose == "media":
        prompt.leave_open(("model",), "works with sound or images, and only the request's text is counted")
    elif request.tools or any(message.role != "user" for message in request.messages):
        prompt.note(f"{model.id} takes plain text, so roles, tools and tool calls are not counted.")
    return prompt


def markers_around_input(model: Model) -> int:
    """Say how many tokens of its own the model may add to an input. OpenAI's add none."""
    return 0 if model.provider == "openai" else _UNMEASURED_MARKERS
