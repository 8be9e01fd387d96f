"""Cutting a request down to a budget, splitting it into several, and building one that fits."""

from promptgauge.fitting.assembly import assemble, room_for
from promptgauge.fitting.fitter import Fit, fit
from promptgauge.fitting.room import FixedCostError, margin_after
from promptgauge.fitting.splitting import split

__all__ = ["Fit", "FixedCostError", "assemble", "fit", "margin_after", "room_for", "split"]
