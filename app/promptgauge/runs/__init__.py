"""Where the tokens and money of a sequence of calls went, and what would have happened otherwise."""

from promptgauge.runs.calls import Call, Miss
from promptgauge.runs.reading import PlannedCall, RunList, planned_run, read_runs
from promptgauge.runs.run import Run
from promptgauge.runs.summary import Summary, summarise

__all__ = ["Call", "Miss", "PlannedCall", "Run", "RunList", "Summary", "planned_run", "read_runs", "summarise"]
