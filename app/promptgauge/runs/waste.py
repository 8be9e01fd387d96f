"""Input that need not have been paid for, and the changes that would save most.

Each dollar is under one heading. A miss has what it cost beyond a hit, and every part is then priced as if there had
been no miss. A repeated read is that and nothing else, however large it is.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from promptgauge.caching import Cause
from promptgauge.catalog import Model
from promptgauge.core.request import ToolCall, ToolResult
from promptgauge.diagnosis.tool_lists import server_of
from promptgauge.runs import costs
from promptgauge.runs.calls import Call
from promptgauge.runs.replays import COMPACT_AT, KEPT_RESULTS, RESULT_CAP, ReplayKind
from promptgauge.runs.rewrites import beyond_cap
from promptgauge.runs.run import Run
from promptgauge.runs.wording import CAUSE_TITLES, UNSEEN, listed

Heading = Literal["Cache misses", "Oversized results", "Repeated reads", "Unused tools", "Fixed start"]

_START_STEP = 1000  # tokens
_SHORTER_START = f"Cut {_START_STEP:,} tokens from the fixed start, by dropping a server or trimming instruction files"
_NO_SERVER = "Not from a server"
_MISS_CURES: dict[Cause, str] = {
    "model": "Stay on one model within a conversation",
    "tools": "Keep the tools the same throughout a conversation",
    "settings": "Keep thinking, effort and the other settings the same throughout a conversation",
    "system": "Keep the system prompt the same from call to call",
}
_REPLAY_CURES: dict[ReplayKind, str] = {
    "stubs": "Replace all but the last {keep:,} tool results with a stub",
    "cap": "Keep tool results under {cap:,} tokens, by reading parts of files and filtering output",
    "minified": "Minify the tool results that are JSON",
    "on_demand": "Load tools on demand, with a tool search",
    "compaction": f"Compact sooner, at {COMPACT_AT:,} tokens",
    "pauses": "Compact a long conversation before a pause, while the cache is still warm",
}

_Key = TypeVar("_Key")


class Waste(NamedTuple):
    heading: Heading
    name: str  # the cause, tool, server or part
    usd: float


class Change(NamedTuple):
    advice: str
    saving_usd: float  # of this change alone


class ReplayOptions(NamedTuple):
    keep_results: int = KEPT_RESULTS
    result_cap: int = RESULT_CAP
    models: Sequence[Model] = ()


class OnModel(NamedTuple):
    """What is kept of a run's replay on another model."""

    saving_usd: float | None = None
    calls_over_limit: int = 0
    assumes_hits: bool = False  # of a cache that the provider does not promise


class _Definition(NamedTuple):
    name: str
    server: str | None
    is_unused: bool  # in its run
    usd: float  # had there been no miss
    paid_usd: float


@dataclass
class RunWaste:
    """One run's share. Whether a tool is unused is known only from all the runs."""

    amounts: defaultdict[tuple[Heading, str], float] = field(default_factory=lambda: defaultdict(float))
    # By the kind of change and its advice.
    savings: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    on_models: list[OnModel] = field(default_factory=list)
    definitions: list[_Definition] = field(default_factory=list)
    called: set[str] = field(default_factory=set)


def waste_of(run: Run, options: ReplayOptions) -> RunWaste:
    """Sort a run's input under the headings, and replay each change that its user could make."""
    waste = RunWaste()
    for call in run.calls:
        _add_call(waste, call, can_edit_prompt=not run.is_coding_agent)
    has_misses = any(call.miss for call in run.calls)
    parts = costs.carried_parts(run.calls, without_misses=True) if has_misses else run.parts
    _add_parts(waste, parts, options.result_cap)
    paid = {part.tool: part.cost_usd for part in run.parts if part.tool}
    unused = {part.tool for part in run.unused_tools}
    for part in parts:
        if (tool := part.tool) and run.can_remove(tool):
            waste.definitions.append(_Definition(tool.name, server_of(tool), tool in unused, part.cost_usd, paid[tool]))
        elif tool:
            waste.amounts["Fixed start", "The agent's own tools"] += part.cost_usd
    for replay in run.cures(options.keep_results, options.result_cap):
        advice = _REPLAY_CURES.get(replay.kind, "").format(keep=options.keep_results, cap=options.result_cap)
        waste.savings[replay.kind, advice or f"Use {replay.title.lower()}"] += replay.saving_usd or 0
    waste.on_models = [_on_model(run, model) if run.replays else OnModel() for model in options.models]
    return waste


