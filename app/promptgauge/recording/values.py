"""Moved to `core.values`."""

from promptgauge.core.values import checked as checked
from promptgauge.core.values import now as now
