"""The usage log: recording, importing, storing and reporting. Importing this package loads no database."""

from promptgauge.usage.log import UsageLog

__all__ = ["UsageLog"]
