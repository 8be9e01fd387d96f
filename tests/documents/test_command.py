import json

import lxml.html
import pytest

from promptgauge.cli.main import main
from tests.support.documents import pdf, word

pytestmark = pytest.mark.usefixtures("own_models")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "=a.pdf").write_bytes(pdf("one two three"))
    (tmp_path / "in" / "b.docx").write_bytes(word("the " * 2999 + "end"))
    (tmp_path / "prompt.txt").write_text("Be brief.")

    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["documents", *arguments])
        return ended.value.code or 0, *capsys.readouterr()

    return command


def test_json_has_a_row_for_each_document_and_model(run):
    status, out, _ = run("in", "-m", "large", "-m", "gpt-4", "--system", "prompt.txt", "--answer-words", "98", "--json")
    rows = json.loads(out)
    assert status == 0
    assert [(row["document"], row["model"], row["input_tokens"], row["error"]) for row in rows] == [
        ("=a.pdf", "large", 17, None),  # two messages of 4, 3 of priming, and 3 tokens in each text
        ("=a.pdf", "gpt-4", 17, None),
        ("b.docx", "large", 3014, None),
        ("b.docx", "gpt-4", 3014, None),
    ]
    assert rows[0]["cost_usd"] == pytest.approx((17 * 3 + 115 * 10) / 1e6)


def test_a_document_that_is_over_gives_the_ways_out_and_status_1(run):
    status, out, err = run("in", "-m", "small", "-m", "large")
    assert status == 1 and out.startswith("The average document costs")
    assert "Trim it: Keeps about 5" in out and "2 chunks, then 1 merge" in out and "large takes it whole" in out
    assert "not for enforcing" in out and "small is from your own prices" in err


def test_a_broken_file_is_named_and_the_rest_are_priced(run, tmp_path):
    (tmp_path / "in" / "locked.pdf").write_bytes(pdf("Secret", password=True))
    status, out, err = run("in", "-m", "large", "--csv")
    assert status == 2 and "locked.pdf: Not priced. The PDF is encrypted" in err
    assert [line.split(",")[0] for line in out.splitlines()[1:]] == ["'=a.pdf", "b.docx", "locked.pdf"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "no file or folder"),
        (["in", "--task", "sing"], "Choose summarise, extract, question"),
        (["in", "--task", "extract", "--system", "prompt.txt"], "Choose one of"),
        (["in", "--tools", "prompt.txt"], "not valid JSON"),
        (["in", "--per-month", "9" * 400], "per_month should be"),
    ],
)
def test_bad_input_is_a_message_and_status_2(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and message in err


def test_html_holds_the_quote_its_rates_and_what_was_left_out(run, tmp_path):
    (tmp_path / "in" / "<b>&.pdf").write_bytes(pdf("", scanned=[0]))
    status, out, _ = run("in", "-m", "large", "-m", "small", "--html", "quote.html")
    page = lxml.html.parse(tmp_path / "quote.html").getroot()
    assert status == 2
    assert page.find_class("lead")[0].text.split() == out.split("\n\n")[0].split()
    assert "<b>&.pdf: Not priced. The PDF is a scan" in page.text_content()
    assert ["large", "Every call", "$3.00", "$10.00"] in [[cell.text for cell in row] for row in page.iter("tr")]
    assert "Summarise in chunks" in page.text_content()
    assert [link for _, _, link, _ in page.iterlinks()] == ["data:,"]


@pytest.mark.parametrize(("file", "cause"), [("in/b.docx", "would be overwritten"), ("no/q.html", "cannot be written")])
def test_html_that_cannot_be_saved_is_refused(run, file, cause):
    status, _, error = run("in", "-m", "large", "--html", file)
    assert (status, cause in error) == (2, True)


def test_a_names_control_characters_do_not_reach_the_terminal(run, tmp_path):
    (tmp_path / "in" / "a\x1b[2Jb\r\x9b.txt").write_text("Some words.")
    _, out, err = run("in", "-m", "large", "--csv")
    assert "a\ufffd[2Jb\ufffd\ufffd.txt" in out and "\x1b" not in out + err
