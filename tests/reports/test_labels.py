import pytest

import promptgauge as pg
from tests.support.usage_rows import daily, log_of, parts

ODD = "it's $a) FROM selected --"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    rows = [
        *daily("2026-03-30", 3, customer="a", run="r1", labels={"release": "1", "requests": "x"}, **parts(system=5)),
        *daily("2026-04-01", 1, customer="b", run="r2", labels={"release": "2", ODD: ODD}, cache_read_tokens=200_000),
        *daily("2026-04-01", 1, customer="b"),
    ]
    return log_of(rows, tmp_path_factory.mktemp("labels"))


def test_two_groupings_give_a_row_for_each_pair(log):
    assert [(row["customer"], row["month"], row["cost_usd"]) for row in log.cost(by=["customer", "month"])] == [
        ("a", "2026-03", 2),
        ("b", "2026-04", 1.75),
        ("a", "2026-04", 1),
    ]


@pytest.mark.parametrize("report", ["cost", "shares", "risk"])
def test_every_report_groups_and_filters_by_run_and_free_labels(log, report):
    def requests(key, **options):
        return {row[key]: row["requests"] for row in getattr(log, report)(by=[key], **options)}

    assert requests("release") == {"1": 3, "2": 1, None: 1}
    assert requests("run", labels={"release": ["2", "3"]}) == {"r2": 1}
    assert requests(ODD, labels={ODD: ODD}, run="r2") == {ODD: 1}
    assert requests("labels.requests", run=["r1"]) == {"x": 3}
    with pytest.raises(pg.InputError, match=r"labels\.requests"):
        requests("requests")


def test_a_misspelt_grouping_lists_the_logs_labels(log):
    with pytest.raises(pg.InputError, match=r"month, .*release"):
        log.cost(by="relase")


def test_a_run_costs_the_sum_of_its_requests_and_the_cache_hit_rate_is_of_all_input(log):
    (row,) = log.cost()
    assert (row["runs"], row["per_run_mean_usd"], row["per_run_p95_usd"]) == pytest.approx((2, 1.875, 2.8875))
    assert row["cache_hit_rate"] == 0.2
    assert log.cost(customer="a")[0]["cache_hit_rate"] is None


def test_an_export_takes_the_same_filters(log, tmp_path):
    assert [file.parent.name for file in log.export(tmp_path, labels={"release": "2"})] == ["month=2026-04"]
