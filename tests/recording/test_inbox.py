import errno
import json
import shutil
import subprocess
import sys
from datetime import datetime

import pytest
from filelock import FileLock

import promptgauge as pg
from promptgauge import importing
from promptgauge.recording import inbox
from promptgauge.store import intake
from promptgauge.store import opening as store
from tests.support.exchanges import REQUEST, completion, stored


def line(number, version=1):
    return json.dumps({"promptgauge_usage": version, "id": f"row-{number}", "input_tokens": number}) + "\n"


def left_in(home):
    return sorted(file.suffix for file in (home / "inbox").iterdir())


@pytest.fixture
def file(home):
    (home / "inbox").mkdir(parents=True)
    return home / "inbox" / "left-behind.jsonl"


def test_the_file_of_an_ended_writer_is_removed_and_a_live_ones_is_read_on(home):
    subprocess.run([sys.executable, "-c", "import promptgauge as pg; pg.UsageLog().record(None, {})"], check=True)
    pg.UsageLog().record(None, completion(1))
    assert left_in(home) == [".jsonl", ".jsonl", ".lock", ".lock"]
    assert stored("count(*)") == [(2,)]
    assert left_in(home) == [".jsonl", ".lock"]
    pg.UsageLog().record(None, completion(2))
    assert stored("count(*)") == [(3,)]


@pytest.mark.parametrize("bound", ["_FILE_BYTES", "_FILE_SECONDS"])
def test_a_long_lived_writers_files_do_not_pile_up(home, monkeypatch, bound):
    monkeypatch.setattr(inbox, bound, 0)
    for number in range(5):
        pg.UsageLog().record(None, completion(number))
    assert left_in(home).count(".jsonl") == 5
    assert stored("count(*)") == [(5,)]
    assert left_in(home) == [".jsonl", ".lock"]
    with store.open_store(home) as opened:
        assert len(opened.read("inbox_files", "true")) == 1


def test_a_writer_whose_file_was_taken_away_starts_another(home):
    pg.UsageLog().record(None, {"prompt_tokens": 1})
    shutil.rmtree(home)
    pg.UsageLog().record(None, {"prompt_tokens": 2})
    assert stored("input_tokens") == [(2,)]


def test_half_a_line_waits_for_its_end(file):
    with FileLock(inbox.lock_path(file)):
        file.write_text(line(1) + line(2)[:20])
        assert stored("input_tokens") == [(1,)]
        file.write_text(line(1) + line(2) + line(3)[:20])
    assert stored("input_tokens") == [(1,), (2,)]
    assert not file.exists()


def test_a_backlog_is_taken_in_in_steps(file, monkeypatch):
    monkeypatch.setattr(intake, "_BYTES_AT_ONCE", 200)
    file.write_text("".join(map(line, range(10))))
    assert stored("input_tokens") == [(number,) for number in range(10)]


def test_a_file_with_lines_that_cannot_be_read_is_kept_and_importing_it_says_why(file, home, caplog):
    file.write_text(line(1) + "\0\0\0\n" + line(2, version=99) + line(3))
    assert stored("input_tokens") == [(1,), (3,)]
    assert left_in(home) == [".unread"]
    assert "2 lines that could not be read" in caplog.text
    report = importing.import_sources(home, importing.find_files([file.with_suffix(".unread")]))
    assert (report.added, [row.line for row in report.bad_rows]) == (0, [2, 3])
    assert "Upgrade" in report.bad_rows[1].reason


def test_a_file_whose_lock_is_another_users_is_read_and_kept(file, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(inbox, "FileLock", refuse)
    file.write_text(line(1))
    assert stored("input_tokens") == [(1,)]
    assert file.exists()


def test_another_machines_inbox_imports_once_as_it_grows(home, tmp_path):
    remote = pg.UsageLog(tmp_path / "remote")
    for number in range(2):
        remote.record(REQUEST, {"prompt_tokens": number}, feature="chat")
        assert importing.import_sources(home, importing.find_files([remote.home / "inbox"])).added == 1
    columns = "COLUMNS(* EXCLUDE (import_id, stored_at))"
    assert stored(columns) == stored(columns, remote.home)


def test_a_flush_is_never_true_again_once_a_row_is_dropped(home, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(inbox, "_MAX_WAITING", 2)
    home.write_text("a file is in the way")
    log = pg.UsageLog()
    assert not any(log.record(None, {"prompt_tokens": number}) for number in range(3))
    home.unlink()
    assert log.record(None, {"prompt_tokens": 3})
    assert [log.flush(), pg.UsageLog().flush(), pg.UsageLog(tmp_path / "other").flush()] == [False, False, True]
    assert caplog.text.count("are being lost") == 1
    assert stored("input_tokens") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("rows", "left"),
    [
        (inbox.RowsToErase(customers=["Müller"]), [2, 4]),
        (inbox.RowsToErase(until=datetime(2026, 9, 2)), [2, 3, 4]),
        (inbox.RowsToErase(since=datetime(2026, 9, 2), customers=["Müller"]), [1, 2, 4]),
    ],
)
def test_erasing_reaches_a_live_writers_file_and_leaves_the_rest_readable(home, caplog, rows, left):
    log = pg.UsageLog()
    for day, customer in enumerate(["Müller", "acme", "Müller"], 1):
        log.record(None, {"prompt_tokens": day}, customer=customer, feature="Müller", time=f"2026-09-0{day}T00:00Z")
    inbox.erase(home, rows)
    log.record(None, {"prompt_tokens": 4})
    assert (stored("input_tokens"), caplog.text) == ([(day,) for day in left], "")


def test_erasing_a_customer_reaches_lines_that_cannot_be_read(file, home):
    unread = file.with_suffix(".unread")
    unread.write_text('{"promptgauge_usage":99,"customer":"acme"}\n' + line(1) + '{"id":"a","customer":"acme","inp')
    inbox.erase(home, inbox.RowsToErase(customers=["acme"]))
    assert unread.read_text().strip() == line(1).strip()
