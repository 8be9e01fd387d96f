"""What the readers of responses share: going through a usage object so that no figure in it is passed over."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from promptgauge.apis.streams.signals import fields, string
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.response import RARE_UNITS, USAGE_UNITS, Response, Usage

Facts = dict[str, Any]  # fields of `Response` and of `Usage`, by name
FREE = ""  # in a table of spellings, a figure that another includes at the same rate, or that is not billed
UNSETTLED = "the difference from the stated total"

_UNITS = frozenset(USAGE_UNITS)
_NOT_USAGE = re.compile(r"cost|time|duration|latency|per_sec", re.IGNORECASE)
_THINKS_APART = re.compile(r"gemini|gemma|grok", re.IGNORECASE)  # some hosts leave their thinking out of the output
_MAX_LEVELS = 4
_MAX_UNREAD = 10


def read_figures(usage: Json, spellings: Mapping[str, str]) -> Facts:
    """Name each figure of `usage` as `spellings` does, by its dotted path, and list the others as `unread`.

    Paths with one name are spellings of one figure, so the largest is kept.
    """
    facts: Facts = {}
    _read_level(usage, "", spellings, facts)
    return facts


def by_label(items: Any, label: str, figure: str) -> Json:
    """Turn a list such as [{"ttl": "1h", "tokens": 5}] into {"1h": 5}, so that its figures have paths."""
    listed = [fields(item) for item in items] if isinstance(items, list) else []
    return {string(item, label).lower() or str(item.get(label)): item.get(figure) for item in listed}


def add_to(facts: Facts, total: str, *parts: str) -> None:
    """Add to a total the parts that an API reports beside it."""
    known = [facts[name] for name in (total, *parts) if name in facts]
    if known:
        facts[total] = sum(known)


def settle_total(facts: Facts, total: int | None) -> bool:
    """Make the input and output add up to a stated total, and say whether they now do.

    The difference shows whether the cache or the thinking was counted apart from them.
    """
    sent, written, thinking = (facts.get(f"{name}_tokens") or 0 for name in ("input", "output", "reasoning"))
    gap = total - sent - written if total and "input_tokens" in facts else 0
    if not gap:
        if thinking > written and not total:
            facts["output_tokens"] = written + thinking
        return True
    read, stored = facts.get("cache_read_tokens") or 0, facts.get("cache_write_tokens") or 0
    for more_input, more_output in product((0, read + stored, stored, read, -read - stored), (0, thinking, -thinking)):
        if more_input + more_output == gap:
            if sent + more_input >= read + stored and written + more_output >= thinking:  # else the total omits a part
                facts["input_tokens"], facts["output_tokens"] = sent + more_input, written + more_output
            return True
    if gap > 0 and not (thinking or facts.get("unread")) and _THINKS_APART.search(str(facts.get("model"))):
        facts["output_tokens"], facts["reasoning_tokens"] = written + gap, gap
        return True
    return False


def stated_cost(usage: Json) -> float | None:
    """Read the cost that OpenRouter, Perplexity and xAI put in their usage, in dollars."""
    cost, ticks = usage.get("cost"), usage.get("cost_in_usd_ticks")
    if isinstance(cost, dict):
        cost = cost.get("total_cost")
    if usage.get("is_byok") is True:  # the cost is only OpenRouter's fee
        upstream = fields(usage.get("cost_details")).get("upstream_inference_cost")
        cost = cost + upstream if isinstance(cost, int | float) and isinstance(upstream, int | float) else None
    if cost is None and isinstance(ticks, int) and 0 <= ticks < 1e20:
        cost = ticks / 1e10
    is_amount = isinstance(cost, int | float) and not isinstance(cost, bool) and 0 <= cost < 1e15
    return cost if is_amount else None


def to_usage(facts: Facts) -> Usage:
    """Pick the billed units out of `facts`."""
    return Usage(**{name: it for name, it in facts.items() if name in _UNITS and (it or name not in RARE_UNITS)})


def to_response(facts: Facts) -> Response:
    """Build the response. Names that only a reader needed are left out, and its "total" is checked."""
    if not (settle_total(facts, facts.get("total")) or facts.get("unread")):
        facts["unread"] = (UNSETTLED,)
    own = {name: value for name, value in facts.items() if name in Response.__slots__ and value not in (None, "")}
    return Response(usage=to_usage(facts), **own)


def _read_level(level: Json, prefix: str, spellings: Mapping[str, str], facts: Facts) -> None:
    for key, value in level.items():
        if value is None:
            continue
        path = f"{prefix}{key}"
        name = spellings.get(path)
        if name:
            facts[name] = max(_count(value, path), facts.get(name, 0))
        elif name == FREE or isinstance(value, str | bool):
            continue
        elif isinstance(value, int | float):
            unread = facts.get("unread", ())
            if value and len(unread) < _MAX_UNREAD and not _NOT_USAGE.search(path):
                facts["unread"] = (*unread, path[:80])
        elif path.count(".") < _MAX_LEVELS:
            inner = {str(place): it for place, it in enumerate(value)} if isinstance(value, list) else fields(value)
            _read_level(inner, f"{path}.", spellings, facts)


def _count(value: Any, path: str) -> int:
    if type(value) is int and 0 <= value < 10**15:
        return value
    if isinstance(value, str) and value.isdecimal() and len(value) < 16:  # as protobuf's JSON writes integers
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e15:
        raise InputError(f"The usage field {path} should be a number of tokens.")
    return int(value)
