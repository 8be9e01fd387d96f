from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import go, settle

pytestmark = pytest.mark.browser


def test_a_plan_survives_a_visit_to_another_page_and_downloads(visit):
    page = visit("plan")
    page.get_by_role("spinbutton", name="Turns", exact=True).fill("7")
    page.keyboard.press("Enter")
    settle(page)
    go(page, "Documents")
    go(page, "Plan")
    headline = page.get_by_role("heading", name="A conversation of 7 turns costs about")
    expect(headline).to_be_visible()
    expect(page.locator(".scatterlayer .trace").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the plan").click()
    assert headline.inner_text() in Path(download.value.path()).read_text(encoding="utf-8")
