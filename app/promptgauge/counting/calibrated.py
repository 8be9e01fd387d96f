"""Applying a calibration to a local count."""

from promptgauge.catalog import Model
from promptgauge.catalog.calibration import Calibration
from promptgauge.request import Part, Request
from promptgauge.vocab import Vocabulary


def calibrate(
    calibration: Calibration,
    request: Request,
    model: Model,
    vocabulary: Vocabulary,
    parts: list[Part],
    low: int,
    high: int | None,
) -> tuple[list[Part], int, int | None, list[str]]:
    """The corrected parts and range, and the notices that go with them."""
    return parts, low, high, []
