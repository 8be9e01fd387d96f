"""Reports on ClickHouse, as chDB: python -m benchmarks.clickhouse [ROWS] [FOLDER]

It makes 100 million rows unless told otherwise. A FOLDER keeps them for the next run. The times are the processor's,
which other work disturbs less. Each step has a process of its own, so that its peak memory is known (on Linux only).
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

import promptgauge as pg
from benchmarks.support import report
from promptgauge.core.parts import COMPONENTS
from promptgauge.core.schema import TYPES
from promptgauge.reports import demo
from promptgauge.store import opening as store
from promptgauge.store.clickhouse.address import STORE

ROWS_AT_ONCE = 500_000
TOTAL = f"nullif({' + '.join(f'{name}_tokens' for name in COMPONENTS)}, 0)"

# The same figures as the reports give, with ClickHouse's usual approximate quantile.
SHARES = f"""SELECT feature, sum(requests), count({TOTAL}), {
    ", ".join(
        f"avg({tokens} / {TOTAL}), quantileTDigest(0.95)({tokens} / {TOTAL}), sum({tokens}), "
        f"quantileTDigest(0.95)({tokens})"
        for tokens in (f"{name}_tokens" for name in COMPONENTS)
    )
} FROM usage GROUP BY feature"""
COST = """
    SELECT feature, sum(requests), sum(cost_usd), countIf(cost_usd IS NULL AND status <> 'error'), count(cost_note),
        avg(cost_usd), sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(uncached_cost_usd - cost_usd),
        sum(logged_cost_usd), countIf(unreported), countIf(batch_assumed),
        count(estimated_cost_usd), sum(estimated_cost_usd), sumIf(cost_usd, estimated_cost_usd IS NOT NULL),
        count(app_estimate_cost_usd), sum(app_estimate_cost_usd), sumIf(cost_usd, app_estimate_cost_usd IS NOT NULL)
    FROM usage GROUP BY feature"""
COST_OF_EACH = """
    SELECT feature, count(), avg(usd), quantileTDigest(0.95)(usd)
    FROM (SELECT feature, sum(cost_usd) AS usd FROM usage WHERE {0} IS NOT NULL GROUP BY feature, {0})
    GROUP BY feature"""
BY_HAND = {"shares": [SHARES], "cost": [COST, COST_OF_EACH.format("document"), COST_OF_EACH.format("run")]}


class Measured(NamedTuple):
    answer: Any
    cpu_seconds: float
    gigabytes: float


def fill(rows: int) -> None:
    """Copies of the demo log, varied so that ids, times, counts, customers and documents don't repeat as copies would.

    To save time, the rows are written in their stored order, into parts that don't overlap, as merging would leave
    them. The columns that the demo leaves NULL are added afterwards.
    """
    store.add_rows(None, demo.generate())
    with store.open_store() as clickhouse:
        [known] = clickhouse.rows(f"SELECT {', '.join(f'count({name}) AS {name}' for name in TYPES)} FROM usage")
        kinds = {row["name"]: row["type"] for row in clickhouse.rows("DESCRIBE usage_versions")}
        filled, empty = ([name for name in TYPES if bool(known[name]) is wanted] for wanted in (True, False))
        size, copies = known["id"], -(-rows // known["id"])
        varied = {
            f"{name}_tokens": f"{name}_tokens + cityHash64(place, {at}) % 500" for at, name in enumerate(COMPONENTS)
        }
        varied |= {
            "id": f"concat('msg_', hex(place + {2**32}), hex(intHash64(place)))",
            "time": "toStartOfDay(time) + toIntervalMillisecond(intHash64(place) % 86400000)",
            "customer": "concat('customer-', toString(intHash32(place) % 2000))",
            "document": "concat(toString(copy), '/', document)",
            "run": "concat(toString(copy), '/', run)",
            "cost_usd": "cost_usd * (0.9 + intHash64(place) % 2001 / 10000)",
        }
        varied["row_key"] = varied["id"]
        for statement in (
            "CREATE TABLE first ENGINE = Memory AS SELECT *, row_number() OVER (ORDER BY time) - 1 AS n FROM usage",
            "TRUNCATE TABLE usage_versions",
            f"ALTER TABLE usage_versions {', '.join(f'DROP COLUMN {name}' for name in empty)}",
            "ALTER TABLE usage_versions MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0",
        ):
            clickhouse.run(statement)
        step = max(ROWS_AT_ONCE // copies, 1)
        for start in range(0, size, step):
            clickhouse.run(f"""
                INSERT INTO usage_versions ({", ".join(filled)})
                SELECT {", ".join(varied.get(name, name) for name in filled)} FROM (
                    SELECT *, arrayJoin(range({copies})) AS copy, n * {copies} + copy AS place
                    FROM first WHERE n >= {start} AND n < {start + step}
                ) WHERE place < {rows}""")
        clickhouse.run(f"ALTER TABLE usage_versions {', '.join(f'ADD COLUMN {name} {kinds[name]}' for name in empty)}")
        clickhouse.run("DROP TABLE first")


def by_hand(queries: list[str]) -> list[Any]:
    with store.open_store() as clickhouse:
        return [clickhouse.rows(query) for query in queries]


def reported(name: str) -> Any:
    return getattr(pg.UsageLog(), name)(by="feature")


def p95s_off(shares: list[dict[str, Any]]) -> int:
    """Count the p95 shares that are further than 0.025 points from the exact one, by counting the rows on each side."""
    measures = []
    for name in COMPONENTS:
        p95s = [row["shares"][name]["p95"] for row in shares]
        error = f"({name}_tokens / {TOTAL} - {p95s}[indexOf({[row['feature'] for row in shares]}, feature)])"
        measures.append(f"NOT (avg({error} < -0.00025) < 0.95 AND avg({error} <= 0.00025) > 0.95) AS {name}_off")
    [rows] = by_hand([f"SELECT {', '.join(measures)} FROM usage GROUP BY feature"])
    return sum(sum(row.values()) for row in rows)


def add_rows(rows: int) -> float:
    """Give the seconds to match, price and store a batch of the latest day, as a collector does."""
    batch = demo.generate(seed=time.time_ns() % 2**32).slice(0, rows)
    with store.open_store() as clickhouse:
        latest = clickhouse.value("SELECT max(time) FROM usage_versions").replace(tzinfo=None)
    batch = batch.set_column(batch.column_names.index("time"), "time", pa.repeat(latest, rows))
    store.add_rows(None, batch.slice(0, 1).set_column(0, "id", pa.array(["loads the prices"])))
    start = time.process_time()
    store.add_rows(None, batch)
    return time.process_time() - start


def _measured(work: Callable[..., Any], *arguments: Any) -> Measured:
    import chdb

    with closing(chdb.connect(str(store.address().folder))):  # so that starting the engine is not counted
        start = time.process_time()
        answer = work(*arguments)
        return Measured(answer, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)


def measure(work: Callable[..., Any], *arguments: Any) -> Measured:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measured, work, *arguments).result()


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 100_000_000
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[2] if sys.argv[2:] else scratch).resolve()
        os.environ.update({STORE: f"chdb://{folder}/store", "PROMPTGAUGE_HOME": scratch})
        if not (folder / "store").exists():
            (folder / "store").mkdir(parents=True)
            print(f"Making the rows: {measure(fill, rows).cpu_seconds:.0f} s", flush=True)
        sizes = "SELECT sum(rows) AS rows, sum(bytes_on_disk) AS bytes, count() AS parts FROM system.parts"
        [[size]] = measure(by_hand, [f"{sizes} WHERE active AND table = 'usage_versions'"]).answer
        print(
            f"{size['rows']:,} rows in {size['parts']} parts, {size['bytes'] / size['rows']:.0f} bytes each", flush=True
        )
        answers = {}
        for name, queries in BY_HAND.items():
            ours, theirs = measure(reported, name), measure(by_hand, queries)
            detail = f"{ours.cpu_seconds:.1f} s and {theirs.cpu_seconds:.1f} s"
            ratio = ours.cpu_seconds / theirs.cpu_seconds
            report(f"The {name} report by feature against hand-written SQL", ratio, 1.5, detail=detail)
            report(f"The {name} report's peak memory", ours.gigabytes, 4, " GB")
            answers[name] = ours.answer
        report("p95 shares that are off by over 0.025 points", measure(p95s_off, answers["shares"]).answer, 0, "")
        print(f"Adding 2,000 rows: {measure(add_rows, 2000).answer:.2f} s")


if __name__ == "__main__":
    main()
