"""What each part of the context cost, over all the calls that carried it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from promptgauge.caching import Prefix, Segment
from promptgauge.core.parts import Part, fingerprint
from promptgauge.core.request import PartKind, Tool, ToolCall, ToolResult
from promptgauge.runs.calls import Call

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING_WORDS = {"read", "view", "cat", "readfile", "getfile"}
_CHANGING_WORDS = {"create", "add", "new", "make", "write", "edit", "update", "set", "mark", "delete", "send", "post"}
_MIN_REPEATED = 100  # tokens in a result that is worth a mention when any other tool returns it again
_LABEL_LENGTH = 60


@dataclass(slots=True, eq=False)
class CarriedPart:
    """A part, and what it cost as input: at the price of reading, writing or neither, as each call paid."""

    label: str
    kind: PartKind
    tokens: int
    first_call: int
    calls: int = 0
    carried_tokens: int = 0  # over all those calls
    cost_usd: float = 0.0
    segment: Segment | None = None  # None for the provider's framing, which is spread over many
    asked_by: ToolCall | None = None  # for a tool's result

    @property
    def tool(self) -> Tool | None:
        """The tool that it defines."""
        return self.segment.node if self.segment and type(self.segment.node) is Tool else None


class ToolTotal(NamedTuple):
    """The results of one tool, or those of one call that was repeated."""

    label: str
    results: int
    tokens: int
    cost_usd: float


class _Load:
    """What the calls that pass through a prefix pay for its last segment."""

    __slots__ = ("calls", "first_call", "rate", "straddling_usd")

    def __init__(self) -> None:
        self.calls, self.first_call = 0, 2**62
        self.rate = 0.0  # dollars for a token, summed over the calls
        self.straddling_usd = 0.0  # for this segment only, where a read or a write ends inside it


def carried_parts(calls: list[Call], *, without_misses: bool = False) -> list[CarriedPart]:
    """List the visible parts, dearest first. `without_misses` prices them as if every miss had been a hit."""
    loads = _loads(calls, without_misses)
    asked = {prefix.last.node.id: prefix.last.node for prefix in loads if type(prefix.last.node) is ToolCall}
    carried: dict[object, CarriedPart] = {}
    for prefix, load in loads.items():
        segment = prefix.last
        rate = load.rate + load.straddling_usd / (segment.tokens or 1)
        own = [part for part in segment.parts if part.kind != "framing"]
        shares: list[tuple[object, list[Part]]] = [
            (part.label, [part]) for part in segment.parts if part.kind == "framing"
        ]
        if own:
            shares.append(((segment.identity, getattr(segment.node, "id", "")), own))
        for key, parts in shares:
            tokens = sum(part.tokens for part in parts)
            if key not in carried:
                carried[key] = _carried(segment, parts[0], tokens, load.first_call, asked)
            total = carried[key]
            total.first_call = min(total.first_call, load.first_call)
            total.calls = min(total.calls + load.calls, len(calls))
            total.carried_tokens += tokens * load.calls
            total.cost_usd += tokens * rate
    for total in carried.values():
        if total.segment is None:
            total.tokens = round(total.carried_tokens / total.calls)
    return sorted(carried.values(), key=lambda part: (-part.cost_usd, -part.carried_tokens))


def _loads(calls: list[Call], without_misses: bool) -> dict[Prefix, _Load]:
    """Note each call's rates where they change, then hand them down from longer prefixes to shorter ones."""
    loads: dict[Prefix, _Load] = {}
    for call in calls:
        if call.prompt is None or call.failure:
            continue
        end = call.prompt.end
        loads.update({prefix: _Load() for prefix in takewhile(lambda prefix: prefix not in loads, end.backwards())})
        loads[end].calls += 1
        loads[end].first_call = min(loads[end].first_call, call.call)
        rate, zones = 0.0, _zones(call, without_misses)
        for zone_end, zone_rate in zones:
            visible = zone_end - call.prompt.hidden  # what is unseen is taken to come first
            while end.before and end.before.tokens >= visible:
                end = end.before
            beyond = min(max(end.tokens - visible, 0), end.last.tokens)
            loads[end].rate += zone_rate - rate
            loads[end].straddling_usd -= beyond * (zone_rate - rate)
            rate = zone_rate
        for segment in call.prompt.uncached:
            load = loads[Prefix(None, segment)] = _Load()
            load.calls, load.first_call = 1, call.call
            load.rate = zones[0][1] if zones else 0.0
    for prefix in sorted(loads, key=lambda each: -each.length):
        if prefix.before:
            load, shorter = loads[prefix], loads[prefix.before]
            shorter.rate += load.rate
            shorter.calls += load.calls
            shorter.first_call = min(shorter.first_call, load.first_call)
    return loads


def opening_usd(call: Call, tokens: int) -> float:
    """Price the first tokens of a call's prompt, as if any miss had been a hit."""
    usd, start = 0.0, 0
    for end, rate in reversed(_zones(call, without_misses=True)):
        usd, start = usd + rate * max(min(end, tokens) - start, 0), end
    return usd


