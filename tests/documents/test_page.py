import pytest
from streamlit.testing.v1 import AppTest

from promptgauge.core.paths import ROOT
from promptgauge.documents import File, corpus
from promptgauge.ui.documents_page import inputs


@pytest.fixture
def page():
    return AppTest.from_file(ROOT / "pages" / "documents.py", default_timeout=120)


def test_no_change_of_volume_answer_or_task_counts_a_document_again(page, monkeypatch):
    headlines = {page.run().subheader[0].value}
    monkeypatch.setattr(corpus, "measure", lambda *job: pytest.fail("A document was counted again."))
    for change in (
        lambda: page.number_input(key="per_month").set_value(7),
        lambda: page.number_input(key="answer_words_250").set_value(900),
        lambda: page.toggle(key="batch").set_value(True),
        lambda: page.selectbox(key="task").select("Extract fields"),
        lambda: page.selectbox(key="task").select("The request on the Request page"),
    ):
        change().run()
        assert not page.exception
        headlines.add(page.subheader[0].value)
    assert len(headlines) == 6


@pytest.mark.parametrize("hosted", [False, True])
def test_only_a_local_dashboard_reads_a_folder(page, monkeypatch, tmp_path, hosted):
    (tmp_path / "only.txt").write_text("Some text.")
    monkeypatch.setattr(inputs, "is_hosted", lambda: hosted)
    page.session_state["folder"] = str(tmp_path)
    page.run()
    assert ("only\\.txt" in list(page.table[0].value["Document"])) == bool(page.text_input) == (not hosted)


def test_files_with_one_cause_share_a_line_and_all_are_listed(page):
    page.session_state["documents"] = [File(f"{name}.pdf", b"") for name in "abcde"] + [File("f.txt", b"Some text.")]
    (notice,) = page.run().warning
    assert notice.value.replace("\\", "").startswith(
        "- **a.pdf**, **b.pdf** and 3 more: Not priced. The file is empty."
    )
    assert list(page.dataframe[0].value["Document"]) == [f"{name}.pdf" for name in "abcde"]
