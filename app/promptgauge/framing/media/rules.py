"""The rules in data/media.toml."""

import tomllib
from functools import cache
from typing import Any

from promptgauge.catalog import Model
from promptgauge.core.paths import DATA

Rule = dict[str, Any]


def rule_for(kind: str, model: Model) -> Rule | None:
    """Find the rule that the model's row names for an "image", a "pdf" or "audio"."""
    name = {"image": model.images, "pdf": model.pdfs, "audio": model.audio}[kind]
    if not name:
        return None
    rule = _rules()[kind][name]
    return {**_rules()[kind][rule["like"]], **rule} if "like" in rule else rule


@cache
def _rules() -> dict[str, dict[str, Rule]]:
    return tomllib.loads((DATA / "media.toml").read_text(encoding="utf-8"))
