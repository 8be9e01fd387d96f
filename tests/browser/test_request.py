import json
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from promptgauge.catalog import DASHBOARD_MODELS
from promptgauge.core.examples import examples
from promptgauge.core.paths import DATA
from tests.support.dashboard import dashboard, go, settle, type_into

pytestmark = pytest.mark.browser

AGENT = DATA / "examples" / "agent.json"
MARKUP = '<img src="http://127.0.0.1:9/a"> ![x](http://127.0.0.1:9/b) **bold** $x$ :smile:'


def totals(page):
    cards = page.locator('[class*="st-key-verdict_"]').all()
    return {card.locator("strong").inner_text(): card.get_by_test_id("stMetricValue").inner_text() for card in cards}


def click(page, role, name):
    page.get_by_role(role, name=name).first.click()
    settle(page)


@pytest.mark.slow
def test_a_pasted_and_an_uploaded_request_show_the_numbers_of_the_library_and_the_command(visit):
    page = visit()
    expect(page.get_by_text("A made-up contract")).to_be_visible()
    rag = json.dumps({**json.loads(examples()["rag"].request), "model": DASHBOARD_MODELS[0]})
    type_into(page, "Request", rag)
    assert totals(page) == {model: f"{pg.count(rag, model).total:,}" for model in DASHBOARD_MODELS}
    expect(page.get_by_text("it fits all 4 models")).to_be_visible()  # the example's limit is gone

    page.locator("input[type=file]").set_input_files(AGENT)
    expect(page.get_by_text("agent.json, read as OpenAI Chat Completions")).to_be_visible()
    settle(page)
    shown = totals(page)
    command = [sys.executable, "-m", "promptgauge", "count", AGENT, "--json", *(f"-m{model}" for model in shown)]
    assert shown == {row["model"]: f"{row['total']:,}" for row in json.loads(subprocess.check_output(command))}
    assert next(iter(shown)) == "gpt-4.1"  # the request's own

    go(page, "Usage")
    go(page, "Request")
    assert totals(page) == shown
    assert "billing" not in page.url


@pytest.mark.slow
def test_the_form_builds_a_request(visit):
    page = visit()
    click(page, "button", "Form")
    page.get_by_role("textbox", name="Question").fill("Hello there")
    page.get_by_role("dialog").get_by_role("button", name="Count").click()
    expect(page.get_by_text("Request from the form")).to_be_visible()
    settle(page)
    assert totals(page)["gpt-5.6-sol"] == str(pg.count("Hello there", "gpt-5.6-sol").total)


@pytest.mark.slow
def test_a_part_picked_in_the_treemap_shows_its_text_and_can_be_moved(visit):
    page = visit()
    click(page, "button", "Examples")
    click(page, "button", "A question with twelve passages")
    before = totals(page)
    page.locator(".treemaplayer .slice", has_text="Passage 3").locator("path").click(force=True)
    expect(page.locator(".st-key-part_text")).to_contain_text("There is no direct restore")
    click(page, "radio", "System")
    expect(page.get_by_text("Moved here by you")).to_be_visible()
    assert totals(page) == before
    page.locator(".treemaplayer .slice", has_text="Passage 5").locator("path").click(force=True)  # it did not zoom
    expect(page.get_by_role("combobox", name="Part")).to_have_value(re.compile("^Passage 5"))


@pytest.mark.slow
def test_markup_stays_text_and_another_tab_sees_nothing_of_it(visit):
    page = visit()
    tool = {"type": "function", "function": {"name": MARKUP, "description": MARKUP * 20}}
    body = {
        "tools": [tool],
        "messages": [{"role": "user", "content": [{"type": "text", "text": MARKUP}, {"type": MARKUP}]}],
    }
    file = {"name": "![x](y) **name**.json", "mimeType": "application/json", "buffer": json.dumps(body).encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("**name**.json, read as")).to_be_visible()
    for tab in ("Savings", "Rendered prompt"):
        click(page, "tab", tab)
        assert page.get_by_test_id("stMain").locator("img, .katex").count() == 0
    expect(page.locator(".st-key-rendered")).to_contain_text(MARKUP)
    assert "127.0.0.1:9" not in visit().inner_text("body")


@pytest.mark.slow
class TestHosted:
    @pytest.fixture
    def address(self, browser, home):
        hosts = ("--allow-host", "gauge.example", "--allow-host", "127.0.0.1")
        with dashboard(home, *hosts, env={"ANTHROPIC_API_KEY": "the-servers"}) as url:
            yield url

    def test_a_shared_dashboard_takes_no_paths_and_lends_no_keys(self, visit):
        page = visit()
        page.get_by_role("combobox", name="Models").fill("tiktoken:/etc/hostname")
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.get_by_text("A shared dashboard loads no tokenizers")).to_be_visible()
        settle(page)
        click(page, "tab", "Confirm")
        expect(page.get_by_role("textbox", name="API key", exact=True)).to_have_attribute("placeholder", "Never stored")


@pytest.mark.slow
def test_the_bars_can_be_read_on_a_phone_and_after_a_change_of_theme(visit):
    page = visit()
    name = page.locator(".annotation-text", has_text="gpt-").first
    expect(name).to_have_css("fill", "rgb(27, 36, 48)")
    page.emulate_media(color_scheme="dark")
    expect(name).to_have_css("fill", "rgb(230, 235, 242)")
    expect(page.locator(".annotation", has_text="+1,024").locator(".bg")).to_have_css("fill", "rgb(16, 21, 28)")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.querySelector('.nsewdrag').getBoundingClientRect().width < 390")
    assert page.locator(".nsewdrag").first.bounding_box()["width"] > 300
    assert page.locator(".st-key-models").bounding_box()["width"] >= 300
    page.wait_for_function("document.querySelector('.st-key-gap_rejected .main-svg').clientWidth < 390")
    settle(page)
    gap = page.locator(".st-key-gap_rejected")
    chart, total = gap.bounding_box(), gap.locator(".annotation-text", has_text="11,494").bounding_box()
    assert total["x"] + total["width"] <= chart["x"] + chart["width"]


def test_an_errors_explanation_and_the_way_to_fit_are_in_a_laptops_first_screen(visit):
    def check():
        for shown in (page.locator(".st-key-rejection"), page.get_by_role("button", name="Make it fit")):
            expect(shown).to_be_in_viewport(ratio=1, timeout=5000)
        expect(page.get_by_role("heading", level=1)).to_be_in_viewport()

    page = visit()
    page.set_viewport_size({"width": 1280, "height": 800})
    check()
    contract = examples()["contract"]
    type_into(page, "Request", json.dumps({**json.loads(contract.request), "model": "gpt-4.1"}, indent=2))
    type_into(page, "Error", "Traceback (most recent call last):\n" + '  File "app.py", in ask\n' * 80 + contract.error)
    expect(page.get_by_text("Pasted request, read as")).to_be_visible()
    check()
