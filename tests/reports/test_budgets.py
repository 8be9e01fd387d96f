import json

import pytest

import promptgauge as pg
from promptgauge.reports.budgets import budget_for, load_budgets
from tests.support.usage_rows import daily, log_of

pytestmark = pytest.mark.usefixtures("today")


def standing(row):
    return row["budget_month"], row["month_usd"], row["projected_usd"], row["budget_status"]


@pytest.mark.parametrize(("usd", "status"), [(33, "over"), (34, "heading_over"), (63, "heading_over"), (64, "within")])
def test_the_month_is_projected_at_the_pace_of_the_last_week(usd, status):
    log = log_of(daily("2026-03-01", 44) + daily("2026-04-14", 7, 3))
    (row,) = log.cost(budget=usd)
    assert standing(row) == ("2026-04", 34, 64, status)
    assert (row["cost_usd"], row["log_stopped"]) == (65, None)


def test_a_young_log_is_projected_from_the_days_that_it_has():
    assert standing(log_of(daily("2026-04-19", 2)).cost(budget=11)[0]) == ("2026-04", 2, 12, "heading_over")


def test_each_group_has_the_budget_and_each_month_is_judged_alone():
    log = log_of(daily("2026-03-01", 51, customer="a") + daily("2026-03-01", 5, customer="gone"))
    assert [(row["customer"], *standing(row)) for row in log.cost(by=["customer", "month"], budget=30)] == [
        ("a", "2026-03", 31, 31, "over"),
        ("gone", "2026-03", 5, 5, "within"),
        ("a", "2026-04", 20, 30, "within"),
    ]
    assert [row["month_usd"] for row in log.cost(by="customer", budget=30)] == [20, 0]
    assert standing(log.cost(budget=30, until="2026-03-31")[0]) == ("2026-03", 36, 36, "over")
    assert standing(log.cost(budget=30, since="2026-04-18")[0]) == ("2026-04", 20, 30, "within")


def test_a_log_that_has_stopped_says_so_and_its_silence_is_not_a_saving():
    (row,) = log_of(daily("2026-04-01", 10)).cost(budget=25)
    assert (*standing(row), row["log_stopped"]) == ("2026-04", 10, 30, "heading_over", "2026-04-10")


def test_a_log_that_stopped_before_this_month_is_judged_on_its_last():
    log = log_of(daily("2026-02-01", 28))
    assert standing(log.cost(budget=25)[0]) == ("2026-02", 28, 28, "over")
    assert standing(log.cost(budget=25, until="2026-04-15")[0]) == ("2026-04", None, None, "unknown")


def test_spend_that_is_not_known_is_never_within_budget():
    assert pg.UsageLog().cost(budget=5)[0]["budget_status"] == "unknown"
    (row,) = log_of(daily("2026-04-01", 20, model="mystery")).cost(budget=5)
    assert (row["budget_status"], row["month_usd"], row["month_unpriced"]) == ("unknown", None, 20)


@pytest.mark.parametrize("usd", [0, -1, float("nan"), float("inf"), "500", True])
def test_a_budget_is_dollars_above_zero(usd):
    with pytest.raises(pg.InputError, match="above 0"):
        pg.UsageLog().cost(budget=usd)


def test_budgets_are_saved_replaced_and_removed():
    log = log_of(daily("2026-04-01", 20, customer="a", feature="chat") + daily("2026-04-01", 1, customer="b"))
    log.save_budget(5, feature="chat")
    log.save_budget(40, feature=["chat"])
    log.save_budget(25, by="customer")
    assert [(row["budget"], row.get("customer"), row["budget_status"]) for row in log.budgets()] == [
        ("feature chat", None, "within"),
        ("each customer", "a", "heading_over"),
        ("each customer", "b", "within"),
    ]
    saved = load_budgets(log.home)
    applying = [
        budget_for(saved, each) for each in ({}, {"feature": "chat"}, {"customer": "b"}, {"customer": ["a", "b"]})
    ]
    assert applying == [None, 40, 25, None]
    log.save_budget(None, by="customer")
    assert json.loads((log.home / "budgets.json").read_text()) == {
        "version": 1,
        "budgets": [{"usd": 40, "by": [], "filters": {"feature": ["chat"]}}],
    }
    with pytest.raises(pg.InputError, match="No budget is saved"):
        log.save_budget(None, by="customer")


@pytest.mark.parametrize(
    "content",
    ["{", '{"version": 2, "budgets": []}', '{"version": 1, "budgets": [{"usd": 5, "by": [], "filters": {"x": 1}}]}'],
)
def test_a_file_that_cannot_be_read_is_not_written_over(content):
    log = log_of([{}])
    (file := log.home / "budgets.json").write_text(content)
    with pytest.raises(pg.InputError, match=r"budgets\.json cannot be used"):
        log.save_budget(5)
    assert file.read_text() == content


def test_a_stopped_log_is_never_within_budget():
    (row,) = log_of(daily("2026-04-01", 10)).cost(budget=500)
    assert standing(row) == ("2026-04", 10, 30, "unknown")


@pytest.mark.parametrize(
    ("unpriced", "usd", "status"),
    [
        (daily("2026-04-02", 1, model="mystery"), 350, "unknown"),  # at the dearest rates, it would cost $60
        (daily("2026-04-02", 1, model="mystery"), 362, "within"),
        (daily("2026-04-02", 1, input_tokens=None, output_tokens=None), 300.5, "unknown"),
        (daily("2026-04-02", 1, input_tokens=None, output_tokens=None), 302, "within"),
        (daily("2026-04-02", 3, model="mystery", input_tokens=1, output_tokens=1), 9000, "unknown"),
        (daily("2026-04-02", 3, model="mystery"), 250, "heading_over"),
    ],
)
def test_unpriced_requests_leave_a_budget_unknown_unless_they_are_few_and_cannot_break_it(unpriced, usd, status):
    (row,) = log_of(daily("2026-04-01", 20, 10) + unpriced).cost(budget=usd)
    assert standing(row) == ("2026-04", 200, 300, status)


def test_a_budget_for_each_group_is_kept_while_none_has_spent():
    log = log_of(daily("2026-04-01", 20, customer="a"))
    log.save_budget(5, by="customer", feature="new")
    assert [(row["customer"], row["budget_status"]) for row in log.budgets()] == [(None, "within")]
