"""How a count on one vocabulary becomes a count on another, when only the language and kind of the text are known."""

import json
from functools import cache
from itertools import combinations
from typing import Any

from promptgauge.core.paths import DATA
from promptgauge.core.ranges import Range

CONVERSIONS = DATA / "conversions.json"
UNIT = "bundled:o200k_base"
FOREIGN = "other language"  # prose in a language that has no ratio of its own
ANY = "any"  # text of which nothing is known

_ALIKE = {
    "bundled:o200k_harmony": UNIT,
    "estimate:claude-3": "claude:3",
    **dict.fromkeys(("mistral:v1", "mistral:v2", "mistral:v7"), "mistral:v3"),
}
_MIN_MARGIN = 0.02
_UNMEASURED_MARGIN = {"en": 0.15, "code": 0.2, "json": 0.2}
_UNMEASURED_MARGIN_ELSEWHERE = 0.7


def group_of(language: str | None, kind: str | None) -> str:
    """Name the ratio that a text takes: its language's, or else its kind's."""
    if kind in ("code", "json", "numbers"):
        return kind
    if language:
        return language
    return "en" if kind == "prose" else ANY


def is_measured(vocabulary: str) -> bool:
    """Say whether a vocabulary has ratios of its own. Any other is taken to be like o200k, with a wide range."""
    return _ALIKE.get(vocabulary, vocabulary) in shipped()["vocabularies"]


def token_ratio(source: str, target: str, group: str) -> Range[float]:
    """Give the tokens on the `target` vocabulary for each token on the `source`."""
    source, target = _ALIKE.get(source, source), _ALIKE.get(target, target)
    if source == target:
        return Range(1.0, 1.0, 1.0)
    table = shipped()
    names = table["vocabularies"]
    first, second = (names.index(name if name in names else UNIT) for name in (source, target))
    if group not in table["ratios"]:
        group = FOREIGN
    ratio = table["ratios"][group][second] / table["ratios"][group][first]
    measured = table["margins"].get(group, table["margins"]["language"])
    margins = dict(zip(combinations(range(len(names)), 2), measured, strict=True))
    margin = max(margins.get((min(first, second), max(first, second)), 0), _MIN_MARGIN)
    if not (is_measured(source) and is_measured(target)):
        margin += _UNMEASURED_MARGIN.get(group, _UNMEASURED_MARGIN_ELSEWHERE)
    return Range(ratio, ratio / (1 + margin), ratio * (1 + margin))


@cache
def shipped() -> dict[str, Any]:
    """Load the ratios, once."""
    table: dict[str, Any] = json.loads(CONVERSIONS.read_bytes())
    return table
