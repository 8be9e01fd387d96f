"""LangChain's messages."""

from promptgauge.apis.langchain.known import KNOWN
from promptgauge.apis.langchain.request import NAME, TITLE, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "read", "recognises"]
