"""Images, PDFs, audio and video in a prompt."""

from promptgauge.catalog import Model
from promptgauge.framing.prompt import Prompt
from promptgauge.request import Media, Request


def add_media(prompt: Prompt, media: Media, request: Request, model: Model) -> None:
    """Add the file by the model's rule, with its own framing tokens, or leave the range open."""
    prompt.fixed(f"[{media.kind}]", 0, media)
    prompt.leave_open(media.path, "is a file that is not counted")
