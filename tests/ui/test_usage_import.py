"""The Usage page's question about an overlap, and its undo."""

import pytest

from promptgauge.ui import usage_import
from tests.support.exchanges import stored
from tests.support.pages import Tab

UPLOAD = "A spreadsheet or CSV with a column of input or output tokens, or your logs as they are"


def finish(tab):
    tab.app.session_state["import_job"]._thread.join()
    return tab.run()


@pytest.mark.slow
def test_a_second_account_is_asked_about_labelled_and_undone(monkeypatch):
    monkeypatch.setattr(usage_import, "_unreported", {})
    tab = Tab("usage")
    for name, requests in (("eu.csv", 1), ("us.csv", 3)):
        table = f"date,model,requests,input tokens\n2026-03-02,gpt-4o,{requests}0,{requests}000000\n"
        finish(tab.upload(UPLOAD, {name: table}).click("Import 1 file"))
    assert "Nothing is added yet. us.csv has other totals for 2026-03-02 than import 1 (eu.csv)" in tab.text
    assert tab.labelled("Replace the earlier rows")
    assert "NAME=VALUE" in tab.click("Add with this label").text
    tab["Or, if it is other usage, give it a label"].set_value("account=us")
    finish(tab.click("Add with this label"))
    assert stored("requests, labels['account']") == [(10, None), (30, "us")]
    tab.app.session_state["import_undoing_2"] = True
    assert "This removes 1 row, which cost $7.50." in tab.run().text
    tab.app.session_state["import_undoing_2"] = True
    assert "Undid import 2. Removed 1 row, which cost $7.50." in tab.click("Remove the rows of import 2").text
