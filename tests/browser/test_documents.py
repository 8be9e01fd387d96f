import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import choose_page, dashboard, open_list, settle, type_into
from tests.support.documents import pdf, word

pytestmark = pytest.mark.browser

MODELS = """
[models.cheap]
like = "gpt-4o"
window = 2500
price = { input = 100, output = 400 }

[models.dear]
like = "gpt-4o"
price = { input = 1000, output = 2000 }
"""
MARKUP = "<img src=x> ![a](b) **c**"


def the(count):
    return " ".join(["the"] * count)


def upload(page, files):
    chosen = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
    page.locator("input[type=file]").set_input_files(chosen)


def set_number(page, label, value):
    page.get_by_label(label, exact=True).fill(str(value))
    page.keyboard.press("Enter")
    settle(page)


def choose(page, box, name):
    open_list(page, box).fill(name)
    page.get_by_role("option", name=name, exact=True).click()
    page.keyboard.press("Escape")
    settle(page)


def download(page, name):
    with page.expect_download() as saved:
        page.locator(f".st-key-download_{name} button").click()
    return list(csv.DictReader(Path(saved.value.path()).read_text("utf-8-sig").splitlines()))


@pytest.mark.slow
def test_uploaded_files_cost_what_a_calculation_by_hand_gives(visit, home):
    home.mkdir(exist_ok=True)
    (home / "models.toml").write_text(MODELS)
    page = visit("documents")
    expect(page.get_by_text("made-up documents")).to_be_visible()
    page.get_by_test_id("stMultiSelect").get_by_role("button", name="Clear all").click()
    choose(page, "Models", "cheap")
    choose(page, "Models", "dear")
    choose(page, "Task for each document", "My own instructions")
    type_into(page, "Instructions (the system prompt)", the(90))
    set_number(page, "Words in an answer", 98)  # the length of the English sample, which is 115 tokens
    set_number(page, "Documents a month", 2000)

    # Each word, line break and tab is a token. Two messages cost 4 each, and the reply's priming 3.
    upload(
        page,
        {
            "contract.pdf": pdf("\n".join([the(9)] * 45), "\n".join([the(9)] * 45)),  # 810 words, 89 breaks
            "=report.docx": word(the(1891), [["1", "2"], ["3", "4"]]),  # 1,891 words, 4 cells, 4 breaks
            f"{MARKUP}.pdf": pdf("", scanned=[0]),
            "locked.pdf": pdf("Secret", password=True),
        },
    )
    # So the requests are 1,000 and 2,000 tokens. On cheap: $0.10 and $0.20, with $0.046 for the answer.
    answer = page.get_by_role("heading", level=3).first
    expect(answer).to_have_text(
        "The average document costs $0.196 on cheap, the cheapest, and $1.73 on dear, the dearest. "
        "At 2,000 a month, that is $392.00 against $3,460.00."
    )
    settle(page)
    expect(
        page.get_by_role("row", name="dear maker's template").or_(page.get_by_role("row", name="dear modelled"))
    ).to_contain_text("$2.18")
    expect(page.get_by_role("alert")).to_contain_text(f"{MARKUP}.pdf: Not priced. The PDF is a scan")
    expect(page.get_by_role("alert")).to_contain_text("locked.pdf: Not priced. The PDF is encrypted")
    expect(page.get_by_role("row", name="=report.docx")).to_have_text(
        re.compile(r"\$0\.246.*2,000\stokens, fits.*\$2\.23.*2,000\stokens, fits", re.S)
    )
    assert [(row["document"], row["input_tokens"], row["cost_usd"]) for row in download(page, "documents")[::2]] == [
        ("contract.pdf", "1000", "0.146"),
        ("'=report.docx", "2000", "0.246"),
        (f"{MARKUP}.pdf", "", ""),
        ("locked.pdf", "", ""),
    ]

    # With an answer of 575 tokens the report no longer fits cheap: two chunks, and a merge of two answers.
    set_number(page, "Words in an answer", 490)
    expect(page.get_by_text("3 calls on 2 levels: 2 chunks, then 1 merge.")).to_be_visible()
    (ways,) = download(page, "ways_out")
    assert float(ways["chunked_usd"]) == pytest.approx(((1899 + 2 * 575 + 3 * 101) * 100 + 3 * 575 * 400) / 1e6)
    assert (ways["larger_model"], float(ways["larger_usd"])) == ("dear", 2 + 1.15)

    choose_page(page, "Tokenizers")
    expect(page.get_by_text("Token by token")).to_be_visible()
    choose_page(page, "Documents")
    expect(page.get_by_text("4 files", exact=False)).to_be_visible()


