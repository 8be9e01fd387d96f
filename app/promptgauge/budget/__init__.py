"""From a rejected request to one that fits: the provider's error, the gap, findings and fitting."""

from promptgauge.budget.rejections import Rejection, limits_from, read_rejection

__all__ = ["Rejection", "limits_from", "read_rejection"]
