"""The kinds of request id, as patterns that both Python and the database can match against a whole id."""

import re

# Made from a record that had none: a digest, and which of its file's equal records it was.
DERIVED = r"[0-9a-f]{16}-\d+"
# Drawn by a provider for one response.
ISSUED = r"(chatcmpl|cmpl|msg|resp|gen)[-_].{16,}"
# Short, or only words and small numbers, as a ticket is. It may well come round again.
REUSABLE = r".{0,15}|([A-Z]?[a-z]+|[A-Z]+|\d{1,12})([^A-Za-z0-9]+([A-Z]?[a-z]+|[A-Z]+|\d{1,12}))*"
# Stands where there was none, or is what a spreadsheet's rounding left of one.
PLACEHOLDER = r"(?i)unknown|none|null|nil|undefined|missing|n/?a|tbd|[-?0]+|\d([.,]\d+)?e\+\d+"

_PLACEHOLDER = re.compile(PLACEHOLDER)


def is_placeholder(request_id: str) -> bool:
    """Say whether this id tells nothing about which request it is."""
    return bool(_PLACEHOLDER.fullmatch(request_id))
