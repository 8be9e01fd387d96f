"""What one call to a model costs, with a task around whatever it carries."""

import tomllib
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any, NamedTuple

from promptgauge.caching.rules import rules_for
from promptgauge.catalog import Model, prices
from promptgauge.catalog.calibration import Calibration
from promptgauge.catalog.limits import Limits, limits_of
from promptgauge.core.errors import InputError
from promptgauge.core.paths import DATA
from promptgauge.core.ranges import Range
from promptgauge.core.request import Request
from promptgauge.core.response import Usage
from promptgauge.counting import count
from promptgauge.documents.measure import Count, Profile, count_alone
from promptgauge.documents.tasks import STAND_IN, Task
from promptgauge.tokenizers.samples import passage
from promptgauge.vocab import load_vocabulary

# Where a provider promises no cache, most start at the first figure, and all have started by the second.
_USUAL_MINIMUMS = 1_024, 4_096
_ENOUGH_WORDS = 100
_LARGEST_FIGURE = 10**9


@dataclass(frozen=True, kw_only=True)
class Workload:
    answer_words: int = 250
    reasoning_tokens: int | None = None  # None for each model's typical amount
    per_month: int = 1_000
    batch: bool = False
    cache: bool = False

    def __post_init__(self) -> None:
        for name in ("answer_words", "reasoning_tokens", "per_month"):
            if not 0 <= (value := getattr(self, name) or 0) <= _LARGEST_FIGURE:
                raise InputError(f"{name} should be from 0 to {_LARGEST_FIGURE:,}, not {value}.")


class MillionRates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    cached_input: float
    output: float


class CallPricer:
    """One model, one task and one workload."""

    def __init__(self, model: Model, task: Task, workload: Workload, calibration: Calibration | None = None) -> None:
        self.model, self.workload = model, workload
        self.day = datetime.now(UTC).date()
        bare = count_alone(STAND_IN, model, calibration)
        around = count(task.request, model, max_output=0, passages=[], calibration=calibration)
        self.method, self.notices = around.method, around.notices
        given = workload.reasoning_tokens
        self.reasoning = typical_reasoning(model, task.request) if given is None else Range(given, given, given)
        self.prefix = max(around.total - bare.total, 0)  # the tokens before the document's message
        self.frame = bare.total - 1  # and those that any message comes with
        rules = rules_for(model)
        if rules is None or rules.best_effort:
            self.cached_from, self.surely_cached_from = _USUAL_MINIMUMS
        else:
            self.cached_from = self.surely_cached_from = rules.minimum
        self._below = max((around.total - around.low) - (bare.total - bare.low), 0)
        self._above = None if around.high is None else max(around.high - (bare.high or 0) - self.prefix, 0)

    def request(self, alone: Range[int]) -> Range[int]:
        """Count the whole request, given the count of its last message as a request by itself."""
        high = None if alone.high is None or self._above is None else alone.high + self.prefix + self._above
        return Range(alone.likely + self.prefix, alone.low + max(self.prefix - self._below, 0), high)

    def carried(self, alone: Range[int]) -> Range[int]:
        """Take the message's own tokens off a document's count."""
        high = alone.high or alone.likely
        return Range(*(max(tokens - self.frame, 0) for tokens in (alone.likely, alone.low, high)))

    def carrying(self, carried: Range[int], share: float) -> Range[int]:
        """Count the request that carries a share of a document."""
        figures = (carried.likely, carried.low, carried.high or 0)
        return self.request(Range(*(self.frame + round(tokens * share) for tokens in figures)))

    def answer_tokens(self, profile: Profile, counted: Count) -> int:
        """Count the answer, taken to be prose in the document's language that says as much as the English words."""
        english = passage("en") or ""
        translation = passage(profile.language)
        if not translation and profile.language and (profile.words or 0) >= _ENOUGH_WORDS:
            return round(self.workload.answer_words * counted.text_tokens / (profile.words or 1))
        tokens = load_vocabulary(self.model.vocabulary).count(translation or english)
        return round(self.workload.answer_words * tokens / len(english.split()))

    def limits(self, output: int) -> Limits:
        return limits_of(self.model, max_output=output)

    @property
    def cached(self) -> int:
        """The tokens of each call that are read from the cache."""
        return self.prefix if self.workload.cache and self.prefix >= self.cached_from else 0

    def cost(self, request: Range[int], answer: int) -> Range[float] | None:
        """Price one call, with the model's reasoning."""
        cached, reasoning = self.cached, self.reasoning
        if (likely := self._price(request.likely, cached, answer + reasoning.likely)) is None:
            return None
        low = self._price(request.low, cached, answer + reasoning.low) or likely
        surely_cached = cached if cached >= self.surely_cached_from else 0
        high = (
            None if request.high is None else self._price(request.high, surely_cached, answer + (reasoning.high or 0))
        )
        return Range(float(likely.usd), float(low.usd), None if high is None else float(high.usd))

    def rates(self, tokens: int) -> MillionRates | None:
        """Work out the rates at which a call of this size is billed, from the same prices as its cost."""
        calls = [(0, 0, 0), (tokens, 0, 0), (tokens, tokens, 0), (tokens, 0, 1_000)]
        costs = [cost.usd for call in calls if (cost := self._price(*call))]
        if not costs:
            return None
        fee, read, cached, answered = costs
        each = ((read - fee) / tokens, (cached - fee) / tokens, (answered - read) / 1_000)
        return MillionRates(*(round(float(rate * 1_000_000), 6) for rate in each))

    def listing(self) -> prices.Cost | None:
        """Price a typical call, to learn whether there is a price and whether its batch rate is assumed."""
        return self._price(1_000, 0, 1_000)

    def _price(self, tokens: int, cached: int, output: int) -> prices.Cost | None:
        return _price(self.model, tokens, cached, output, self.workload.batch, self.day)


def typical_reasoning(model: Model, request: Request) -> Range[int]:
    """Give the tokens of reasoning to expect with each answer: by the request's own settings, or else the model's."""
    amounts = _reasoning_amounts()
    matching = (name for name, row in amounts.items() if any(fnmatchcase(model.id, each) for each in row["models"]))
    name = next(matching, "none")
    if request.thinking == "disabled" or request.effort in ("none", "minimal"):
        name = "none"
    elif (request.thinking or request.effort) and (name != "none" or request.model in (model.name, model.id)):
        name = "usual"
    most = request.thinking_budget if (request.thinking_budget or 0) > 0 else None
    likely, high = (min(amounts[name][key], most or amounts[name][key]) for key in ("likely", "high"))
    return Range(likely, 0, high)


@cache
def _reasoning_amounts() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATA / "reasoning.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=2**16)  # a change of volume prices nothing again
def _price(model: Model, tokens: int, cached: int, output: int, batch: bool, day: date) -> prices.Cost | None:
    usage = Usage(input_tokens=tokens, cache_read_tokens=min(cached, tokens), output_tokens=output)
    # At noon, so that a provider's night-time discount does not come and go with the clock.
    return prices.cost(model, usage, time=datetime.combine(day, time(12), UTC), batch=batch)
