"""Sheets that hold sums, repeats or odd cells, each imported into an empty log."""

import pytest
from pytest import approx

from promptgauge import importing
from tests.support.exchanges import stored


@pytest.mark.parametrize(
    ("name", "figures", "right"),
    [
        ("subtotals.csv", "sum(cost_usd)", [(approx(11.02, abs=0.005),)]),
        ("summary-below.xlsx", "sum(cost_usd)", [(approx(0.52),)]),
        ("filtered-tab.xlsx", "sum(cost_usd)", [(approx(12.15, abs=0.005),)]),
        ("pivot.xlsx", "sum(cost_usd) FILTER (customer = 'Acme'), sum(cost_usd)", [(approx(20.6), approx(47.1))]),
        ("cost-cells.csv", "count(*)", [(11,)]),
        ("stray-cell.xlsx", "count(*)", [(20,)]),
    ],
)
def test_sums_repeats_and_odd_cells_change_no_bill(shared, home, name, figures, right):
    report = importing.import_sources(home, importing.find_files([shared / "cases/open/sheets" / name]))
    assert (report.files[0].error, report.bad_rows) == (None, [])
    assert stored(figures) == right
