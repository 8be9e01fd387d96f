"""Embeddings requests, to any provider."""

from promptgauge.apis.embeddings.request import KNOWN, NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
