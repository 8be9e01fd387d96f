import pytest
from playwright.sync_api import expect

from tests.support.dashboard import settle, type_into

pytestmark = pytest.mark.browser

REQUEST = '{"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}'


def go(page, title):
    page.get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()
    settle(page)


def chosen(page):
    return [word for word in page.get_by_test_id("stMultiSelect").inner_text().split() if word != "Models"]


def test_the_chosen_models_follow_from_page_to_page(visit):
    page = visit()
    type_into(page, "Request", REQUEST)
    models = chosen(page)
    assert len(models) == 5
    go(page, "Tokenizers")
    assert chosen(page) == models
    page.get_by_role("button", name="Remove gpt-5.4").click()
    settle(page)
    models.remove("gpt-5.4")
    for title in ("Documents", "Request"):
        go(page, title)
        assert chosen(page) == models
    for title in ("Fit", "Usage", "Request"):
        go(page, title)
    assert chosen(page) == models
    expect(page.get_by_role("textbox", name="Request", exact=True)).to_have_value(REQUEST)


def test_limits_follow_between_the_request_and_its_fit(visit):
    page = visit()
    go(page, "Fit")
    window = page.get_by_role("spinbutton", name="Window")
    expect(window).to_have_value("8192")  # the example's
    window.fill("5000")
    window.press("Enter")
    settle(page)
    go(page, "Request")
    expect(page.get_by_text("the window is 5,000").first).to_be_visible()
    go(page, "Fit")
    expect(window).to_have_value("5000")
