"""Pairing an import's rows with the stored rows that may be the same calls under other keys."""

from collections import defaultdict, deque
from datetime import datetime, timedelta
from itertools import islice
from operator import itemgetter

from promptgauge.core.identity import TOTAL, is_derived, is_placeholder, names_of
from promptgauge.core.schema import Row
from promptgauge.store.filters import midnight

_MAX_CANDIDATES = 50  # of equal values and times, so that pairing stays linear
_MAX_APART = timedelta(minutes=30)  # two reports of one call, of which one may bear its start and the other its end


def pairs_at_same_time(rows: list[Row], stored: list[Row], *, by_id: bool) -> dict[str, Row]:
    """Pair rows' keys with stored rows, one for one, that differ at most in how much of the time was saved."""
    waiting: dict[object, deque[Row]] = defaultdict(deque)
    for row in stored:
        # Only version 1 stored a table's row numbers and placeholders as ids, where one is derived now.
        has_id = by_id and not (row["import_id"] and (row["id"].isdigit() or is_placeholder(row["id"])))
        values = _values(row), row["id"] if has_id else None
        waiting[values, "at", row["time"]].append(row)
        for time in _roundings(row["time"])[1:]:
            waiting[values, "rounds to", time].append(row)
    pairs, taken = {}, set()
    for row in rows:
        ids = [row["id"], *[None] * is_derived(row["id"])] if by_id else [None]
        times = [("rounds to", row["time"]), *(("at", time) for time in _roundings(row["time"]))]
        for others in filter(None, (waiting.get(((_values(row), its), *time)) for its in ids for time in times)):
            while others and others[0]["row_key"] in taken:
                others.popleft()
            free = (other for other in islice(others, _MAX_CANDIDATES) if other["row_key"] not in taken)
            if other := next((other for other in free if _agree(row, other)), None):
                pairs[row["row_key"]] = other
                taken.add(other["row_key"])
                break
    return pairs


def pairs_near_in_time(rows: list[Row], stored: list[Row]) -> dict[str, Row]:
    """Pair rows' keys with stored calls, one for one, that have their values and nearly their time."""
    waiting: dict[object, deque[Row]] = defaultdict(deque)
    calls = (row for row in stored if row["time"] and row["input_tokens"] and not row["row_key"].startswith(TOTAL))
    for row in sorted(calls, key=itemgetter("time")):
        waiting[_values(row)].append(row)
    pairs = {}
    for row in sorted(rows, key=itemgetter("time")):
        others = waiting[_values(row)]
        while others and row["time"] - others[0]["time"] > _MAX_APART:
            others.popleft()
        for place, other in enumerate(islice(others, _MAX_CANDIDATES)):
            if other["time"] - row["time"] > _MAX_APART or row["row_key"] in pairs:
                break
            if _agree(row, other):
                pairs[row["row_key"]] = other
                del others[place]
                break
    return pairs


def unpaired(rows: list[Row], stored: list[Row], pairs: dict[str, Row]) -> tuple[list[Row], list[Row]]:
    """Give the rows and the stored rows that are in none of these pairs."""
    taken = {*pairs, *(row["row_key"] for row in pairs.values())}
    return [row for row in rows if row["row_key"] not in taken], [row for row in stored if row["row_key"] not in taken]


def _values(row: Row) -> tuple[object, ...]:
    tokens = [row[name] or 0 for name in ("input_tokens", "cache_read_tokens", "output_tokens")]
    return (row["model"] or "").lower(), *tokens


def _roundings(time: datetime | None) -> list[datetime | None]:
    """List a time, and what it becomes without its fraction, its seconds or its time of day."""
    if time is None:
        return [None]
    return [*dict.fromkeys([time, time.replace(microsecond=0), time.replace(second=0, microsecond=0), midnight(time)])]


def _agree(row: Row, other: Row) -> bool:
    """Say whether two rows differ in no label, and were not numbered as separate calls."""
    names, others = names_of(row), names_of(other)
    session, run = sorted((names.get("run", ""), others.get("run", "")))
    if session and run.startswith(f"{session}/agent-"):  # an agent's events do not name the sub-agent
        del names["run"]
    are_numbered = row["id"] != other["id"] and row["id"].split("-")[0] == other["id"].split("-")[0]
    return not are_numbered and all(names[it].lower() == others[it].lower() for it in names.keys() & others.keys())
