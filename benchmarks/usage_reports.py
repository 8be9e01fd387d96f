"""Reports on a log of ten million rows: python -m benchmarks.usage_reports [ROWS] [--no-browser]"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from playwright.sync_api import sync_playwright

import promptgauge as pg
from benchmarks.support import compile_package, report, seconds
from promptgauge.catalog import resolve
from promptgauge.core.parts import COMPONENTS
from promptgauge.reports import budgets, change, cost, demo, other_model, summary, trend
from promptgauge.reports.selection import select
from promptgauge.store import opening as store
from tests.support.dashboard import CHROMIUM_FLAGS, choose_page, find_chromium, follow_runs, free_port, serving, settle

TOTAL = " + ".join(f"{name}_tokens" for name in COMPONENTS)
# The shares alone. The report also gives each component's mean and p95 tokens.
BY_HAND = ", ".join(
    f"avg({name}_tokens / ({TOTAL})), quantile_cont({name}_tokens / ({TOTAL}), 0.95), sum({name}_tokens) / sum({TOTAL})"
    for name in COMPONENTS
)

# Plain queries for the total, the cost by customer and the cost by document. Each view must keep within their time.
UNPRICED = "(cost_usd IS NULL AND (status IS DISTINCT FROM 'error' OR input_tokens > 0 OR output_tokens > 0) IS TRUE)"
SPENT = f"sum(coalesce(requests, 1)), sum(cost_usd) AS usd, sum(coalesce(requests, 1)) FILTER {UNPRICED}"
CLAIMS = ", ".join(
    f"{measure} FILTER ({column} NOT NULL AND cost_usd NOT NULL)"
    for column in ("estimated_cost_usd", "app_estimate_cost_usd")
    for measure in ("count(*)", f"sum({column})", "sum(cost_usd)")
)
MEASURES = f"""{SPENT}, sum(cost_usd) FILTER (requests NOT NULL), sum(requests) FILTER (cost_usd NOT NULL),
    sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(uncached_cost_usd - cost_usd),
    sum(logged_cost_usd), count(*) FILTER (unreported), count(*) FILTER (batch_assumed), {CLAIMS}"""
PER_DOCUMENT = f"""SELECT grouped, count(*), avg(usd), quantile_cont(usd, 0.95) FROM (
    SELECT {{}} AS grouped, sum(cost_usd) AS usd FROM usage WHERE document NOT NULL
    GROUP BY grouped, document HAVING usd NOT NULL AND NOT bool_or({UNPRICED})) GROUP BY grouped"""
PLAIN_COST_QUERIES = [
    [f"SELECT customer, {SPENT} FROM usage GROUP BY 1 ORDER BY usd DESC, 1"],
    [f"SELECT {MEASURES} FROM usage", PER_DOCUMENT.format("NULL::VARCHAR")],
    [f"SELECT customer, {MEASURES} FROM usage GROUP BY 1 ORDER BY usd DESC, 1", PER_DOCUMENT.format("customer")],
    [
        f"""SELECT document, {SPENT}, sum(input_tokens), sum(output_tokens) FROM usage WHERE document NOT NULL
            GROUP BY 1 ORDER BY usd DESC, 1 LIMIT 10000"""
    ],
]


def fill(home: Path, rows: int) -> None:
    """Copies of the demo log, varied so that counts, customers and documents don't repeat as copies would."""
    varied = ", ".join(f"{name}_tokens + hash(id, copy, '{name}') % 500 AS {name}_tokens" for name in COMPONENTS)
    store.add_rows(home, first := demo.generate())
    with store.locked(home) as path, duckdb.connect(path) as connection:
        connection.execute("CREATE TEMP TABLE first AS FROM usage")
        connection.execute(
            f"""INSERT INTO usage
                SELECT first.* REPLACE (
                    id || '-' || copy AS id, id || '-' || copy AS row_key,
                    'customer-' || hash(id, copy) % 2000 AS customer,
                    copy || '/' || document AS document, copy || '/' || run AS run, {varied}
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
        claim = f"The share report{f' by {by}' if by else ''} against a plain query"
        report(claim, ours / theirs, 1.5, detail=f"{ours:.2f} s and {theirs:.2f} s")


def cost_views(home: Path) -> None:
    """Each step opens the log anew, as the page does. The times are the processor's, which other work disturbs less."""

    def cpu_seconds(steps: list) -> float:
        times = []
        for _ in range(2):
            start = time.process_time()
            for work, *arguments in steps:
                with select(home, {}) as selection:
                    work(selection, *arguments)
            times.append(time.process_time() - start)
        return min(times)

    def run(selection, queries: list[str]) -> None:
        for query in queries:
            selection.rows(query)

    saved = [budgets.SavedBudget(500, (), {})]
    over_time = [(trend.spend_chart, "feature"), (change.change,), (trend.jumps,)]
    ranking = [(cost.cost_report, "feature")]
    units = [(cost.dearest_report, unit, 10_000) for unit in ("document", "run")]
    views = {
        "The daily chart, what changed and why": over_time,
        "The daily chart by customer": [(trend.spend_chart, "customer")],
        "The daily chart by a free label": [(trend.spend_chart, "release")],
        "The whole Cost section": [*over_time, *ranking, *units],
        "Customer by month": [(cost.spending, ["customer", "month"])],
        "A budget": [(budgets.budget_report, 500)],
        "A budget for each customer": [(budgets.budget_report, 5, "customer")],
        "Another model": [(other_model.comparison, resolve("claude-opus-4-7"), "feature")],
        "Another model with long-context rates": [(other_model.comparison, resolve("gemini-2.5-pro"), "feature")],
        "The HTML report": [
            (lambda selection: summary.summary_page(selection, saved, summary.summary(selection, saved)),)
        ],
    }
    theirs = cpu_seconds([(run, queries) for queries in PLAIN_COST_QUERIES])
    for name, steps in views.items():
        ours = cpu_seconds(steps)
        report(f"{name}, against plain cost queries", ours / theirs, 1, detail=f"{ours:.2f} s and {theirs:.2f} s")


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
        follow_runs(page)
        page.goto(address)
        page.locator(".treemaplayer .slice").first.wait_for()
        settle(page)
        answer = seconds(lambda: (choose_page(page, "Usage"), chart.wait_for()))
        rest = seconds(lambda: page.get_by_text("The largest 5% of requests").wait_for())
        report("The Usage page's first view", answer, 5, " s", f"what is below it follows in {rest:.1f} s")
        settle(page)
        for section in ("Cost", "Another model", "Risk", "Drift"):
            tab, chart = page.get_by_role("tab", name=section), page.get_by_role("tabpanel", name=section)
            took = seconds(lambda t=tab, c=chart: (t.click(), c.locator(".main-svg").first.wait_for()))
            print(f"Opening {section}: {took:.1f} s")
            settle(page)
        status = Path(f"/proc/{pid_file.read_text().strip()}/status").read_text()  # so on Linux only
        report("The server's peak memory", int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1e6, 2, " GB")


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] and sys.argv[1].isdigit() else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        fill(home, rows)
        print(f"{pg.UsageLog(home).risk()[0]['requests']:,} rows")
        share_report(home)
        cost_views(home)
        if "--no-browser" in sys.argv:
            return
        compile_package()
        first_view(home, by_link=False)
        first_view(home, by_link=True)


if __name__ == "__main__":
    main()
