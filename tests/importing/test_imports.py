"""What holds for every format: packing, folders, importing again, undoing, and the commands."""

import gzip
import json
import lzma

import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.cli.main import main
from promptgauge.importing import keys
from promptgauge.logs import reading
from tests.support.exchanges import REQUEST, completion, message, stored

HEADER = "date,model,input tokens,output tokens\n"


def table(*sizes):
    return HEADER + "".join(f"2026-09-01,gpt-4o,{size},1\n" for size in sizes)


def sizes():
    return [size for (size,) in stored("input_tokens")]


@pytest.fixture
def command(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(["usage", *map(str, arguments)])
        return exit_.value.code, *(" ".join(text.split()) for text in capsys.readouterr())

    return command


def test_a_folder_is_searched_and_its_files_unpacked(home, tmp_path):
    (folder := tmp_path / "logs" / "2026").mkdir(parents=True)
    (folder / "a.csv.gz").write_bytes(gzip.compress(table(1).encode()))
    (folder.parent / "b.JSONL.xz").write_bytes(lzma.compress(json.dumps(completion()).encode()))
    (folder / ".hidden.csv").write_text(table(2))
    (folder / "notes.md").write_text(table(3))
    shares = []
    report = importing.import_sources(home, importing.find_files([folder.parent, folder]), shares.append)
    assert (len(report.files), sizes()) == (2, [1, 1000])
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.slow
def test_a_gzip_that_is_cut_short_gives_its_start_and_later_the_rest(take):
    packed = gzip.compress(table(*range(10_000)).encode())
    report = take(packed[: len(packed) // 2])
    assert 0 < report.added < 10_000
    assert "cut short" in report.bad_rows[-1].reason
    take(packed)
    assert sizes() == list(range(10_000))


@pytest.mark.parametrize(
    "write", [table, lambda *sizes: [{"request": REQUEST, "usage": {"prompt_tokens": size}} for size in sizes]]
)
@pytest.mark.slow
def test_equal_records_are_kept_and_a_grown_file_adds_only_what_is_new(take, home, monkeypatch, write):
    monkeypatch.setattr(keys, "_ROWS_AS_OBJECTS", 2)
    assert take(write(1, 1, 2, 1)).added == 4
    again = take(write(1, 1, 2, 1))
    assert again.summary == "Added 0 rows; 4 repeated or already in the log."
    assert take(write(1, 1, 2, 1, 1, 3)).added == 2
    assert sizes() == [1, 1, 1, 1, 2, 3]
    assert len(importing.past_imports(home)) == 3


def test_a_table_is_not_counted_twice_by_reading_it_another_way(take, home):
    first = take(table(5))
    assert "Undo it first" in take(table(5), fill={"feature": "chat"}).files[0].error
    importing.undo(home, first.id)
    take(table(5), fill={"feature": "chat"})
    assert stored("feature") == [("chat",)]


def test_bad_lines_of_a_log_are_numbered_and_kept_with_the_import(take, home):
    lines = [completion(1), "", '{"request": ', [1], completion(2, prompt_tokens="many"), {"note": 1}, completion(3)]
    report = take("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    assert report.summary == "Added 2 rows; 4 bad rows left out."
    assert [(row.line, row.reason) for row in importing.bad_rows(home, report.id)] == [
        (3, "This is not valid JSON: expecting value at column 12."),
        (4, "This is not a JSON object."),
        (5, "The usage field prompt_tokens should be a number of tokens."),
        (6, "This record has no response, usage or error."),
    ]


def test_all_bad_rows_are_counted_though_not_all_are_kept(take):
    report = take(table(1, *["x"] * 1200))
    assert (report.added, report.bad, len(report.bad_rows)) == (1, 1200, reading.MAX_BAD_ROWS)


def test_undo_removes_only_its_own_rows(take, home):
    pg.UsageLog().record(None, {"prompt_tokens": 9})
    first, second = take(table(1, 2)), take(table(3))
    assert importing.undo(home, first.id).removed == 2
    assert (sizes(), [past.id for past in importing.past_imports(home)]) == ([3, 9], [second.id])
    with pytest.raises(pg.InputError, match="no import 1"):
        importing.undo(home, first.id)
    assert take(table(1, 2)).added == 2


@pytest.mark.parametrize(("order", "outputs"), [((1, 0), [40, 2]), ((0, 1), [80, 2])])
@pytest.mark.slow
def test_undo_brings_back_the_version_that_was_replaced(take, home, order, outputs):
    pg.UsageLog().record(None, message(output_tokens=2), feature="chat")
    reports = [take([message(output_tokens=output)]) for output in (40, 80)]
    for place, output in zip(order, outputs, strict=True):
        assert importing.undo(home, reports[place].id).removed == 0
        assert stored("output_tokens, feature") == [(output, "chat")]


def test_an_export_imports_beside_an_undated_table(take, home, tmp_path):
    (log := pg.UsageLog(tmp_path / "other")).record(REQUEST, completion(), feature="chat")
    [file] = log.export(tmp_path / "export")
    take({"export": file.read_bytes(), "undated": "model,input tokens\ngpt-4o,5\n"})
    columns = "COLUMNS(* EXCLUDE (import_id))"
    assert set(stored(columns, log.home)) < set(stored(columns))
    assert stored("count(cost_usd)") == [(2,)]


def test_the_commands_import_list_and_undo(command, tmp_path):
    (file := tmp_path / "may.csv").write_text("Who,Sent\nAcme,5\nAcme,\x1b[2Jx\n")
    status, out, err = command("import", file, "--column", "input_tokens=Sent", "--model", "gpt-4o")
    assert (status, out) == (0, "Added 1 row; 1 bad row left out. To take it back: promptgauge usage undo 1")
    assert "Columns: input_tokens=Sent" in err
    assert "line 3: Sent should be a whole number" in err
    assert "\x1b" not in err
    assert [(past["id"], past["name"]) for past in json.loads(command("imports", "--json")[1])] == [(1, "may.csv")]
    assert "may.csv" in command("imports")[1]
    assert [row["line"] for row in json.loads(command("imports", 1, "--json")[1])] == [3]
    assert command("undo", 1, "--dry-run")[1].startswith("This removes 1 row, which cost $")
    assert command("undo", 1)[1].startswith("Removed 1 row, which cost $")


def test_the_command_exits_2_for_what_it_cannot_read(command, tmp_path):
    (good := tmp_path / "good.csv").write_text(table(1))
    (empty := tmp_path / "empty.csv").touch()
    (folder := tmp_path / "nothing").mkdir()
    for arguments, cause in [
        ([tmp_path / "missing.csv"], "No such file"),
        ([folder], "holds no file"),
        ([good, "--column", "price=Cost"], "The fields are model"),
    ]:
        status, _, err = command("import", *arguments)
        assert (status, cause in err) == (2, True)
    status, out, _ = command("import", empty, good, "--json")
    [report] = json.loads(out)
    assert (status, report["added"], report["files"][0]["error"]) == (2, 1, "The file is empty.")


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("kind", ["table", "log"])
@pytest.mark.slow
def test_equal_rows_with_no_time_and_no_id_in_two_files_are_pointed_out(take, home, kind, together):
    def file(*sizes):
        if kind == "table":
            return "model,input tokens\n" + "".join(f"gpt-4o,{size}\n" for size in sizes)
        return [{"request": {"model": "gpt-4o", "messages": []}, "usage": {"prompt_tokens": size}} for size in sizes]

    files = {"a": file(5), "b": file(5, 6)}
    if not together:
        assert take({"a": files.pop("a")}).overlap is None
    assert take(files, importing.Answers(add=False)).choices == ("add", "label")
    report = take(files)
    assert "no time and no id" in report.overlap
    importing.undo(home, report.id)
    take({"a": file(5)})
    assert take({"b": files["b"]}, importing.Answers(labels={"day": "2"})).overlap is None
    assert stored("input_tokens") == [(5,), (5,), (6,)]


def test_a_run_says_that_it_took_equal_undated_rows_as_one():
    files = {name: f"model,input tokens\ngpt-4o,5\n{more}".encode() for name, more in (("a", ""), ("b", "o3,6\n"))}
    assert "b: left out 1 record with no time and no id" in " ".join(pg.read_runs(files).problems)
