import json

import pytest

from tests.support import bills
from tests.support.usage_rows import close_to, daily, log_of


@pytest.fixture
def log():
    return log_of(
        daily("2026-03-30", 32, customer="a", labels={"release": "2.4"}) + daily("2026-04-01", 1, customer="b")
    )


def test_two_groupings_print_as_one_table(run, log):
    _, out, _ = run("usage", "cost", "--by", "customer", "--by", "month")
    header, _, *lines = [line.split() for line in out.split("\n\n")[2].splitlines()]
    assert header == ["Customer", "2026-03", "2026-04", "Total"]
    assert lines == [
        ["a", "$2.00", "$30.00", "$32.00"],
        ["b", "$0.00", "$1.00", "$1.00"],
        ["Total", "$2.00", "$31.00", "$33.00"],
    ]
    assert "Spend was $16.00 in 15–30 Apr 2026, down $1.00" in out


def test_json_is_what_the_library_gives(run, log):
    _, out, _ = run(
        "usage", "cost", "--by", "release", "--by", "month", "--label", "release=2.4", "--budget", "99", "--json"
    )
    assert json.loads(out) == close_to(log.cost(by=["release", "month"], labels={"release": "2.4"}, budget=99))
    assert json.loads(run("usage", "summary", "--json")[1]) == close_to(log.summary())


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_broken_budget_exits_1(run, log, form):
    april = ("usage", "cost", "--until", "2026-04-30", *form)
    assert run(*april, "--budget", "31")[0] == 0
    assert run(*april, "--budget", "30.5")[0] == 1
    assert run(*april, "--budget", "30.5", "--by", "customer")[0] == 0
    assert run(*april, "--budget", "29", "--by", "customer")[0] == 1


def test_a_budget_says_that_the_log_has_stopped(run, log):
    assert "The log has stopped: its last request is from 30 Apr 2026" in run("usage", "cost", "--budget", "99")[1]


def test_saved_budgets_are_checked_by_one_command(run, log):
    assert run("usage", "budget", "5", "--customer", "a")[0] == 0
    status, out, _ = run("usage", "budget")
    assert status == 1
    assert "For customer a, spend in April 2026 is $30.00, which is $25.00 over the budget of $5.00." in out
    assert run("usage", "budget", "--remove", "--customer", "a")[0] == 0
    assert run("usage", "budget")[:2] == (0, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("cost", "--label", "release"), "such as release=2.4"),
        (("cost", "--budget", "5", "--by", "day"), "A budget is for a month"),
        (("budget", "5", "--by", "custmer"), "cannot be grouped by"),
        (("budget", "--customer", "a"), "Give an amount"),
    ],
)
def test_a_bad_option_names_the_cure(run, log, arguments, message):
    status, out, err = run("usage", *arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_another_model_has_the_same_figures_as_text_and_as_json(run, log):
    (row,) = json.loads(run("usage", "cost", "--as", "gpt-4o-mini", "--json")[1])
    assert (row["as_cost_usd"], row["as_over_limit"]) == (pytest.approx(1.98), 33)
    _, out, _ = run("usage", "cost", "--as", "gpt-4o-mini", "--by", "customer")
    assert "On gpt-4o-mini, these requests would have cost about $1.98 (" in out
    assert "33 requests would no longer fit" in out
    assert "Answers are assumed to be alike" in out
    assert "would have cost about $1.98 (" in run("usage", "summary", "--as", "gpt-4o-mini")[1]


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_budget_that_may_be_broken_unseen_exits_1(run, form):
    assert run("usage", "cost", "--budget", "99", "--by", "customer", *form)[0] == 1  # an empty log
    log = log_of(daily("2026-04-01", 30))
    log.save_budget(99)
    assert run("usage", "budget", *form)[0] == 1  # a stopped one
    april = ("usage", "cost", "--budget", "99", "--until", "2026-04-30", *form)
    assert run(*april)[0] == 0
    log_of(daily("2026-04-01", 1, model="mystery"))
    status, out, _ = run(*april)
    assert (status, "unknown" in out) == (1, True)


def test_customers_that_differ_only_in_case_are_pointed_out(run):
    log_of([row for name in ("Émile", "émile", "Other") for row in daily("2026-03-01", 1, customer=name)])
    for arguments in (("cost", "--by", "customer"), ("cost", "--customer", "émile"), ("summary",)):
        assert "differ only in case, and are counted apart: Émile and émile." in run("usage", *arguments)[1]
    assert "in case" not in run("usage", "cost", "--customer", "Other")[1]


def test_reconciling_exits_1_over_the_tolerance_or_where_the_bill_is_unknown(run, tmp_path):
    calls, file = bills.month("openai"), tmp_path / "costs.json"
    log = log_of(bills.logged(calls))
    file.write_text(bills.openai_costs(calls, rate=0.97))
    status, out, _ = run("usage", "reconcile", str(file))
    assert status == 1
    assert "The largest cause: a different rate" in out
    assert "rates are 3.0% below the log's" in out
    status, out, _ = run("usage", "reconcile", str(file), "--tolerance", "5%", "--json")
    assert (status, json.loads(out)) == (0, close_to(log.reconcile(file)))
    assert run("usage", "reconcile", str(file), "--tolerance", "5")[0] == 2
    file.write_text(bills.openai_usage(calls).replace("gpt-5-mini-2025-08-07", "mystery", 1))
    assert run("usage", "reconcile", str(file), "--tolerance", "50%")[0] == 1
