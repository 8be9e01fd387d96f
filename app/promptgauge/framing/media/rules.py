"""The rules in data/media.toml, and what applying one gives."""

import re
import tomllib
from functools import cache, lru_cache
from typing import Any, NamedTuple

from promptgauge.paths import DATA

Rule = dict[str, Any]


class Tokens(NamedTuple):
    likely: int
    low: int
    high: int


@lru_cache(maxsize=1024)
def rule_for(kind: str, row: str) -> Rule | None:
    """The first "image" or "pdf" rule that matches a shipped model."""
    return next((rule for rule in _rules()[kind] if re.fullmatch(rule["models"], row)), None)


@cache
def _rules() -> dict[str, list[Rule]]:
    return tomllib.loads((DATA / "media.toml").read_text(encoding="utf-8"))
