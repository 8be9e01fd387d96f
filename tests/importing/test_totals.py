"""Sheets whose rows are totals, and the rows that total a sheet."""

from datetime import datetime
from pathlib import Path

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge import importing
from tests.cli.conftest import run  # noqa: F401
from tests.support.exchanges import stored


def days(*requests):
    rows = [f"2026-03-{day:02},gpt-4o,{count},{count * 1000}\n" for day, count in enumerate(requests, 1)]
    return "date,model,requests,input tokens\n" + "".join(rows)


def requests():
    return [count for _, count in stored("time, requests")]


def table_of(text):
    return importing.Reading(importing.uploaded("sheet", text.encode())).table


@pytest.mark.slow
def test_a_later_total_replaces_the_earlier_until_it_is_undone(take, home):
    take(days(100, 1))
    second = take(days(100, 70, 10))
    assert second.summary == "Added 2 rows; 1 earlier total replaced; 1 repeated or already in the log."
    third = take(days(100, 90, 10, 5))
    again = take(days(100, 1))
    assert (again.summary, again.choices) == ("Added 0 rows; 2 repeated or already in the log.", ())
    importing.undo(home, second.id)
    assert requests() == [100, 90, 10, 5]
    importing.undo(home, third.id)
    assert requests() == [100, 1]


def test_totals_with_other_labels_or_in_one_file_stand_side_by_side(take):
    header = "date,model,api key,purpose,requests,input tokens\n"
    take(header + "2026-03-01,o3,shop,x,2,200\n2026-03-01,o3,shop,y,3,300\n")
    take(header + "2026-03-01,o3,lab,x,4,400\n")
    take(header + "2026-03-01,o3,shop,x,2,200\n2026-03-01,o3,shop,y,5,500\n")
    assert stored("requests, labels['api_key']") == [(2, "shop"), (4, "lab"), (5, "shop")]


def test_a_folder_of_successive_downloads_keeps_the_last_and_imports_again(take):
    files = {"usage (1).csv": days(100, 10), "usage.csv": days(40)}
    take(files)
    assert take(files).summary == "Added 0 rows; 3 repeated or already in the log."
    assert requests() == [100, 10]


@pytest.mark.slow
@pytest.mark.parametrize("together", [False, True])
def test_two_accounts_totals_are_asked_about_and_then_labelled_or_replaced(run, tmp_path, together):  # noqa: F811
    eu, us = (str(tmp_path / name) for name in ("eu.csv", "us.csv"))
    Path(eu).write_text(days(10, 10))
    Path(us).write_text(days(30, 30, 30))
    for files in [[eu, us]] if together else [[eu], [us]]:
        status, _, said = run("usage", "import", *files)
    assert (status, "--replace" in said, "--label" in said) == (2, True, True)
    assert requests() == ([] if together else [10, 10])
    assert run("usage", "import", eu)[0] == run("usage", "import", us, "--label", "account=us")[0] == 0
    assert sum(requests()) == 110
    Path(us).write_text(days(20, 30, 30))
    assert run("usage", "import", us, "--label", "account=us")[0] == 2
    assert run("usage", "import", us, "--label", "account=us", "--replace")[0] == 0
    assert sum(requests()) == 100
    assert run("usage", "import", us, "--label", "account")[0] == 2


@pytest.mark.parametrize("other", [(100, 20), (100, 70, 5), (100, 90, 20, 5), (200, 200, 200), (100, 70, 9, 9)])
@pytest.mark.slow
def test_an_older_or_another_export_changes_nothing(take, other):
    take(days(100, 70, 10))
    assert (take(days(*other)).choices, requests()) == (("replace", "label"), [100, 70, 10])


@pytest.mark.slow
def test_totals_that_are_broken_down_in_another_way_replace_only_when_told(either_store, take, home):
    take(days(5, 7))
    by_customer = "date,model,customer,requests,input tokens\n2026-03-01,gpt-4o,a,2,2000\n2026-03-01,gpt-4o,b,3,3000\n"
    assert take(by_customer).choices == ("replace", "label")
    report = take(by_customer, importing.Answers(replace=True))
    assert (report.summary, requests()) == ("Added 2 rows; 1 earlier total replaced.", [2, 3, 7])
    assert importing.undo(home, report.id)[::2] == (2, 1)
    assert requests() == [5, 7]


@pytest.mark.parametrize(("period", "is_refused"), [("2026-03-05", True), ("2026-03", True), ("2026-03-06", False)])
def test_totals_are_not_added_on_top_of_their_calls(take, period, is_refused):
    pg.UsageLog().record(None, {"prompt_tokens": 9}, model="gpt-4o-2024-08-06", time="2026-03-05T10:00:00")
    report = take(f"date,model,requests,input tokens\n{period},gpt-4o,4,4000\n")
    assert ("usage reconcile" in (report.overlap or ""), sum(requests())) == (is_refused, 1 if is_refused else 5)


def test_a_months_totals_are_priced_at_its_ordinary_rates(take):
    take('Month,Model,Input Tokens,Output Tokens\nNov-25,gemini-2.5-pro,"900,000",0\n')
    assert stored("time, requests, cost_usd") == [(datetime(2025, 11, 1), None, approx(0.9 * 1.25))]


@pytest.mark.parametrize(("answer", "usd"), [("totals", 1.25), ("requests", 2.5)])
def test_a_row_that_could_be_either_is_asked_about_once(take, answer, usd):
    sheet = "date,model,input tokens\n2026-03-01,gemini-2.5-pro,1000000\n"
    assert "--rows totals or --rows requests" in take(sheet).files[0].error
    take(sheet, rows=answer)
    assert stored("cost_usd") == [(approx(usd),)]
    assert take(sheet).repeated == 1


@pytest.mark.parametrize(
    ("sheet", "are_totals"),
    [
        ("date,input tokens\n2026-03,900000\n2026-04,5\n", True),
        ("model,Sum of input tokens\no3,900000\n", True),
        ("date,model,input tokens\n2026-03-01,gpt-4o,900000\n", True),
        ("time,input tokens\n2026-03-01 10:00,900000\n2026-03-01 10:01,5\n2026-03-01 10:02,9000000\n", False),
        ("date,model,input tokens\n" + "2026-03-01,gpt-5.4,300000\n" * 4, False),
        ("date,requests,input tokens\n2026-03-01,1,900000\n", False),
    ],
)
def test_what_the_rows_are_is_recognised(sheet, are_totals):
    table = table_of(sheet)
    assert (table.holds_totals, table.questions()) == (are_totals, {})


@pytest.mark.parametrize(
    ("sheet", "sizes"),
    [
        ("customer,date,input tokens\nTotal,2026-03-01,1\nGroupe Total,2026-03-01,2\nTotal,,3\n", [1, 2]),
        ("customer,input tokens\nAcme,5\nTotal,2\nGrand total,7\n", [5, 2]),
        ("date,input tokens\n2026-03-01,1\n2026-03-02,2\n,3\n", [1, 2]),
        ("date,input tokens\n2026-03-01,1\n2026-03-02,2\n,4\n", [1, 2, 4]),
        ("customer,input tokens\nA,1\nA,2\nA Total,3\nB,4\nB Total,4\nTotal,7\n", [1, 2, 4]),
        ("input tokens,output tokens\n1,1\n1,1\n2,2\n", [1, 1, 2]),
    ],
)
def test_a_row_is_left_out_as_a_total_only_if_it_is_one(sheet, sizes):
    assert [row["input_tokens"] for row in table_of(sheet).preview(10)] == sizes
