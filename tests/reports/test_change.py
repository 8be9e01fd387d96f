import random
from datetime import date, datetime

import pytest

from promptgauge.reports.change import change, describe_causes, describe_change, pieces_named
from promptgauge.reports.selection import select
from promptgauge.reports.trend import describe_jump, jumps, spend_chart
from tests.support.usage_rows import daily, log_of, parts


def report(log, function, *arguments, **filters):
    with select(log.home, filters) as selection:
        return function(selection, *arguments)


@pytest.mark.parametrize(
    ("later", "piece", "usd"),
    [
        ({"per_day": 3}, "requests", 20),
        ({"input_tokens": 600_000}, "prompts", 10),
        ({"output_tokens": 10_000}, "answers", -4),
        ({"output_tokens": 0}, "answers", -5),
        ({"cache_read_tokens": 160_000}, "cache", -2),
        ({"model": "gpt-4o-mini"}, "models", -9.4),
        ({"batch": True}, "prices", -5),
    ],
)
def test_one_cause_gets_the_whole_change(later, piece, usd):
    found = report(log_of(daily("2026-03-01", 10) + daily("2026-03-11", 10, **later)), change)
    assert found["change_usd"] == pytest.approx(usd)
    assert found["pieces"] == pytest.approx(dict.fromkeys(found["pieces"], 0) | {piece: usd})


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_the_pieces_sum_to_the_change_in_any_log(seed):
    chance = random.Random(seed)
    rows = [
        {
            "time": datetime(2026, 3, chance.randint(1, 20)),
            "model": chance.choice(["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-pro", "mystery", None]),
            "feature": chance.choice(["a", "b", "c", "d", None]),
            "input_tokens": (size := chance.choice([0, 5000, 300_000])),
            "cache_read_tokens": chance.choice([None, size // 2]),
            "output_tokens": chance.choice([None, 0, 9000]),
            "web_searches": chance.choice([None, 3]),
            "requests": chance.choice([1, 1, 7]),
        }
        for _ in range(12 + 15 * seed)
    ]
    found = report(log_of(rows), change)
    assert sum(found["pieces"].values()) == pytest.approx(found["change_usd"])
    assert sum(usd for _, usd in pieces_named(found)) == pytest.approx(found["change_usd"], abs=0.011)


def test_a_feature_that_triples_in_mid_month_is_named_with_the_component_that_grew():
    search = {"feature": "search", "output_tokens": 0, "per_day": 2}
    log = log_of(
        daily("2026-03-01", 30, feature="chat")
        + daily("2026-03-01", 15, **search, **parts(system=100_000, passages=100_000))
        + daily("2026-03-16", 15, **search, input_tokens=600_000, **parts(system=100_000, passages=500_000))
    )
    found = report(log, change)
    assert describe_change(found) == "Spend was $60.00 in 16–30 Mar 2026, up $30.00 (100.0%) on 1–15 Mar 2026."
    assert describe_causes(found) == (
        "That is made of longer prompts, mostly passages (+$30.00). The feature that changed most is search (+$30.00)."
    )
    (jump,) = report(log, jumps)
    assert (
        describe_jump(jump)
        == "Since 16 Mar 2026, a request in search has cost 3.0 times as much: $1.50, against $0.500 before."
    )


def test_neither_noise_nor_a_spike_that_is_over_is_a_jump():
    chance = random.Random(1)
    noisy = [row | {"input_tokens": round(chance.lognormvariate(11, 1.2))} for row in daily("2026-03-01", 40, 3)]
    spiked = daily("2026-03-01", 30, 5, feature="b") + daily("2026-03-31", 9, 5, feature="b", output_tokens=500_000)
    assert report(log_of(noisy + spiked + daily("2026-04-09", 1, 5, feature="b")), jumps) == []


def test_one_cheap_request_after_midnight_does_not_end_a_jump():
    dearer = daily("2026-03-16", 15, 9, output_tokens=500_000)
    assert len(report(log_of(daily("2026-03-01", 15, 9) + dearer + daily("2026-03-31", 1)), jumps)) == 1


def test_a_chosen_period_is_set_against_as_many_days_before_it():
    log = log_of(daily("2026-02-20", 60))
    found = report(log, change, since="2026-03-01", until="2026-03-10")
    assert (found["before"]["since"], found["before"]["cost_usd"], found["after"]["cost_usd"]) == ("2026-02-19", 9, 10)
    assert "The log starts on 20 Feb 2026, so the earlier period is incomplete." in describe_causes(found)


def test_a_day_in_progress_is_set_against_as_much_of_an_earlier_one(monkeypatch):
    monkeypatch.setattr("promptgauge.reports.periods.now", lambda: datetime(2026, 3, 14, 9))
    mornings = [row | {"time": row["time"].replace(hour=8)} for row in daily("2026-03-01", 14)]
    wrong_clock = daily("2099-01-01", 1)
    assert report(log_of(mornings + daily("2026-03-01", 13) + wrong_clock), change)["change_usd"] == 0


@pytest.mark.parametrize("rows", [[], daily("2026-03-01", 1), daily("2026-03-01", 9, model="mystery"), [{}]])
def test_a_log_with_nothing_to_compare_has_no_change(rows):
    assert report(log_of(rows or [{}]), change) is None


def test_the_chart_keeps_every_dollar_and_has_the_period_before():
    log = log_of([row for n in range(1, 9) for row in daily("2026-03-01", 4, n, customer=f"c{n}" if n < 8 else None)])
    *bars, before = report(log, spend_chart, "customer").series
    assert [each.title for each in bars] == ["(none)", "c7", "c6", "c5", "c4", "Every other customer"]
    assert sum(sum(each.points.values()) for each in bars) == pytest.approx(log.cost()[0]["cost_usd"])
    assert before.points == {date(2026, 3, 3): 36, date(2026, 3, 4): 36}


def test_days_with_no_requests_are_not_passed_off_as_a_fall():
    whole = daily("2026-03-01", 60)
    assert "check that none are missing" not in describe_causes(report(log_of(whole), change))
    found = report(log_of(daily("2026-05-28", 1)), change)
    assert "requests on 2 days of this period and 30 of the one before" in describe_causes(found)


@pytest.mark.parametrize(
    ("since", "until", "before"),
    [
        ("2026-03-01", "2026-03-31", ("2026-02-01", "2026-02-28", 28)),
        ("2026-04-01", "2026-04-30", ("2026-03-01", "2026-03-31", 31)),  # though the log ends on the 28th
        ("2026-01-01", "2026-02-28", ("2025-11-01", "2025-12-31", 61)),
    ],
)
def test_whole_months_are_set_against_the_months_before(since, until, before):
    found = report(log_of(daily("2025-10-01", 210)), change, since=since, until=until)
    assert tuple(found["before"][name] for name in ("since", "until", "cost_usd")) == before


def test_a_month_in_progress_is_set_against_as_much_of_the_one_before(today):
    found = report(log_of(daily("2026-02-01", 79)), change, since="2026-04-01", until="2026-04-30")
    assert (found["before"]["until"], found["change_usd"]) == ("2026-03-20", 0)


def test_nothing_is_compared_with_an_empty_period():
    log = log_of(daily("2026-01-01", 3) + daily("2026-03-01", 31, feature="new"))
    for filters in ({}, {"feature": "new"}):
        march = {"since": "2026-03-01", "until": "2026-03-31", **filters}
        assert report(log, change, **march) is None
        assert [each.title for each in report(log, spend_chart, "feature", **march).series] == ["new"]
    assert report(log, change, since="2026-02-01", until="2026-02-28") is None
