"""Amazon Bedrock Converse. It is only read and edited: no model's maker uses it as its own format."""

from promptgauge.apis.bedrock.known import KNOWN
from promptgauge.apis.bedrock.request import NAME, TITLE, owns_tool, read, recognises

__all__ = ["KNOWN", "NAME", "TITLE", "owns_tool", "read", "recognises"]
