"""Workbooks, encodings, labels and odd rows, as read before anything is stored."""

import io
import json
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

import promptgauge as pg
from promptgauge import importing
from tests.support.exchanges import stored

HEADER = ["Date", "Time", "Model", "Customer", "Input tokens"]


def table_of(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return importing.Reading(importing.uploaded("sheet", content, importing.ReadOptions(**options))).table


def column(content, name, **options):
    return [row.get(name) for row in table_of(content, **options).preview(20)]


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.title = "Summary"
    for row in (["Model", "Input tokens"], ["gpt-4o", 6]):
        book.active.append(row)
    march = book.create_sheet("March")
    march["B3"] = "Usage in March"
    for row in (HEADER, [date(2026, 3, 1), time(9, 15), "gpt-4o", 1042, 1], [], HEADER):
        march.append([None, *row])
    march.append([None, date(2026, 3, 2), time(9, 15), "gpt-4o", "Müller", 2])
    march.append([None, date(2026, 3, 3), time(9, 15), "gpt-4o", None, 3])
    march.merge_cells("E8:E9")
    april = book.create_sheet("April")
    for row in ([None, *HEADER], [None, datetime(2026, 4, 1), None, "o3", "Acme", 4.0]):
        april.append(row)
    return book


def test_a_workbooks_sheets_of_usage_are_read_and_its_summary_is_not(book):
    content = saved(book)
    assert [(row["time"], row["customer"], row["input_tokens"]) for row in table_of(content).preview(9)] == [
        (datetime(2026, 3, 1, 9, 15), "1042", 1),
        (datetime(2026, 3, 2, 9, 15), "Müller", 2),
        (datetime(2026, 3, 3, 9, 15), "Müller", 3),
        (datetime(2026, 4, 1), "Acme", 4),
    ]
    assert list(map(str, importing.uploaded("a", content).workbook.notices)) == [
        "Sheets read: March, April.",
        "Sheets not read: Summary.",
    ]
    assert column(content, "input_tokens", sheet="Summary") == [6]
    with pytest.raises(pg.InputError, match="The sheets are Summary, March, April"):
        table_of(content, sheet="May")


def test_an_opendocument_sheet_is_read():
    def row(*cells):
        return f"<table:table-row>{''.join(f'<table:table-cell {cell}/>' for cell in cells)}</table:table-row>"

    headings = [f'office:value-type="string" office:string-value="{name}"' for name in ("Date", "Input tokens")]
    values = ['office:value-type="date" office:date-value="2026-03-01"', 'office:value-type="float" office:value="5"']
    sheet = f'<table:table table:name="A">{row(*headings)}{row(*values)}</table:table>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")
    assert table_of(file.getvalue()).preview(1) == [{"time": datetime(2026, 3, 1), "input_tokens": 5, "status": "ok"}]


def test_a_sheet_too_large_to_load_is_refused(book):
    for row in range(900, 5000, 900):
        book.active[f"XFD{row}"] = "stray"
    with pytest.raises(pg.InputError, match="50 million cells"):
        table_of(saved(book))


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "Müller"), ("cp1251", "Иванов и партнёры"), ("utf-16-le", "株式会社")]
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(encoding, name):
    assert column(f"customer;input tokens\r\n{name};5\r\n".encode(encoding), "customer") == [name]


def test_a_stray_byte_garbles_no_other_row():
    content = "customer,input tokens\nMüller,1\n".encode() + b"Caf\xe9 Rouge,2\n"
    assert column(content, "customer")[0] == "Müller"


def test_one_row_with_more_cache_than_input_changes_no_other():
    sheet = "input tokens,cached tokens\n1000,400\n100,900\n2000,500\n"
    assert column(sheet, "input_tokens") == [1000, 2000]
    assert "2 of 4 rows" in table_of(sheet + "100,800\n").questions()["cache"]
    assert column(sheet, "input_tokens", cache="apart") == [1400, 1000, 2500]


def test_one_record_with_other_keys_changes_no_other():
    records = [{"date": "2026-03-01", "input": size} for size in (1, 2, 3)]
    records[1] |= {"prompt_tokens": 9, "timestamp": "2020-01-01", "status": "error"}
    content = "\n".join(map(json.dumps, [*records, {"error": {"message": "Overloaded"}}]))
    assert column(content, "input_tokens") == [1, 2, 3]
    assert column(content, "time") == [datetime(2026, 3, 1)] * 3
    assert column(content, "status") == ["ok", "error", "ok"]


def test_one_slip_in_a_decimal_mark_changes_no_other_row():
    sheet = "input tokens;cost\n1;0,5\n2;1.250\n3;0.5\n4;0.25\n"
    assert column(sheet, "logged_cost_usd") == [0.5, 1.25, 0.5, 0.25]


def test_a_run_and_labels_are_kept_but_no_prompt_or_secret():
    sheet = "Run ID,Release,tag:colour,API key,Region,Prompt,Desk,input tokens\nr1,2.10,red,sk-abcdef,US,Hi,4,5\n"
    [row] = table_of(sheet, columns={"labels.seat": "Desk"}).preview(1)
    labels = {"api_key": "…cdef", "colour": "red", "region": "US", "release": "2.10", "seat": "4"}
    assert row == {"input_tokens": 5, "run": "r1", "labels": labels, "status": "ok"}
    assert column(json.dumps({"input_tokens": 5, "labels": {"a": "b"}}), "labels") == [{"a": "b"}]


@pytest.mark.parametrize(
    ("heading", "cell", "tier"),
    [("speed", "fast", "fast"), ("Tier", "Flex", "flex"), ("usage_type", "batch", "batch"), ("Tier", "gold", None)],
)
def test_a_tier_or_speed_is_kept_for_pricing(heading, cell, tier):
    assert column(f"{heading},input tokens\n{cell},5\n", "service_tier") == [tier]


def test_an_input_that_is_split_by_cache_writing_is_summed():
    sheet = "Input (w/ Cache Write),Input (w/o Cache Write),Cache Read,Output Tokens\n10,5,80,1\n"
    assert column(sheet, "input_tokens") == [95]


def test_openrouters_activity_is_priced_at_its_bill(take):
    header = "generation_id,created_at,cost_total,cost_web_search,cost_cache,byok_usage_inference,tokens_prompt,"
    header += "tokens_completion,tokens_reasoning,tokens_cached,model_permaslug,provider_name,variant\n"
    calls = [
        "0.009,,-0.001,0,2000,200,0,1024,openai/gpt-4o,OpenAI,standard",
        "0.0005,,,0.01,2001,200,0,0,openai/gpt-4o,Azure,standard",
        "0,,,0,2002,200,0,0,openai/gpt-oss-120b,Groq,free",
        "0.25,0.02,,0,2003,200,50,0,maker/unheard-of-20260910,Chutes,standard",
    ]
    sheet = header + "".join(f"gen-1788000000-{n:020},2026-09-01 10:00:0{n}.916,{it}\n" for n, it in enumerate(calls))
    take(sheet)
    bills = [0.009, 0.0105, 0, 0.25]
    assert stored("cost_usd, price_source") == [(pytest.approx(usd), "OpenRouter's bill") for usd in sorted(bills)]
    assert sum(run.cost_usd for run in pg.read_runs({"activity.csv": sheet.encode()})) == pytest.approx(sum(bills))


def test_another_sheets_cost_of_nothing_is_no_bill(take):
    take("model,provider,input tokens,output tokens,cost\nopenai/gpt-4o,openrouter,1000,0,0\n")
    assert stored("cost_usd") == [(pytest.approx(0.0025),)]
