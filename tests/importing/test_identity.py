"""When two records are one request, what an overlap says, and what undoing keeps."""

import pytest

import promptgauge as pg
from promptgauge import importing
from tests.support.exchanges import REQUEST, completion, stored
from tests.support.usage_rows import log_of

HEADER = "id,time,model,customer,input tokens,output tokens\n"
UUID = "0b8f6c1e-52a7-4c0e-9d35-7a1f3e9b2c44"


def sheet(*rows):
    return HEADER + "".join(f"{row}\n" for row in rows)


def sizes():
    return [size for (size,) in stored("input_tokens")]


def test_what_is_no_id_joins_no_rows_and_importing_again_adds_nothing(take):
    rows = [
        *["1.23457E+17,2026-03-02 10:00,gpt-4o,a,1,1", "unknown,2026-03-02 10:00,gpt-4o,a,2,1"] * 2,
        *[f"SUPPORT-2026-000123,2026-03-02 {rest}" for rest in ("10:00,o3,a,3,1", "10:00,o3,a,4,1", "10:05,o3,a,3,1")],
        *[f"{UUID},2026-03-02 {rest}" for rest in ("10:00,o3,a,5,1", "10:01,o3,a,6,1", "10:00,gpt-4o,a,5,1")],
        *[f"chatcmpl-{1:024},{rest},o3,{who},7,1" for rest in ("2026-03-02", "2026-04-02") for who in "ab"],
    ]
    assert take(sheet(*rows)).added == len(rows)
    assert take(sheet(*reversed(rows))).summary == f"Added 0 rows; {len(rows)} repeated or already in the log."


def test_versions_of_one_request_are_joined(take):
    take(
        sheet(
            *["r1,2026-03-02 10:00:01,gpt-4o,a,1,2", "r1,2026-03-02 10:00:09,gpt-4o-2024-08-06,,1,80"],
            *[f"{UUID},2026-03-02 10:00,o3,a,2,2", f"{UUID},2026-03-02 10:07,o3,a,2,80"],
            *[f"msg_{1:024},2026-03-02 10:00,our-alias,a,1,2", f"msg_{1:024},,claude-sonnet-4-5,,3,80"],
        )
    )
    assert stored("input_tokens, output_tokens, customer") == [(1, 80, "a"), (2, 80, "a"), (3, 80, "a")]


def test_a_placeholder_is_no_id_in_a_log_or_when_recording(take):
    for _ in range(2):
        pg.UsageLog().record(None, {"prompt_tokens": 1}, id="unknown")
    take([{"id": "unknown", "usage": {"prompt_tokens": 2}, "request": REQUEST}] * 2)
    assert sizes() == [1, 1, 2, 2]


def test_row_numbers_neither_join_nor_part_requests(take):
    take(sheet("1,2026-03-02,gpt-4o,a,1,1", "2,2026-03-02,gpt-4o,a,2,1"))
    take(sheet("1,2026-03-02,gpt-4o,b,3,1", "2,2026-03-02,gpt-4o,a,1,1"))
    assert sizes() == [1, 2, 3]


@pytest.mark.parametrize("together", [False, True])
def test_a_sheet_saved_again_without_its_seconds_adds_only_what_is_new(take, together):
    exact = sheet(",2026-03-22 10:00:17,o3,a,1,1", ",2026-03-22 10:00:40,o3,a,1,1", ",2026-03-22 10:01:05,o3,a,2,1")
    rounded = sheet(*[",3/22/2026 10:00,o3,a,1,1"] * 3, ",2026-03-22 10:01:06,o3,a,2,1")
    for files in [{"a": exact, "b": rounded}] if together else [rounded, exact]:
        take(files)
    assert sizes() == [1, 1, 1, 2, 2]


def test_an_overlap_is_told_before_anything_is_added_and_can_be_declined(take, home):
    take(sheet(",2026-03-01,gpt-4o,a,1,1"))
    later = importing.uploaded("b", sheet(*(f",2026-03-{rest},1" for rest in REST)).encode())
    told = []

    def decline(overlap):
        told.append((overlap.notice, sizes()))
        return False

    report = importing.import_sources(home, [later], accept=decline)
    [(notice, then)] = told
    assert notice.startswith("This overlaps import 1. The log has 1 of its rows already")
    assert "It has 1 new row for a model and period that the log covers" in notice
    assert (then, sizes(), report.id) == ([1], [1], None)
    assert report.summary == "Added 0 rows; the overlap was not accepted."


REST = ["01,gpt-4o,a,1", "01,gpt-4o,a,2", "01,gpt-4o,b,3", "01,o3,a,4", "02,gpt-4o,a,5"]


def test_undo_keeps_the_rows_that_another_import_or_the_recorder_holds(take, home):
    first = take({"sheet": sheet(",2026-03-01,o3,a,1,1", ",2026-03-01,o3,a,2,1"), "log": [completion()]})
    second = take(sheet(",2026-03-01,o3,a,2,1", ",2026-03-02,o3,a,3,1"))
    pg.UsageLog().record(None, completion())
    assert importing.undo(home, first.id) == 1
    assert stored("input_tokens, import_id") == [(2, second.id), (3, second.id), (1000, None)]
    assert importing.undo(home, second.id) == 2


def test_an_export_comes_back_equal_in_every_column(take, tmp_path):
    usual = {"model": "gpt-4o", "input_tokens": 1000, "cache_read_tokens": 400, "output_tokens": 5, "requests": 1}
    rows = [
        usual | {"id": "1", "customer": "N/A", "feature": " Total ", "document": "null", "status": "odd"},
        usual | {"id": "unknown", "cache_read_tokens": 5000, "model": "Total"},
        usual | {"requests": None, "input_tokens": 3_000_000, "region": "us", "service_tier": "batch"},
        {"requests": 1},
    ]
    log = log_of(rows, tmp_path / "other")
    log.record(REQUEST, completion(), run="N/A", labels={"release": "2.10", "api_key": "sk-x", "none": "null"})
    files = log.export(tmp_path / "export")
    assert take({str(file): file.read_bytes() for file in files}).bad_rows == []
    columns = "COLUMNS(* EXCLUDE (import_id))"
    assert stored(columns) == stored(columns, log.home)


def test_an_import_that_adds_nothing_says_why(take):
    report = take([{"resourceSpans": []}])
    assert report.summary == "Added 0 rows; no record is a request to a model."
    assert take("a,b\n1,2\n").summary == "Added 0 rows; 1 file could not be imported."
