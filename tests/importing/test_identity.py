"""When two records are one request, what an overlap says, and what undoing keeps."""

from datetime import datetime

import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.identity import call_key, total_keys
from promptgauge.importing import Answers
from promptgauge.recording import inbox
from tests.support.exchanges import REQUEST, completion, stored
from tests.support.usage_rows import log_of

HEADER = "id,time,model,customer,input tokens,output tokens\n"
UUID = "0b8f6c1e-52a7-4c0e-9d35-7a1f3e9b2c44"


def sheet(*rows):
    return HEADER + "".join(f"{row}\n" for row in rows)


def sizes():
    return [size for (size,) in stored("input_tokens")]


@pytest.mark.slow
def test_what_is_no_id_joins_no_rows_and_importing_again_adds_nothing(take):
    rows = [
        *["1.23457E+17,2026-03-02 10:00,gpt-4o,a,1,1", "unknown,2026-03-02 10:00,gpt-4o,a,2,1"] * 2,
        *[f"SUPPORT-2026-000123,2026-03-02 {rest}" for rest in ("10:00,o3,a,3,1", "10:00,o3,a,4,1", "10:05,o3,a,3,1")],
        *[f"chatcmpl-417,2026-03-02 10:00,o3,a,3,{output}" for output in (1, 2)],
        *[f"{UUID},2026-03-02 {rest}" for rest in ("10:00,o3,a,5,1", "10:01,o3,a,6,1", "10:00,gpt-4o,a,5,1")],
        *[f"chatcmpl-{1:024},{rest},o3,{who},7,1" for rest in ("2026-03-02", "2026-04-02") for who in "ab"],
    ]
    assert take(sheet(*rows)).added == len(rows)
    assert take(sheet(*reversed(rows))).summary == f"Added 0 rows; {len(rows)} repeated or already in the log."


def test_versions_of_one_request_are_joined(take):
    take(
        sheet(
            *[f"{UUID},2026-03-02 10:00,gpt-4o,a,2,2", f"{UUID},2026-03-02 10:07,gpt-4o-2024-08-06,,2,80"],
            *[f"msg_{1:024},2026-03-02 10:00,our-alias,a,1,2", f"msg_{1:024},,claude-sonnet-4-5,,3,80"],
        )
    )
    assert stored("input_tokens, output_tokens, customer") == [(2, 80, "a"), (3, 80, "a")]


def test_keys_stay_as_they_were_stored():
    call = {"time": datetime(2026, 3, 2), "model": "o3", "customer": "a", "labels": {"b": "ü"}, "input_tokens": 5}
    ids = [f"msg_{1:024}", UUID, "r1", "0123456789abcdef-2"]
    assert [call_key(call | {"id": one}) for one in ids] + total_keys([call | {"id": "x"}]) == [
        "msg_000000000000000000000001",
        "f7b83b61f37405ee6950b162",
        "row-615ec8d458c91467316a105d",
        "row-3731f96ff9c4bb2ae1622a9d",
        "total-7b2aa5eedb2c0b3d6902befc-1",
    ]


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
@pytest.mark.slow
def test_a_calls_usage_and_its_components_meet_in_any_order(either_store, home, order, apart):
    created = {"customer": "a", "system_tokens": 7, "input_room": 99, "passage_coverage": 0.5}
    lines = [{"customer": "a"}, created, {"customer": "poller", "input_tokens": 10, "output_tokens": 5}]
    for place in order:
        inbox.Writer(home).append({"id": f"resp_{1:024}", "model": "gpt-4o", **lines[place]})
        if apart:
            stored("id")
    assert stored("customer, system_tokens, input_room, passage_coverage, output_tokens") == [("a", 7, 99, 0.5, 5)]


def test_a_placeholder_is_no_id_in_a_log_or_when_recording(take):
    for _ in range(2):
        pg.UsageLog().record(None, {"prompt_tokens": 1}, id="unknown")
    take([{"id": "unknown", "usage": {"prompt_tokens": 2}, "request": REQUEST}] * 2)
    assert sizes() == [1, 1, 2, 2]


