"""Fitting a calibration, from the log or from sample documents. `counting.calibrated` applies it."""

from promptgauge.usage.calibration.fit import Fit, summary
from promptgauge.usage.calibration.logged import fit_log
from promptgauge.usage.calibration.samples import fit_samples
from promptgauge.usage.calibration.saved import applied, apply_fits, remove

__all__ = ["Fit", "applied", "apply_fits", "fit_log", "fit_samples", "remove", "summary"]
