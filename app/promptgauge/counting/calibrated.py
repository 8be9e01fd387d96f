"""Applying a calibration to a local count."""

import heapq
import math
from collections import Counter
from operator import attrgetter

from promptgauge.catalog import Model, names
from promptgauge.catalog.calibration import Calibration, Correction, RequestShape, error_scale
from promptgauge.core.errors import InputError
from promptgauge.core.parts import Added, Part
from promptgauge.core.ranges import Range
from promptgauge.core.request import Media, Request, Text, Thinking
from promptgauge.counting.parts import scaled
from promptgauge.counting.versions import counting_version, what_changed
from promptgauge.vocab.content import Content, describe

_PARTS_JUDGED = 12
_MEASURED = Added("Framing measured by calibration")


def dominant_content(parts: list[Part]) -> Content:
    """Find the language and kind of content that has the most tokens among the request's largest parts."""
    written = [part for part in parts if not isinstance(part.node, Added | Media)]
    tokens: Counter[Content] = Counter()
    for part in heapq.nlargest(_PARTS_JUDGED, written, key=attrgetter("tokens")):
        is_text = isinstance(part.node, Text | Thinking)
        tokens[describe(part.text) if is_text else Content(None, "json")] += part.tokens
    return tokens.most_common(1)[0][0] if tokens else Content(None, "prose")


def content_name(language: str | None, kind: str | None) -> str:
    """Name a kind of content as a calibration does, such as "de prose"."""
    return " ".join(filter(None, (language, kind)))


def shape_of(request: Request, parts: list[Part]) -> RequestShape:
    """Describe a request from its local parts. The usage log keeps the same facts, so a fit and its use agree."""
    tokens = sum(part.tokens for part in parts)
    return RequestShape(tokens, len(request.messages), bool(request.tools), content_name(*dominant_content(parts)))


def calibrate(
    calibration: Calibration,
    request: Request,
    model: Model,
    parts: list[Part],
    tokens: Range[int],
) -> tuple[list[Part], Range[int], list[str]]:
    """Correct the parts and their range, and give the notices that go with them."""
    if not isinstance(calibration, Calibration):
        raise InputError("calibration should be what load_calibration() returns.")
    # A model that the catalog did not list when it was calibrated was saved under its own spelling.
    correction = calibration.corrections.get(model.id) or calibration.corrections.get(names.split(model.name).bare)
    if correction is None or not parts:
        return parts, tokens, []
    name = f"calibration of {correction.fitted_on}"
    if correction.tokenizer_version != (version := counting_version(model)):
        change = f"{what_changed(correction.tokenizer_version, version)} has changed"
        change += f" from {correction.tokenizer_version} to {version}"
        return parts, tokens, [f"The {name} is set aside: {change}. Calibrate again."]

    shape, low, high = shape_of(request, parts), tokens.low, tokens.high
    total = correction.total(shape)
    # The local margins are never narrowed: they also hold what is uncertain in this request alone, such as a PDF.
    spread = math.ceil(correction.spread * error_scale(total))
    new_low = total - max(shape.tokens - low, spread)
    new_high = total + max((high or 0) - shape.tokens, spread)
    notices = [f"Corrected by the {name}, fitted on {correction.requests:,} requests."]
    if not correction.has_evidence_for(shape):
        new_low, new_high = min(new_low, low), max(new_high, high or 0)
        notices.append("The calibration saw few requests of this size or content, so the range is wider.")
    if correction.is_due:
        notices.append(f"The {name} is over a month old, and due to be fitted again.")
    corrected = Range(total, max(new_low, 0), None if high is None else new_high)
    return _corrected(parts, correction, shape), corrected, notices


def _corrected(parts: list[Part], correction: Correction, shape: RequestShape) -> list[Part]:
    """Scale every part by the ratio. Added framing is a part of its own, and a shortfall is shared."""
    total = correction.total(shape)
    by_ratio = min(round(shape.tokens * correction.ratios.get(shape.content, 1)), total)
    added = Part("overhead", _MEASURED.label, total - by_ratio, "Measured against your provider's counts", _MEASURED)
    return scaled(parts, by_ratio) + ([added] if added.tokens else [])
