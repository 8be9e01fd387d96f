"""Fitting a calibration, from the log or from sample documents. `counting.calibrated` applies it."""

from promptgauge.calibration.fit import CorrectionFit, fits_report
from promptgauge.calibration.logged import fit_log
from promptgauge.calibration.samples import fit_samples
from promptgauge.calibration.saved import applied, apply_fits, in_use_notes, outgrown, remove

__all__ = [
    "CorrectionFit",
    "applied",
    "apply_fits",
    "fit_log",
    "fit_samples",
    "fits_report",
    "in_use_notes",
    "outgrown",
    "remove",
]
