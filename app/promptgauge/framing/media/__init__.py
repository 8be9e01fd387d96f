"""Images, PDFs, audio and video in a prompt, by the rules in data/media.toml."""

from math import ceil, floor

from promptgauge.catalog import Model
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import show_path
from promptgauge.core.ranges import Range
from promptgauge.core.request import Media, Request
from promptgauge.framing.media.files import audio_seconds, image_size, pdf_facts
from promptgauge.framing.media.images import image_tokens
from promptgauge.framing.media.pdfs import pdf_tokens
from promptgauge.framing.media.rules import Rule, rule_for
from promptgauge.framing.prompt import Prompt
from promptgauge.vocab import load_vocabulary

_LENGTH_MARGIN = 0.05
_NAMES = {"image": "an image", "pdf": "a PDF", "audio": "audio", "video": "video", "file": "a file"}


class _NotCounted(Exception):
    """Its message finishes a sentence that starts with the field's path."""


def add_media(prompt: Prompt, media: Media, request: Request, model: Model, *, in_result: bool = False) -> None:
    """Add the file by the model's rule, with its own framing tokens, or leave the range open."""
    try:
        shown, tokens = _measure(media, _rule(media, request, model, in_result), model)
    except _NotCounted as why:
        prompt.fixed(f"[{media.kind}, not counted]", 0, media)
        prompt.leave_open(media.path, str(why))
    else:
        prompt.fixed(shown, prompt.usual((tokens.low, tokens.likely, tokens.high or tokens.likely)), media)


def _rule(media: Media, request: Request, model: Model, in_result: bool) -> Rule:
    """Find the model's rule, with its changes for this API, this host and this place in the request."""
    name = _NAMES[media.kind]
    if media.data is None:
        raise _NotCounted(f"refers to {name} by its address or id, and nothing is fetched")
    if media.kind not in ("image", "pdf", "audio"):
        raise _NotCounted(f"is {name}, which is not counted")
    rule = rule_for(media.kind, model)
    if rule is None:
        raise _NotCounted(f"is {name}, and {model.id} either takes none or has no known rule for it")
    for_place = rule.get("in_result", {}) if in_result else {}
    # A request in a form that is nobody's API is sent as Chat Completions.
    for_api = rule.get("format", {}).get(request.format if request.maker else "openai-chat", {})
    return {**rule, **for_place, **for_api, **rule.get("host", {}).get(model.host, {})}


def _measure(media: Media, rule: Rule, model: Model) -> tuple[str, Range[int]]:
    detail = media.detail or ""
    try:
        if media.kind == "image":
            width, height = image_size(media)
            return f"[image, {width:,} × {height:,}]", image_tokens(rule, width, height, detail)
        if media.kind == "audio":
            seconds = audio_seconds(media)
            return f"[audio, {seconds:,.1f} seconds]", _audio_tokens(rule, seconds)
        pdf = pdf_facts(media, load_vocabulary(model.vocabulary))
    except InputError as error:
        cause = str(error).replace(show_path(media.path), "it").partition(". ")[0].rstrip(".")
        raise _NotCounted(f"is {_NAMES[media.kind]} that cannot be read ({cause[0].lower()}{cause[1:]})") from None
    if pdf.scans and rule["page_images"] == "never":
        raise _NotCounted(f"is a PDF with scanned pages, and how much text {model.id} reads from them is not known")
    return f"[PDF, {plural(len(pdf.pages), 'page')}]", pdf_tokens(rule, rule_for("image", model), pdf, detail)


def _audio_tokens(rule: Rule, seconds: float) -> Range[int]:
    """Count audio by its length.

    A header's length can be a little off, and a provider may round it up to a whole second.
    """
    rates = [rule["per_second"], *rule["or"]]
    low, high = seconds * (1 - _LENGTH_MARGIN) * min(rates), (seconds * (1 + _LENGTH_MARGIN) + 1) * max(rates)
    return Range(ceil(seconds * rule["per_second"]), floor(low), ceil(high))
