"""What tool definitions cost on a model, by server and by tool."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from promptgauge.caching import rules_for
from promptgauge.catalog import Model, prices
from promptgauge.catalog.calibration import Calibration
from promptgauge.core import display
from promptgauge.core.errors import InputError
from promptgauge.core.parts import Method
from promptgauge.core.ranges import Range
from promptgauge.core.request import Message, Text
from promptgauge.core.response import Usage
from promptgauge.counting import count, wording
from promptgauge.diagnosis.tool_lists import ToolList

CALLS = 1000
OWN_TOOLS = "(no server)"
PREAMBLE = "(the provider's preamble)"


class ToolTokens(NamedTuple):
    server: str | None
    tool: str
    tokens: int | None  # None for a built-in tool whose size is not known


@dataclass(frozen=True, kw_only=True)
class ToolCosts:
    """The tools' tokens on one model. The tools and the preamble add up to `tokens`."""

    model: str
    tools: list[ToolTokens]
    preamble: int  # what the provider adds once, however many tools there are
    tokens: Range[int]
    method: Method
    method_in_words: str
    window_share: float | None
    uncached_usd: float | None  # for `CALLS` calls
    cached_usd: float | None  # with the first call writing the cache and the others reading it
    cache_note: str
    warnings: list[str]

    def by_server(self) -> dict[str | None, int | None]:
        """Sum each server's tools, largest first. A server with only tools of unknown size has None."""
        sums: dict[str | None, int | None] = dict.fromkeys(each.server for each in self.tools)
        for server, _, tokens in self.tools:
            if tokens is not None:
                sums[server] = (sums[server] or 0) + tokens
        return dict(sorted(sums.items(), key=lambda entry: -(entry[1] or 0)))

    def to_dicts(self) -> list[dict[str, Any]]:
        """Give a row for each tool, and one with no tool for the preamble."""
        rows = [*self.tools, (None, None, self.preamble)]
        return [
            {"server": server, "tool": tool, "model": self.model, "tokens": tokens, "method": self.method}
            for server, tool, tokens in rows
        ]


def tool_costs(listed: ToolList, model: Model, *, calibration: Calibration | None = None) -> ToolCosts:
    """Count the tools as they are sent together, in one request."""
    if model.purpose != "chat":
        raise InputError(f"{model.name} takes no tools.")
    # A word stands in for each text, since a provider may frame tools differently beside a system prompt.
    opening = [message.role for message in listed.request.messages[:1] if message.is_system]
    messages = [Message((), role, [Text(("question",), "Hello")]) for role in (*opening, "user")]
    request = replace(listed.request, messages=messages)
    counted = count(request, model, max_output=0, passages=[], calibration=calibration)
    by_node: Counter[object] = Counter()
    for part in counted.parts:
        by_node[part.node] += part.tokens
    tools = [
        ToolTokens(server, tool.name, None if tool.builtin and not by_node[tool] else by_node[tool])
        for tool, server in listed.servers.items()
    ]
    total = counted.components["tools"]
    others = counted.total - total
    limit = counted.basis.limits.binding
    cached_usd, cache_note = _with_caching(total, model)
    once = _price(model, total)
    return ToolCosts(
        model=model.name,
        tools=tools,
        preamble=total - sum(each.tokens or 0 for each in tools),
        tokens=Range(total, max(counted.low - others, 0), None if counted.high is None else counted.high - others),
        method=counted.method,
        method_in_words=wording.method(counted),
        window_share=total / (model.window or limit.tokens) if limit else None,
        uncached_usd=None if once is None else CALLS * once,
        cached_usd=cached_usd,
        cache_note=cache_note,
        warnings=counted.warnings,
    )


def summary_rows(costs: list[ToolCosts]) -> list[list[str]]:
    """Write the figures that the command and the page both show, with a column for each model."""
    return [
        ["Total tokens", *(display.number(each.tokens.likely) for each in costs)],
        ["Range", *(display.token_range(each.tokens.low, each.tokens.high) for each in costs)],
        ["Method", *(each.method_in_words for each in costs)],
        ["Share of the window", *(display.percent(each.window_share) for each in costs)],
        [f"{CALLS:,} calls, uncached", *(display.usd_total(each.uncached_usd) for each in costs)],
        [f"{CALLS:,} calls, cached", *(display.usd_total(each.cached_usd) for each in costs)],
    ]


def notes(costs: list[ToolCosts]) -> list[str]:
    """Give each warning and each remark on caching once, with its models unless it holds for all of them."""
    models: dict[str, list[str]] = {}
    for each in costs:
        for note in filter(None, (*each.warnings, each.cache_note)):
            models.setdefault(note, []).append(each.model)
    return [note if len(names) == len(costs) else f"{', '.join(names)}: {note}" for note, names in models.items()]


def _with_caching(tokens: int, model: Model) -> tuple[float | None, str]:
    rules = rules_for(model)
    if rules is None:
        return None, "No prompt cache is known."
    if tokens < rules.minimum:
        first = later = _price(model, tokens)
        note = (
            f"The tools alone are below the cache's minimum of {rules.minimum:,} tokens. A longer prompt may reach it."
        )
    elif rules.best_effort:
        first, later = _price(model, tokens), _price(model, tokens, read=tokens - tokens % rules.step)
        note = "The cache makes no promise, so the cached cost is the best case."
    else:
        first, later = _price(model, tokens, written=tokens), _price(model, tokens, read=tokens)
        note = f"The cached cost needs a cache mark after the tools, and a call every {rules.lifetime // 60} minutes."
    return None if first is None or later is None else first + (CALLS - 1) * later, note


def _price(model: Model, tokens: int, *, read: int = 0, written: int = 0) -> float | None:
    """Price the input alone: a fee for each request is not the tools' doing."""
    cost = prices.cost(model, Usage(input_tokens=tokens, cache_read_tokens=read, cache_write_tokens=written))
    return None if cost is None else float(cost.usd - cost.fees_usd)