def _on_model(run: Run, model: Model) -> OnModel:
    if run.replays.are_all_on(model):
        return OnModel(run.replays.unchanged.saving_usd)
    replay = run.replays.on_model(model)
    assumes_hits = any(call.rules and call.rules.best_effort and call.predicted.read for call in replay.calls)
    return OnModel(replay.saving_usd, replay.calls_over_limit, assumes_hits)


def _add_call(waste: RunWaste, call: Call, *, can_edit_prompt: bool) -> None:
    if miss := call.miss:
        is_compaction = call.follows_compaction and miss.cause == "messages"
        waste.amounts["Cache misses", "Compacted" if is_compaction else CAUSE_TITLES[miss.cause]] += miss.cost_usd or 0
        if miss.cause in _MISS_CURES and (can_edit_prompt or miss.cause != "system"):
            waste.savings[miss.cause, _MISS_CURES[miss.cause]] += miss.cost_usd or 0
    if call.prompt and call.prompt.hidden_in_head:
        waste.amounts["Fixed start", UNSEEN] += costs.opening_usd(call, call.prompt.hidden_in_head)
        if not can_edit_prompt and call.exchange.is_partial:  # which servers go unused is not in the log
            waste.savings["start", _SHORTER_START] += costs.opening_usd(
                call, min(call.prompt.hidden_in_head, _START_STEP)
            )


def _add_parts(waste: RunWaste, parts: list[costs.CarriedPart], cap: int) -> None:
    repeats = {part for reads in costs.reads_alike(parts) for part in reads[1:]}
    for part in parts:
        segment = part.segment
        if segment is None:
            continue
        if isinstance(segment.node, ToolCall | ToolResult):
            name = segment.node.name or "(unnamed)"
            waste.called.add(name)
            if part in repeats:
                waste.amounts["Repeated reads", name] += part.cost_usd
            elif beyond := beyond_cap(segment, cap):
                waste.amounts["Oversized results", name] += part.cost_usd * min(beyond / part.tokens, 1)
        elif segment.section == "system":
            waste.amounts["Fixed start", "System prompt"] += part.cost_usd


def ranked(runs: Sequence[RunWaste]) -> list[Waste]:
    """Sum the runs' waste, dearest first."""
    amounts = _summed(run.amounts.items() for run in runs)
    unused = _unused(runs)
    for each in _definitions(runs):
        if each.name in unused:
            amounts["Unused tools", each.server or _NO_SERVER] += each.usd
        else:
            amounts["Fixed start", "Tools in use"] += each.usd
    return sorted((Waste(*key, usd) for key, usd in amounts.items() if usd > 0), key=lambda waste: -waste.usd)


def changes(runs: Sequence[RunWaste]) -> list[Change]:
    """List the changes that save money over all the runs together, the largest saving first and one of each kind."""
    savings = _summed(run.savings.items() for run in runs)
    savings.update(_tool_savings(runs))
    best = {kind: Change(advice, usd) for (kind, advice), usd in sorted(savings.items(), key=lambda item: item[1])}
    return sorted((change for change in best.values() if change.saving_usd > 0), key=lambda change: -change.saving_usd)


def _tool_savings(runs: Sequence[RunWaste]) -> Iterator[tuple[tuple[str, str], float]]:
    unused = _unused(runs)
    removable = list(_definitions(runs))
    in_use = {each.server for each in removable if each.name not in unused}
    idle = [each for each in removable if each.server and each.server not in in_use]
    if servers := list(dict.fromkeys(str(each.server) for each in idle)):
        advice = f"Drop the server{'s' if servers[1:] else ''} {listed(servers, 'and')}, whose tools were never called"
        yield ("servers", advice), sum(each.paid_usd for each in idle)
    if own := [each for each in removable if each.name in unused and each.server is None]:
        names = list(dict.fromkeys(each.name for each in own))
        tools, were = ("tools", "were") if names[1:] else ("tool", "was")
        advice = f"Remove the {tools} {listed(names, 'and')}, which {were} never called"
        yield ("unused", advice), sum(each.paid_usd for each in own)


def _definitions(runs: Sequence[RunWaste]) -> Iterator[_Definition]:
    return (each for run in runs for each in run.definitions)


def _unused(runs: Sequence[RunWaste]) -> set[str]:
    return {each.name for each in _definitions(runs) if each.is_unused}.difference(*(run.called for run in runs))


def _summed(lists: Iterable[Iterable[tuple[_Key, float]]]) -> defaultdict[_Key, float]:
    sums: defaultdict[_Key, float] = defaultdict(float)
    for amounts in lists:
        for key, usd in amounts:
            sums[key] += usd
    return sums
