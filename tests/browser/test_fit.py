import json
import re

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from promptgauge.core.examples import examples
from tests.support.dashboard import go, settle, type_into

pytestmark = pytest.mark.browser

CONTRACT = examples()["contract"]


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download the request").click()
    return json.loads(started.value.path().read_bytes())


def fill(page, label, value):
    page.get_by_role("spinbutton", name=label).fill(value)
    page.keyboard.press("Enter")
    settle(page)


def test_the_contract_and_its_error_lead_to_a_request_that_fits(visit, tmp_path, monkeypatch):
    page = visit()
    type_into(page, "Request", CONTRACT.request)
    type_into(page, "Error", f"anthropic.BadRequestError: Error code: 400 - {{'message': '{CONTRACT.error}'}}")
    expect(page.get_by_text("The input is too long")).to_be_visible()
    expect(page.get_by_text("the main cause is").first).to_be_visible()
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


def test_the_controls_stay_when_the_fixed_parts_do_not_fit(visit):
    page = visit("fit")
    window = page.get_by_role("spinbutton", name="Window")
    window.fill("1500")
    window.press("Enter")
    expect(page.get_by_text("The parts that are never cut need")).to_be_visible()
    window.fill("4000")
    window.press("Enter")
    expect(page.get_by_role("heading", name="2,916 available")).to_be_visible()
    settle(page)
    assert pg.count(download(page), limit=4000).verdict == "fits"


def test_the_page_shows_both_sides_of_a_cut_and_can_keep_the_cache(visit):
    page = visit()
    document = "\n\n".join(
        f"Clause {n}. The tenant keeps the flat in good repair, and pays on time." for n in range(400)
    )
    text = f"Here is the contract:\n\n{document}\n\nCan we terminate early? Thanks."
    type_into(page, "Request", json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": text}]}))
    go(page, "Fit")
    fill(page, "Window", "5000")
    expect(page.get_by_test_id("stMainBlockContainer").get_by_test_id("stHtml")).to_contain_text(
        re.compile(r"on time\.\s+✂.*removed.*early\? Thanks\.$", re.S)
    )

    go(page, "Request")
    type_into(page, "Request", examples()["agent"].request)
    go(page, "Fit")
    fill(page, "Window", "7000")
    expect(page.get_by_text("changes the cached prefix")).to_be_visible()
    page.get_by_role("radio", name="25%").click()
    settle(page)
    fill(page, "Tool results to keep", "2")
    expect(page.get_by_test_id("stCode")).to_contain_text("step=0.25")
    expect(page.get_by_role("heading", name="replaced by a stub")).to_be_visible()
    expect(page.get_by_text("changes the cached prefix")).to_have_count(0)
    assert download(page) == pg.fit(examples()["agent"].request, limit=7000, step=0.25, keep_results=2).request
