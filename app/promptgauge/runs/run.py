"""A run, and the questions that it answers."""

from dataclasses import dataclass, field
from functools import cached_property

from promptgauge.catalog import Model, resolve
from promptgauge.core.request import Json, Request, Tool
from promptgauge.runs import costs, replays, wording
from promptgauge.runs.calls import Call
from promptgauge.runs.last_request import body_of
from promptgauge.runs.replays import Replay

KEPT_RESULTS = 3
_SAME_COST = 0.01  # the share by which a replay may differ from the actual cost unremarked


@dataclass(eq=False)
class Run:
    """The calls of one conversation or one label, in order."""

    name: str
    calls: list[Call] = field(repr=False)
    last_request: Request | None = field(default=None, repr=False)  # where the calls were read from that alone

    @cached_property
    def cost_usd(self) -> float | None:
        """The sum of the calls that have a price. `notes` says if any has none."""
        known = [call.cost_usd for call in self.calls if call.cost_usd is not None]
        return sum(known) if known else None

    @cached_property
    def findings(self) -> list[str]:
        """What is worth changing, as sentences, with the dearest first."""
        return wording.findings(self)

    @cached_property
    def summary(self) -> str:
        """What the run cost, how close it came to the limit, and what cost most."""
        return wording.summary(self)

    @cached_property
    def notes(self) -> list[str]:
        """What the figures rest on, and what they leave out."""
        return wording.notes(self)

    @cached_property
    def parts(self) -> list[costs.CarriedPart]:
        """Each visible part with its cost over all the calls that carried it, dearest first."""
        return costs.carried_parts(self.calls)

    @cached_property
    def unused_tools(self) -> list[costs.CarriedPart]:
        return costs.unused_tools(self.parts, self.calls)

    @cached_property
    def results_by_tool(self) -> list[costs.ToolTotal]:
        return costs.results_by_tool(self.parts)

    @cached_property
    def repeated_reads(self) -> list[costs.ToolTotal]:
        return costs.repeated_reads(self.parts)

    @cached_property
    def unchanged(self) -> Replay:
        return replays.unchanged(self.calls)

    @cached_property
    def without_caching(self) -> Replay:
        return replays.without_caching(self.calls)

    @cached_property
    def well_marked(self) -> list[Replay]:
        """Replays with marks of each lifetime that the model offers."""
        return [replay for long in (False, True) if (replay := replays.well_marked(self.calls, long=long))]

    @cached_property
    def without_unused_tools(self) -> Replay | None:
        nodes = [part.segment.node for part in self.unused_tools if part.segment]
        names = {node.name for node in nodes if type(node) is Tool}
        return replays.without_tools(self.calls, names) if names else None

    def keeping_results(self, keep: int) -> Replay:
        """Replay the run with a stub in place of every tool result but the last `keep`."""
        return replays.keeping_results(self.calls, keep)

    def on_model(self, model: str | Model) -> Replay:
        """Replay the run on another model."""
        return replays.on_model(self.calls, resolve(model) if isinstance(model, str) else model)

    def what_if(self, keep_results: int = KEPT_RESULTS, model: str | Model | None = None) -> list[Replay]:
        """List the replays that apply to this run. The unchanged one is among them if it differs from the actual."""
        if not any(call.prompt and not call.failure for call in self.calls):
            return []
        actual, replayed = self.cost_usd or 0, self.unchanged.cost_usd or 0
        listed = [
            self.unchanged if abs(replayed - actual) > _SAME_COST * actual else None,
            self.without_caching,
            *self.well_marked,
            self.keeping_results(keep_results) if self.results_by_tool else None,
            self.without_unused_tools,
            self.on_model(model) if model else None,
        ]
        return [replay for replay in listed if replay]

    def body_of(self, call: Call) -> Json | None:
        """Give a call's request as a body that can be counted on its own. None if the log lacks it."""
        request = call.exchange.request
        if request is None:
            return None
        return body_of(request, self.last_request) if self.last_request else request.body
