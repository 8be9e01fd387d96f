"""A run, and the questions that it answers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from promptgauge.catalog import Model
from promptgauge.core.request import Json, Request, Text, Tool
from promptgauge.diagnosis.tool_lists import server_of
from promptgauge.runs import costs, rewrites, wording
from promptgauge.runs.calls import Call, total_usd
from promptgauge.runs.last_request import body_of
from promptgauge.runs.replays import COMPACT_AT, KEPT_RESULTS, RESULT_CAP, Replay, Replays, is_long

_CODING_AGENT = re.compile(
    r"You are\b.{0,80}\b(Claude Code|Claude Agent SDK|Codex|Gemini CLI|Qwen Code|[Oo]pen[Cc]ode)"
)


@dataclass(eq=False)
class Run:
    """The calls of one conversation or one label, in order."""

    name: str
    calls: list[Call] = field(repr=False)
    last_request: Request | None = field(default=None, repr=False)  # where the calls were read from that alone

    @cached_property
    def cost_usd(self) -> float | None:
        """The sum of the calls that have a price. `notes` says if any has none."""
        return total_usd(call.cost_usd for call in self.calls)

    @cached_property
    def is_coding_agent(self) -> bool:
        """Whether a ready-made coding agent wrote the requests, so that the user cannot change how they are built."""
        exchange = self.calls[0].exchange
        if exchange.history or exchange.conversation:
            return True
        messages = exchange.request.messages[:3] if exchange.request else []
        blocks = [block for message in messages if message.is_system for block in message.blocks]
        return any(type(block) is Text and _CODING_AGENT.match(block.text) for block in blocks)

    @cached_property
    def findings(self) -> list[str]:
        """What is worth changing, as sentences, with the dearest first."""
        can_mark = not self.is_coding_agent and self.replays.well_marked
        marked = self.replays.well_cached if can_mark else None
        return wording.findings(self.calls, self.parts, self._needless_tools, marked)

    @cached_property
    def summary(self) -> str:
        """What the run cost, how close it came to the limit, and what cost most."""
        return wording.summary(self.calls, self.parts)

    @cached_property
    def notes(self) -> list[str]:
        """What the figures rest on, and what they leave out."""
        return wording.notes(self.calls, is_last_request=self.last_request is not None)

    @cached_property
    def parts(self) -> list[costs.CarriedPart]:
        """Each visible part with its cost over all the calls that carried it, dearest first."""
        return costs.carried_parts(self.calls)

    @cached_property
    def unused_tools(self) -> list[costs.CarriedPart]:
        return costs.unused_tools(self.parts, self.calls)

    def can_remove(self, tool: Tool) -> bool:
        """Say whether the user can take a tool out, which in a coding agent is so only of a server's."""
        return not self.is_coding_agent or "mcp__" in f"{tool.name} {server_of(tool)}"

    @cached_property
    def _needless_tools(self) -> list[costs.CarriedPart]:
        return [part for part in self.unused_tools if part.tool and self.can_remove(part.tool)]

    @cached_property
    def results_by_tool(self) -> list[costs.ToolTotal]:
        return costs.results_by_tool(self.parts)

    @cached_property
    def repeated_reads(self) -> list[costs.ToolTotal]:
        return costs.repeated_reads(self.parts)

    @cached_property
    def replays(self) -> Replays:
        return Replays(self.calls)

    def cures(self, keep_results: int = KEPT_RESULTS, result_cap: int = RESULT_CAP) -> list[Replay]:
        """Replay each change that would alter this run's prompts, and that its user can make."""
        replays, segments = self.replays, [part.segment for part in self.parts if part.segment]
        if not replays:
            return []
        cures = []
        if not self.is_coding_agent:
            cures += replays.well_marked if any(map(_is_cacheable, self.calls)) else []
            if self.results_by_tool:
                cures.append(replays.keeping_results(keep_results))
            if any(map(rewrites.spaced_json, segments)):
                cures.append(replays.minifying_results())
            if self.calls[1:] and any(type(segment.node) is Tool for segment in segments):
                cures.append(replays.loading_tools())
        if any(rewrites.beyond_cap(segment, result_cap) for segment in segments):
            cures.append(replays.capping_results(result_cap))
        if any(call.tokens > COMPACT_AT for call in self.calls[:-1]):
            cures.append(replays.compacting())
        if any(call.cache_miss == "expired" and call.prompt and is_long(call.prompt) for call in self.calls):
            cures.append(replays.compacting_before_pauses())
        return cures

    def what_if(
        self, keep_results: int = KEPT_RESULTS, models: Iterable[str | Model] = (), result_cap: int = RESULT_CAP
    ) -> list[Replay]:
        """List the replays that apply to this run, after the unchanged one that their savings are measured against."""
        replays = self.replays
        if not replays:
            return []
        unused = {part.tool.name for part in self._needless_tools if part.tool}
        return [
            replays.unchanged,
            replays.without_caching,
            *self.cures(keep_results, result_cap),
            *([replays.loading_tools()] if unused and self.is_coding_agent else []),
            *([replays.without_tools(unused)] if unused else []),
            *map(replays.on_model, models),
        ]

    def body_of(self, call: Call) -> Json | None:
        """Give a call's request as a body that can be counted on its own. None if the log lacks it."""
        request = call.exchange.request
        if request is None:
            return None
        body: Json = body_of(request, self.last_request) if self.last_request else call.exchange.whole_body()
        return body


def _is_cacheable(call: Call) -> bool:
    return call.rules is not None and call.tokens >= call.rules.minimum
