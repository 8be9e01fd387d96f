"""Each kind of gap, planted in a generated month, in each shape of export."""

import json
from datetime import timedelta
from operator import attrgetter

import pytest

import promptgauge as pg
from tests.support import bills
from tests.support.bills import COST_EXPORTS, MODELS, USAGE_EXPORTS, usd
from tests.support.usage_rows import daily, log_of

CALLS = {provider: bills.month(provider) for provider in MODELS}
every_export = pytest.mark.parametrize("export", COST_EXPORTS + USAGE_EXPORTS, ids=attrgetter("__name__"))
cost_exports = pytest.mark.parametrize("export", COST_EXPORTS, ids=attrgetter("__name__"))


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Both providers' calls, so that each export has to leave the other's out."""
    return log_of(bills.logged(CALLS["openai"] + CALLS["anthropic"]), tmp_path_factory.mktemp("month"))


@pytest.fixture
def saved(tmp_path):
    def save(*texts):
        files = [tmp_path / f"{len(list(tmp_path.iterdir())) + place}.txt" for place in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text, encoding="utf-8")
        return files

    return save


def calls_of(export):
    return CALLS[export.__name__.partition("_")[0]]


def on(day, calls):
    return [call for call in calls if call["time"].day == day]


def without(calls, others):
    return [call for call in calls if call not in others]


def causes(rows):
    """The pieces of the whole gap, which in each row must sum to its own."""
    for row in rows:
        assert sum(row["pieces"].values()) == pytest.approx(row["billed_usd"] - row["logged_usd"], abs=1e-9)
        assert row["gap_usd"] == pytest.approx(row["billed_usd"] - row["logged_usd"])
    sums = {cause: sum(row["pieces"][cause] for row in rows) for cause in rows[0]["pieces"]}
    return {cause: amount for cause, amount in sums.items() if abs(amount) > 1e-4 and cause != "rounding"}


def near(export, **pieces):
    """Amounts in whole cents are each up to half a cent off."""
    return pytest.approx(pieces, abs=0.12 if export is bills.anthropic_cost_csv else 1e-4)


@every_export
@pytest.mark.slow
def test_a_bill_that_matches_has_no_gap_and_adds_no_rows(log, saved, export):
    rows = log.reconcile(*saved(export(calls_of(export))))
    assert (len(rows), causes(rows)) == (2 * bills.DAYS, {})
    assert sum(row["logged_usd"] for row in rows) == pytest.approx(usd(calls_of(export)))
    assert {row["cause"] for row in rows} <= {None, "rounding"}
    assert log.cost()[0]["requests"] == sum(map(len, CALLS.values()))


@every_export
@pytest.mark.slow
def test_calls_that_either_side_lacks_and_an_unfinished_last_day(log, saved, export):
    calls = calls_of(export)
    unlogged, unbilled, to_come = on(5, calls)[:6], on(20, calls)[:4], on(31, calls)[::2]
    rows = log.reconcile(*saved(export(without(calls, unbilled + to_come) + unlogged)))
    assert causes(rows) == near(export, unlogged=usd(unlogged), unbilled=-usd(unbilled), unfinished=-usd(to_come))
    assert [(row["day"], row["cause"]) for row in rows if row["cause"] in ("unlogged", "unbilled")] == [
        ("2026-03-05", "unlogged"),
        ("2026-03-20", "unbilled"),
    ]


@cost_exports
def test_every_kind_of_gap_at_once(log, saved, export):
    calls = calls_of(export)
    unlogged, unbilled = on(5, calls)[:6], on(20, calls)[:4]
    billed = without(calls, unbilled) + unlogged
    found = causes(log.reconcile(*saved(export(billed, rate=0.85, item=0.4, extra=(12, calls[0]["model"], 3)))))
    # An overcharge is valued before the discount or after it, as far as the export can tell them apart.
    overcharge = found["unexplained"]
    assert min(abs(overcharge - 3), abs(overcharge - 0.85 * 3)) < 0.02
    rate = -0.15 * usd(billed) + 0.85 * 3 - overcharge
    expected = {"unlogged": usd(unlogged), "unbilled": -usd(unbilled), "unpriced": 0.4 * bills.DAYS}
    assert found == near(export, **expected, rate=rate, unexplained=overcharge)


@cost_exports
@pytest.mark.slow
def test_a_steady_surcharge_is_a_rate_but_a_changing_share_of_missing_calls_is_not(log, saved, export):
    calls = calls_of(export)
    assert causes(log.reconcile(*saved(export(calls, rate=1.1)))) == near(export, rate=0.1 * usd(calls))
    found = causes(log.reconcile(*saved(export(calls + calls[::4]))))
    assert found["unlogged"] == pytest.approx(usd(calls[::4]), rel=0.03)
    assert "rate" not in found


def test_a_discount_that_begins_in_mid_month(log, saved):
    early = [call for call in CALLS["openai"] if call["time"].day < 16]
    late = without(CALLS["openai"], early)
    rows = log.reconcile(saved(bills.openai_costs(early), bills.openai_costs(late, rate=0.8)))
    assert causes(rows) == pytest.approx({"rate": -0.2 * usd(late)})


@pytest.mark.parametrize("buckets", [{"offset": 8}, {"offset": -5.5}, {"hours": 1}])
@pytest.mark.parametrize("export", [bills.openai_usage, bills.anthropic_usage], ids=attrgetter("__name__"))
@pytest.mark.slow
def test_an_export_by_the_hour_or_from_a_local_midnight(log, saved, export, buckets):
    assert causes(log.reconcile(*saved(export(calls_of(export), **buckets)))) == {}


@pytest.mark.parametrize("export", [bills.openai_usage, bills.anthropic_costs], ids=attrgetter("__name__"))
def test_a_log_whose_times_are_local(log, saved, export):
    billed = [call | {"time": call["time"] + timedelta(hours=7)} for call in calls_of(export)]
    assert causes(log.reconcile(*saved(export(billed)))) == {}


@pytest.mark.usefixtures("either_store")
def test_a_call_over_midnight_is_timing(saved):
    (call,) = late = [CALLS["openai"][0] | {"time": bills.START + timedelta(hours=23, minutes=59)}]
    others = on(1, CALLS["openai"]) + on(2, CALLS["openai"]) + on(3, CALLS["openai"])
    billed = [*others, call | {"time": call["time"] + timedelta(minutes=2)}]
    rows = log_of(bills.logged(others + late)).reconcile(*saved(bills.openai_costs(billed)))
    assert [row["pieces"]["timing"] for row in rows if row["cause"]] == pytest.approx([-usd(late), usd(late)])


def test_usage_and_cost_together_count_once_and_so_do_repeated_files(log, saved):
    calls = CALLS["anthropic"]
    earlier = [call for call in calls if call["time"] < bills.START + timedelta(days=9.5)]
    cost = bills.anthropic_costs(calls, rate=0.9)
    rows = log.reconcile(*saved(cost, bills.anthropic_usage(calls), cost, bills.anthropic_costs(earlier, rate=0.9)))
    assert causes(rows) == pytest.approx({"rate": -0.1 * usd(calls)})
    assert rows[0]["kinds"]["output"]["billed_tokens"] == rows[0]["kinds"]["output"]["logged_tokens"] > 0


def test_exports_that_may_hold_the_same_spend_are_refused(log, saved):
    calls = CALLS["openai"]
    for other in (bills.openai_cost_csv(calls), bills.openai_costs(calls, rate=2)):
        with pytest.raises(pg.InputError, match="both cover 2026-03-01"):
            log.reconcile(*saved(bills.openai_costs(calls), other))


def reply(*results, day=1772323200):
    return json.dumps({"data": [{"start_time": day, "end_time": day + 86_400, "results": results}], "has_more": False})


def charge(amount, item=None):
    return {"amount": {"value": amount, "currency": "usd"}, "line_item": item}


def test_a_bill_with_no_line_items_is_compared_by_day(saved):
    log = log_of(daily("2026-03-01", 1) + daily("2026-03-01", 1, model="gpt-4o-mini"))
    (row,) = log.reconcile(*saved(reply(charge(2.06))))
    assert (row["model"], row["gap_usd"], row["cause"]) == (None, pytest.approx(1), "unlogged")


def test_a_spreadsheets_copy_with_decimal_commas_a_credit_and_a_total(saved):
    rows = ["01.03.2026;Claude\xa0Sonnet 4.5;token;1.001,35", "01.03.2026;--;credit;-0,50", "Total;;;1.000,85"]
    log = log_of(daily("2026-03-01", 1, model="claude-sonnet-4-5"))
    found = log.reconcile(*saved("\n".join(["Usage date (UTC);Model;Cost type;Cost USD", *rows])))
    assert [(row["model"], row["billed_usd"]) for row in found] == [("claude-sonnet-4-5", 1001.35), (None, -0.5)]


def test_searches_fine_tunes_batches_and_other_hosts(saved):
    tuned = {"model": "ft:gpt-4o-2024-08-06:acme::a1", "output_tokens": 0}
    rows = [*daily("2026-03-01", 1, batch=True, web_searches=10), *daily("2026-03-01", 1, **tuned)]
    log = log_of(rows + daily("2026-03-01", 1, provider="azure"))
    lines = [charge(0.25, f"batch api | gpt-4o-2024-08-06, {kind}") for kind in ("input", "output")]
    lines += [charge(log.cost(model="gpt-4o")[0]["cost_usd"] - 2.25, "web search tool calls")]
    found = log.reconcile(*saved(reply(*lines, charge(0.75, "ft-gpt-4o-2024-08-06, input"))))
    assert [(row["model"], row["cause"]) for row in found] == [("ft:gpt-4o", None), ("gpt-4o", None)]


def test_a_batch_that_the_log_did_not_mark_is_a_rate_and_long_requests_are_no_gap(saved):
    usage = {"model": "gpt-4o", "input_tokens": 200_000, "output_tokens": 50_000, "num_model_requests": 1}
    log = log_of(daily("2026-03-01", 1) + daily("2026-03-01", 1, model="claude-sonnet-4-5", input_tokens=300_000))
    assert causes(log.reconcile(*saved(reply(usage | {"batch": True})))) == pytest.approx({"rate": -0.5})
    long = "usage_date_utc,model,input_tokens,output_tokens\n2026-03-01,claude-sonnet-4-5,300000,50000\n"
    assert causes(log.reconcile(*saved(long))) == {}


def test_usage_with_no_price_is_an_unknown_bill(saved):
    log = log_of(daily("2026-03-01", 1, model="mystery"))
    (file,) = saved(reply({"model": "mystery", "input_tokens": 200_000, "output_tokens": 50_000}))
    (row,) = log.reconcile(file)
    assert (row["billed_usd"], row["gap_usd"], row["cause"]) == (None, None, "unpriced")
    assert causes(log.reconcile(*saved(reply(charge(4, "mystery, input"))))) == {"unpriced": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,age\nAda,36\n", "not a usage or cost export"),
        (reply({"images": 4, "num_model_requests": 4}), "not a usage or cost export"),
        (reply({"input_tokens": 4, "output_tokens": 4, "model": None}), "grouped by model"),
        (reply({"amount": {"value": 4, "currency": "eur"}}), "in eur"),
        ("usage_date_utc,model,cost_usd\n2026-03-01,Claude Sonnet 4.5,lots\n", "Line 2: cost_usd should be"),
        ("usage_date_utc,model,cost_usd,list_price_usd\n2026-03-01,Claude Sonnet 4.5,,2\n", "no amount"),
        ('{"data": [{"start_time": 1772323200,\n "results": [', "not valid JSON"),
    ],
)
def test_what_cannot_be_compared_is_refused(log, saved, text, message):
    with pytest.raises(pg.InputError, match=message):
        log.reconcile(*saved(text))
