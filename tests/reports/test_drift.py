import random
from datetime import datetime, timedelta

import pytest

import promptgauge as pg
from promptgauge.reports.drift import drift, drift_report
from promptgauge.reports.selection import select
from tests.support.usage_rows import log_of

START = datetime(2026, 3, 1, 12)


def traffic(feature, *, drift=0.0, from_day=20, a_day=8, column="estimated_tokens"):
    """Thirty days of noisy estimates. From one day on, the provider counts `drift` more."""
    chance = random.Random(feature)
    for day in range(30):
        for _ in range(a_day):
            estimate = chance.randrange(500, 9000)
            actual = round(estimate * (1 + drift * (day >= from_day) + chance.gauss(0, 0.015)))
            when = START + timedelta(days=day)
            yield {"time": when, "model": "gpt-4o", "feature": feature, column: estimate, "input_tokens": actual}


def alerts(log, **options):
    return [row for row in log.drift(**options) if row["alert"]]


def headline(log):
    with select(log.home, {}) as selection:
        return drift_report(drift(selection)).headline


def test_a_planted_drift_of_8_percent_says_since_when_and_where():
    log = log_of([*traffic("chat"), *traffic("search", drift=0.08)])
    (alert,) = alerts(log)
    assert (alert["model"], alert["feature"], alert["since"]) == ("gpt-4o", "search", "2026-03-21")
    assert alert["error"] == pytest.approx(1 / 1.08 - 1, abs=0.005)
    assert "gpt-4o in search has run low since 2026-03-21" in headline(log)
    assert not alerts(log, threshold=0.1)
    assert not alerts(log, days=30)
    assert not alerts(log, until="2026-03-20")


def test_a_clean_log_and_estimates_that_run_high_do_not_alert():
    report = log_of([*traffic("chat"), *traffic("search", drift=-0.2)]).drift()
    assert [(row["feature"], row["requests"], row["alert"]) for row in report] == [
        ("chat", 56, False),
        ("search", 56, False),
    ]


def test_the_applications_own_estimate_is_watched_too():
    (alert,) = alerts(log_of(traffic("chat", drift=0.08, column="app_estimate")))
    assert alert["estimate"] == "application"


def test_quiet_features_alert_together_but_not_alone():
    log = log_of(row for feature in "abc" for row in traffic(feature, drift=0.08, a_day=1))
    assert [(row["all_features"], row["requests"]) for row in alerts(log)] == [(True, 21)]
    assert not alerts(log, feature="a")


def test_content_that_the_request_does_not_show_is_not_drift():
    assert log_of(row | {"open_range": True} for row in traffic("chat", drift=3)).drift() == []


def test_one_wild_row_does_not_hide_a_drift():
    rows = list(traffic("chat", drift=0.08, a_day=20))
    wild = [rows[-1] | {"input_tokens": 1}, rows[-1] | {"time": datetime(2199, 1, 1)}]
    assert len(alerts(log_of(rows + wild))) == 1


def test_rows_with_no_time_count_from_when_they_were_stored():
    assert len(alerts(log_of([{"model": "gpt-4o", "estimated_tokens": 1000, "input_tokens": 1080}] * 10))) == 1


@pytest.mark.parametrize("options", [{"threshold": 5}, {"threshold": float("nan")}, {"days": 0}])
def test_an_impossible_setting_is_refused(options):
    with pytest.raises(pg.InputError, match="should be"):
        pg.UsageLog().drift(**options)


def rejections(count, day=29, **columns):
    row = {"model": "gpt-4o", "feature": "chat", "status": "error", "error_kind": "context", **columns}
    return [row | {"time": START + timedelta(days=day)}] * count


@pytest.mark.parametrize(
    ("others", "alerted"),
    [
        (rejections(2), []),  # of 212
        (rejections(3), ["chat"]),
        (rejections(3, feature="no estimates"), ["no estimates"]),
        (rejections(30, day=20), []),
        (rejections(30, error_kind="rate"), []),
        (rejections(3) + rejections(1, status="ok", error_kind=None, requests=9000), ["chat"]),
    ],
)
@pytest.mark.slow
def test_more_than_1_percent_of_recent_calls_rejected_is_an_alert(others, alerted):
    log = log_of([{"requests": 1} | row for row in (*traffic("chat", a_day=30), *others)])
    assert [row["feature"] for row in alerts(log)] == alerted
    assert ("rejected as too long in the 7 days to 2026-03-30: 3 of 213" in headline(log)) == bool(alerted)
    assert ("of calls were rejected" in log.summary()[0]["alerts"][0]) == bool(alerted)


def test_the_count_in_a_rejection_is_evidence():
    (row,) = log_of(rejections(10, estimated_tokens=8000, rejected_tokens=10_000)).drift()
    assert (row["requests"], row["error"], row["runs_low"], row["rejected"]) == (10, pytest.approx(-0.2), True, 10)


def test_a_fitted_request_is_judged_on_the_fits_own_count_whatever_the_calibration():
    log, model = pg.UsageLog(), "gemini-2.5-flash"
    requests = [{"model": model, "contents": "What is the time in your city? " * length} for length in range(1, 41)]
    fits = [pg.fit(request) for request in requests]
    counts = [round(1.12 * pg.count(request).total) for request in requests]
    for request, count in zip(requests, counts, strict=True):
        log.record(request, RuntimeError(f"prompt is too long: {count} tokens > 5 maximum"), feature="rejected")
    assert log.calibrate(apply=True)[0]["error_after"] < 0.01
    for fit, count in zip(fits, counts, strict=True):
        log.record(fit, {"usage": {"prompt_tokens": count, "completion_tokens": 1}}, feature="fitted")
    assert log.drift(feature="fitted")[0]["error"] == pytest.approx(1 / 1.12 - 1, abs=0.005)
