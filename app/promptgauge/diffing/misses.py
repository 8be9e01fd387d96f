"""A run's cache miss as a comparison of two of its calls."""

from dataclasses import replace
from typing import Any

from promptgauge.counting import count
from promptgauge.diffing.cache_breaks import CALLS, CacheBreak
from promptgauge.diffing.comparison import Diff, compare
from promptgauge.runs import Call, Run
from promptgauge.runs.wording import explain

_PARTIAL = "The log leaves out part of each prompt, such as the system prompt and the tools. The rest is compared."


def diff_of_miss(run: Run, call: Call, **options: Any) -> Diff:
    """Compare a call that missed the cache with the one that it could have read. Both must have been counted.

    Two requests do not show a pause, the provider's usage or what a transcript leaves out, so the miss is the run's.
    """
    miss = call.miss
    assert miss is not None
    calls = run.calls[miss.earlier_call - 1], call
    compared = compare(*(count(run.body_of(each), each.counted.model, **options) for each in calls))
    seen = next((each for each in compared.cache_breaks if each.cause == miss.cause), None)
    usd = None if miss.cost_usd is None else miss.cost_usd * CALLS
    unseen = CacheBreak(miss.cause, "the history" if miss.cause == "messages" else miss.cause, "", None, 0, None)
    own = replace(seen or unseen, lost_tokens=miss.tokens, usd_per_1000_calls=usd)
    others = [each for each in compared.cache_breaks if each is not seen and each.lost_tokens]
    return replace(
        compared,
        cache_breaks=[own] if call.exchange.is_partial else [own, *others],
        is_miss=True,
        reusable_tokens=call.cache_use.read,
        is_upper_bound=compared.is_upper_bound and not call.is_reported,
        warnings=[explain(miss), *([_PARTIAL] if call.exchange.is_partial else [])],
    )
