"""How a logged request's tokens change on another model, from what the log knows of it."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from promptgauge.caching import rules_for
from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.core.examples import examples
from promptgauge.core.parts import Component
from promptgauge.core.ranges import Range
from promptgauge.core.schema import Row
from promptgauge.counting import count
from promptgauge.vocab.conversion import ANY, group_of, token_ratio

ENDS = ("likely", "low", "high")

_FRAMING_SPREAD = 0.3  # on markers and tool definitions, whose sizes are scaled from a sample request's
_BLIND_SPREAD = 0.1  # added where a row has usage alone
_UNKNOWN_VOCABULARY = "estimate:unknown"
_SAME = Range(1.0, 1.0, 1.0)


class FramingSizes(NamedTuple):
    """The tokens that a model adds, measured by counting sample requests on it."""

    per_request: float
    per_message: float
    per_tool_message: float  # in a conversation with tool calls and results
    tool_preamble: float
    per_tool: float  # a definition of a usual size, without its descriptions


_UNMEASURED = FramingSizes(1, 0, 0, 0, 0)  # on both sides, this leaves the framing as it is


def conversion(source: Model | None, target: Model, language: str | None, kind: str | None, *, framed: bool) -> Row:
    """Give the figures that convert one kind of row. `framed` says that some have components."""
    vocabulary = source.vocabulary if source else _UNKNOWN_VOCABULARY
    is_same = source is not None and (source.id, source.vocabulary) == (target.id, target.vocabulary)

    def ratio(group: str) -> Range[float]:
        return token_ratio(vocabulary, target.vocabulary, group)

    # The log names only the commonest content. Instructions and answers may well be in English beside it.
    text, english = ratio(group_of(language, kind)), ratio("en")
    ratios = {
        "text": text,
        "json": ratio("json"),
        "system": _spanning(text if kind == "prose" else english, text, english),
        "answer": _spanning(text, english),
        "blind": _SAME if is_same else _widened(_spanning(text, ratio(ANY)), _BLIND_SPREAD),
        "framing": _SAME if is_same else _widened(_SAME, _FRAMING_SPREAD),
    }
    old, new = _framings(source, target) if framed and not is_same else (_UNMEASURED, _UNMEASURED)
    if old == new and old != _UNMEASURED:
        ratios["framing"] = _SAME
    old_cache, new_cache = rules_for(source) if source else None, rules_for(target)
    return {
        **{f"{name}_{end}": float(getattr(figure, end)) for name, figure in ratios.items() for end in ENDS},
        **{f"old_{name}": float(size) for name, size in old._asdict().items()},
        **{f"new_{name}": float(size) for name, size in new._asdict().items()},
        "cache_minimum": float(new_cache.minimum if new_cache and not is_same else 0),
        "adds_writes": bool(old_cache and old_cache.best_effort and new_cache and not new_cache.best_effort),
        "stays": source is not None and source.purpose != target.purpose,
    }


def _spanning(first: Range[float], *others: Range[float]) -> Range[float]:
    ranges = (first, *others)
    return Range(first.likely, min(each.low for each in ranges), max(each.high or 0 for each in ranges))


def _widened(ratio: Range[float], doubt: float) -> Range[float]:
    return replace(ratio, low=ratio.low / (1 + doubt), high=(ratio.high or 0) * (1 + doubt))


def _framings(source: Model | None, target: Model) -> tuple[FramingSizes, FramingSizes]:
    if source is None or (source.purpose, target.purpose) != ("chat", "chat"):
        return _UNMEASURED, _UNMEASURED
    try:
        return _framing(source), _framing(target)
    except InputError:  # its tokenizer cannot be loaded here, or its template refuses the samples
        return _UNMEASURED, _UNMEASURED


@lru_cache(maxsize=64)
def _framing(model: Model) -> FramingSizes:
    def tokens(component: Component, messages: list[Any], **more: Any) -> int:
        return count({"messages": messages, **more}, model).components[component]

    agent = json.loads(examples()["agent"].request, object_hook=_without_prose)
    question, answer = {"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}
    one, five = (tokens("overhead", [*[question, answer] * pairs, question]) for pairs in (0, 2))
    per_message = (five - one) / 4
    per_request = one - per_message
    tools = agent["tools"]
    copies = [{**tool, "function": tool["function"] | {"name": f"{tool['function']['name']}s"}} for tool in tools]
    once, twice = (tokens("tools", [question], tools=given) for given in (tools, tools + copies))
    per_tool = (twice - once) / len(tools)
    per_tool_message = (tokens("overhead", agent["messages"], tools=tools) - per_request) / len(agent["messages"])
    return FramingSizes(per_request, per_message, per_tool_message, once - per_tool * len(tools), per_tool)


def _without_prose(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in fields.items() if name != "description"}
    return kept | {"content": "Yes."} if isinstance(kept.get("content"), str) and kept["content"] else kept
