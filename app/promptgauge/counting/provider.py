"""A count that comes from the provider."""

from typing import Protocol

from promptgauge.catalog import Model
from promptgauge.core.parts import Added
from promptgauge.core.ranges import Range
from promptgauge.core.request import Request

UNEXPLAINED = Added("Unexplained by the local count")


class ProviderCounter(Protocol):
    """Asks a provider for a request's input tokens, and raises `ProviderError` if it gets no answer."""

    def __call__(self, request: Request, model: Model, /) -> int: ...


class ReportedCount(int):
    """The provider's count, with what else its answer showed.

    It is an `int` because programs do arithmetic with a counter's answer. `range` is for the original request,
    which may not have been sent as it is.
    """

    range: Range[int]
    window: int | None = None  # the context that the user's own server was started with
    cuts_answer: bool = False  # that server shortens an answer that has no room, and does not refuse


def reported_count(tokens: Range[int]) -> ReportedCount:
    """Make a counter's answer from the count of what was sent, `likely`, and the bounds for the original."""
    answer = ReportedCount(tokens.likely)
    answer.range = tokens
    return answer


def range_of(answer: int) -> Range[int]:
    """Give the range of a counter's answer, which for a plain number is that number alone."""
    if isinstance(answer, ReportedCount):
        return answer.range
    return Range(int(answer), int(answer), int(answer))


def expected_total(reported: Range[int]) -> int:
    """Work out the original request's count, which is the end of the range that the provider's count is not."""
    return reported.likely if reported.high is None else reported.low + reported.high - reported.likely
