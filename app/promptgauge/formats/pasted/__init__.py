"""Text as people paste it, turned into a JSON value."""

import json
from dataclasses import dataclass
from typing import Any

from promptgauge.text import decode


@dataclass(frozen=True, slots=True)
class Paste:
    value: Any
    model: str | None = None  # where the paste names it outside the body
    warnings: tuple[str, ...] = ()


def parse(source: str | bytes) -> Paste:
    text = decode(source) if isinstance(source, bytes) else source
    return Paste(json.loads(text) if text.lstrip().startswith(("{", "[")) else [{"role": "user", "content": text}])
