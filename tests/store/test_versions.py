"""version_1/ was written by the first release. Never write it again: later releases must open it as it is."""

import gzip
import re
import shutil
from datetime import datetime
from pathlib import Path

import duckdb
import pytest
from pytest import approx

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.paths import ROOT
from promptgauge.core.schema import COLUMNS
from promptgauge.core.values import checked
from promptgauge.recording import inbox
from promptgauge.store import opening as store
from tests.support.exchanges import COMPLETION_USD, completion, stored

FORMS = Path(__file__).parent / "version_1"
FACTS = "time, model, feature, system_tokens, input_tokens, cache_read_tokens, output_tokens, cost_usd"
ROW = (datetime(2026, 9, 1, 12), "gpt-4o-2024-08-06", "chat", 3, 1000, 900, 120, approx(COMPLETION_USD))


def test_an_inbox_file_is_taken_in(home):
    shutil.copytree(FORMS / "inbox", home / "inbox")
    assert stored(FACTS) == [ROW]


@pytest.mark.parametrize("form", ["inbox", "export"])
def test_an_inbox_file_and_an_export_import(home, form):
    report = importing.import_sources(home, importing.find_files([FORMS / form]))
    assert [file.error for file in report.files] == [None]
    assert stored(FACTS) == [ROW]


def test_a_database_opens_takes_rows_knows_its_imports_and_undoes_them(home):
    home.mkdir()
    store.database_path(home).write_bytes(gzip.decompress((FORMS / "usage.duckdb.gz").read_bytes()))
    assert stored(FACTS)[0] == ROW
    [past] = importing.past_imports(home)
    assert [row.line for row in importing.bad_rows(home, past.id)] == [3]
    # Ids that are derived from a row must stay the same too.
    assert importing.import_sources(home, importing.find_files([FORMS / "imported.csv"])).repeated == 1
    assert importing.undo(home, past.id).removed == 0  # the later import brought it too
    assert importing.undo(home, past.id + 1).removed == 1
    pg.UsageLog().record(None, completion(2))
    assert stored("count(*)") == [(2,)]


def test_a_run_and_free_labels_are_stored(home):
    inbox.Writer(home).append(checked({"id": "a", "run": "r1", "labels": {"team": "x", "release": 2, "none": None}}))
    inbox.Writer(home).append(checked({"id": "b", "labels": {}}))
    assert stored("run, labels") == [("r1", {"release": "2", "team": "x"}), (None, None)]


def test_a_calibration_and_a_models_file_are_read(home):
    home.mkdir()
    shutil.copy(FORMS / "models.toml", home)
    assert pg.load_calibration(FORMS).corrections["in-house"].ratios == {"en prose": 1.1}
    pg.UsageLog().record(None, {"prompt_tokens": 1000, "completion_tokens": 0}, model="in-house")
    assert stored("context_limit, cost_usd") == [(8192, approx(0.002))]


def test_a_database_of_a_later_version_is_refused(home):
    stored("count(*)")
    with duckdb.connect(store.database_path(home)) as connection:
        connection.execute("UPDATE about SET version = 99")
    with pytest.raises(pg.InputError, match=r"has version 99.*Upgrade"):
        pg.UsageLog().cost()


def test_a_damaged_database_is_an_error_and_is_left_as_it_is(home):
    home.mkdir()
    store.database_path(home).write_bytes(damaged := b"not a database" * 1000)
    with pytest.raises(pg.InputError, match="usage database cannot be used"):
        pg.UsageLog().cost()
    assert store.database_path(home).read_bytes() == damaged


def test_the_documented_schema_is_the_tables():
    manual = (ROOT / "docs" / "storage.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)` \| ([A-Z(), ]+) \| (.+) \|$", manual, re.MULTILINE) == list(COLUMNS)
