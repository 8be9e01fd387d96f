"""version_2/ was written by the second release, which imported files/ in order. Never write it again."""

import gzip
import os
import re
import shutil
import signal
from pathlib import Path

import pyarrow.dataset
import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.identity import digest
from promptgauge.importing.history import TableReading
from promptgauge.logs.reading import Reading
from promptgauge.logs.records import read_records
from promptgauge.logs.tables.flattening import flattened
from promptgauge.store import opening
from promptgauge.store.clickhouse.address import STORE, StoreAddress
from promptgauge.store.clickhouse.connection import client_for
from promptgauge.store.clickhouse.store import ClickHouse
from tests.store.test_processes import COMMAND, dying_in, run
from tests.support.agent_logs import each, langsmith
from tests.support.exchanges import stored
from tests.support.transcripts import jsonl

pytestmark = pytest.mark.slow

FORMS = Path(__file__).parent / "version_2"
CALLS = [8, 100, 200, 210, 300, 300, 400, 450, 500, 600, 700, 800]
TOTALS = [2000, 3000, 5000, 70_000, 100_000]


def sizes():
    return [size for (size,) in stored("input_tokens")]


def take(home, *paths):
    return importing.import_sources(home, importing.find_files(paths))


def old_file(home):
    home.mkdir()
    opening.database_path(home).write_bytes(gzip.decompress((FORMS / "usage.duckdb.gz").read_bytes()))


def old_clickhouse(url, *more):
    """The rows' versions are times, and lose their first digit so that they are in the past by any clock."""
    address = StoreAddress.read(url, "url")
    dump = re.sub(r",\d(\d{15})\)", r",\1)", gzip.decompress((FORMS / "clickhouse.sql.gz").read_bytes()).decode())
    with client_for(address, settings={"session_timezone": "UTC"}) as client:
        for statement in [f"CREATE DATABASE {address.database}", *dump.splitlines(), *more]:
            client.command(statement.replace("promptgauge.", f"{address.database}."))


@pytest.fixture
def old_log(either_store, home):
    old_clickhouse(os.environ[STORE]) if STORE in os.environ else old_file(home)


def test_the_log_opens_whole_and_nothing_that_it_came_from_is_added_again(old_log, home):
    assert sizes() == CALLS + TOTALS
    assert stored("count(DISTINCT row_key), count(cost_usd), count(labels), max(output_tokens)") == [(17, 17, 3, 80)]
    assert [row.line for row in importing.bad_rows(home, 2)] == [5]
    facts = "COLUMNS(* EXCLUDE (import_id, stored_at))"
    before = stored(facts)
    shutil.copytree(FORMS / "inbox", home / "inbox")
    for path in [*sorted((FORMS / "files").iterdir()), FORMS / "export"]:
        report = take(home, path)
        # A total that was broken down by key has come again whole, which needs the user's word.
        assert (report.has_changes, bool(report.choices)) == (False, path.name == "3-totals.csv"), path
    assert stored(facts) == before


def test_old_imports_are_undone(old_log, home):
    importing.undo(home, 5)
    importing.undo(home, 4)
    assert sizes() == [*CALLS, 1000, 7000, 100_000]
    importing.undo(home, 1)
    assert stored("input_tokens, output_tokens")[:4] == [(8, None), (100, 80), (200, 20), (500, 50)]
    for import_id in (2, 3, 6):
        importing.undo(home, import_id)
    assert sizes() == [700, 800]


def test_an_old_export_imports_and_is_exported_over(home, tmp_path):
    folder = shutil.copytree(FORMS / "export", tmp_path / "export")
    assert take(home, folder).added == 17
    importing.undo(home, 1)
    shutil.rmtree(home)
    old_file(home)
    for filters in ({"since": "2026-09-02"}, {"customer": "Acme"}, {}):
        pg.UsageLog().export(folder, **filters)
        assert sorted(pyarrow.dataset.dataset(folder).to_table()["input_tokens"].to_pylist()) == CALLS + TOTALS


@pytest.mark.skipif(os.name != "posix", reason="Needs signals.")
def test_a_file_is_left_as_it_was_by_a_kill_while_its_rows_get_their_keys(home):
    old_file(home)
    content = opening.database_path(home).read_bytes()
    dying = dying_in("promptgauge.store.duckdb.store", "DuckDB.write", 2)
    assert run(dying + COMMAND, "imports").returncode == -signal.SIGKILL
    assert opening.database_path(home).read_bytes() == content
    assert sizes() == CALLS + TOTALS


def test_clickhouse_goes_on_from_wherever_its_migration_was_stopped(on_clickhouse, home, monkeypatch):
    """Each attempt gets one statement or insert further than the last, and is then cut off as a kill would."""
    ttl = "toDate(assumeNotNull(stored_at)) + toIntervalYear(90)"
    old_clickhouse(os.environ[STORE], f"ALTER TABLE promptgauge.replaced_versions MODIFY TTL {ttl}")
    done = set()

    def stopping(real):
        def method(self, first, *others):
            real(self, first, *others)
            step = first if isinstance(first, str) else (first.table, len(first.new))
            if step not in done and not str(step).lstrip().startswith("CREATE"):
                done.add(step)
                raise pg.InputError("stopped")

        return method

    with monkeypatch.context() as patch:
        for name in ("run", "write"):
            patch.setattr(ClickHouse, name, stopping(getattr(ClickHouse, name)))
        for _ in range(30):
            try:
                importing.past_imports(home)
                break
            except pg.InputError as error:
                assert str(error) == "stopped"
    assert len(done) >= 10
    assert sizes() == CALLS + TOTALS
    assert importing.undo(home, 4)[::2] == (1, 1)
    with opening.open_store(home) as store:
        assert ttl in store.value("SHOW CREATE TABLE row_sources_versions")


READ_DIFFERENTLY = {
    "thinking": "time,model,input_tokens,output_tokens,reasoning_tokens\n2026-09-01 10:00:01,o3,2000,200,900\n",
    "pivot": "Customer,Model,Sum of Input tokens,Sum of Output tokens\nAcme,o3,70,5\n,gpt-4o,90,8\nTotal,,160,13\n",
    "LangSmith": jsonl(each(langsmith)),
}


@pytest.mark.parametrize("text", READ_DIFFERENTLY.values(), ids=READ_DIFFERENTLY)
def test_a_file_that_version_2_took_cell_by_cell_is_not_added_beside_those_rows(home, monkeypatch, text):
    file = importing.uploaded("usage", text.encode())
    cells = [flattened(record) for _, record in read_records(file)]
    columns = sorted(Reading(file).report.columns.items())
    earlier = TableReading(digest(repr(cells)).hex(), digest(repr((columns, [], None))).hex(), None)
    monkeypatch.setattr(importing.history, "tables_read", lambda home: [(7, earlier)])
    report = importing.import_sources(home, [file])
    assert (report.added, report.files[0].error[:8], report.files[0].error[-14:]) == (0, "Import 7", "Undo it first.")
