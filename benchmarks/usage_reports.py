"""Reports on a log of ten million rows: python -m benchmarks.usage_reports [ROWS]"""

import os
import re
import sys
import tempfile
from pathlib import Path

import duckdb
from playwright.sync_api import sync_playwright

import promptgauge as pg
from benchmarks.support import compile_package, report, seconds
from promptgauge.request import COMPONENTS
from promptgauge.usage import demo, store
from tests.support.dashboard import CHROMIUM_FLAGS, find_chromium, free_port, serving, settle

TOTAL = " + ".join(f"{name}_tokens" for name in COMPONENTS)
# The shares alone. The report also gives each component's mean and p95 tokens.
BY_HAND = ", ".join(
    f"avg({name}_tokens / ({TOTAL})), quantile_cont({name}_tokens / ({TOTAL}), 0.95), sum({name}_tokens) / sum({TOTAL})"
    for name in COMPONENTS
)


def fill(home: Path, rows: int) -> None:
    """Copies of the demo log, varied so that counts, customers and documents don't repeat as copies would."""
    varied = ", ".join(f"{name}_tokens + hash(id, copy, '{name}') % 500 AS {name}_tokens" for name in COMPONENTS)
    with store.connect(home) as connection:
        store.insert(connection, first := demo.generate())
        connection.execute("CREATE TEMP TABLE first AS FROM usage")
        connection.execute(
            f"""INSERT INTO usage
                SELECT first.* REPLACE (
                    id || '-' || copy AS id, 'customer-' || hash(id, copy) % 2000 AS customer,
                    copy || '/' || document AS document, {varied}
                )
                FROM range({rows // first.num_rows}) AS copies(copy), first LIMIT {rows - first.num_rows}"""
        )


def share_report(home: Path) -> None:
    def by_hand(query: str) -> None:
        with duckdb.connect(store.database_path(home), read_only=True) as connection:
            connection.execute(query).fetchall()

    log = pg.UsageLog(home)
    for by, query in (
        (None, f"SELECT {BY_HAND} FROM usage"),
        ("feature", f"SELECT feature, {BY_HAND} FROM usage GROUP BY 1"),
    ):
        ours = seconds(lambda by=by: log.shares(by=by), repeat=3)
        theirs = seconds(lambda query=query: by_hand(query), repeat=3)
        claim = f"The share report{f' by {by}' if by else ''} against a hand-written query"
        report(claim, ours / theirs, 1.5, detail=f"{ours:.2f} s and {theirs:.2f} s")


def first_view(home: Path, *, by_link: bool) -> None:
    """On a new server and in a new browser: by a link, or by a click on the page that the command opens."""
    port, pid_file = free_port(), home / "pid"
    server = [sys.executable, "-m", "promptgauge", "--port", str(port), "--no-browser"]
    command = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', str(pid_file), *server]
    with (
        sync_playwright() as playwright,
        serving(command, port, env={**os.environ, "PROMPTGAUGE_HOME": str(home)}) as address,
    ):
        page = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS).new_page()
        page.set_default_timeout(120_000)
        chart = page.locator(".legend").get_by_text("p95")
        if by_link:
            took = seconds(lambda: (page.goto(f"{address}/usage"), chart.wait_for()))
            report("The Usage page's first view by a link, with Streamlit's own loading", took, 5, " s")
            return
        page.goto(address)
        page.locator(".treemaplayer .slice").first.wait_for()
        settle(page)
        answer = seconds(lambda: (page.get_by_role("link", name="Usage").click(), chart.wait_for()))
        rest = seconds(lambda: page.get_by_text("The largest 5% of requests").wait_for())
        report("The Usage page's first view", answer, 5, " s", f"what is below it follows in {rest:.1f} s")
        settle(page)
        for section in ("Cost", "Risk", "Drift"):
            tab, chart = page.get_by_role("tab", name=section), page.get_by_role("tabpanel", name=section)
            took = seconds(lambda t=tab, c=chart: (t.click(), c.locator(".main-svg").first.wait_for()))
            print(f"Opening {section}: {took:.1f} s")
            settle(page)
        status = Path(f"/proc/{pid_file.read_text().strip()}/status").read_text()  # so on Linux only
        report("The server's peak memory", int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1e6, 2, " GB")


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        fill(home, rows)
        print(f"{pg.UsageLog(home).risk()[0]['requests']:,} rows")
        share_report(home)
        compile_package()
        first_view(home, by_link=False)
        first_view(home, by_link=True)


if __name__ == "__main__":
    main()
