"""Embeddings requests, to any provider."""

from promptgauge.apis.embeddings.known import KNOWN
from promptgauge.apis.embeddings.request import NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
