"""Migrating the database, and what keeps it from harm. The databases in version_1/ are the first release's own."""

import gzip
import os
import signal

import duckdb
import pyarrow as pa
import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.schema import TYPES
from promptgauge.store import opening as store
from promptgauge.store.duckdb import database
from tests.store.test_processes import COMMAND, LIMIT, run
from tests.store.test_versions import FORMS
from tests.support.exchanges import stored

posix = pytest.mark.skipif(os.name != "posix", reason="Needs signals and resource limits.")

# Dies when the copy is complete but for its checkpoint, or when it is whole but not yet in place.
DYING = {
    "copying": """
import contextlib, os
from promptgauge.store.duckdb import database
real = database._draft_of
@contextlib.contextmanager
def dying(path):
    with real(path) as draft:
        yield draft
        os.kill(os.getpid(), 9)
database._draft_of = dying
""",
    "replacing": "import os, pathlib\npathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)\n",
}


@pytest.fixture
def earlier(home):
    home.mkdir()
    path = store.database_path(home)
    path.write_bytes(gzip.decompress((FORMS / "imports" / "usage.duckdb.gz").read_bytes()))
    return path


def import_file(home, path):
    return importing.import_sources(home, importing.find_files([path]))


@pytest.mark.slow
def test_version_1_opens_whole_and_its_files_add_nothing_again(home, earlier):
    with duckdb.connect(earlier) as connection:
        connection.execute("CREATE TABLE notes AS SELECT 1 AS n; CREATE VIEW mine AS FROM notes")
        names = ", ".join(connection.table("usage").columns)
        before = connection.execute(f"SELECT {names} FROM usage ORDER BY ALL").fetchall()
    # Costs are worked out again, which may change their last digit.
    assert stored(names) == [tuple(pytest.approx(it) if isinstance(it, float) else it for it in row) for row in before]
    with store.open_store(home) as file:
        assert (file.read("usage", "false").column_names, file.query("FROM mine")) == (list(TYPES), [{"n": 1}])

    report = import_file(home, FORMS / "imports" / "files")
    assert [file.error for file in report.files] == [None] * 6
    assert (report.added, report.updated + report.repeated) == (0, len(before))
    assert importing.undo(home, report.id).removed == 0

    later = [importing.uploaded("later", b"date,model,api_key,requests,input_tokens\n2026-09-04,o3,shop,90,90000\n")]
    assert importing.import_sources(home, later, answers=importing.Answers(replace=True)).replaced == 1
    assert [past.id for past in importing.past_imports(home)] == [8, 6, 5, 4, 3, 2, 1]
    assert (importing.undo(home, 8).restored, importing.undo(home, 1).removed) == (1, 3)


@posix
@pytest.mark.parametrize("moment", DYING)
@pytest.mark.slow
def test_a_migration_that_is_killed_leaves_the_old_file_and_is_done_again(home, earlier, moment):
    content = earlier.read_bytes()
    assert run(DYING[moment] + COMMAND, "imports").returncode == -signal.SIGKILL
    assert earlier.read_bytes() == content
    assert stored("count(*)") == [(13,)]
    assert list(home.glob("*draft*")) == []


@posix
@pytest.mark.slow
def test_a_limit_on_the_size_of_files_harms_nothing(home, tmp_path):
    pg.UsageLog().record(None, {"prompt_tokens": 1})
    stored("count(*)")
    (file := tmp_path / "usage.csv").write_text("model,input tokens\ngpt-4o,2\n")
    content = store.database_path(home).read_bytes()
    result = run(f"{LIMIT}limit(24_000){COMMAND}", "import", file)
    assert "Traceback" not in result.stderr
    assert store.database_path(home).read_bytes() == content
    import_file(home, file)
    assert stored("input_tokens") == [(1,), (2,)]


@pytest.mark.parametrize(
    "damage",
    [lambda whole: whole[:20_000] + bytes(len(whole) - 20_000), lambda whole: whole[:100_000], lambda whole: b""],
    ids=["overwritten", "cut short", "empty"],
)
def test_a_damaged_database_says_how_to_recover_and_is_left_alone(home, earlier, damage):
    earlier.write_bytes(content := damage(earlier.read_bytes()))
    pg.UsageLog().record(None, {"prompt_tokens": 1})
    with pytest.raises(pg.InputError, match=r"is damaged.*rename it"):
        pg.UsageLog().cost()
    assert earlier.read_bytes() == content
    earlier.rename(home / "usage.damaged")
    assert stored("input_tokens") == [(1,)]


def test_what_can_be_read_of_a_damaged_database_is_imported(home, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "ROWS_AT_ONCE", 2048)
    path = tmp_path / "usage.damaged"
    rows = pa.table({"id": [f"first-{n:020}" for n in range(2048)] + [os.urandom(2000).hex() for _ in range(200)]})
    with duckdb.connect() as connection:
        columns = ", ".join(f"{name} {kind}" for name, kind in TYPES.items())
        connection.execute(f"ATTACH '{path}' AS log (ROW_GROUP_SIZE 2048); CREATE TABLE log.usage ({columns})")
        connection.execute("SET force_compression = uncompressed")
        connection.execute("INSERT INTO log.usage BY NAME FROM rows; CHECKPOINT log")
    path.write_bytes(path.read_bytes().replace(rows["id"][2148].as_py().encode(), bytes(4000)))
    report = import_file(home, path)
    assert report.added == 2048
    assert "damaged" in report.bad_rows[0].reason
