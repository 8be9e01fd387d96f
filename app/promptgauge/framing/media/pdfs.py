"""A PDF's tokens: its text, an image of each page, or both. Providers extract text their own way, so it is a range."""

from collections import Counter
from math import ceil

from promptgauge.core.ranges import Range, added
from promptgauge.framing.media.files import PdfFacts
from promptgauge.framing.media.images import image_tokens
from promptgauge.framing.media.rules import Rule

_PAGE_EDGE = 2576  # pixels; enough that every formula's own limit decides


def pdf_tokens(rule: Rule, image_rule: Rule | None, pdf: PdfFacts, detail: str) -> Range[int]:
    """Count a PDF by the model's rule for PDFs, and its pages by the rule for images."""
    likely = rule.get("file", 0) + rule.get("page", 0) * len(pdf.pages)
    margin = rule.get("margin", 0) * len(pdf.pages)
    if "text_share" in rule and pdf.text_tokens:
        likely += pdf.text_tokens
        margin += ceil(pdf.text_tokens * rule["text_share"] + pdf.text_margin)
    without_images = Range(likely, max(likely - margin, 0), likely + margin)
    if rule["page_images"] == "never" or image_rule is None:
        return without_images
    page_rule = {**image_rule, **rule.get("image", {})}
    images = _page_images(page_rule, pdf.pages, detail)
    if rule["page_images"] == "usually":
        images = Range(images.likely, 0, images.high)
    elif rule["page_images"] == "sometimes":
        scans = _page_images(page_rule, pdf.scans, detail)  # without its picture, the model could not read such a page
        images = Range(scans.likely, scans.low, images.high)
    return added([without_images, images])


def _page_images(rule: Rule, sizes: list[tuple[float, float]], detail: str) -> Range[int]:
    pages = []
    for size, times in Counter(sizes).items():
        width, height = (max(round(side * _PAGE_EDGE / max(*size, 1)), 1) for side in size)
        pages.append(image_tokens(rule, width, height, detail).times(times))
    return added(pages)
