"""One call of a run: what was reported, what we count, and what it cost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from promptgauge.caching import CacheablePrompt, CacheRules, CacheUse, Cause, rules_for
from promptgauge.catalog import Model, prices
from promptgauge.catalog.limits import limits_of
from promptgauge.core.exchange import Exchange
from promptgauge.core.parts import COMPONENTS, Component
from promptgauge.core.request import PartKind
from promptgauge.core.response import Response, Usage, total_usage
from promptgauge.inputs.rejections import MAX_CHARACTERS, read_rejection

_HOUR = 3600
_LISTED = (
    *("run", "call", "model", "time", "cost_usd", "components"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("counted_tokens", "unseen_tokens", "expected_cache_read_tokens", "expected_cache_write_tokens", "cache_miss"),
)


@dataclass(frozen=True, slots=True)
class Miss:
    """Tokens that an earlier call had sent, and that were not read from the cache."""

    cause: Cause
    explanation: str
    tokens: int
    cost_usd: float | None  # beyond what reading them would have cost
    earlier_call: int  # the number of the call whose prompt it could have read
    hit: CacheUse  # what it would then have read and written
    provider_reason: str | None = None


@dataclass(slots=True, kw_only=True, eq=False)
class Call:
    """Reported figures are None where the log has none, and ours where the request could not be counted."""

    run: str
    call: int  # its number in the run, from 1
    model: str | None
    exchange: Exchange = field(repr=False)
    counted_as: Model | None = field(default=None, repr=False)
    priced_as: Model | str | None = field(default=None, repr=False)  # looked up once, as replays price it often
    provider: str | None = field(default=None, repr=False)
    prompt: CacheablePrompt | None = field(default=None, repr=False)  # as large as was reported
    sizes: Counter[tuple[Component, PartKind]] = field(default_factory=Counter, repr=False)
    expected: CacheUse | None = field(default=None, repr=False)  # from the requests and times alone
    predicted: CacheUse = field(default_factory=CacheUse, repr=False)  # and with what the usage shows of the prompt
    answer_tokens: int | None = field(default=None, repr=False)  # of the answer as the next request holds it
    cost: prices.Cost | None = field(default=None, repr=False)
    miss: Miss | None = None
    follows_compaction: bool = False

    @property
    def counted(self) -> CacheablePrompt:
        """The prompt, of a call that is known to have one."""
        assert self.prompt is not None
        return self.prompt

    @property
    def rules(self) -> CacheRules | None:
        """The rules of its model's cache."""
        if self.prompt:
            return self.prompt.rules
        return rules_for(self.counted_as) if self.counted_as else None

    @property
    def is_transcribed(self) -> bool:
        """Whether it is a transcript's, with usage. It goes on from the call before, so the usage shows any miss."""
        return self.exchange.history is not None and self.is_reported

    @property
    def time(self) -> datetime | None:
        response = self.exchange.response
        return self.exchange.time or (response.time if response else None)

    @property
    def seconds(self) -> float | None:
        return self.time.timestamp() if self.time else None

    @property
    def usage(self) -> Usage:
        """What was reported for the prompt and its answer, without any further passes that the provider made."""
        return self.exchange.response.answer_usage if self.exchange.response else Usage()

    @property
    def input_tokens(self) -> int | None:
        return self.usage.input_tokens

    @property
    def output_tokens(self) -> int | None:
        return self.usage.output_tokens

    @property
    def cache_read_tokens(self) -> int | None:
        return self.usage.cache_read_tokens

    @property
    def cache_write_tokens(self) -> int | None:
        return self.usage.cache_write_tokens

    @property
    def is_reported(self) -> bool:
        """Whether the cost rests on the provider's usage, rather than on our prediction."""
        return self.input_tokens is not None

    @property
    def failure(self) -> str | None:
        """The error of a call that failed with no usage, which is taken to have cost and cached nothing."""
        return self.exchange.response.error if self.exchange.response and not self.input_tokens else None

    @property
    def is_rejected(self) -> bool:
        """Whether it failed for its size, and the log holds its request."""
        return bool(self.failure and self.exchange.request and read_rejection(self.failure[:MAX_CHARACTERS]))

    @property
    def counted_tokens(self) -> int | None:
        return self.sizes.total() if self.prompt else None

    @property
    def unseen_tokens(self) -> int | None:
        """What the provider reported beyond what the log shows."""
        return None if self.input_tokens is None else max(self.input_tokens - self.sizes.total(), 0)

    @property
    def tokens(self) -> int:
        """The size of the context: as reported, else as counted."""
        return self.input_tokens or self.sizes.total()

    @property
    def components(self) -> dict[Component, int]:
        """The counted tokens. What is unseen is in none of them."""
        sums = dict.fromkeys(COMPONENTS, 0)
        for (component, _), tokens in self.sizes.items():
            sums[component] += tokens
        return sums

    @property
    def history(self) -> dict[str, int]:
        """The history component, by kind of part."""
        return {kind: tokens for (component, kind), tokens in self.sizes.items() if component == "history"}

    @property
    def limit(self) -> int | None:
        """The model's window or input cap, whichever is less."""
        binding = limits_of(self.prompt.model).binding if self.prompt else None
        return binding.tokens if binding else None

    @property
    def cache_use(self) -> CacheUse:
        """What was read and written: as reported, else as predicted."""
        usage = self.usage
        if usage.input_tokens is None:
            return self.predicted
        kept_long = (usage.cache_write_1h_tokens or 0) + (usage.cache_write_12h_tokens or 0)
        return CacheUse(usage.cache_read_tokens or 0, usage.cache_write_tokens or 0, kept_long)

    @property
    def expected_cache_read_tokens(self) -> int | None:
        return None if self.expected is None else self.expected.read

    @property
    def expected_cache_write_tokens(self) -> int | None:
        return None if self.expected is None else self.expected.written

    @property
    def cache_miss(self) -> Cause | None:
        return self.miss.cause if self.miss else None

    @property
    def cost_usd(self) -> float | None:
        if self.cost:
            return float(self.cost.usd)
        return self.exchange.response.stated_cost_usd if self.exchange.response else None

    def price(self, tokens: int | None = None, use: CacheUse | None = None) -> prices.Cost | None:
        """Price the call as it was, or with another size of prompt and another use of the cache."""
        response, is_batch = self.exchange.response or Response(), self.exchange.stated.get("batch") is True
        if self.failure or not (self.prompt or self.usage.reported()):
            return None
        usage = None
        if use is not None or (self.prompt and not self.is_reported):
            usage = self._usage_with(self.tokens if tokens is None else tokens, use or self.predicted)
            if response.iterations:
                usage = total_usage([usage, *(each.usage for each in response.iterations)])
        return prices.price(
            response,
            self.priced_as,
            provider=self.provider,
            time=self.time,
            batch=is_batch,
            requests=self.exchange.requests,
            usage=usage,
        )

    def _usage_with(self, tokens: int, use: CacheUse) -> Usage:
        rules = self.rules
        lasts_an_hour = rules is None or rules.long_lifetime == _HOUR
        return replace(
            self.usage,
            input_tokens=tokens,
            output_tokens=self.answer_tokens if self.output_tokens is None else self.output_tokens,
            cache_read_tokens=min(use.read, tokens),
            cache_write_tokens=use.written,
            cache_write_1h_tokens=use.written_long if lasts_an_hour else None,
            cache_write_12h_tokens=None if lasts_an_hour else use.written_long or None,
        )

    def to_dict(self) -> dict[str, Any]:
        """Give the call as `promptgauge run --json` prints it."""
        miss = self.miss
        return {
            **{name: getattr(self, name) for name in _LISTED},
            "time": self.time.isoformat() if self.time else None,
            "history": self.history,
            "method": self.prompt.method if self.prompt else None,
            "cost_is_reported": self.is_reported,
            "expected_is_upper_bound": bool(self.prompt and self.prompt.rules and self.prompt.rules.best_effort),
            "cache_miss_tokens": miss.tokens if miss else None,
            "cache_miss_cost_usd": miss.cost_usd if miss else None,
            "cache_miss_explanation": miss.explanation if miss else None,
            "provider_cache_miss_reason": self.exchange.response.cache_miss_reason if self.exchange.response else None,
            "follows_compaction": self.follows_compaction,
            "error": self.exchange.response.error if self.exchange.response else None,
        }


def total_usd(amounts: Iterable[float | None]) -> float | None:
    """Sum the amounts that are known. None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