@pytest.mark.slow
def test_row_numbers_neither_join_nor_part_requests(take):
    take(sheet("1,2026-03-02,gpt-4o,a,1,1", "2,2026-03-02,gpt-4o,a,2,1"))
    take(sheet("1,2026-03-02,gpt-4o,b,3,1", "2,2026-03-02,gpt-4o,a,1,1"))
    assert sizes() == [1, 2, 3]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.slow
def test_a_sheet_saved_again_without_its_seconds_is_asked_about(take, home, together):
    exact = sheet(",2026-03-22 10:00:17,o3,a,1,1", ",2026-03-22 10:00:40,o3,a,1,1", ",2026-03-22 10:01:05,o3,a,2,1")
    rounded = sheet(*[",3/22/2026 10:00,o3,a,1,1"] * 3, ",2026-03-22 10:01:06,o3,a,2,1")
    files = {"a": exact, "b": rounded} if together else exact
    if not together:
        take(rounded)
    assert take(files).choices == ("replace", "label")
    assert (len(sizes()), len(importing.past_imports(home))) == ((0, 0) if together else (4, 1))
    take(files, Answers(replace=True))
    assert sizes() == [1, 1, 1, 2, 2]


def calls_named(name, minute=0):
    """Three calls, of which two have the same usage, with ids after this pattern."""
    return [
        {
            "id": name and name.format(number),
            "model": "claude-sonnet-4-5",
            "time": f"2026-03-22T10:{minute + number:02}:07Z",
            "request": {"messages": []},
            "usage": {"input_tokens": size, "output_tokens": 9},
        }
        for number, size in enumerate((100, 100, 200))
    ]


RESPONSE_ID, REQUEST_ID, SPAN_ID = "msg_{:024}", "req_011CXk4Tq7{:014}", "a" * 32 + "-{:016}"


@pytest.mark.parametrize("name", [REQUEST_ID, SPAN_ID, "chatcmpl-{:024}", None])
@pytest.mark.slow
def test_the_logs_calls_under_another_kind_of_id_are_asked_about(take, home, name):
    take(calls_named(name, minute=2))
    assert take(calls_named(RESPONSE_ID)).choices == ("replace", "label")
    for _ in range(2):
        again = take(calls_named(RESPONSE_ID), Answers(replace=True))
        assert (again.added, sizes()) == (0, [100, 100, 200])
    importing.undo(home, 1)
    assert sizes() == [100, 100, 200]


@pytest.mark.parametrize(("name", "minute"), [("msg_1{:023}", 0), (REQUEST_ID, 40)])
@pytest.mark.slow
def test_equal_usage_under_the_same_kind_of_id_or_much_later_is_other_calls(take, name, minute):
    take(calls_named(name, minute))
    assert take(calls_named(RESPONSE_ID)).added == 3


@pytest.mark.parametrize(
    ("row", "is_doubtful"),
    [("01,gpt-4o,a", True), ("01,gpt-4o,", True), ("01,gpt-4o,b", False), ("01,o3,a", False), ("02,gpt-4o,a", False)],
)
@pytest.mark.slow
def test_rows_without_ids_for_a_day_that_the_log_covers_are_pointed_out(take, row, is_doubtful):
    take(sheet(",2026-03-01,gpt-4o,a,1,1"))
    report = take({"b.csv": sheet(f",2026-03-{row},2,1")}, Answers(add=False))
    assert sizes() == ([1] if is_doubtful else [1, 2])
    if is_doubtful:
        assert report.overlap.startswith("b.csv has new rows for gpt-4o on 2026-03-01, which import 1 (usage) covers")
        assert (take({"b.csv": sheet(f",2026-03-{row},2,1")}).overlap, sizes()) == (report.overlap, [1, 2])


@pytest.mark.slow
def test_undo_keeps_the_rows_that_another_import_or_the_recorder_holds(take, home):
    first = take({"sheet": sheet(",2026-03-01,o3,a,1,1", ",2026-03-01,o3,a,2,1"), "log": [completion()]})
    second = take(sheet(",2026-03-01,o3,a,2,1", ",2026-03-02,o3,a,3,1"))
    pg.UsageLog().record(None, completion())
    assert importing.undo(home, first.id).describe(is_done=True).endswith("Kept 2 rows that also came from elsewhere.")
    assert stored("input_tokens, import_id") == [(2, second.id), (3, second.id), (1000, None)]
    assert importing.undo(home, second.id).removed == 2


@pytest.mark.slow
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
