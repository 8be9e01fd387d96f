"""Gemini's Interactions API."""

from promptgauge.apis.gemini_interactions.known import KNOWN
from promptgauge.apis.gemini_interactions.request import NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
