"""Keeping a headless agent's total and its session's calls from both being stored by separate imports."""

import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.importing.overlap import Step
from promptgauge.logs.sessions import SESSION_REST, SESSION_TOTAL
from promptgauge.store.protocol import Store
from promptgauge.store.tables import column, selected, without_keys

_IS_TOTAL = f"id LIKE '{SESSION_TOTAL}%'"
_IS_SHARE = "counted_output_tokens = output_tokens AND unread_usage IS NULL"
_SESSION = "substring(run, 1, position('/' IN run || '/') - 1)"  # a sub-agent's run is `session/agent`
_INPUT = ("row_key", "import_id", "run", "model", "requests", "input_tokens")
_OUTPUT = ("row_key", "import_id", "output_tokens", "counted_output_tokens", "unread_usage", "stop_reason")


def check_sessions(store: Store, step: Step, own: int | None) -> None:
    """Raise InputError if these rows sum calls that the log has, or are calls that a row of the log sums."""
    runs = column(step.rows, "run")
    if step.origin != "log" or runs.null_count == len(runs):
        return
    is_total, others = pc.starts_with(step.rows["id"], SESSION_TOTAL), f"coalesce(import_id, -1) <> {own or 0:d}"
    _check_shares(store, step, others)
    summed = runs.filter(is_total).drop_null().unique()
    calls = f"{others} AND NOT {_IS_TOTAL} AND requests = 1 AND {_SESSION} is_among($runs)"
    if len(summed) and store.read("usage", calls, {"runs": summed}, ["run"]):
        raise _total_after_calls(step)
    totals = store.read("usage", f"{others} AND {_IS_TOTAL} AND import_id IS NOT NULL", None, ["run", "import_id"])
    if totals := totals.filter(pc.is_in(totals["run"], _sessions(runs.filter(pc.invert(is_total))).drop_null())):
        raise _calls_after_total(step, totals["import_id"][0].as_py())
    _check_hidden_agents(store, step, others)


def _check_hidden_agents(store: Store, step: Step, others: str) -> None:
    """Keep a sub-agent's calls from meeting the part of a stream's total that the stream showed no calls for."""
    rows = selected(step.rows, _INPUT)
    is_agents = pc.match_substring(rows["run"], "/")
    if calls := rows.filter(is_agents):
        is_rest = f"{others} AND import_id IS NOT NULL AND requests IS NULL AND run is_among($runs)"
        if rests := store.read("usage", is_rest, {"runs": _sessions(calls["run"]).unique()}, _INPUT):
            known = store.find("usage", step.rows.filter(is_agents), ["row_key"])
            if holders := _holding(rests, without_keys(calls, known["row_key"])):
                raise _calls_after_total(step, holders[0]["import_id"])
    is_sum = pc.and_(pc.is_null(rows["requests"]), pc.is_valid(rows["run"]))
    if rests := rows.filter(pc.and_not(is_sum, pc.starts_with(step.rows["id"], SESSION_REST))):
        is_call = f"{others} AND run LIKE '%/%' AND {_SESSION} is_among($runs)"
        calls = store.read("usage", is_call, {"runs": rests["run"].unique()}, _INPUT)
        if _holding(rests, without_keys(calls, rows["row_key"])):
            raise _total_after_calls(step)


def _holding(rests: pa.Table, calls: pa.Table) -> list[Row]:
    """List the sums that are large enough to hold one of these calls of their session and model."""
    calls = calls.append_column("session", _sessions(calls["run"]))
    least = calls.group_by(["session", "model"]).aggregate([("input_tokens", "min")])
    met = rests.join(least, ["run", "model"], ["session", "model"], join_type="inner")
    return list(met.filter(pc.field("input_tokens") >= pc.field("input_tokens_min")).to_pylist())


def _sessions(runs: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(runs, "/.*", "")


def _total_after_calls(step: Step) -> InputError:
    return InputError(
        f"{step.name} has the total of a session whose calls are in the log, so they would be counted twice. "
        "To add only what those lack, import it together with the session's transcript."
    )


def _calls_after_total(step: Step, import_id: int) -> InputError:
    return InputError(
        f"{step.name} has the calls of a session whose total came with import {import_id}, so they "
        "would be counted twice. Undo that import, and then import its files together with these."
    )


def _check_shares(store: Store, step: Step, others: str) -> None:
    """Keep a call's share of a total from meeting its own figure. The larger would win, and overstate the sum."""
    rows = selected(step.rows, _OUTPUT)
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
