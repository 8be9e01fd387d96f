"""What a provider's prompt cache holds after a sequence of prompts."""

from promptgauge.caching.breaks import Break, Cause, excerpt_of, first_break, unmarked_tokens
from promptgauge.caching.cache import Cache, CacheUse, reusable_tokens
from promptgauge.caching.layout import PromptSeries, lay_out
from promptgauge.caching.prefixes import CacheablePrompt, Checkpoint, Prefix, Segment
from promptgauge.caching.rules import CacheRules, rules_for

__all__ = [
    "Break",
    "Cache",
    "CacheRules",
    "CacheUse",
    "CacheablePrompt",
    "Cause",
    "Checkpoint",
    "Prefix",
    "PromptSeries",
    "Segment",
    "excerpt_of",
    "first_break",
    "lay_out",
    "reusable_tokens",
    "rules_for",
    "unmarked_tokens",
]
