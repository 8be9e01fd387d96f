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
from tests.browser.test_fit import download
from tests.support.dashboard import dashboard, go, settle, type_into
from tests.support.loopback import loopback

pytestmark = pytest.mark.browser

AGENT = DATA / "examples" / "agent.json"
MARKUP = '<img src="http://127.0.0.1:9/a"> ![x](http://127.0.0.1:9/b) **bold** $x$ :smile:'


def totals(page):
    cards = page.locator('[class*="st-key-verdict_"]').all()
    return {card.locator("strong").inner_text(): card.get_by_test_id("stMetricValue").inner_text() for card in cards}


def click(page, role, name):
    page.get_by_role(role, name=name).first.click()
    settle(page)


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


def test_broken_json_gets_its_line_and_the_form_needs_none(visit):
    page = visit()
    type_into(page, "Request", '{"messages": [\n{"role": "user" "content": "x"}]}')
    expect(page.get_by_text("broken at line 2, column 17")).to_be_visible()
    click(page, "button", "Count it as plain text")
    expect(page.get_by_text("Pasted request as plain text")).to_be_visible()
    click(page, "button", "Form")
    page.get_by_role("textbox", name="Question").fill("Hello there")
    page.get_by_role("dialog").get_by_role("button", name="Count").click()
    expect(page.get_by_text("Request from the form")).to_be_visible()
    settle(page)
    assert totals(page)["gpt-5.6-sol"] == str(pg.count("Hello there", "gpt-5.6-sol").total)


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


def test_history_is_split_by_kind_and_cache_marks_are_shown_and_offered(visit):
    page = visit()
    body = {**json.loads(AGENT.read_text()), "model": "claude-sonnet-4-5"}
    type_into(page, "Request", json.dumps(body))
    for kind in ("user text", "answers", "tool calls", "tool results"):
        expect(page.get_by_text(f"History: {kind}")).to_be_visible()
    expect(page.get_by_role("tab", name="Why it is more")).to_have_count(0)  # it holds no document
    click(page, "tab", "Savings")
    expect(page.get_by_text("Cache the prompt")).to_be_visible()

    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    marked = {"model": "claude-sonnet-4-5", "system": system, "messages": [{"role": "user", "content": "Why?"}]}
    type_into(page, "Request", json.dumps(marked))
    expect(page.get_by_text("does nothing on claude-sonnet-4-5")).to_contain_text("the minimum is 1,024")
    click(page, "tab", "Cache marks")
    expect(page.get_by_text("No: below the model's minimum")).to_be_attached()


class TestConfirming:
    @pytest.fixture
    def provider(self):
        with loopback(lambda call: {"input_tokens": 11474}) as server:
            yield server

    @pytest.fixture
    def address(self, browser, home, provider):
        with dashboard(home, env={"ANTHROPIC_BASE_URL": provider.url}) as url:
            yield url

    def test_text_is_sent_once_and_only_on_the_button_and_the_key_stays_in_its_tab(self, visit, provider, home):
        page = visit()
        click(page, "tab", "Confirm")
        expect(page.get_by_text(f"The text is sent to {provider.url.removeprefix('http://')}")).to_be_visible()
        click(page, "button", "Confirm with the provider")
        expect(page.get_by_text("Anthropic needs a key")).to_be_visible()
        page.get_by_role("textbox", name="API key", exact=True).fill("sk-typed")
        page.keyboard.press("Tab")
        settle(page)
        assert provider.calls == []
        click(page, "button", "Confirm with the provider")
        expect(page.get_by_text("The provider counts 11,474; the local count is").first).to_be_visible()
        other = visit()
        click(other, "tab", "Confirm")
        expect(other.get_by_role("textbox", name="API key", exact=True)).to_have_value("")
        assert len(provider.calls) == 1
        assert not any(b"sk-typed" in file.read_bytes() for file in home.rglob("*") if file.is_file())

        click(page, "button", "Make it fit")
        expect(page.get_by_role("heading", name="From 11,474 to")).to_be_visible()
        settle(page)
        hidden = 11474 - pg.count(examples()["contract"].request).total
        assert pg.count(download(page)).total + hidden <= 8192 - 1024 and len(provider.calls) == 1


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
