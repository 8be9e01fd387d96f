import json

from tests.support import transcripts
from tests.support.agents import log, loop
from tests.support.pages import Tab
from tests.support.transcripts import jsonl

BOX, PATH_BOX = "Log, transcript or last request", "Or a file or folder on this computer"


def test_a_paste_an_upload_and_a_path_each_replace_the_last(tmp_path):
    file = tmp_path / "chat.jsonl"
    file.write_text(jsonl(transcripts.CODEX))
    tab = Tab("run").set(BOX, str(file))
    assert "tokens" not in tab.text.partition("Pasted log")[2] and tab.app.error  # text is never taken for a path

    tab.upload("Or files", {"chat.jsonl": jsonl(transcripts.CLAUDE_CODE)})
    assert "reached 20,003 tokens" in tab.headline and tab[BOX].value == ""
    tab.set(PATH_BOX, str(file))
    assert "reached 5,000 tokens" in tab.headline and not tab.labelled("chat.jsonl")
    assert "24 calls" in tab.click("Clear").headline and tab[PATH_BOX].value == ""


def test_a_path_can_be_read_again(tmp_path):
    file = tmp_path / "calls.jsonl"
    file.write_text(jsonl(log([loop(0), loop(1)])))
    tab = Tab("run").set(PATH_BOX, str(file))
    file.write_text(jsonl(log([loop(0), loop(1), loop(2)])))
    assert "2 calls" in tab.run().headline
    assert "3 calls" in tab.click("Read again").headline


def test_uploads_add_up_and_outlast_another_page_until_each_is_removed():
    tab = Tab("run").upload("Or files", {"chat.jsonl": jsonl(transcripts.CLAUDE_CODE)})
    tab.upload("Or files", {"chat.jsonl": jsonl(transcripts.CODEX), "notes.json": json.dumps({"a": 1})})
    assert "3 files" in tab.go("compare").go("run").text and "notes.json" in tab.text
    assert "reached 5,000 tokens" in tab.click("chat.jsonl").headline


def test_a_shared_dashboard_reads_no_paths(monkeypatch):
    monkeypatch.setenv("PROMPTGAUGE_READ_ONLY", "1")
    tab = Tab("run")
    assert tab.labelled(BOX) and not tab.labelled(PATH_BOX)
