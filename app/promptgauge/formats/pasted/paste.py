"""What a pasted text turned out to hold."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Paste:
    value: Any
    model: str | None = None  # where the paste names it outside the body
    warnings: tuple[str, ...] = ()