def _zones(call: Call, without_misses: bool) -> list[tuple[int, float]]:
    """List where the uncached, the written and the read tokens end, with the price of one of each."""
    use, cost = call.cache_use, call.cost
    if without_misses and call.miss:
        use, cost = call.miss.hit, call.price(use=call.miss.hit)
    if cost is None:
        return []
    read, written, _ = use
    zones = [
        (call.tokens, call.tokens - read - written, cost.input_usd),
        (read + written, written, cost.cache_write_usd),
        (read, read, cost.cache_read_usd),
    ]
    return [(end, float(usd) / tokens) for end, tokens, usd in zones if tokens > 0]


def _carried(segment: Segment, part: Part, tokens: int, first_call: int, asked: dict[str, ToolCall]) -> CarriedPart:
    node = segment.node
    if part.kind == "framing":
        return CarriedPart(part.label, "framing", tokens, first_call)
    if type(node) is ToolResult:
        call = asked.get(node.id)
        label = f"Result of {_call_label(call) if call else node.name or 'a tool'}"
        return CarriedPart(label, "tool_result", tokens, first_call, segment=segment, asked_by=call)
    if type(node) is ToolCall:
        label = f"Call to {_call_label(node)}"
    elif type(node) is Tool:
        label = part.label
    elif segment.section == "system":
        label = "System prompt"
    else:
        title = {"thinking": "Thinking", "assistant": "Answer", "user": "User text"}.get(part.kind)
        label = f"{title or part.label.rpartition(': ')[2]}: {_short(segment.text)}".removesuffix(": ")
    return CarriedPart(label, part.kind, tokens, first_call, segment=segment)


def _call_label(call: ToolCall) -> str:
    arguments = ", ".join(_end_of_path(str(value)) for value in call.parsed_arguments().values())
    return f"{call.name}({_short(arguments)})"


def _end_of_path(value: str) -> str:
    """Shorten a long path from the front, since its end names the file."""
    is_long_path = len(value) > _LABEL_LENGTH and value.startswith("/") and " " not in value
    return "…" + value[1 - _LABEL_LENGTH :] if is_long_path else value


def _short(text: str) -> str:
    text = " ".join(text[: 10 * _LABEL_LENGTH].split())
    return text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 1] + "…"


def results_by_tool(parts: list[CarriedPart]) -> list[ToolTotal]:
    """Sum the results of each tool, dearest first."""
    by_tool: defaultdict[str, list[CarriedPart]] = defaultdict(list)
    for part in parts:
        if part.segment and type(part.segment.node) is ToolResult:
            by_tool[part.segment.node.name or "(unnamed)"].append(part)
    return _dearest_first([_total(name, results, results) for name, results in by_tool.items()])


def repeated_reads(parts: list[CarriedPart]) -> list[ToolTotal]:
    """Find the files that were read more than once. The tokens and the cost are those of the repeats."""
    totals = [_total(each[0].label.removeprefix("Result of "), each, each[1:]) for each in reads_alike(parts)]
    return _dearest_first(totals)


def reads_alike(parts: list[CarriedPart]) -> list[list[CarriedPart]]:
    """Group the reads that gave the same result again, each group in order. A file that changed had to be read."""
    alike: defaultdict[tuple[str, str], dict[str, CarriedPart]] = defaultdict(dict)
    for part in sorted(parts, key=lambda part: part.first_call):
        call = part.asked_by
        if call and part.segment and _is_read(call.name, part.tokens):
            alike[fingerprint(call), part.segment.identity].setdefault(call.id, part)
    return [list(results.values()) for results in alike.values() if len(results) > 1]


def _is_read(tool: str, tokens: int) -> bool:
    """Go by a name's whole words, so that `create_thread`, `open_ticket` and `mark_as_read` are no reads."""
    words = {word.lower() for word in _NAME_WORD.findall(tool.rpartition("__")[2])}
    reads_files = bool(_READING_WORDS & words or ("file" in words and {"get", "open"} & words))
    return not _CHANGING_WORDS & words and (reads_files or tokens >= _MIN_REPEATED)  # such as a shell's `cat`


def unseen_usd(calls: list[Call], parts: list[CarriedPart]) -> float:
    """Price the input that the log does not show, as what is left of the input's cost."""
    if not any(call.unseen_tokens for call in calls):
        return 0.0
    costs = [call.cost for call in calls if call.cost]
    total = sum(float(cost.input_usd + cost.cache_read_usd + cost.cache_write_usd) for cost in costs)
    return max(total - sum(part.cost_usd for part in parts), 0.0)


def unused_tools(parts: list[CarriedPart], calls: list[Call]) -> list[CarriedPart]:
    """Find the tools that are defined and that no request shows a call to. One call alone shows nothing."""
    nodes = [(part, part.segment.node) for part in parts if part.segment]
    used = {node.name for _, node in nodes if isinstance(node, ToolCall | ToolResult)}
    used |= {call.exchange.request.forced_tool for call in calls if call.exchange.request}
    if not any(part.kind in ("assistant", "tool_call") for part in parts):
        return []
    return [part for part, node in nodes if type(node) is Tool and not node.builtin and node.name not in used]


def _total(label: str, results: list[CarriedPart], summed: list[CarriedPart]) -> ToolTotal:
    return ToolTotal(label, len(results), sum(each.tokens for each in summed), sum(each.cost_usd for each in summed))


def _dearest_first(totals: list[ToolTotal]) -> list[ToolTotal]:
    return sorted(totals, key=lambda total: (-total.cost_usd, -total.tokens))
