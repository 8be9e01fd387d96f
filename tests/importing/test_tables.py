import io
from datetime import datetime

import pandas as pd
import pytest
from pytest import approx

from tests.support.exchanges import stored

CLEAN = """\
Date,Model,Customer,Input tokens,Cached tokens,Output tokens,Cost
2026-09-01 09:15,gpt-4o,Müller,12000,2048,350,0.031
2026-09-13 23:05,claude-sonnet-4-5,"Smith, Jones",150000,0,1200,1234.5
"""
FACTS = "time, model_id, customer, input_tokens, cache_read_tokens, output_tokens, logged_cost_usd"
ROWS = [
    (datetime(2026, 9, 1, 9, 15), "gpt-4o", "Müller", 12_000, 2048, 350, 0.031),
    (datetime(2026, 9, 13, 23, 5), "claude-sonnet-4-5", "Smith, Jones", 150_000, 0, 1200, 1234.5),
]
FRAME = pd.read_csv(io.StringIO(CLEAN), parse_dates=["Date"])


def dated(first, second):
    return CLEAN.replace("2026-09-01 09:15", first).replace("2026-09-13 23:05", second)


SAVED = {
    "German": """\
Datum;Modell;Kunde;Input Tokens;Cached Tokens;Output Tokens;Cost
01.09.2026 09:15;gpt-4o;Müller;12.000;2.048;350;0,031
13.09.2026 23:05;claude-sonnet-4-5;Smith, Jones;150.000;0;1.200;1.234,50
""",
    "formatted numbers": """\
timestamp,model,customer,prompt_tokens,cachedTokens,completion_tokens,Cost (USD)
2026-09-01T09:15:00Z,gpt-4o,Müller,"12,000","2,048",350.0,$０.０３１
2026-09-14T01:05:00+02:00,claude-sonnet-4-5,"Smith, Jones",1.5E+5,0,1\u202f200,"$1,234.50"
""",
    "title, blank rows and total": "Usage report,,\nSeptember 2026\n\n"
    + CLEAN.replace("\n", "\n,,,,,,\n")
    + "Total,,,162000,2048,1550,1234.531\n",
    "letter case": CLEAN.replace("Input tokens", " INPUT TOKENS ").replace("gpt-4o", "GPT-4o"),
    "separator line": "sep=,\n" + CLEAN,
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "month first": dated("9/1/26 9:15 AM", "9/13/26 11:05 PM"),
    "day first": dated("01/09/2026 09:15", "13/09/2026 23:05"),
    "month names": dated("1-Sep-2026 09:15", '"September 13, 2026 at 11:05 pm"'),
    "serial days": dated("46266.38541667", "46278.96180556"),
    "Unix time": dated("1788254100", "1789340700000"),
    "time apart": dated("2026-09-01,09:15", "2026-09-13,23:05").replace("Date", "Date,Time"),
    "Parquet": FRAME.to_parquet(),
    "JSON Lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.slow
def test_a_table_saved_another_way_gives_the_same_rows(take, form):
    assert take(SAVED[form]).bad_rows == []
    assert stored(FACTS) == ROWS
    assert take(CLEAN).repeated == 2


@pytest.mark.parametrize(
    ("cells", "cure", "answer", "row"),
    [
        ("01/02/2026;500", "--dates", {"dates": "day-first"}, (datetime(2026, 2, 1), 500)),
        ("01/02/2026;500", "--dates", {"dates": "month-first"}, (datetime(2026, 1, 2), 500)),
        ("2026-02-01;5.000", "--decimal", {"decimal": "comma"}, (datetime(2026, 2, 1), 5000)),
        ("2026-02-01;5.000", "--decimal", {"decimal": "point"}, (datetime(2026, 2, 1), 5)),
    ],
)
def test_what_could_mean_two_things_is_asked_and_not_guessed(take, cells, cure, answer, row):
    table = f"date;input tokens\n{cells}\n"
    error = take(table).files[0].error
    assert error.startswith("Line 2: ")
    assert cure in error
    take(table, **answer)
    assert stored("time, input_tokens") == [row]


def test_a_date_far_down_settles_the_order(take):
    take("date,input tokens\n" + "01/02/2026,5\n" * 1500 + "13/02/2026,5\n")
    assert stored("min(time), count(*)") == [(datetime(2026, 2, 1), 1501)]


def test_bad_rows_have_their_line_and_reason_and_the_rest_go_in(take):
    lines = [
        b"date,model,customer,input tokens,output tokens",
        b'2026-09-01,gpt-4o,"two\nlines",1,1',
        b"2026-09-01,gpt-4o,a,many,1",
        b"2026-09-01,gpt-4o,a,-5,1",
        b"2026-09-31,gpt-4o,a,5,1",
        b"2026-09-01,gpt-4o,Smith, Jones,5,1",
        b"2026-09-01,gpt-4o",
        b"2026-09-01,gpt-4o,a,,",
        b"2026-09-01,gpt-4o,M\xfcller,5,1",
        b'2026-09-01,gpt-4o,"open,5,1',
        *[b"2026-09-01,gpt-4o,a,2,1"] * 3,
    ]
    report = take(b"\n".join(lines))
    reasons = ["whole number", "whole number", "a date", "6 cells", "only 2", "no input or output", "not closed"]
    assert [row.line for row in report.bad_rows] == [4, 5, 6, 7, 8, 9, 11]
    assert [part for part, row in zip(reasons, report.bad_rows, strict=True) if part not in row.reason] == []
    assert stored("input_tokens") == [(1,), (2,), (2,), (2,), (5,)]


def test_a_quote_left_open_in_the_first_row_costs_only_that_row(take):
    report = take('model,input tokens\n"gpt-4o,5\n' + "gpt-4o,5\n" * 300)
    assert (report.added, report.bad) == (300, 1)


def test_columns_are_corrected_by_name(take):
    table = "Account,Who,Sent,Received\nx,Acme,1000,100\n"
    assert "among: Account, Who, Sent, Received" in take(table).files[0].error
    assert "no column “Sen”" in take(table, columns={"input_tokens": "Sen"}).files[0].error
    take(table, columns={"input_tokens": "sent", "output_tokens": "Received", "customer": "Who"}, fill={"model": "o3"})
    assert stored("customer, model, input_tokens, output_tokens") == [("Acme", "o3", 1000, 100)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "table",
    [
        "input tokens,cached tokens\n1000,400\n",
        "input_tokens,cache_read_input_tokens\n600,400\n",
        "uncached input tokens,cache read tokens,cache write 5m\n500,400,100\n",
        "input tokens,cached tokens\n100,900\n",
        [{"when": "x", "usage": {"input_tokens": 600, "cache_read_input_tokens": 400}}],
    ],
)
def test_the_input_includes_the_cache_once(take, table):
    take(table)
    assert stored("input_tokens") == [(1000,)]


def test_daily_totals_are_not_priced_as_one_long_request(take):
    take("date,model,requests,input tokens,output tokens\n2026-09-01,gpt-5.4,100,1000000,0\n")
    assert stored("requests, context_limit, cost_usd") == [(100, None, approx(2.5))]


def test_an_empty_cell_is_unknown_and_not_zero(take):
    take("model,input tokens,cached tokens,output tokens\ngpt-4o,5,n/a,\n")
    assert stored("cache_read_tokens, output_tokens, unreported") == [(None, None, True)]


@pytest.mark.slow
@pytest.mark.parametrize(("may", "june"), [("2026-05-01", "2026-06-01"), ("", "")], ids=["dated", "undated"])
def test_row_numbers_that_start_again_next_month_are_new_requests(take, may, june):
    for day, tokens in ((may, 5), (june, 6), (june, 6)):
        take(f"id,date,model,input tokens\n1,{day},gpt-4o,{tokens}\n")
    assert stored("input_tokens") == [(5,), (6,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"model,input tokens\n", "a header and no rows"),
        (b"PK\x03\x04" + bytes(100), "save the sheet as CSV"),
        (b"PAR1" + bytes(100), "cannot be read"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a table"),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_the_others_go_in(take, content, cause):
    report = take({"bad": content, "good": CLEAN})
    assert cause in report.files[0].error
    assert report.added == 2
