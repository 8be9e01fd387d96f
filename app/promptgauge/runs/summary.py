"""Many runs as a whole: what they cost, by conversation, project, day and model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, tzinfo
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, get_args

from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.core.identity import is_unique
from promptgauge.core.request import Text
from promptgauge.logs.transcripts.base import typed_prompt
from promptgauge.runs import waste
from promptgauge.runs.batches import Batch, problems_of, read_in_batches, reopen
from promptgauge.runs.calls import Call, total_usd
from promptgauge.runs.run import Run
from promptgauge.runs.waste import Change, ReplayOptions, RunWaste, Waste

Grouping = Literal["conversation", "project", "day", "model"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)

_TITLE_LENGTH = 70


class Spend(NamedTuple):
    """The calls of one run on one day and one model."""

    day: date | None
    model: str | None
    calls: int
    cost_usd: float | None
    miss_usd: float | None  # None where the log does not show the misses


@dataclass
class RunTotals:
    """What is kept of a run once its prompts have been let go."""

    name: str
    conversation: str
    project: str | None
    project_parents: tuple[str, ...]
    title: str | None
    time: datetime | None
    spend: list[Spend]
    doubts: Counter[str]  # the calls that are `unpriced`, `predicted`, `failed`, `uncounted` or `partial`
    cost_notes: set[str]
    rejected: list[tuple[float, int]]  # the time and number of each call that went over a limit
    waste: RunWaste | None

    @property
    def cost_usd(self) -> float | None:
        return total_usd(each.cost_usd for each in self.spend)

    @property
    def own_name(self) -> str:
        """The name, without that of the conversation which started it."""
        return self.name.removeprefix(f"{self.conversation}/")

    @property
    def total(self) -> dict[str, Any]:
        return _figures(self.spend)


@dataclass
class Conversation:
    """A run that a person began, and then those of its sub-agents."""

    name: str
    runs: list[RunTotals]

    @property
    def title(self) -> str:
        return self.runs[0].title or self.name

    @property
    def label(self) -> str:
        """The title, after the name if the user chose one."""
        return self.title if self.title == self.name or is_unique(self.name) else f"{self.name}: {self.title}"

    @property
    def project(self) -> str | None:
        return next((run.project for run in self.runs if run.project), None)

    @property
    def time(self) -> datetime | None:
        return min((run.time for run in self.runs if run.time), default=None)

    @cached_property
    def spend(self) -> list[Spend]:
        return [each for run in self.runs for each in run.spend]

    @property
    def total(self) -> dict[str, Any]:
        return _figures(self.spend)


@dataclass(eq=False)
class Summary:
    """The totals of all the runs in a source. Any one of them can be opened."""

    batches: list[Batch[RunTotals]] = field(repr=False)
    options: ReplayOptions
    model: Model | None
    zone: tzinfo | None

    @cached_property
    def runs(self) -> list[RunTotals]:
        return _with_distinct_projects([run for batch in self.batches for run in batch.kept])

    @cached_property
    def problems(self) -> list[str]:
        return problems_of(self.batches)

    @cached_property
    def conversations(self) -> dict[str, Conversation]:
        """By name, dearest first."""
        parents = {run.name: run.conversation for run in self.runs}
        grouped = defaultdict(list)
        for run in sorted(self.runs, key=lambda run: (run.name != run.conversation, -(run.cost_usd or 0))):
            name, seen = run.name, {run.name}
            while (parent := parents.get(name, name)) not in seen:  # a sub-agent may start another
                seen.add(name := parent)
            grouped[name].append(run)
        dearest = sorted(grouped, key=lambda name: -sum(run.cost_usd or 0 for run in grouped[name]))
        return {name: Conversation(name, grouped[name]) for name in dearest}

    @cached_property
    def total(self) -> dict[str, Any]:
        return _figures([each for run in self.runs for each in run.spend])

    @cached_property
    def doubts(self) -> Counter[str]:
        return sum((run.doubts for run in self.runs), Counter())

    @cached_property
    def wastes(self) -> list[RunWaste]:
        return [run.waste for run in self.runs if run.waste]

    @cached_property
    def waste(self) -> list[Waste]:
        """What need not have been paid, dearest first. No dollar is in two entries."""
        return waste.ranked(self.wastes)

    @cached_property
    def changes(self) -> list[Change]:
        """What this user could change, with the largest saving first."""
        return waste.changes(self.wastes)

    @cached_property
    def rejected(self) -> list[tuple[str, int]]:
        """The run and number of each call that went over a limit, in the order of time."""
        calls = sorted((time, run.name, number) for run in self.runs for time, number in run.rejected)
        return [(name, number) for _, name, number in calls]

    def by(self, grouping: Grouping) -> list[dict[str, Any]]:
        """List the groups, dearest first, as `promptgauge run --by` prints them."""
        if grouping == "conversation":
            return [
                {"conversation": name, "title": each.title, "project": each.project, "time": each.time}
                | {"runs": len(each.runs), **each.total}
                for name, each in self.conversations.items()
            ]
        groups = defaultdict(list)
        for conversation in self.conversations.values():
            for spend in conversation.spend:
                groups[conversation.project if grouping == "project" else getattr(spend, grouping)].append(spend)
        rows = [{grouping: name, **_figures(spend)} for name, spend in groups.items()]
        return sorted(rows, key=lambda row: -(row["cost_usd"] or 0))

    def open(self, name: str) -> Run:
        """Give one run whole, with its calls."""
        batch = next(batch for batch in self.batches if any(run.name == name for run in batch.kept))
        run = next((run for run in reopen(batch, self.model) if run.name == name), None)
        if run is None:
            raise InputError("The files have changed, and no longer hold this run. Read them again.")
        return run

    def find(self, name: str) -> Conversation:
        """Find a conversation, or else a sub-agent, by its name or by a start that no other's has."""
        found = {key: each for key, each in self.conversations.items() if key.startswith(name)} or {
            run.name: Conversation(run.name, [run])
            for run in self.runs
            if run.name.startswith(name) or run.own_name.startswith(name)
        }
        if name not in found and len(found) != 1:
            subject = "Several conversations have" if found else "No conversation has"
            raise InputError(f"{subject} a name like {name}. Use --by conversation to list the names.")
        return found.get(name) or next(iter(found.values()))