@pytest.mark.slow
def test_many_documents_are_paged_and_their_names_stay_text(visit):
    page = visit("documents")
    hostile = f"{MARKUP} $a$ :red[b] :smile: | www.example.org a@example.org.txt"
    upload(page, {f"{count:02}.txt": the(count).encode() for count in range(1, 12)} | {hostile: the(50).encode()})
    expect(page.get_by_text("12 files")).to_be_visible()
    settle(page)
    table = page.get_by_test_id("stTable").first
    names = table.locator("tbody tr > :first-child")
    expect(names).to_have_count(10)
    assert names.first.inner_text().replace("\u2060", "") == hostile  # the longest
    assert table.locator("img, a, .katex").count() == 0
    page.get_by_role("button", name="Next page").click()
    expect(names).to_have_text(["02.txt", "01.txt"])
    page.get_by_text("By name").click()
    expect(names.first).to_have_text("01.txt")


@pytest.mark.slow
def test_uploads_leave_the_servers_store(visit, address):
    def bytes_held():
        """The server is shared, so it may still hold small uploads of other tests."""
        metrics = page.request.get(f"{address}/_stcore/metrics?families=cache_memory_bytes").text()
        assert "cache_memory_bytes" in metrics
        return sum(int(line.split()[-1]) for line in metrics.splitlines() if "UploadedFileManager" in line)

    page = visit("documents")
    before = bytes_held()
    upload(page, {"a.txt": the(1000).encode()})
    expect(page.get_by_role("row", name="a.txt")).to_be_visible()
    page.get_by_role("button", name="Remove all").click()
    expect(page.get_by_text("made-up documents")).to_be_visible()
    assert bytes_held() <= before


def test_one_file_can_be_replaced_or_removed_and_the_quote_follows(visit):
    page = visit("documents")
    long = "Master_services_agreement_" * 6 + "final.txt"
    upload(page, {"a.txt": the(1000).encode(), long: b"Hello", f"{MARKUP}.txt": b"Hello"})
    expect(page.get_by_text("3 files")).to_be_visible()
    settle(page)
    upload(page, {"a.txt": the(3000).encode()})
    expect(page.get_by_text("Replaced a.txt")).to_be_visible()
    expect(page.get_by_role("row", name="a.txt")).to_contain_text(re.compile(r"3,\d{3}\stokens"))
    name = page.get_by_role("cell", name=long).locator("p")
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth && name.clientHeight > 30")  # wrapped
    expect(page.get_by_role("button", name="Master_services_ag…greement_final.txt")).to_be_visible()
    page.get_by_role("button", name=re.compile(r"\ba\.txt")).click()
    expect(page.get_by_text("2 files")).to_be_visible()
    expect(page.get_by_role("row", name="a.txt")).to_have_count(0)

    with page.expect_download() as saved:
        page.get_by_role("button", name="Download the quote").click()
    page.set_content(Path(saved.value.path()).read_text("utf-8"))
    expect(page.get_by_role("cell", name=f"{MARKUP}.txt").first).to_be_visible()
    assert page.locator("img, script, link[href^=http]").count() == page.get_by_text("a.txt").count() == 0


@pytest.mark.slow
def test_the_charts_text_follows_a_change_of_theme(visit):
    page = visit("documents")
    texts = page.locator(".js-plotly-plot .annotation-text, .js-plotly-plot .ytick text")
    texts.first.wait_for()
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(
        "texts => [...document.querySelectorAll(texts)].every(text => text.style.fill.match(/\\d+/)[0] > 150)",
        arg=".js-plotly-plot .annotation-text, .js-plotly-plot .ytick text",
    )


@pytest.mark.slow
class TestShared:
    @pytest.fixture
    def address(self, browser, home):
        """On loopback still, but answering to another name, as it would behind a proxy."""
        with dashboard(home, "--allow-host", "127.0.0.1", "--allow-host", "gauge.example") as url:
            yield url

    def test_neither_page_takes_a_path(self, visit, tmp_path):
        page = visit("documents")
        expect(page.get_by_text("Drop in files")).to_be_visible()
        expect(page.get_by_role("textbox", name="Or a folder on this computer")).to_have_count(0)
        page = visit("tokenizers")
        expect(page.get_by_text("Token by token")).to_be_visible()
        expect(page.get_by_text("Add another tokenizer")).to_have_count(0)
        open_list(page, "Models").fill(f"hf:{tmp_path}")
        page.get_by_role("option", name=str(tmp_path)).click()
        page.keyboard.press("Escape")
        expect(page.get_by_role("alert")).to_contain_text("A shared dashboard loads no tokenizers by name")
