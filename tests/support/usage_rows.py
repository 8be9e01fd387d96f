"""Logs with known rows, for tests of what reads them."""

from datetime import datetime, timedelta
from itertools import count

import pyarrow as pa
import pytest

import promptgauge as pg
from promptgauge.core.parts import COMPONENTS
from promptgauge.store import opening as store

_ids = count()


def log_of(rows, home=None):
    """A log with these rows added, each a dict of the columns that it knows."""
    log = pg.UsageLog(home)
    rows = [{"id": f"row-{next(_ids)}", **row} for row in rows]
    names = dict.fromkeys(name for row in rows for name in row)
    types = {"labels": pa.map_(pa.string(), pa.string())}
    columns = {name: pa.array([row.get(name) for row in rows], types.get(name)) for name in names}
    store.add_rows(log.home, pa.table(columns))
    return log


def parts(system=0, tools=0, overhead=0, history=0, passages=0):
    tokens = (system, tools, overhead, history, passages)
    return {f"{name}_tokens": value for name, value in zip(COMPONENTS, tokens, strict=True)}


def daily(first, days, per_day=1, **columns):
    """Rows at noon on each day. By default each costs $1.00, on gpt-4o at $2.50 a million in and $10 out."""
    row = {"model": "gpt-4o", "input_tokens": 200_000, "output_tokens": 50_000, "status": "ok", **columns}
    start = datetime.fromisoformat(first) + timedelta(hours=12)
    return [{"time": start + timedelta(days=day), **row} for day in range(days) for _ in range(per_day)]


def close_to(value, share=1e-9):
    """Match a report whose sums may have been added in another order."""
    if isinstance(value, dict):
        return {key: close_to(item, share) for key, item in value.items()}
    if isinstance(value, list):
        return [close_to(item, share) for item in value]
    return pytest.approx(value, rel=share, abs=1e-9) if isinstance(value, float) else value
