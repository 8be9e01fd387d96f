"""A PDF's tokens: its text, an image of each page, or both. Providers extract text their own way, so it is a range."""

from collections import Counter
from math import ceil

from promptgauge.catalog import Model
from promptgauge.framing.media.files import PdfFacts
from promptgauge.framing.media.images import image_tokens
from promptgauge.framing.media.rules import Rule, Tokens, rule_for
from promptgauge.request import Request

_PAGE_EDGE = 2576  # pixels; enough that every formula's own limit decides


def pdf_tokens(rule: Rule, pdf: PdfFacts, request: Request, model: Model, detail: str) -> Tokens:
    rule = {**rule, **rule.get("format", {}).get(request.format, {}), **rule.get("host", {}).get(model.host, {})}
    text = pdf.text_tokens if "text_share" in rule else 0
    likely = text + rule.get("file", 0) + rule.get("page", 0) * len(pdf.pages)
    doubt = ceil(text * rule.get("text_share", 0) + pdf.text_doubt * bool(text)) + rule.get("doubt", 0) * len(pdf.pages)
    images = _page_images(rule, pdf, model, detail)
    pages = rule["page_images"]
    return Tokens(
        likely + images.likely * (pages in ("always", "usually")),
        max(likely - doubt, 0) + images.low * (pages == "always"),
        likely + doubt + images.high,
    )


def _page_images(rule: Rule, pdf: PdfFacts, model: Model, detail: str) -> Tokens:
    if rule["page_images"] == "never" or (image := rule_for("image", model.row)) is None:
        return Tokens(0, 0, 0)
    image = {**image, **rule.get("image", {})}
    likely = low = high = 0
    for size, times in Counter(pdf.pages).items():
        width, height = (max(round(side * _PAGE_EDGE / max(*size, 1)), 1) for side in size)
        page = image_tokens(image, width, height, detail)
        likely, low, high = likely + page.likely * times, low + page.low * times, high + page.high * times
    return Tokens(likely, low, high)
