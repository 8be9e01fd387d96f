"""A sum is not a call, wherever a sheet puts it and whatever it is called."""

import io
import random

import openpyxl
import pytest

import promptgauge as pg
from promptgauge.logs.files import ReadOptions, uploaded
from promptgauge.logs.reading import Reading

HEADER = ["Customer", "Model", "Input tokens", "Output tokens"]


def read(content, *names, **options):
    if isinstance(content, list):
        content = "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in content).encode()
    reading = Reading(uploaded("sheet", content, ReadOptions(**options)))
    rows = [tuple(map(each.stated.get, names or ("input_tokens",))) for each in reading.exchanges()]
    assert reading.report.bad_rows == []
    return rows, reading.report


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def summed(rows):
    return [sum(row[2] for row in rows), sum(row[3] for row in rows)]


@pytest.mark.parametrize("seed", range(60))
def test_subtotals_totals_and_summaries_leave_the_rows_alone(seed):
    chance = random.Random(seed)
    word = chance.choice(["Total", "Zwischensumme", "合計", "Yhteensä", "Everything", None])
    models = ["gpt-4o", "gpt-4o-mini", "o3", "gpt-4.1"]
    groups = {
        name: [
            [name, model, chance.randint(1000, 40_000), chance.randint(100, 999)]
            for model in chance.sample(models, chance.randint(2, 4))
        ]
        for name in ("Acme", "Globex", "Initech")
    }
    data = [row for rows in groups.values() for row in rows]
    place, sheet = chance.choice(["above", "below", None]), []
    for name, rows in groups.items():
        subtotal = [[*chance.choice([(name, word), (word, None), (f"{name} Total", None)]), *summed(rows)]]
        sheet += {"above": subtotal + rows, "below": rows + subtotal, None: rows}[place]
    total = [[word, None, *summed(data)]]
    by_model = [
        [None, model, *summed(rows)] for model in models if len(rows := [row for row in data if row[1] == model]) > 1
    ]
    sheet = chance.choice(
        [sheet, total + sheet, sheet + total, [*sheet, ["Summary by model", None, None, None], *by_model]]
    )
    rows, report = read([HEADER, *sheet], "customer", "model", "input_tokens", "output_tokens")
    assert rows == list(map(tuple, data))
    assert report.left_out == len(sheet) - len(data)


def test_a_total_is_found_below_more_rows_than_the_sample_has():
    data = [["Acme", "gpt-4o", 1000 + 7 * number, 10] for number in range(1500)]
    assert len(read([HEADER, *data, [None, "gpt-4o", *summed(data)]])[0]) == 1500


@pytest.mark.parametrize("column", ["2026-03-01 10:0{}", "2026-03-0{}", "chatcmpl-0123456789abcdef{}"])
def test_a_row_with_its_own_time_or_id_is_never_a_sum(column):
    figures = [(1234, 56), (2345, 67), (3579, 123)]
    heading = "id" if "chat" in column else "date"
    sheet = [[heading, *HEADER[2:]], *([column.format(n), *each] for n, each in enumerate(figures, 1))]
    assert len(read(sheet)[0]) == 3


def test_a_customer_whose_round_figures_happen_to_add_up_stays_and_is_pointed_out():
    rows, report = read([HEADER, *([name, "gpt-4o", 1000 * n, 100 * n] for n, name in enumerate("ABC", 1))])
    assert rows == [(1000,), (2000,), (3000,)]
    assert "1 row has exactly the tokens of two beside it, and is counted. Remove it if it is a total." in report.notes


SUMS = ["Sum of Input tokens", "Sum of Output tokens"]
PIVOTS = {
    "tabular": [
        ["Customer", "Model", *SUMS],
        ["Acme", "gpt-4o", 40, 1],
        [None, "o3", 20, 2],
        ["Acme Total", None, 60, 3],
        ["Globex", "o3", 80, 4],
        ["Globex Total", None, 80, 4],
        ["Grand Total", None, 140, 7],
    ],
    "without subtotals": [
        ["Customer", "Model", *SUMS],
        ["Acme", "gpt-4o", 40, 1],
        [None, "o3", 20, 2],
        ["Globex", "o3", 80, 4],
    ],
    "outline": [
        ["Customer", "Model", *SUMS],
        ["Acme", None, 60, 3],
        [None, "gpt-4o", 40, 1],
        [None, "o3", 20, 2],
        ["Globex", None, 80, 4],
        [None, "o3", 80, 4],
        ["Grand Total", None, 140, 7],
    ],
    "compact": [
        ["Row Labels", *SUMS],
        ["Acme", 60, 3],
        ["gpt-4o", 40, 1],
        ["o3", 20, 2],
        ["Globex", 80, 4],
        ["o3", 80, 4],
        ["Grand Total", 140, 7],
    ],
}


@pytest.mark.parametrize("layout", PIVOTS)
def test_a_pivot_table_gives_each_row_its_group(layout):
    rows, _ = read(saved(workbook(Pivot=PIVOTS[layout])), "customer", "labels", "model", "input_tokens")
    named = [(customer or labels["group"], *rest) for customer, labels, *rest in rows]
    assert named == [("Acme", "gpt-4o", 40), ("Acme", "o3", 20), ("Globex", "o3", 80)]


def test_a_blank_label_in_an_ordinary_sheet_is_not_filled():
    sheet = [HEADER, ["Acme", "gpt-4o", 40, 1], [None, "o3", 20, 2], ["Total", None, 60, 3]]
    assert read(sheet, "customer")[0] == [("Acme",), (None,)]


@pytest.mark.parametrize("cell", ["<$0.01", "#VALUE!", "free"])
def test_an_odd_stated_cost_does_not_void_its_row(cell):
    sheet = [[*HEADER, "Cost"], ["A", "o3", 7, 1, 0.5], ["B", "o3", 9, 1, cell], ["C", "o3", 5, 1, 0.25]]
    rows, report = read(sheet, "logged_cost_usd")
    assert rows == [(0.5,), (None,), (0.25,)]
    assert "Left blank 1 cell of “Cost” that could not be read." in report.notes


def test_a_filtered_sheet_is_passed_over_and_other_repeats_are_asked_about():
    header, data = ["Date", "Input tokens"], [[f"2026-03-0{day}", 100 * day + 1] for day in range(1, 6)]
    rows, report = read(saved(workbook(Some=[header, *data[1:3]], All=[header, *data])))
    assert len(rows) == 5 and "Sheets not read: Some." in report.notes
    overlapping = saved(workbook(First=[header, *data[:4]], Second=[header, *data[2:]]))
    with pytest.raises(pg.InputError, match=r"“Second” repeats 2 rows of “First”.*--sheet"):
        read(overlapping)
    assert len(read(overlapping, sheet="Second")[0]) == 3


@pytest.mark.parametrize("cell", ["AO1048576", "XFD1048576"])
def test_a_note_in_a_far_corner_costs_nothing(cell):
    book = workbook(Usage=[HEADER, ["A", "o3", 7, 1], ["B", "o3", 9, 1]])
    book.active[cell] = "note"
    reading = Reading(uploaded("sheet", saved(book)))
    assert [each.stated["input_tokens"] for each in reading.exchanges()] == [7, 9]
    assert (reading.report.bad, reading.file.workbook.size) == (0, 5)
