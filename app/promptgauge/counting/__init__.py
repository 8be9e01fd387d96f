"""Pieces times a vocabulary: the one path by which a request is counted."""

from promptgauge.counting.breakdown import Breakdown, Counter
from promptgauge.counting.count import count, model_for

__all__ = ["Breakdown", "Counter", "count", "model_for"]
