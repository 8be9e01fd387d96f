import json
import os
from datetime import UTC, datetime

import pyarrow.dataset
import pytest

import promptgauge as pg
from promptgauge.core.schema import TYPES
from tests.support.usage_rows import log_of

ROWS = [
    {"id": "march", "time": datetime(2026, 3, 31, 23, 59), "model": "gpt-4o", "input_tokens": 7},
    {"id": "april", "time": datetime(2026, 4, 1), "model": "gpt-4o"},
    {"id": "never", "model": "mystery"},
]


def read(folder):
    return {row["id"]: row for row in pyarrow.dataset.dataset(folder, partitioning="hive").to_table().to_pylist()}


def test_another_reader_finds_every_row_in_its_month(tmp_path):
    folder = tmp_path / "it's an export"
    log_of(ROWS).export(folder)
    rows = read(folder)
    assert {name: row["month"] for name, row in rows.items()} == {
        "march": "2026-03",
        "april": "2026-04",
        "never": "undated",
    }
    assert list(rows["march"]) == [*TYPES, "month"]
    assert rows["march"]["time"] == datetime(2026, 3, 31, 23, 59, tzinfo=UTC)
    assert (rows["march"]["input_tokens"], rows["april"]["input_tokens"]) == (7, None)
    schema = json.loads((folder / "_schema.json").read_text())
    assert (schema["version"], [column["name"] for column in schema["columns"]]) == (3, list(TYPES))


def test_exporting_again_writes_its_months_and_keeps_the_rest(tmp_path):
    folder = tmp_path / "export"
    log_of(ROWS).export(folder)
    log = log_of([{"id": "later", "time": datetime(2026, 4, 2)}])
    assert log.export(folder, since="2026-04-01") == [folder / "month=2026-04" / "usage.parquet"]
    assert pyarrow.dataset.dataset(folder).count_rows() == len(read(folder)) == 4


def test_an_export_of_part_of_a_month_keeps_the_rest_and_a_row_that_moves_is_there_once(either_store, tmp_path):
    folder = tmp_path / "export"
    log_of([*ROWS, {"id": "later", "time": datetime(2026, 4, 2)}]).export(folder)
    log = log_of([{"id": "never", "time": datetime(2026, 4, 3), "output_tokens": 1}])
    log.export(folder, since="2026-04-02")
    assert pyarrow.dataset.dataset(folder).count_rows() == 4
    assert [name for name, row in sorted(read(folder).items()) if row["month"] == "2026-04"] == [
        "april",
        "later",
        "never",
    ]
    assert {file.name for file in folder.rglob("*.*")} | {file.name for file in folder.rglob("_*")} == {
        "_schema.json",
        "usage.parquet",
    }


@pytest.mark.skipif(os.name != "posix", reason="Needs file modes.")
def test_the_database_and_an_export_are_their_owners_alone(home, tmp_path):
    log_of(ROWS).export(folder := tmp_path / "export")
    assert [path for top in (home, folder) for path in (top, *top.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_file_that_is_no_export_is_not_overwritten(tmp_path):
    (file := tmp_path / "month=undated" / "usage.parquet").parent.mkdir()
    file.write_bytes(b"mine")
    with pytest.raises(pg.InputError, match="The export to"):
        log_of(ROWS).export(tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("month=*/*")] == [b"mine"]


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(pg.InputError, match="Choose a folder"):
        log_of(ROWS).export(tmp_path / "file")


def test_a_file_that_cannot_be_written_is_not_blamed_on_the_database(tmp_path):
    (tmp_path / "month=undated" / "_draft").mkdir(parents=True)
    with pytest.raises(pg.InputError, match="The export to"):
        log_of([{"id": "undated"}]).export(tmp_path)
