"""Spreadsheets that once lost or doubled rows, each imported into an empty log."""

import pytest
from pytest import approx

from promptgauge import importing
from tests.support.exchanges import stored


@pytest.fixture
def take(shared, home):
    def take(name):
        report = importing.import_sources(home, importing.find_files([shared / "cases" / f"{name}.csv"]))
        assert (report.files[0].error, report.bad_rows) == (None, [])
        return report

    return take


@pytest.mark.parametrize(
    ("names", "figures", "right"),
    [
        ("sheets/excel-id", "count(*)", (3,)),
        ("sheets/rownum-a sheets/rownum-b", "count(*)", (4,)),
        ("sheets/month-to-date-a sheets/month-to-date-b", "sum(requests)", (210,)),
        ("sheets/resaved-a sheets/resaved-b", "count(*)", (1,)),
        ("sheets/monthly-totals", "sum(cost_usd), min(time)::DATE::VARCHAR", (approx(10.675), "2026-11-01")),
        ("sheets/customer-total", "count(*)", (3,)),
        ("sheets/total-nomodel", "count(*)", (2,)),
        ("sheets/cp1252", "count(*), min(customer)", (2, "Müller")),
        ("usage/cursor-export", "input_tokens", (95_000,)),
        ("usage/tier-fast-console", "service_tier, cost_usd > 0.75 OR cost_note IS NOT NULL", ("fast", True)),
    ],
)
def test_a_sheet_gives_the_right_rows_and_adds_nothing_again(take, names, figures, right):
    for name in names.split():
        take(name)
    assert not any(take(name).has_changes for name in names.split())
    assert stored(figures) == [right]


def test_undoing_the_first_of_two_overlapping_sheets_keeps_the_second_whole(take, home):
    first = take("sheets/undo-overlap-a")
    assert take("sheets/undo-overlap-b").repeated == 1
    importing.undo(home, first.id)
    assert stored("input_tokens") == [(100,), (200,)]


def test_two_accounts_totals_are_asked_about_and_add_up_once_labelled(shared, home):
    eu, us = (
        importing.find_files([shared / "cases" / "open" / "sheets" / f"account-{name}.csv"]) for name in ("eu", "us")
    )
    assert importing.import_sources(home, eu + us).choices == ("replace", "label")
    assert stored("count(*)") == [(0,)]
    importing.import_sources(home, eu)
    importing.import_sources(home, us, answers=importing.Answers(labels={"account": "us"}))
    assert stored("sum(cost_usd)") == [(approx(440),)]
