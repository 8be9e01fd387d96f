"""The example requests in data/examples/."""

import tomllib
from dataclasses import dataclass
from functools import cache

from promptgauge.core.paths import DATA


@dataclass(frozen=True, slots=True)
class Example:
    title: str
    story: str
    request: str
    error: str = ""
    limit: int | None = None


@cache
def examples() -> dict[str, Example]:
    """Load the examples, by name."""
    folder = DATA / "examples"
    index = tomllib.loads((folder / "requests.toml").read_text(encoding="utf-8"))
    return {
        name: Example(request=(folder / f"{name}.json").read_text(encoding="utf-8"), **facts)
        for name, facts in index.items()
    }
