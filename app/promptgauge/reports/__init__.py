"""Reports on the usage log. Each is a function of a `Selection` that gives plain rows, ready for JSON."""

from promptgauge.reports.methods import Reports

__all__ = ["Reports"]
