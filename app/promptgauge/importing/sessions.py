"""Keeping a headless agent's total and its session's calls from both being stored by separate imports."""

import pyarrow.compute as pc

from promptgauge.core.errors import InputError
from promptgauge.importing.overlap import Step
from promptgauge.logs.sessions import SESSION_TOTAL
from promptgauge.store.protocol import Store
from promptgauge.store.tables import column

_IS_TOTAL = f"id LIKE '{SESSION_TOTAL}%'"


def check_sessions(store: Store, step: Step, own: int | None) -> None:
    """Raise InputError if these rows sum calls that the log has, or are calls that a row of the log sums."""
    runs = column(step.rows, "run")
    if step.origin != "log" or runs.null_count == len(runs):
        return
    is_total, others = pc.starts_with(step.rows["id"], SESSION_TOTAL), f"coalesce(import_id, -1) <> {own or 0:d}"
    summed = runs.filter(is_total).drop_null().unique()
    calls = f"{others} AND NOT {_IS_TOTAL} AND requests = 1 AND run is_among($runs)"
    if len(summed) and store.read("usage", calls, {"runs": summed}, ["run"]):
        raise InputError(
            f"{step.name} has the total of a session whose calls are in the log, so they would be counted twice. "
            "To add only what those lack, import it together with the session's transcript."
        )
    totals = store.read("usage", f"{others} AND {_IS_TOTAL} AND import_id IS NOT NULL", None, ["run", "import_id"])
    if totals := totals.filter(pc.is_in(totals["run"], runs.filter(pc.invert(is_total)).drop_null().unique())):
        raise InputError(
            f"{step.name} has the calls of a session whose total came with import {totals['import_id'][0]}, so they "
            "would be counted twice. Undo that import, and then import its files together with these."
        )
