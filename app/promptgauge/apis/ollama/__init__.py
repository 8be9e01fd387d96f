"""Ollama's own chat and generate API."""

from promptgauge.apis.ollama.known import KNOWN
from promptgauge.apis.ollama.request import NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
