"""Moved to `core.schema`."""

from promptgauge.core.schema import Row as Row
