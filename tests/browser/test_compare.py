import json

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import go, settle, type_into

pytestmark = pytest.mark.browser

MARKUP = "<img src=/a.png> **bold** $x$"


def request(word):
    messages = [{"role": "system", "content": f"{word} {MARKUP} " + "Keep to the handbook. " * 400}]
    return json.dumps({"model": "gpt-4o", "messages": [*messages, {"role": "user", "content": "Hello"}]})


def test_the_example_then_two_requests_of_ones_own_then_a_fit(visit, tmp_path):
    page = visit("compare")
    expect(page.get_by_role("heading", name="A time or date at messages[0].content breaks the cache")).to_be_visible()

    type_into(page, "After", request("Second"))
    expect(page.get_by_text("Now bring the other request, under Before")).to_be_visible()
    (file := tmp_path / "monday.json").write_text(request("First"))
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.locator("del")).to_have_text("First")
    expect(page.locator("ins")).to_have_text("Second")
    expect(page.get_by_test_id("stMain").locator("img, .katex")).to_have_count(0)

    page.get_by_role("button", name="Swap").click()
    expect(page.locator("del")).to_have_text("Second")
    expect(page.get_by_role("textbox", name="Before", exact=True)).to_have_value(request("Second"))
    page.get_by_role("button", name="Clear", exact=True).last.click()
    expect(page.get_by_text("Two made-up calls")).to_be_visible()

    go(page, "Fit")
    page.get_by_role("button", name="Compare with the original").click()
    settle(page)
    expect(page.get_by_text("The fitted request")).to_be_visible()
    expect(page.get_by_text("1 part edited")).to_be_visible()


@pytest.mark.slow
def test_a_runs_miss_opens_beside_the_call_before(visit):
    page = visit("run")
    page.get_by_test_id("stDataFrame").click(position={"x": 100, "y": 52})
    page.get_by_role("tab", name="Cache misses").click()
    page.get_by_role("button", name="Compare with call 12").click()
    expect(page.get_by_text("Call 13 of invoice rounding")).to_be_visible()
    expect(page.get_by_text("It came 38 minutes after")).to_be_visible()
    expect(page.get_by_role("heading", name="breaks the cache")).to_be_visible()
