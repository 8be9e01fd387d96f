import json

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import go, open_list, settle, type_into
from tests.support.usage_rows import log_of, parts

pytestmark = [pytest.mark.browser, pytest.mark.slow]

REQUEST = '{"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}'


def chosen(page):
    return [word for word in page.get_by_test_id("stMultiSelect").inner_text().split() if word != "Models"]


def test_the_chosen_models_follow_from_page_to_page(visit):
    page = visit()
    type_into(page, "Request", REQUEST)
    models = chosen(page)
    assert len(models) == 5
    go(page, "Tokenizers")
    assert chosen(page) == models
    page.get_by_role("button", name="Remove gpt-5.6-sol").click()
    settle(page)
    models.remove("gpt-5.6-sol")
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


def chat(system, question="Why?", model="gpt-4o"):
    messages = [{"role": "system", "content": " ".join(["the"] * system)}, {"role": "user", "content": question}]
    return json.dumps({"model": model, "messages": messages})


def test_ones_own_limits_and_error_stay_with_ones_own_request(visit):
    page = visit()
    page.get_by_role("button", name="Limits").click()
    page.get_by_role("spinbutton", name="Window").fill("3000")
    page.keyboard.press("Enter")
    settle(page)
    page.keyboard.press("Escape")
    type_into(page, "Request", chat(3500))
    expect(page.get_by_text("the window is 3,000").first).to_be_visible()
    type_into(page, "Error", "prompt is too long: 3512 tokens > 3000 maximum")
    rejected = page.get_by_text("The input is too long")
    expect(rejected).to_be_visible()

    page.get_by_role("button", name="Examples").click()
    page.get_by_role("button", name="twelve passages").click()
    expect(page.get_by_text("it fits all")).to_be_visible()
    expect(rejected).to_have_count(0)
    page.get_by_role("button", name="Back to yours").click()
    expect(page.get_by_text("Pasted request, read as")).to_be_visible()
    expect(rejected).to_be_visible()


@pytest.mark.parametrize("elsewhere", ["Request", "Calibration"])
def test_the_usage_filters_are_still_set_on_coming_back(visit, elsewhere):
    log_of([{"feature": "chat", **parts(system=10, history=30)}, {"feature": "search", **parts(passages=50)}])
    page = visit("usage")
    open_list(page, "Feature")
    page.get_by_role("option", name="search").click()
    page.keyboard.press("Escape")
    settle(page)
    for title in (elsewhere, "Usage"):
        go(page, title)
    expect(page.get_by_role("heading", name="Passages take the most: 100.0%")).to_be_visible(timeout=5000)
    assert page.url.endswith("usage?feature=search")


def test_what_was_typed_in_a_section_of_usage_outlasts_a_look_at_another(visit):
    page = visit("usage")
    typed = {"Cost": ("invoice", "1234.00"), "Drift": ("Alert at", "12.0")}
    for section, (label, value) in typed.items():
        page.get_by_role("tab", name=section).click()
        page.get_by_role("spinbutton", name=label).fill(value)
        page.keyboard.press("Enter")
        settle(page)
    for section, (label, value) in typed.items():
        page.get_by_role("tab", name=section).click()
        settle(page)
        expect(page.get_by_role("spinbutton", name=label)).to_have_value(value, timeout=5000)


def test_the_examples_window_does_not_return_from_a_closed_popover(visit):
    page = visit()
    page.get_by_role("button", name="Limits").click()
    expect(page.get_by_role("spinbutton", name="Window")).to_have_value("8192")
    page.keyboard.press("Escape")
    settle(page)
    type_into(page, "Request", chat(9000))
    type_into(page, "Error", "prompt is too long: 9010 tokens > 8000 maximum")
    expect(page.get_by_text("Limit: 8,000, from the error")).to_be_visible()
    expect(page.get_by_text("set by you")).to_have_count(0)
