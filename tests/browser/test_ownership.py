"""An error, a limit or a file never outlives the request that it belongs to."""

import json
import re

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from tests.browser.test_fit import CONTRACT, download
from tests.browser.test_request import click
from tests.support.dashboard import go, open_list, settle, type_into

pytestmark = pytest.mark.browser

HELLO = '{"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}'


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def limits(page):
    cards = page.locator('[class*="st-key-verdict_"]').all()
    return {
        card.locator("strong").inner_text(): re.search("Limit: (.*)", card.inner_text())[1].strip() for card in cards
    }


def test_the_fitted_request_is_not_judged_by_the_old_error(visit):
    page = visit()
    type_into(page, "Error", "max_tokens: 1024 > 512, which is the maximum allowed number of output tokens")
    type_into(page, "Request", CONTRACT.request)  # the error came first, and is still this request's
    click(page, "button", "Make it fit")
    fitted = download(page)
    assert fitted["max_tokens"] == 512
    go(page, "Request")
    type_into(page, "Request", json.dumps(fitted))
    expect(box(page, "Error")).to_have_value("")
    expect(page.get_by_role("heading", name="it fits all")).to_be_visible()
    go(page, "Fit")
    expect(page.get_by_role("heading", name="Nothing had to go")).to_be_visible()
    go(page, "Request")
    click(page, "button", "Apply here too")
    expect(page.get_by_text("max_tokens is above the model's output cap")).to_be_visible()


def test_the_examples_window_does_not_return_and_an_error_stays_with_its_model(visit):
    page = visit()
    assert set(limits(page).values()) == {"8,192, the example's"}
    click(page, "button", "Limits")
    page.keyboard.press("Escape")
    settle(page)
    type_into(page, "Request", CONTRACT.request)
    type_into(page, "Error", "prompt is too long: 10470 tokens > 8000 maximum")
    own, *others = limits(page).items()
    assert own[1] == "8,000, from the error" and all(limit.endswith("the model's own") for _, limit in others)
    click(page, "button", f"Remove {own[0]}")
    assert limits(page) == dict(others)
    expect(page.get_by_text("which is not shown, so it was not used")).to_be_visible()

    open_list(page, "The error came from")
    click(page, "option", others[0][0])
    assert limits(page)[others[0][0]] == "8,000, from the error"


def test_a_request_above_a_rate_limit_is_fitted_to_it(visit):
    page = visit()
    type_into(page, "Request", CONTRACT.request)
    type_into(page, "Error", "Request too large on tokens per min (TPM): Limit 6000, Requested 11494.")
    click(page, "button", "Fit it to the rate limit")
    assert 4700 < pg.count(download(page)).high <= 6000 - 1024
    page.get_by_text("Fit to the rate limit of 6,000").click()
    expect(page.get_by_role("heading", name="Nothing had to go")).to_be_visible()


def test_the_boxes_show_only_what_is_being_counted(visit):
    page = visit()
    type_into(page, "Request", CONTRACT.request)
    upload = {"name": "mine.json", "mimeType": "application/json", "buffer": HELLO.encode()}
    page.locator("input[type=file]").set_input_files(upload)
    expect(page.get_by_text("mine.json, read as")).to_be_visible()
    expect(box(page, "Request")).to_have_value("")
    for title in ("Fit", "Request"):
        go(page, title)
    expect(page.get_by_text("mine.json, read as")).to_be_visible()
    expect(box(page, "Request")).to_have_value("")

    page.locator("input[type=file]").set_input_files(upload)
    settle(page)
    type_into(page, "Request", HELLO)
    expect(page.get_by_text("Pasted request, read as")).to_be_visible()
    expect(page.get_by_text("mine.json")).to_have_count(0)
