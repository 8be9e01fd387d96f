from operator import itemgetter

import pytest

from promptgauge.reports.risk import coverage_report, fullest, risk_report
from promptgauge.reports.selection import select
from tests.support.usage_rows import log_of

LIMITS = {"context_limit": 1200, "input_room": 1000}
ROWS = [
    {"input_tokens": 100, "dropped_passages": 0, **LIMITS},
    {"input_tokens": 900, "estimated_tokens": 500, "dropped_passages": 2, **LIMITS},
    {"input_tokens": 1000, "dropped_passages": 4, **LIMITS},
    {"status": "error", "error_kind": "context", "rejected_tokens": 1500, **LIMITS},
    {"status": "error", "error_kind": "rate", "estimated_tokens": 500, **LIMITS},
    {"model": "mystery", "input_tokens": 10**6},
]


def test_risk_counts_full_rejected_and_trimmed_requests():
    assert log_of(ROWS).risk() == [
        pytest.approx(
            {
                "requests": 6,
                "with_limit": 5,
                "fullness_mean": 0.8,
                "fullness_p95": 1.4,
                "fullness_max": 1.5,
                "near_limit": 3,
                "rejected": 1,
                "rate_limited": 1,
                "fitted": 3,
                "trimmed": 2,
                "dropped_passages": 6,
                "dropped_mean": 3,
                "coverage_mean": None,
                "coverage_min": None,
            }
        )
    ]


def test_a_request_that_just_fits_is_not_drawn_as_over():
    with select(log_of(ROWS).home, {}) as selection:
        assert list(risk_report(selection).chart.series[0].points.values()) == [0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 1]
        assert [row["tokens"] for row in fullest(selection, 2).rows] == [1500, 1000]


def test_a_reserve_that_takes_the_whole_window_is_over_the_limit():
    (row,) = log_of([{"estimated_tokens": 10, "context_limit": 100, "input_room": 0}]).risk()
    assert row["fullness_max"] == pytest.approx(1.1)


def test_a_shortened_passage_counts_as_trimmed_and_coverage_has_its_mean_and_worst():
    sent = [("a.pdf", 1.0), ("a.pdf", 0.5), ("b.pdf", 0.2), ("c.pdf", 1.0)]
    log = log_of({"document": name, "passage_coverage": share, "dropped_passages": 0} for name, share in sent)
    figures = itemgetter("fitted", "trimmed", "coverage_mean", "coverage_min")
    assert figures(log.risk()[0]) == pytest.approx((4, 2, 0.675, 0.2))
    assert list(map(figures, log.risk(by="document"))) == [(1, 1, 0.2, 0.2), (2, 1, 0.75, 0.5), (1, 0, 1, 1)]
    with select(log.home, {}) as selection:
        assert [row["document"] for row in coverage_report(selection, "document", 5).table.rows] == ["b.pdf", "a.pdf"]
        assert "is 67.5% on average and 20.0% at worst" in " ".join(risk_report(selection).details)
