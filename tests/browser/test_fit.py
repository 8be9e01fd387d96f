import json

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from promptgauge.core.examples import examples
from tests.support.dashboard import settle, type_into

pytestmark = pytest.mark.browser

CONTRACT = examples()["contract"]


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download the request").click()
    return json.loads(started.value.path().read_bytes())


def test_the_contract_and_its_error_lead_to_a_request_that_fits(visit, tmp_path, monkeypatch):
    page = visit()
    type_into(page, "Request", CONTRACT.request)
    type_into(page, "Error", f"anthropic.BadRequestError: Error code: 400 - {{'message': '{CONTRACT.error}'}}")
    expect(page.get_by_text("The input is too long")).to_be_visible()
    expect(page.get_by_text("the largest part of the difference is").first).to_be_visible()
    expect(page.get_by_text("Hidden tool preamble").first).to_be_visible()
    page.get_by_role("tab", name="Savings").click()
    expect(page.get_by_text("It fits as it is on")).to_be_visible()

    page.get_by_role("button", name="Make it fit").click()
    expect(page.get_by_role("heading", name="1 passage cut")).to_be_visible()
    settle(page)
    fitted, original = download(page), json.loads(CONTRACT.request)
    assert pg.count(fitted, limit=8192).verdict == "fits" and pg.count(fitted).high > 6800
    assert {**fitted, "messages": None} == {**original, "messages": None}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "request.json").write_text(CONTRACT.request, encoding="utf-8")
    exec(page.get_by_test_id("stCode").inner_text(), names := {})
    assert names["fitted"].request == fitted
