"""How the dashboard feels, measured in Chromium."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.support import compile_package, conversation, report, seconds
from promptgauge.core.examples import examples
from tests.support.dashboard import (
    CHROMIUM_FLAGS,
    dashboard,
    find_chromium,
    follow_runs,
    free_port,
    serving,
    settle,
    type_into,
)

_EMPTY_PAGE = "import plotly.graph_objects as go, streamlit as st\nst.plotly_chart(go.Figure(go.Bar(y=[1, 2])))"
_BAR = ".barlayer .point"
_CARDS = "[...document.querySelectorAll('[class*=st-key-verdict_] [data-testid=stMetricValue]')].map(e => e.innerText)"


def to_first_chart(browser, server):
    page = browser.new_context().new_page()
    start = time.perf_counter()
    with server() as url:
        page.goto(url)
        page.wait_for_selector(_BAR, state="attached")
        elapsed = time.perf_counter() - start
        page.context.close()
    return elapsed


def empty_page(folder):
    (script := Path(folder, "empty.py")).write_text(_EMPTY_PAGE)
    port = free_port()
    flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", script, *flags, "--browser.gatherUsageStats=false"]
    return serving(command, port, cwd=folder)


def until_new_numbers(page, action):
    before = page.evaluate(_CARDS)
    changed = f"before => (now => now.length == before.length && now.every((n, i) => n != before[i]))({_CARDS})"
    elapsed = seconds(lambda: (action(), page.wait_for_function(changed, arg=before)))
    settle(page)
    return elapsed


def editing(page):
    box, times = page.get_by_role("textbox", name="Request", exact=True), []
    type_into(page, "Request", examples()["rag"].request)  # its own model is the fifth
    for edit in range(1, 6):
        box.fill(examples()["rag"].request.replace("two hours ago", "two hours ago, " + "or more, " * edit))
        times.append(until_new_numbers(page, box.blur))
    report("New numbers after an edit", median(times), 1, " s")


def large_request(page):
    body = {**conversation(750, seed=2), "model": "mistral-large-latest"}  # its own model is the fifth
    file = {"name": "large.json", "mimeType": "application/json", "buffer": json.dumps(body).encode()}
    upload = until_new_numbers(page, lambda: page.locator("input[type=file]").set_input_files(file))
    report("200,000 tokens on five models", upload, 10, " s", detail=f"counts {page.evaluate(_CARDS)}")
    clicks = {
        "Why it is more": ".waterfalllayer .point, [role=tabpanel] .barlayer .point",
        "Savings": "[role=tabpanel] [data-testid=stMarkdown]",
        "Rendered prompt": ".st-key-rendered span",
        "Parts": ".treemaplayer .slice",
    }
    for tab, result in clicks.items():
        open_tab = page.get_by_role("tab", name=tab).click
        elapsed = seconds(lambda: (open_tab(), page.locator(result).filter(visible=True).first.wait_for()))  # noqa: B023
        report(f"Then a click on “{tab}”", elapsed, 1, " s")
        settle(page)


if __name__ == "__main__":
    os.environ["STREAMLIT_LOGGER_LEVEL"] = "error"
    compile_package()
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        servers = (lambda: dashboard(home), lambda: empty_page(home))
        ours, empty = map(median, zip(*([to_first_chart(chromium, s) for s in servers] for _ in range(5)), strict=True))
        report("First chart, beyond an empty page's", ours - empty, 3, " s", detail=f"{ours:.1f} s and {empty:.1f} s")
        with dashboard(home) as address:
            tab = chromium.new_page(viewport={"width": 1440, "height": 1000})
            follow_runs(tab)
            tab.goto(address)
            tab.wait_for_selector(_BAR, state="attached")
            settle(tab)
            editing(tab)
            large_request(tab)
