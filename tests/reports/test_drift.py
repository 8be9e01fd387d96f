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
