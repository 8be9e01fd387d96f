"""Ollama's own chat and generate API."""

from promptgauge.apis.ollama.request import KNOWN, NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
