"""What changed between two requests, or between a folder of requests and its baseline."""

from promptgauge.diffing.cache_breaks import CacheBreak
from promptgauge.diffing.comparison import Diff, diff

__all__ = ["CacheBreak", "Diff", "diff"]
