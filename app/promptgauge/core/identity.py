"""The rule for what is one call. Runs and the usage log both go by it.

Records with the same key are one call. A key is worked out from its record alone, and holds all that could tell two
calls apart unless the id is known to do so.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

# A key's start says what it rests on. A key with neither start rests on a long id.
BY_VALUES = "row-"
TOTAL = "total-"

TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
# The version of a row with the most of these, in this order, has its usage: a stream's grows, as a running total does.
FIGURES = ("output_tokens", "input_tokens", "requests", "cache_read_tokens", "cache_write_tokens")
KEY_COLUMNS = (  # all that the functions here read of a row
    *("id", "time", "model", "feature", "customer", "document", "run", "labels"),
    *("batch", "service_tier", "region", "requests", *TOKENS),
)

_WORD = r"([A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,12})"
_ISSUERS = "chatcmpl|cmpl|msg|resp|gen|v1|interaction|thread"
_ID = re.compile(
    # Made by `derived_id`.
    r"(?P<derived>[0-9a-f]{16}-\d+)"
    # Short, or only words and small numbers, as a ticket's and Ollama's are. It may well come round again.
    rf"|(?P<short>.{{0,15}}|{_WORD}([^A-Za-z0-9]+{_WORD})*)"
    # Drawn by a provider for one response, by a tracer for one span, or by Codex for a thread's running total.
    rf"|(?P<issued>({_ISSUERS})[-_].{{16,}}|[0-9a-f]{{32}}-[0-9a-f]{{16}})"
)
_PREFIX = re.compile(rf"({_ISSUERS}|req)[-_]")
# Stands where there was no id, or is what a spreadsheet's rounding left of one.
_PLACEHOLDER = re.compile(r"(?i)unknown|none|null|nil|undefined|missing|n/?a|tbd|[-?0]+|\d([.,]\d+)?e\+\d+")
_AROUND_MODEL = re.compile(r"^.*/|[-@](\d{4}-?\d\d-?\d\d|latest)$")
_STANDARD_TIERS = ("standard", "default")


def call_key(call: Mapping[str, Any]) -> str:
    """Give the key of a call, from its facts under the usage table's names. It needs an `id`; its `time` is in UTC."""
    call_id: str = call["id"]
    kind = found.lastgroup if (found := _ID.fullmatch(call_id)) else None
    if kind == "issued":
        return call_id
    if kind == "derived":  # which stands for all of its record but a table's run and labels
        run, labels = call.get("run"), call.get("labels")
        return BY_VALUES + (_hashed(call_id, run, _pairs(labels)) if run or labels else call_id)
    model = plain_model(call.get("model"))
    if kind == "short":
        tokens = [call.get(name) or 0 for name in TOKENS]
        return BY_VALUES + _hashed(call_id, _time(call), model, (call.get("customer") or "").lower(), tokens)
    # Any other long id, such as a UUID, may name a task of several calls.
    return _hashed(call_id, model, call.get("input_tokens") or 0)


def part_shared_ids(rows: Sequence[Mapping[str, Any]], keys: list[str], *, is_export: bool) -> None:
    """Change the keys of a table's rows that share an id but are two calls.

    Rows for two customers, or a day apart, are two calls whatever their id, and so are any two of an export.
    """
    places = defaultdict(list)
    for place, key in enumerate(keys):
        if not key.startswith((TOTAL, BY_VALUES)):
            places[key].append(place)
    for shared in (shared for shared in places.values() if len(shared) > 1):
        customers = {rows[place]["customer"].lower() for place in shared if rows[place].get("customer")}
        times = [rows[place]["time"] for place in shared if "time" in rows[place]]
        if is_export or len(customers) > 1 or (times and (max(times) - min(times)).days):
            for place in shared:
                keys[place] = shared_id_key(rows[place])


def shared_id_key(call: Mapping[str, Any]) -> str:
    """Give the key of a call whose long id is evidently another call's too."""
    day, customer = (_time(call) or "")[:10], (call.get("customer") or "").lower()
    return _hashed(call["id"], day, (call.get("model") or "").lower(), customer, call.get("input_tokens") or 0)


def total_keys(totals: Iterable[Mapping[str, Any]]) -> list[str]:
    """Give the keys of one file's totals, which rest on their periods and names, and not on their figures.

    Those that share all of these, as where a column was left out, are numbered from the largest.
    """
    ranked = sorted(
        (_hashed(period_of(total), sorted(names_of(total).items())), fullness(total), total["id"], place)
        for place, total in enumerate(totals)
    )
    keys, seen = [""] * len(ranked), Counter[str]()
    for shared, *_, place in reversed(ranked):
        seen[shared] += 1
        keys[place] = f"{TOTAL}{shared}-{seen[shared]}"
    return keys


def period_of(total: Mapping[str, Any]) -> tuple[Any, ...]:
    """Give a total's time, with the model and the terms that it is for."""
    tier = total.get("service_tier")
    terms = bool(total.get("batch")), None if tier in _STANDARD_TIERS else tier
    return _time(total), (total.get("model") or "").lower(), *terms


def names_of(row: Mapping[str, Any]) -> dict[str, str]:
    """Give all the labels that a row has, by name."""
    own = {name: row[name] for name in ("feature", "customer", "document", "run", "region") if row.get(name)}
    return {f"labels.{name}": label for name, label in _pairs(row.get("labels"))} | own


def fullness(row: Mapping[str, Any]) -> tuple[int, ...]:
    """Rank the records that have one key. The highest has the usage."""
    return tuple(row.get(name) or 0 for name in FIGURES)


def derived_id(content_digest: bytes, number: int) -> str:
    """Give an id to a record that has none. Equal records in one file are separate calls, so they are numbered."""
    return f"{content_digest.hex()}-{number}"


def digest(content: str) -> bytes:
    """Give the digest that `derived_id` takes."""
    return blake2b(content.encode("utf-8", "surrogatepass"), digest_size=8).digest()


def is_placeholder(call_id: str) -> bool:
    """Say whether an id tells nothing about which call it is."""
    return bool(_PLACEHOLDER.fullmatch(call_id))


def is_derived(call_id: str) -> bool:
    """Say whether an id was made by `derived_id`."""
    found = _ID.fullmatch(call_id)
    return found is not None and found.lastgroup == "derived"


def is_unique(call_id: str) -> bool:
    """Say whether an id is long and random enough never to come round again."""
    found = _ID.fullmatch(call_id)
    return found is None or found.lastgroup == "issued"


def id_kind(call_id: str) -> str:
    """Name who drew an id, as far as it shows. A call has one id of a kind, but may have ids of several kinds."""
    found = _ID.fullmatch(call_id)
    if found and found.lastgroup == "derived":
        return "derived"
    if prefix := _PREFIX.match(call_id):
        return prefix[0]
    return "span" if found and found.lastgroup == "issued" else "other"


def _hashed(*facts: Any) -> str:
    """Keys are stored, so what this gives for the same facts must never change."""
    return blake2b(ascii(facts).encode(), digest_size=12).hexdigest()


@lru_cache(maxsize=1024)
def plain_model(name: str | None) -> str:
    """Leave out the host and the date, which one record of a call may give and another not."""
    return _AROUND_MODEL.sub("", (name or "").lower())


def _time(call: Mapping[str, Any]) -> str | None:
    time = call.get("time")
    return time.replace(tzinfo=None).isoformat() if time else None


def _pairs(labels: Any) -> list[tuple[str, str]]:
    return sorted(dict(labels or {}).items())
