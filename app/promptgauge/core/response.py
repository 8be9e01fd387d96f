"""The neutral response that every API's answer, stream or error is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import NamedTuple


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Every unit that a call is billed by. Totals include their parts, and what was not reported is None."""

    input_tokens: int | None = None  # cache reads and writes included
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None  # of every lifetime
    cache_write_1h_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included
    reasoning_tokens: int | None = None
    web_searches: int | None = None
    # Few calls have any of these, so they are None where the provider reports 0.
    cache_write_12h_tokens: int | None = None
    input_audio_tokens: int | None = None  # those read from the cache included, as for images and video
    input_image_tokens: int | None = None
    input_video_tokens: int | None = None
    cache_audio_read_tokens: int | None = None
    cache_image_read_tokens: int | None = None
    cache_video_read_tokens: int | None = None
    output_audio_tokens: int | None = None
    output_image_tokens: int | None = None
    output_video_tokens: int | None = None
    output_citation_tokens: int | None = None
    input_audio_seconds: int | None = None
    storage_searches: int | None = None  # of the user's stored files
    social_searches: int | None = None
    code_executions: int | None = None

    def reported(self) -> dict[str, int]:
        """Give the figures that are known, by name."""
        return {name: figure for name in USAGE_UNITS if (figure := getattr(self, name)) is not None}

    def without(self, part: "Usage") -> "Usage":
        """Give what is left when `part` is taken away."""
        taken = part.reported()
        return Usage(**{name: max(figure - taken.get(name, 0), 0) for name, figure in self.reported().items()})


USAGE_UNITS = tuple(field.name for field in fields(Usage))
RARE_UNITS = frozenset(USAGE_UNITS[USAGE_UNITS.index("cache_write_12h_tokens") :])


def total_usage(parts: Iterable[Usage]) -> Usage:
    """Add usages up. A figure that none of them reports stays None."""
    total: dict[str, int] = {}
    for part in parts:
        for name, figure in part.reported().items():
            total[name] = total.get(name, 0) + figure
    return Usage(**total)


class Iteration(NamedTuple):
    """A pass over a model besides the one that answered, which is billed as a request of its own."""

    kind: str  # such as compaction or advisor_message
    model: str | None  # None for the response's own
    usage: Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class Response:
    """What a provider said about one call, without the answer's text."""

    id: str | None = None
    model: str | None = None
    provider: str | None = None  # where the response shows who served it
    time: datetime | None = None  # in UTC, with its zone
    usage: Usage = Usage()  # all that is billed, `iterations` included
    iterations: tuple[Iteration, ...] = ()
    unread: tuple[str, ...] = ()  # usage that is not zero, and is not known to be billed or free
    service_tier: str | None = None  # "batch" and "fast" among them
    region: str | None = None
    stop_reason: str | None = None  # in the provider's word
    is_background: bool | None = None
    is_pending: bool = False  # a background call that has not ended
    error: str | None = None  # all that was said about a call that failed
    stated_cost_usd: float | None = None  # where a gateway or provider names the cost itself
    cache_miss_reason: str | None = None  # the provider's own diagnosis

    @property
    def answer_usage(self) -> Usage:
        """The usage of the answer alone, whose input is the prompt's size."""
        if not self.iterations:
            return self.usage
        return self.usage.without(total_usage(iteration.usage for iteration in self.iterations))