def summarise(
    source: Any,
    model: Model | None = None,
    *,
    options: ReplayOptions | None = None,
    only_costs: bool = False,
    zone: tzinfo | None = None,
    workers: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> Summary:
    """Sum up the runs in anything that `read_runs` takes.

    Args:
        only_costs: Leaves out the waste and the changes, so that transcripts need not be counted.
        zone: Where the days begin. By default this computer's.
        workers: The processes to read in. A program with threads should leave it at 1.
    """
    options = options or ReplayOptions()
    costs = partial(_totals, zone=zone, options=None)
    keep = costs if only_costs else partial(costs, options=options)
    batches = read_in_batches(
        source, keep, model, keep_lone=costs, only_costs=only_costs, workers=workers, progress=progress
    )
    return Summary(batches, options, model, zone)


def _totals(run: Run, zone: tzinfo | None, options: ReplayOptions | None) -> RunTotals:
    exchanges = [call.exchange for call in run.calls]
    groups = defaultdict(list)
    for call in run.calls:
        groups[call.time.astimezone(zone).date() if call.time else None, call.model].append(call)
    start = min((call.time for call in run.calls if call.time), default=None)
    return RunTotals(
        name=run.name,
        conversation=next((each.conversation for each in exchanges if each.conversation), run.name),
        project=next(filter(None, (each.project or each.labels.get("project") for each in exchanges)), None),
        project_parents=exchanges[0].project_parents,
        title=_title(run),
        time=start and start.astimezone(zone),
        spend=[_spend(day, model, calls) for (day, model), calls in groups.items()],
        doubts=Counter(doubt for call in run.calls for doubt in _doubts(call)),
        cost_notes={note for call in run.calls if call.cost for note in call.cost.notes},
        rejected=[(call.seconds or 0, call.call) for call in run.calls if call.is_rejected],
        waste=options and waste.waste_of(run, options),
    )


def _with_distinct_projects(runs: list[RunTotals]) -> list[RunTotals]:
    """Put before each project's name as many of its parent folders as tell it from the others of that name."""
    places = defaultdict(set)
    for run in runs:
        if run.project_parents:
            places[run.project].add(run.project_parents)
    names: dict[tuple[str | None, tuple[str, ...]], str] = {}
    for project, paths in places.items():
        depth = 1
        while len({path[-depth:] for path in paths}) < len(paths):
            depth += 1
        names |= {(project, path): "/".join([*path[-depth:], str(project)]) for path in paths if len(paths) > 1}
    return [replace(run, project=names.get((run.project, run.project_parents), run.project)) for run in runs]


def _spend(day: date | None, model: str | None, calls: list[Call]) -> Spend:
    cost = total_usd(call.cost_usd for call in calls)
    judged = [call for call in calls if call.cost and (call.prompt or (call.is_transcribed and call.counted_as))]
    missed = total_usd(call.miss.cost_usd if call.miss else 0.0 for call in judged)
    return Spend(day, model, sum(call.exchange.requests or 1 for call in calls), cost, missed)


def _doubts(call: Call) -> Iterable[str]:
    if call.failure:
        return ["failed"]
    doubts = {
        "unpriced": call.cost_usd is None,
        "predicted": call.cost_usd is not None and not call.usage.input_tokens and call.prompt is not None,
        "uncounted": call.prompt is None,
        "partial": call.exchange.is_partial,
    }
    return [name for name, applies in doubts.items() if applies]


def _figures(spend: list[Spend]) -> dict[str, Any]:
    return {
        "calls": sum(each.calls for each in spend),
        "cost_usd": total_usd(each.cost_usd for each in spend),
        "cache_miss_cost_usd": total_usd(each.miss_usd for each in spend),
    }


def _title(run: Run) -> str | None:
    """Give the start of what the user first asked."""
    exchange = run.calls[0].exchange
    prompt = exchange.first_prompt
    if prompt is None and exchange.request and exchange.history is None:
        blocks = [block for message in exchange.request.messages if message.role == "user" for block in message.blocks]
        prompt = typed_prompt(block.text for block in blocks if type(block) is Text)
    title = " ".join((prompt or "").split())
    return (title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1].rstrip() + "…") or None
