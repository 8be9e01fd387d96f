"""Why a request was rejected or costs what it does, and what would make it smaller."""

from promptgauge.counting.rejected import fit_limits_from, limits_from
from promptgauge.diagnosis.alternatives import models_that_fit
from promptgauge.diagnosis.explanation import explain_rejection, rate_limits_from
from promptgauge.diagnosis.findings import find_savings
from promptgauge.diagnosis.gap import BASELINES, Gap, explain_gap, has_document, may_explain

__all__ = [
    "BASELINES",
    "Gap",
    "explain_gap",
    "explain_rejection",
    "find_savings",
    "fit_limits_from",
    "has_document",
    "limits_from",
    "may_explain",
    "models_that_fit",
    "rate_limits_from",
]
