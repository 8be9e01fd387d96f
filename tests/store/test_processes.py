"""The crash and concurrency promises, with real processes."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from promptgauge import importing
from tests.support.exchanges import stored

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="Needs signals, fork and resource limits."),
]

# Prints each id once `record` has said that it is on disk.
WRITER = """
import itertools, sys, promptgauge as pg
from promptgauge.recording import inbox
inbox._FILE_BYTES = 20_000
for number in itertools.count():
    if pg.UsageLog().record(None, {"prompt_tokens": 1}, id=(id := f"{sys.argv[1]}-{number}")):
        print(id, flush=True)
"""
COMMAND = """
import sys
from promptgauge.cli.main import main
from promptgauge.importing import keys, run
run.ROWS_AT_ONCE = keys._ROWS_AS_OBJECTS = 500
main(["usage", *sys.argv[1:]])
"""
# A write that crosses this limit is cut short and the next one fails, as on a full disk.
LIMIT = """
import resource
def limit(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
"""


def dying_in(module, function, call):
    """Code after which the process is killed when `function` has returned for the `call`th time."""
    return f"""
import itertools, os, {module} as module
real, calls = module.{function}, itertools.count(1)
def dying(*args, **options):
    result = real(*args, **options)
    if next(calls) == {call}:
        os.kill(os.getpid(), 9)
    return result
module.{function} = dying
"""


@contextmanager
def started(code, *arguments):
    with subprocess.Popen([sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def run(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=600)


@pytest.fixture
def table(tmp_path):
    """3,000 requests with no ids, each of which has two equal ones."""
    rows = [f"2026-09-01,gpt-4o,{number % 1000},1\n" for number in range(3000)]
    (file := tmp_path / "usage.csv").write_text("date,model,input_tokens,output_tokens\n" + "".join(rows))
    return file


WHOLE_TABLE = [(number, 3) for number in range(1000)]


def rows_by_size():
    sizes = [size for (size,) in stored("input_tokens")]
    return [(size, sizes.count(size)) for size in sorted(set(sizes))]


def test_many_writers_lose_nothing_while_two_processes_read(home):
    writers = """
import multiprocessing, threading, time, promptgauge as pg
from promptgauge.recording import inbox
inbox._FILE_BYTES = 5_000
def write():
    for number in range(200):
        assert pg.UsageLog().record(None, {"prompt_tokens": number})
        time.sleep(0.01)
def work():
    for _ in range(2):
        threading.Thread(target=write).start()
pg.UsageLog().record(None, {"prompt_tokens": 0})  # so that the children inherit an open file
input()
for _ in range(6):
    multiprocessing.get_context("fork").Process(target=work).start()
write()
"""
    reader = "import promptgauge as pg\nwhile True: print(pg.UsageLog().risk()[0]['requests'], flush=True)"
    with (
        started(reader) as other,
        subprocess.Popen([sys.executable, "-c", writers], stdin=subprocess.PIPE) as writing,
    ):
        other.stdout.readline()
        seen = stored("count(*)")
        writing.stdin.write(b"\n")
        writing.stdin.flush()
        while writing.poll() is None:
            seen += stored("count(*)")
        assert (writing.returncode, other.poll()) == (0, None)
    assert seen == sorted(seen)
    assert rows_by_size() == [(0, 14), *((number, 13) for number in range(1, 200))]
    assert list((home / "inbox").iterdir()) == []


def test_killed_writers_lose_no_finished_record(home):
    chance, finished = random.Random(0), set()
    for name in "abcd":
        with started(WRITER, name) as writer:
            said = [writer.stdout.readline() for _ in range(chance.randrange(1, 500))]
            stored("count(*)")
            said += [writer.stdout.readline() for _ in range(chance.randrange(1000, 2000))]
            time.sleep(chance.random() / 50)
            writer.kill()
            finished |= {line.strip() for line in [*said, *writer.stdout] if line.endswith("\n")}
    ids = [id_ for (id_,) in stored("id")]
    assert len(ids) == len(set(ids))
    assert finished <= set(ids)
    assert len(ids) - len(finished) <= 4  # a writer may die between writing and saying so
    assert list((home / "inbox").glob("*.jsonl")) == []


@pytest.mark.parametrize("step", ["duckdb.database._create", "merging.add", "intake._keep", "intake._remove"])
def test_a_reader_killed_while_taking_in_loses_and_repeats_nothing(home, step):
    run("import promptgauge as pg\nfor number in range(50): pg.UsageLog().record(None, {'prompt_tokens': number})")
    module, function = step.rsplit(".", 1)
    assert run(dying_in(f"promptgauge.store.{module}", function, 1) + COMMAND, "risk").returncode == -signal.SIGKILL
    assert rows_by_size() == [(number, 1) for number in range(50)]
    assert list((home / "inbox").iterdir()) == []


def test_an_import_killed_within_a_transaction_keeps_whole_steps_and_can_be_undone(home, table):
    # This is when the third step's rows are written, and the count of them is not.
    killed = run(dying_in("promptgauge.store.duckdb.store", "DuckDB._run", 3) + COMMAND, "import", table)
    assert killed.returncode == -signal.SIGKILL
    [past] = importing.past_imports(home)
    assert (past.title, past.added, stored("count(*)")) == ("usage.csv (unfinished)", 1000, [(1000,)])
    assert importing.undo(home, past.id).removed == 1000
    assert stored("count(*)") == [(0,)]


def test_an_import_killed_at_any_moment_is_completed_by_importing_again(home, table):
    announce = "from promptgauge.importing import history\nreal = history.add\n"
    announce += "history.add = lambda *args: print(flush=True) or real(*args)\n"
    chance = random.Random(0)
    for steps in range(1, 5):
        with started(announce + COMMAND, "import", table) as process:
            assert [process.stdout.readline() for _ in range(steps)] == ["\n"] * steps
            time.sleep(chance.random() / 3)
        assert stored("count(*)") == [(sum(past.added for past in importing.past_imports(home)),)]
    assert run(COMMAND, "import", table).returncode == 0
    assert rows_by_size() == WHOLE_TABLE


def test_two_imports_of_one_file_at_once_add_it_once(home, table):
    with started(COMMAND, "import", table) as one, started(COMMAND, "import", table) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert rows_by_size() == WHOLE_TABLE
    assert sum(past.added for past in importing.past_imports(home)) == 3000


@pytest.mark.parametrize("freed", [True, False])
def test_on_a_full_disk_record_says_so_and_no_line_is_torn(home, freed):
    writer = """
import promptgauge as pg
limit(1000)
print(sum(pg.UsageLog().record(None, {"prompt_tokens": number}) for number in range(20)))
"""
    result = run(LIMIT + writer + freed * "limit(resource.RLIM_INFINITY)")
    assert result.returncode == 0
    assert os.strerror(errno.EFBIG) in result.stderr
    assert 0 < (finished := int(result.stdout)) < 20
    assert rows_by_size() == [(number, 1) for number in range(20 if freed else finished)]
    assert list((home / "inbox").iterdir()) == []


@pytest.mark.parametrize("room", [100, 10_000, 400_000])
def test_on_a_full_disk_an_import_says_so_and_keeps_what_was_stored(home, table, room):
    run("import promptgauge as pg; pg.UsageLog().record(None, {'prompt_tokens': 5000})")
    if room > 100:
        assert stored("count(*)") == [(1,)]
    result = run(f"{LIMIT}limit({room}){COMMAND}", "import", table)
    assert result.returncode == 2
    assert "disk has room" in " ".join(result.stderr.split())
    assert "Traceback" not in result.stderr
    importing.import_sources(home, importing.find_files([table]))
    assert rows_by_size() == [*WHOLE_TABLE, (5000, 1)]
