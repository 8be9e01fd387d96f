import gzip
import json
from datetime import datetime

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.support.dashboard import open_list, settle, type_into
from tests.support.exchanges import REQUEST, completion, stored

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MARKUP = "![a](/pixel.png)"


@pytest.fixture
def page(visit):
    page = visit("usage")
    open_panel(page)
    return page


def open_panel(page):
    page.get_by_text("Import your usage").click()


def upload(page, files):
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files.items()]
    page.locator("input[type=file]").set_input_files(chosen)
    return page.get_by_role("button", name=f"Import {len(files)} file")


def test_a_spreadsheets_table_is_matched_asked_about_imported_and_undone(page):
    table = (
        "Usage in February\n\n"
        f"Date;Model;Sent;Output tokens;{MARKUP}\n"
        "01/02/2026;gpt-4o;100.000;5.000;x\n"
        "02/02/2026;gpt-4o;#REF!;10;x\n"
        "03/02/2026;gpt-4o;60.000;5.000;x\n"
    )
    start = upload(page, {"february.csv": table.encode("utf-8-sig")})
    expect(page.get_by_text("Which comes first in its dates?")).to_be_visible()
    expect(start).to_be_disabled()
    page.get_by_text("The day", exact=True).click()
    expect(page.get_by_text("the cost is of the output alone")).to_contain_text(f"Not imported: Sent, {MARKUP}.")
    settle(page)
    open_list(page, "Input tokens")
    page.get_by_role("option", name="Sent").click()
    expect(page.get_by_text(f"Not imported: {MARKUP}.")).to_be_visible()
    settle(page)
    assert page.locator("img[src*=pixel]").count() == 0
    start.click()

    expect(page.get_by_text("Added 2 rows; 1 bad row left out.")).to_be_visible()
    expect(page.get_by_text("Sent should be a whole number, 0 or more.")).to_be_attached()
    expect(page.get_by_role("heading", name="2 requests cost $0.50.")).to_be_visible()
    settle(page)
    assert stored("time, input_tokens") == [(datetime(2026, 2, 1), 100_000), (datetime(2026, 2, 3), 60_000)]

    expect(page.get_by_text("Past imports")).to_be_hidden()  # the panel has made room for the figures
    open_panel(page)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("This removes 2 rows, which cost $0.50.")).to_be_visible()
    page.get_by_role("button", name="Remove the rows of import 1").click()
    expect(page.get_by_text("Undid import 1. Removed 2 rows, which cost $0.50.")).to_be_visible()
    expect(page.get_by_text("these figures are generated")).to_be_visible()
    assert stored("count(*)") == [(0,)]


def test_a_packed_log_gives_shares_beside_a_workbook_and_adds_nothing_from_its_folder(page, tmp_path):
    log = gzip.compress(json.dumps({"request": REQUEST, "response": completion()}).encode())
    start = upload(page, {"log.jsonl.gz": log, "book.xlsx": b"PK\x03\x04" + bytes(50)})
    expect(page.get_by_text("log.jsonl.gz: exchange log")).to_be_visible()
    expect(page.get_by_text("save the sheet as CSV")).to_be_visible()
    settle(page)
    start.click()
    expect(page.get_by_text("Added 1 row; 1 file could not be imported.")).to_be_visible()
    expect(page.get_by_text("1 of 1 request")).to_be_visible()
    settle(page)

    (folder := tmp_path / "logs").mkdir()
    (folder / "copy.jsonl.gz").write_bytes(log)
    open_panel(page)
    type_into(page, "Or a file or folder on this computer", str(folder))
    page.get_by_role("button", name="Import 1 file").click()
    expect(page.get_by_text("Added 0 rows; 1 repeated or already in the log.")).to_be_visible()


def totals(*requests):
    rows = [f"2026-03-{day:02},gpt-4o,{count},{count * 1000}\n" for day, count in enumerate(requests, 1)]
    return ("date,model,requests,input tokens\n" + "".join(rows)).encode()


def test_an_import_outlives_a_click_and_a_reload_and_is_not_hidden_by_the_demos_filter(page, home):
    open_list(page, "Period")
    page.get_by_role("option", name="Last 7 days").click()
    settle(page)
    start = upload(page, {"march.csv": totals(100, 40)})
    expect(page.get_by_text("The first rows as they will be imported")).to_be_visible()
    settle(page)
    with FileLock(home / "usage.lock"):  # holds the import up
        start.click()
        expect(page.get_by_text("This goes on if you click elsewhere")).to_be_visible()
        page.get_by_role("tab", name="Risk").click()
    expect(page.get_by_text("Added 2 rows.")).to_be_visible()
    settle(page)
    assert page.get_by_text("No request matches these filters").count() == 0

    open_panel(page)
    upload(page, {"later.csv": totals(90, 100, 10)}).click()
    expect(page.get_by_text("Nothing is added yet. later.csv has other totals")).to_be_visible()
    assert stored("sum(requests)") == [(140,)]
    page.reload()
    settle(page)
    with FileLock(home / "usage.lock"):
        page.get_by_role("button", name="Replace the earlier rows").click()
        expect(page.get_by_text("This goes on if you click elsewhere")).to_be_visible()
        page.reload()
    expect(page.get_by_text("Added 3 rows; 2 earlier totals replaced")).to_be_visible()
    assert stored("sum(requests)") == [(200,)]


def test_a_long_list_in_a_sql_answer_downloads_whole(visit):
    page = visit("usage?section=SQL")
    page.get_by_role("textbox", name="One SELECT").fill("SELECT range(1500) AS numbers")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("1 row.", exact=True)).to_be_visible()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert str(list(range(1500))) in download.value.path().read_text(encoding="utf-8")
