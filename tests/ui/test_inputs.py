import streamlit as st
from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime.uploaded_file_manager import DeletedFile, UploadedFile, UploadedFileRec

from promptgauge.ui import inputs
from promptgauge.ui.inputs import Input, add_files, short_names
from promptgauge.ui.session import Memo


def test_a_file_that_was_removed_while_another_arrived_is_passed_over(monkeypatch):
    kept, gone = UploadedFile(UploadedFileRec("1", "a.txt", "text/plain", b"Hello"), FileURLs()), DeletedFile("2")
    monkeypatch.setattr(st, "session_state", {"several": [gone, kept], "one": kept, "gone": gone, "none": None})
    assert inputs._take_uploads("several") == inputs._take_uploads("one") == [("a.txt", b"Hello")]
    assert inputs._take_uploads("gone") == inputs._take_uploads("none") == inputs._take_uploads("never drawn") == []


def test_files_of_one_name_are_all_kept_unless_one_repeats_or_continues_another():
    held = add_files({}, [("a.json", b"one"), ("a.json", b"two")])
    assert held == {"a.json": b"one", "a (2).json": b"two"}
    assert add_files(held, [("a.json", b"two"), ("a.json", b"one")]) == held
    assert add_files(held, [("a.json", b"two more"), ("a.json", b"on")]) == {
        "a.json": b"one",
        "a (2).json": b"two more",
        "a (3).json": b"on",
    }


def test_a_path_is_read_from_where_the_dashboard_was_started_and_never_on_a_shared_one(monkeypatch, tmp_path):
    monkeypatch.setenv("PROMPTGAUGE_STARTED_IN", str(tmp_path))
    assert Input(typed_path=' "logs" ').path == tmp_path / "logs"
    monkeypatch.setenv("PROMPTGAUGE_READ_ONLY", "1")
    assert Input(typed_path="logs").path is None and not Input(typed_path="logs")


def test_long_names_keep_both_ends_and_stay_apart():
    names = [f"Master_services_agreement_{middle}_services_agreement_final.txt" for middle in "ab"]
    label = "Master_services_ag…greement_final.txt"
    assert list(short_names([*names, "a.txt"]).values()) == [label, f"{label} (2)", "a.txt"]


def test_a_memo_drops_the_result_that_was_used_longest_ago():
    memo, done = Memo(2), []
    for key in "abacab":
        assert memo.get([key], lambda key=key: done.append(key) or key.upper()) == key.upper()
    assert done == list("abcb")
