"""Importing a million-row table, priced, and whether memory grows with the file. Usage: [ROWS]"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.support import report

MODELS = ["gpt-4o", "gpt-4o-mini", "gpt-5.4", "claude-sonnet-4-5", "claude-haiku-4-5", "gemini-2.5-flash"]
COMMAND = [sys.executable, "-c", "from promptgauge.cli.main import main; main()", "usage"]


def write_table(path: Path, rows: int) -> None:
    """A year of requests with no ids, so that each must be derived."""
    chance = random.Random(0)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["Time", "Model", "Feature", "Customer", "Input tokens", "Cached tokens", "Output tokens"])
        for row in range(rows):
            tokens = int(chance.lognormvariate(8, 1.2))
            when = datetime(2026, 1, 1) + timedelta(seconds=row * 365 * 86_400 // rows)
            labels = [chance.choice(MODELS), f"feature {chance.randrange(12)}", f"customer {chance.randrange(500)}"]
            table.writerow([when, *labels, tokens, chance.choice([0, tokens // 2]), chance.randrange(2000)])


def run_import(table: Path, home: Path) -> tuple[float, float]:
    """The whole command's seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, "import", table], env={**os.environ, "PROMPTGAUGE_HOME": str(home)})
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_table(folder / "small.csv", rows)
        write_table(folder / "large.csv", 4 * rows)
        first, small = run_import(folder / "small.csv", folder / "small")
        again, _ = run_import(folder / "small.csv", folder / "small")
        _, large = run_import(folder / "large.csv", folder / "large")

        from promptgauge import UsageLog

        assert UsageLog(folder / "small").sql("SELECT count(cost_usd) AS priced FROM usage") == [{"priced": rows}]
    report(f"{rows:,} rows imported and priced", first, 60 * rows / 1e6, " s", f"again, adding nothing: {again:.3g} s")
    report("Peak memory for four times the rows", large / small, 1.25, detail=f"{small:.0f} MB and {large:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
