"""A generated log for the pages to show while the user's is empty. It lives in a temporary folder of its own."""

import atexit
import shutil
import tempfile
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from promptgauge.core.spreadsheet import to_csv
from promptgauge.core.values import now
from promptgauge.reports.budgets import save_budget
from promptgauge.reports.selection import select
from promptgauge.store.opening import add_rows, keep_apart

TOKENIZER_VERSION = "demo"
_DAYS = 90
_DRIFT_DAYS = 12
_CUSTOMERS = [f"demo-{trade}" for trade in ("bank", "insurer", "retailer", "airline", "clinic", "publisher", "school")]
_PASSAGE = 400
_MARKERS = 4
_RELEASES = ("2.3", "2.4")
_CALLS_IN_A_RUN = 9


class _Feature(NamedTuple):
    name: str
    model: str
    requests: int
    window: int
    reserve: int
    system: int
    tools: int
    history: int  # this and the next two are medians
    passages: int
    output: int
    language: str = "en"
    method: str = "modelled"
    miss: float = 0.0  # by how much the provider counts more
    drift: float = 0.0  # and how much more again, lately
    cached: bool = False
    fitted: bool = False
    documents: int = 0
    is_agent: bool = False
    retrieves_more: float = 1.0  # times as many passages since the later release


_FEATURES = (
    _Feature("help search", "gpt-4o-mini", 5200, 8192, 1024, 420, 0, 260, 3400, 240, fitted=True),
    _Feature("support chat", "gpt-4o", 3100, 128_000, 1024, 1150, 640, 1900, 700, 180)._replace(
        cached=True, retrieves_more=11.5
    ),
    _Feature("coding agent", "claude-sonnet-4-5", 900, 200_000, 8192, 2600, 4900, 24_000, 6000, 650)._replace(
        cached=True, is_agent=True
    ),
    _Feature("contract summary", "gemini-2.5-flash", 2300, 65_536, 4096, 380, 520, 60, 15_000, 900)._replace(
        language="de", method="estimated", miss=0.025, drift=0.06, documents=1400
    ),
)


@cache
def demo_home() -> Path:
    """Make the demo log and its budgets, once for each process, and give their folder."""
    home = Path(tempfile.mkdtemp(prefix="promptgauge-demo-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    keep_apart(home)
    add_rows(home, generate())
    save_budget(home, 70, None, {})
    save_budget(home, 15, None, {"feature": "support chat"})
    return home


@cache
def demo_bill() -> bytes:
    """Make up OpenAI's cost export for the demo log: a discount, a day with unlogged calls, and stored files."""
    today = now().date()
    with select(demo_home(), {"since": today - timedelta(days=30), "until": today - timedelta(days=1)}) as selection:
        rows = selection.by(["day", "model"]).report(
            "sum(cost_usd) AS usd", source="(SELECT * FROM selected WHERE provider = 'openai')"
        )
    lines = [[row["day"], row["model"], "", row["usd"] * (1.8 if at == 21 else 0.9)] for at, row in enumerate(rows)]
    lines += [[day, "", "file search storage", 0.05] for day in dict.fromkeys(row["day"] for row in rows)]
    return to_csv(["start_time_iso", "model", "line_item", "amount_value"], lines)


def generate(*, times: int = 1, seed: int = 0) -> pa.Table:
    """Make three months of four made-up features, up to now. `times` multiplies their traffic."""
    chance = np.random.default_rng(seed)
    return pa.concat_tables(_requests(feature, feature.requests * times, chance, seed) for feature in _FEATURES)


def _release_day() -> datetime:
    """Give the latest 15th of a month that is long enough ago to show."""
    day = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=4)
    return (day if day.day >= 15 else day.replace(day=1) - timedelta(days=1)).replace(day=15)


def _requests(feature: _Feature, size: int, chance: np.random.Generator, seed: int) -> pa.Table:
    def around(median: int, spread: float) -> Any:
        return np.rint(median * chance.lognormal(0, spread, size)).astype(int)

    def column(value: Any, *, known: Any = True) -> pa.Array:
        return pa.array(np.broadcast_to(value, size), mask=~np.broadcast_to(known, size))

    age = _DAYS * chance.random(size) ** 1.2
    time = np.datetime64(now(), "us") - (age * 86_400).astype("timedelta64[s]")
    is_released = time >= np.datetime64(_release_day())
    room = feature.window - feature.reserve
    history, wanted = around(feature.history, 0.75), around(feature.passages, 0.55) * (1.15 - age / 300)
    wanted *= np.where(is_released, feature.retrieves_more, 1)
    messages = 2 + 2 * (history // 900)
    fixed = feature.system + feature.tools + _MARKERS * messages + history
    dropped = np.ceil(np.maximum(fixed + wanted - 0.98 * room, 0) / _PASSAGE).astype(int) * feature.fitted
    passages = np.maximum(wanted - dropped * _PASSAGE, 0).astype(int)
    estimate = fixed + passages
    miss = (feature.miss + feature.drift * (age < _DRIFT_DAYS)) + chance.normal(0, 0.002 + feature.miss / 3, size)
    actual = np.rint(estimate * (1 + miss)).astype(int)
    served = actual <= room
    document = chance.integers(max(feature.documents * size // feature.requests, 1), size=size)
    customer = np.floor(len(_CUSTOMERS) * ((document * 0.618) % 1 if feature.documents else chance.random(size)) ** 2)
    run = (age * size / _DAYS / _CALLS_IN_A_RUN).astype(int)
    if feature.is_agent:
        customer = np.floor(len(_CUSTOMERS) * ((run * 0.618) % 1) ** 2)
    release = pa.array(_RELEASES).take(is_released.astype(int))
    return pa.table(
        {
            "id": [f"demo-{seed}-{feature.name}-{number}" for number in range(size)],
            "time": time,
            "model": column(feature.model),
            "feature": column(feature.name),
            "customer": pa.array(_CUSTOMERS).take(customer.astype(int)),
            "document": column(np.char.mod("contract-%04d.pdf", document), known=bool(feature.documents)),
            "run": column(np.char.mod("run-%04d", run), known=feature.is_agent),
            "labels": pa.MapArray.from_arrays(np.arange(size + 1), column("release"), release),
            "language": column(feature.language),
            "content_type": column("prose"),
            "system_tokens": column(feature.system),
            "tools_tokens": column(feature.tools),
            "overhead_tokens": _MARKERS * messages,
            "history_tokens": history,
            "passages_tokens": passages,
            "tool_result_tokens": history * 2 // 3 if feature.is_agent else column(0),
            "message_count": messages,
            "tool_count": column(feature.tools // 200),
            "method": column(feature.method),
            "tokenizer_version": column(TOKENIZER_VERSION),
            "estimated_tokens": estimate,
            "context_limit": column(feature.window),
            "input_room": column(room),
            "max_output": column(feature.reserve),
            "dropped_passages": column(dropped, known=feature.fitted),
            "passage_coverage": column(passages / np.maximum(wanted.astype(int), 1), known=feature.fitted),
            "status": np.where(served, "ok", "error"),
            "error_kind": column("context_with_output", known=~served),
            "rejected_tokens": column(actual, known=~served),
            "input_tokens": column(actual, known=served),
            "cache_read_tokens": column(feature.cached * (chance.random(size) < 0.7) * (fixed * 3 // 4), known=served),
            "output_tokens": column(np.minimum(around(feature.output, 0.5), feature.reserve), known=served),
        }
    )
