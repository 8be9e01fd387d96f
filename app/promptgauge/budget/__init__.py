"""From a rejected request to one that fits: the provider's error, the gap, findings and fitting."""

from promptgauge.budget.alternatives import models_that_fit
from promptgauge.budget.assembly import assemble, room_for
from promptgauge.budget.explanation import explain_rejection
from promptgauge.budget.findings import find_savings
from promptgauge.budget.fitting import Fit, fit
from promptgauge.budget.gap import BASELINES, Gap, explain_gap
from promptgauge.budget.rejections import Rejection, fit_limits_from, limits_from, read_rejection
from promptgauge.budget.room import FixedCostError, margin_after

__all__ = [
    "BASELINES",
    "Fit",
    "FixedCostError",
    "Gap",
    "Rejection",
    "assemble",
    "explain_gap",
    "explain_rejection",
    "find_savings",
    "fit",
    "fit_limits_from",
    "limits_from",
    "margin_after",
    "models_that_fit",
    "read_rejection",
    "room_for",
]
