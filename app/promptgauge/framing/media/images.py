"""Each maker's formula for an image's tokens. A rule names one and gives its figures."""

from bisect import bisect_right
from collections.abc import Callable
from math import ceil, floor, sqrt

from promptgauge.core.ranges import Range
from promptgauge.framing.media.rules import Rule


def image_tokens(rule: Rule, width: int, height: int, detail: str = "") -> Range[int]:
    """Count an image by a rule. The range covers the rule's other readings too."""
    rule = {**rule, **rule.get("detail", {}).get(detail, {})}
    likely = _FORMULAS[rule["formula"]](rule, width, height) + rule.get("framing", 0)
    margin = ceil(likely * rule.get("share", 0)) + rule.get("margin", 0)
    others = [image_tokens({**rule, "or": [], "detail": {}, **other}, width, height) for other in rule.get("or", [])]
    low = min([max(likely - margin, 0), *(other.low for other in others)])
    return Range(likely, low, max([likely + margin, *(other.high or 0 for other in others)]))


def _within(width: float, height: float, edge: float) -> tuple[float, float]:
    scale = min(edge / max(width, height), 1)
    return max(width * scale, 1), max(height * scale, 1)


def _grid(width: float, height: float, patch: int) -> tuple[int, int]:
    return ceil(round(width) / patch), ceil(round(height) / patch)


def _largest_fit(rule: Rule, width: int, height: int) -> int:
    """Count as Claude does: patches of the largest copy that is within both the edge and the budget."""

    def patches(edge: int) -> int:
        across, down = _grid(*_within(width, height, edge), rule["patch"])
        return across * down

    return patches(bisect_right(range(1, rule["edge"] + 1), rule["budget"], key=patches))


def _tiles(rule: Rule, width: int, height: int) -> int:
    """Count as OpenAI's earlier models do: a base, plus 512 px tiles of a copy at most 768 px on its short side."""
    fitted = _within(width, height, 2048)
    across, down = _grid(*_within(*fitted, 768 * max(fitted) / min(fitted)), 512)
    return int(rule["base"] + rule["tile"] * across * down)


def _patches(rule: Rule, width: int, height: int) -> int:
    """Count as OpenAI's later models do: 32 px patches. Over the budget, it shrinks until a side is whole patches."""
    wide, tall = _within(width, height, rule["edge"])
    across, down = _grid(wide, tall, 32)
    if across * down > rule["budget"]:
        scale = sqrt(rule["budget"] / (wide * tall))
        exact = wide * scale, tall * scale
        trim = min(max(floor(side), 1) / side for side in exact)
        across, down = _grid(exact[0] * trim * 32, exact[1] * trim * 32, 32)
    return ceil(round(min(across * down, int(rule["budget"])) * float(rule["multiplier"]), 6))


def _crops(rule: Rule, width: int, height: int) -> int:
    """Count as Gemini before 3 does: the whole image, plus square crops of a large one."""
    if max(width, height) <= 384:
        return int(rule["tokens"])
    fitted = _within(width, height, 3072)
    across, down = _grid(*fitted, min(max(floor(min(fitted) / 1.5), 256), 768))
    return int(rule["tokens"] * (across * down + 1))


def _filled(rule: Rule, width: int, height: int) -> int:
    """Count as Gemini 3 does: any image, however small, is scaled to the largest whole grid within the budget."""
    across, down = (floor(sqrt(rule["budget"] * ratio)) for ratio in (width / height, height / width))
    return min(max(across, 1) * max(down, 1), int(rule["budget"]))


def _rows(rule: Rule, width: int, height: int) -> int:
    """Count as Mistral does: patches, and a break after each row."""
    across, down = _grid(*_within(width, height, rule["edge"]), rule["patch"])
    return (across + 1) * down


def _nearest(rule: Rule, width: int, height: int) -> int:
    """Count as Qwen does: each side goes to the nearest whole patch, scaled first if the area is out of bounds."""
    sides = width / rule["patch"], height / rule["patch"]
    patches = max(round(sides[0]), 1) * max(round(sides[1]), 1)
    if rule["least"] <= patches <= rule["budget"]:
        return int(patches)
    bound, whole = (rule["least"], ceil) if patches < rule["least"] else (rule["budget"], floor)
    across, down = (max(whole(side * sqrt(bound / (sides[0] * sides[1]))), 1) for side in sides)
    return int(across * down)


_FORMULAS: dict[str, Callable[[Rule, int, int], int]] = {
    "largest_fit": _largest_fit,
    "tiles": _tiles,
    "patches": _patches,
    "crops": _crops,
    "filled": _filled,
    "rows": _rows,
    "nearest": _nearest,
    "flat": lambda rule, width, height: int(rule["tokens"]),
}
