"""`visit("usage")` opens a page of a dashboard whose state folder is the test's `home`.

Starting a server and compiling the page's scripts take longer than most tests do, so the tests share both.
"""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.dashboard import CHROMIUM_FLAGS, dashboard, find_chromium, follow_runs, settle

expect.set_options(timeout=60_000)

_NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# Without a graphics card, drawing spinners takes as much processor time as all else.
_NO_ANIMATION = """
    const still = new CSSStyleSheet();
    still.replaceSync("*, ::before, ::after { animation-duration: 0s !important; transition: none !important }");
    document.adoptedStyleSheets = [still];
"""


@pytest.fixture(scope="package")  # no longer: while Playwright runs, no other test can start an event loop
def browser(tmp_path_factory):
    if not (chromium := find_chromium()):
        pytest.skip("Chromium is not installed. Put it on PATH, or name it in CHROMIUM.")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"),
            executable_path=chromium,
            args=[*CHROMIUM_FLAGS, _NO_OTHER_HOST, "--process-per-site"],
            viewport={"width": 1440, "height": 1000},
            reduced_motion="reduce",
        )
        context.set_default_timeout(60_000)
        context.add_init_script(_NO_ANIMATION)
        yield context
        context.close()


@pytest.fixture(scope="package")
def shared_dashboard(browser, tmp_path_factory):
    """Its address, and its state folder, which is a link."""
    link = tmp_path_factory.mktemp("dashboard") / "home"
    with dashboard(link) as url:
        browser.pages[0].goto(f"{url}/_stcore/health")  # keeps the site's process alive, with its compiled scripts
        yield url, link


@pytest.fixture
def address(shared_dashboard, home):
    url, link = shared_dashboard
    home.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(home)
    return url


@pytest.fixture
def visit(browser, address):
    """Each call is a new tab. Every test also shows that the dashboard contacts only its own address."""
    contacted = []

    def note(connection):
        contacted.append(urlsplit(connection.url))

    def open_page(path=""):
        page = browser.new_page()
        page.on("websocket", note)
        follow_runs(page)
        page.goto(f"{address}/{path}")
        page.get_by_role("heading", level=1).wait_for()
        settle(page)
        return page

    browser.on("request", note)
    yield open_page
    browser.remove_listener("request", note)
    for page in browser.pages[1:]:  # the first keeps the browser open
        page.close()
    hosts = {url.netloc for url in contacted if url.scheme in ("http", "https", "ws", "wss")}
    assert hosts == {urlsplit(address).netloc}
