"""The shipped samples: one passage in several languages, and other kinds of content."""

import tomllib
from functools import cache
from typing import NamedTuple

from promptgauge.core.paths import DATA


class Sample(NamedTuple):
    title: str
    text: str
    language: str | None = None  # ISO 639; set on the passage and its translations


@cache
def samples() -> tuple[Sample, ...]:
    """Load the samples, once."""
    written = tomllib.loads((DATA / "samples" / "samples.toml").read_text(encoding="utf-8"))
    return tuple(Sample(**sample) for sample in written["samples"])


def passage(language: str | None) -> str | None:
    """Give the sample passage in a language, if there is one."""
    return next((sample.text for sample in samples() if language and sample.language == language), None)
