import pytest
from playwright.sync_api import expect

import promptgauge as pg
from promptgauge.runs.example import example_log
from tests.support import transcripts
from tests.support.agents import log, loop
from tests.support.dashboard import go, open_list, settle, type_into
from tests.support.transcripts import jsonl

pytestmark = pytest.mark.browser

BOX, PATH_BOX = "Log, transcript or last request", "Or a file or folder on this computer"
MARKUP = "**bold** <img src=/a.png> ![b](/b.png) $x$ :red[y]"


def heading(page, text):
    return expect(page.get_by_role("heading", name=text))


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_the_example_and_a_click_on_one_of_its_calls(visit):
    page = visit("run")
    expect(page.get_by_text("A made-up coding agent")).to_be_visible()
    heading(page, "50 calls in 5 conversations").to_be_visible()
    settle(page)
    page.get_by_role("button", name="Download CSV").scroll_into_view_if_needed()
    page.get_by_test_id("stDataFrame").click(position={"x": 100, "y": 52})
    heading(page, "The result of shell(pytest -vv) cost most").to_be_in_viewport()
    expect(page.get_by_role("button", name="All conversations")).to_be_in_viewport()
    for text in ("Tool results", "Cache reads", "Cache miss"):
        expect(page.locator(".legendtext").get_by_text(text, exact=True)).to_be_visible()
    expect(page.get_by_text("Call 13 missed the cache")).to_be_visible()

    open_tab(page, "What if")
    expect(page.locator(".annotation-text").get_by_text("No caching")).to_be_visible()
    open_list(page, "On other models").fill("gpt-4-32k")
    page.get_by_role("option", name="gpt-4-32k", exact=True).click()
    page.keyboard.press("Escape")
    expect(page.get_by_text("would be over the model's usual limit")).to_be_visible()
    settle(page)

    open_tab(page, "Calls")
    calls = pg.read_runs(example_log())[0].calls
    for number in (3, 5):
        page.get_by_role("spinbutton", name="Call").fill(str(number))  # and no Enter
        with page.expect_download() as download:
            page.get_by_role("button", name="Download its request").click()
        assert pg.count(download.value.path().read_bytes()).total == calls[number - 1].tokens
        settle(page)

    area = page.locator(".nsewdrag").first
    area.click(position={"x": area.bounding_box()["width"] * 7.5 / 24, "y": 40}, force=True)
    page.get_by_role("heading", name="Request", level=1).wait_for()
    expect(page.get_by_text("Call 8 of invoice rounding")).to_be_visible()
    settle(page)
    go(page, "Run")
    heading(page, "24 calls").to_be_visible()


@pytest.mark.slow
def test_a_paste_an_upload_and_a_path_each_replace_the_last(visit, tmp_path):
    page = visit("run")
    file = tmp_path / "chat.jsonl"
    file.write_text(jsonl(transcripts.CLAUDE_CODE))
    type_into(page, BOX, str(file))
    expect(page.get_by_text("This is not a log")).to_be_visible()

    changed = log([loop(0), loop(1, system=MARKUP * 200)], run=MARKUP)
    type_into(page, BOX, jsonl(changed) + "{broken\n")
    expect(page.get_by_text("1 problem in the log")).to_be_visible()
    expect(page.get_by_text("changed at system[0].text: “**bold** <img")).to_be_visible()
    expect(page.get_by_test_id("stMain").locator("img, .katex")).to_have_count(0)
    for tab in ("Cache misses", "Calls"):
        open_tab(page, tab)

    page.locator("input[type=file]").set_input_files(file)
    heading(page, "reached 20,003 tokens").to_be_visible()
    expect(page.locator(".legendtext").get_by_text("Not in the log")).to_be_visible()
    expect(page.get_by_role("textbox", name=BOX)).to_have_value("")

    file.write_text(jsonl(transcripts.CODEX))
    type_into(page, PATH_BOX, str(tmp_path / "chat.jsonl"))
    heading(page, "reached 5,000 tokens").to_be_visible()
    page.get_by_role("button", name="Clear", exact=True).click()
    heading(page, "50 calls").to_be_visible()
