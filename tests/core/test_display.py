import pytest

from promptgauge.core.display import usd, usd_range, usd_total, usd_with_range
from promptgauge.core.ranges import Range


@pytest.mark.parametrize(
    ("value", "one", "total"),
    [
        (None, "unknown", "unknown"),
        (0, "$0.00", "$0.00"),
        (-0.0, "$0.00", "$0.00"),
        (0.00421, "$0.0042", "$0.0042"),
        (0.1234, "$0.123", "$0.12"),
        (0.99996, "$1.00", "$1.00"),
        (1204.5, "$1,204.50", "$1,204.50"),
        (-3, "-$3.00", "-$3.00"),
        (-0.002, "-$0.0020", "-$0.0020"),
    ],
)
def test_money(value, one, total):
    assert (usd(value), usd_total(value)) == (one, total)


def test_a_range_is_left_out_where_it_reads_as_its_own_figure():
    assert usd_with_range(Range(1.2, 1.1, 1.3)) == "$1.20 ($1.10–$1.30)"
    assert usd_with_range(Range(1.2, 1.199, 1.201)) == "$1.20"
    assert usd_with_range(Range(0.12, 0.118, 0.122), usd_total) == "$0.12"
    assert usd_range(Range(1.2, 1.1, None)) == "$1.10 or more"
