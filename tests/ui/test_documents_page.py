import pytest

from promptgauge.documents import corpus, files
from tests.support.pages import Tab, plain

UPLOADER, FOLDER = "Drop in files or a folder", "Or a folder on this computer"


def listed(tab):
    return {plain(row[0]): plain(" ".join(row[1:])) for row in tab.app.table[0].value.values}


@pytest.mark.slow
def test_no_change_of_volume_answer_or_task_counts_a_document_again(monkeypatch):
    tab = Tab("documents")
    headlines = {tab.headline}
    monkeypatch.setattr(corpus, "measure", lambda *job: pytest.fail("A document was counted again."))
    for label, value in (
        ("Documents a month", 7),
        ("Words in an answer", 900),
        ("Batch pricing", True),
        ("Task for each document", "Extract fields"),
        ("Task for each document", "The request on the Request page"),
    ):
        headlines.add(tab.set(label, value).headline)
    assert len(headlines) == 6


def test_a_folder_is_priced_with_the_uploads_and_only_on_a_local_dashboard(monkeypatch, tmp_path):
    for name in ("one.txt", "two.txt"):
        (tmp_path / name).write_text("Some text.")
    tab = Tab("documents").upload(UPLOADER, {"mine.txt": "Hello"}).set(FOLDER, str(tmp_path))
    assert set(listed(tab.click("two.txt"))) == {"mine.txt", "one.txt"} and (tmp_path / "two.txt").exists()
    monkeypatch.setenv("PROMPTGAUGE_READ_ONLY", "1")
    assert set(listed(tab.run())) == {"mine.txt"} and not tab.labelled(FOLDER)


def test_one_file_can_be_replaced_or_removed():
    tab = Tab("documents").upload(UPLOADER, {f"{name}.txt": "Hello" for name in "abcde"})
    before = listed(tab)["a.txt"]
    assert "Replaced a.txt" in tab.upload(UPLOADER, {"a.txt": "Hello " * 300}).text and listed(tab)["a.txt"] != before
    assert set(listed(tab.set("Remove one file", "a.txt"))) == {f"{name}.txt" for name in "bcde"}
    assert "made-up documents" in tab.click("Remove all").text


def test_uploads_past_the_limit_are_refused_and_those_held_stay(monkeypatch):
    tab = Tab("documents").upload(UPLOADER, {"a.txt": "Hello"})
    monkeypatch.setattr(files, "MAX_FILES", 2)
    assert "These files were not added" in tab.upload(UPLOADER, {"b.txt": "Hi", "c.txt": "Hey"}).text
    assert set(listed(tab)) == {"a.txt"}


def test_files_with_one_cause_share_a_line_and_all_are_listed():
    tab = Tab("documents").upload(UPLOADER, {f"{name}.pdf": b"" for name in "abcde"} | {"f.txt": "Some text."})
    (notice,) = tab.app.warning
    assert plain(notice.value).startswith("- **a.pdf**, **b.pdf** and 3 more: Not priced. The file is empty.")
    assert list(tab.app.dataframe[0].value["Document"]) == [f"{name}.pdf" for name in "abcde"]
