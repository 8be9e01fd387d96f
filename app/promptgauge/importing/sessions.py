"""Keeping a headless agent's total and its session's calls from both being stored by separate imports."""

import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.importing.overlap import Step
from promptgauge.logs.sessions import SESSION_TOTAL
from promptgauge.store.protocol import Store
from promptgauge.store.tables import column

_IS_TOTAL = f"id LIKE '{SESSION_TOTAL}%'"
_IS_SHARE = "counted_output_tokens = output_tokens AND unread_usage IS NULL"
_OUTPUT = ("row_key", "import_id", "output_tokens", "counted_output_tokens", "unread_usage", "stop_reason")


def check_sessions(store: Store, step: Step, own: int | None) -> None:
    """Raise InputError if these rows sum calls that the log has, or are calls that a row of the log sums."""
    runs = column(step.rows, "run")
    if step.origin != "log" or runs.null_count == len(runs):
        return
    is_total, others = pc.starts_with(step.rows["id"], SESSION_TOTAL), f"coalesce(import_id, -1) <> {own or 0:d}"
    _check_shares(store, step, others)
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


def _check_shares(store: Store, step: Step, others: str) -> None:
    """Keep a call's share of a total from meeting its own figure. The larger would win, and overstate the sum."""
    rows = pa.table({name: column(step.rows, name) for name in _OUTPUT})
    shares = _shares(rows)
    if shares and _clashing(shares, store.find("usage", step.rows.filter(_is_among(rows, shares)), _OUTPUT)):
        raise InputError(
            f"{step.name} has only the sum of the output of calls that are in the log with their own. "
            "To add only what those lack, import it together with the session's transcript."
        )
    stored = store.read("usage", f"{others} AND import_id IS NOT NULL AND {_IS_SHARE}", None, _OUTPUT)
    if stored and (met := _clashing(stored, rows.filter(_is_among(rows, stored)))):
        raise InputError(
            f"{step.name} has the calls of a session whose total came with import {met[0]['import_id']}, so their "
            "output would be overstated. Undo that import, and then import its files together with these."
        )


def _shares(rows: pa.Table) -> pa.Table:
    is_counted = pc.equal(rows["counted_output_tokens"], rows["output_tokens"])
    return rows.filter(pc.and_(is_counted, pc.is_null(rows["unread_usage"])))


def _is_among(rows: pa.Table, others: pa.Table) -> pa.ChunkedArray:
    return pc.is_in(rows["row_key"], others["row_key"])


def _clashing(shares: pa.Table, calls: pa.Table) -> list[Row]:
    """List the shares whose calls have another output. A placeholder is smaller, and has no reason to stop."""
    own = {call["row_key"]: call for call in calls.to_pylist() if call["output_tokens"] is not None}
    return [
        share
        for share in shares.to_pylist()
        if (call := own.get(share["row_key"]))
        and (gap := call["output_tokens"] - share["output_tokens"])
        and (gap > 0 or call["stop_reason"])
    ]
