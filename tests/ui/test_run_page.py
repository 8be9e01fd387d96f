import json
import time

import pytest

from promptgauge.proxy.recordings import Recording
from tests.support import transcripts
from tests.support.agents import log, loop
from tests.support.pages import Tab
from tests.support.transcripts import jsonl

BOX, PATH_BOX = "Log, transcript or last request", "Or a file or folder on this computer"
SEARCH, RECORDINGS = "Click a conversation to open it, or search for one", "Or a recent recording"


def test_a_paste_an_upload_and_a_path_each_replace_the_last(tmp_path):
    file = tmp_path / "chat.jsonl"
    file.write_text(jsonl(transcripts.CODEX))
    tab = Tab("run").set(BOX, str(file))
    assert "tokens" not in tab.text.partition("Pasted log")[2] and tab.app.error  # text is never taken for a path

    tab.upload("Or files", {"chat.jsonl": jsonl(transcripts.CLAUDE_CODE)})
    assert "reached 20,003 tokens" in tab.headline and tab[BOX].value == ""
    tab.set(PATH_BOX, str(file))
    assert "reached 5,000 tokens" in tab.headline and not tab.labelled("chat.jsonl")
    assert "50 calls" in tab.click("Clear").headline and tab[PATH_BOX].value == ""


@pytest.mark.slow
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
    assert "in 2 conversations" in tab.headline and "notes.json is not a log" in tab.text
    assert "reached 5,000 tokens" in tab.click("chat.jsonl").headline


def test_a_lone_wrong_file_is_named():
    assert "notes.json: " in Tab("run").upload("Or files", {"notes.json": json.dumps({"a": 1})}).text


def series_in(tab):
    return {series.get("name") for chart in tab.charts for series in chart["data"]}


def test_the_example_opens_on_the_whole_and_then_on_one_conversation():
    tab = Tab("run")
    assert "in 5 conversations" in tab.headline and "1. Keep tool results under" in tab.text
    assert {"billing", "storefront"} <= series_in(tab)
    assert b"Unused tools,tracker" in tab.open_tab("run_summary_tab", "Waste").download("Download CSV")
    tab.open_tab("run_summary_tab", "By conversation").set(SEARCH, "banner")
    assert tab.headline.startswith("4 calls cost")
    assert series_in(tab) & {"Tool results", "Limit"} == {"Tool results"}  # the limit would flatten it

    tab.open_tab("run_tab", "Calls")["Call"].set_value(2)
    tab.open_tab("run_tab", "Calls")["Download its request"].click()
    assert len(json.loads(tab.open_tab("run_tab", "Calls").download("Save call-2.json again"))["messages"]) == 3
    assert "Replayed unchanged" in tab.open_tab("run_tab", "What if").text
    assert "in 5 conversations" in tab.click("All conversations").headline


def wait_for(tab, text):
    deadline = time.monotonic() + 60
    while text not in tab.run().text:
        assert time.monotonic() < deadline, tab.text


@pytest.mark.slow
def test_a_recording_is_listed_and_followed_and_its_rejected_call_opens(tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTGAUGE_HOME", str(tmp_path))
    recording = Recording([], None)
    with recording.started():
        first, second = log([loop(0), loop(1)])
        tab = Tab("run").set(RECORDINGS, str(recording.out.resolve()))
        assert "Nothing has been recorded yet" in tab.text
        recording.out.write_text(jsonl([first]))
        wait_for(tab, "1 call cost")
        error = "prompt is too long: 213462 tokens > 200000 maximum"
        recording.out.write_text(jsonl([first, second | {"error": error}]))
        wait_for(tab, "1 call went over a limit")
    shown = tab.click("Open it on the Request page").app.session_state["shown_request"]
    assert (shown.title, shown.error) == ("Call 2 of run 1", error)

    monkeypatch.setenv("PROMPTGAUGE_READ_ONLY", "1")
    tab = Tab("run")
    assert tab.labelled(BOX) and not tab.labelled(PATH_BOX) and not tab.labelled(RECORDINGS)
