"""`visit("usage")` opens a page of a dashboard whose state folder is the test's `home`."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.dashboard import CHROMIUM_FLAGS, dashboard, find_chromium, settle

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # no longer: while Playwright runs, no other test can start an event loop
def browser():
    if not (chromium := find_chromium()):
        pytest.skip("Chromium is not installed. Put it on PATH, or name it in CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def address(browser, home):
    with dashboard(home) as url:
        yield url


@pytest.fixture
def visit(browser, address):
    """Each call is a new tab. Every test also shows that the dashboard contacts only its own address."""
    context = browser.new_context(viewport={"width": 1440, "height": 1000})
    context.set_default_timeout(60_000)
    elsewhere = []

    def is_elsewhere(url):
        return (
            urlsplit(url).scheme in ("http", "https", "ws", "wss") and urlsplit(url).netloc != urlsplit(address).netloc
        )

    context.route(is_elsewhere, lambda route: (elsewhere.append(route.request.url), route.abort()))

    def open_page(path=""):
        page = context.new_page()
        page.on("websocket", lambda socket: is_elsewhere(socket.url) and elsewhere.append(socket.url))
        page.goto(f"{address}/{path}")
        page.get_by_role("heading", level=1).wait_for()
        settle(page)
        return page

    yield open_page
    context.close()
    assert elsewhere == []
