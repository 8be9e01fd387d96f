"""The Usage and Calibration pages on logs that lack things, without a browser."""

from datetime import datetime, timedelta
from urllib.parse import parse_qsl

import pytest
from streamlit.testing.v1 import AppTest

import promptgauge as pg
from promptgauge.calibration.saved import current_version
from promptgauge.core.paths import ROOT
from promptgauge.core.values import now
from tests.support import bills
from tests.support.pages import Tab, plain
from tests.support.usage_rows import daily, log_of, parts

SPARSE_LOGS = {
    "nothing but an id": [{}],
    "only failures": [{"model": "gpt-4o", "status": "error", "error_kind": "rate", "time": datetime(2026, 3, 1)}],
    "free and unnamed": [{"model": "gpt-4o", "input_tokens": 0, "output_tokens": 0, "document": "a", **parts()}],
    "unpriced": [{"input_tokens": 9, "app_estimate": 5, "document": "a", **parts(system=5)}] * 10,
}


def open_page(name, **query):
    page = AppTest.from_file(ROOT / "pages" / f"{name}.py", default_timeout=120)
    page.query_params.update(query)
    page.run()
    assert not page.exception
    return page


def test_a_late_click_does_not_bring_the_demos_filter_to_the_first_real_requests():
    page = open_page("usage", section="Cost")
    period = next(box for box in page.selectbox if box.label == "Period")
    period.select("Last 7 days").run()
    log_of(daily("2026-03-01", 1))
    page.run()
    page.session_state[period.key] = "Last 7 days"  # as sent by a browser that still shows the demo
    page.query_params["section"] = "Cost"
    assert page.run().subheader[0].value.startswith("1 request cost")


@pytest.mark.parametrize("rows", SPARSE_LOGS.values(), ids=SPARSE_LOGS)
@pytest.mark.slow
def test_every_section_of_a_sparse_log_answers_or_says_why_not(rows):
    log_of(rows)
    answers = []
    for section in ("Shares", "Cost", "Budget", "Another model", "Risk", "Drift"):
        page = open_page("usage", section=section, budget="5")
        answers += [element.value for element in (*page.subheader, *page.info)][:1]
    assert len(answers) == 6
    assert len(set(answers)) >= 5  # Cost stands in for Shares where there are no components


def test_the_table_rounds_shares_as_the_sentence_does():
    log_of([{"model": "gpt-4o", "input_tokens": 3, **parts(system=2, history=1)}])
    page = open_page("usage")
    assert "66.7%" in page.subheader[0].value.replace("\\", "")
    assert list(page.dataframe[0].value["Mean share"]) == [66.7, 0, 0, 33.3, 0]


def test_a_log_without_components_opens_on_its_cost():
    log_of([{"model": "gpt-4o", "input_tokens": 100_000, "output_tokens": 100_000}])
    assert open_page("usage").subheader[0].value.replace("\\", "") == "1 request cost $1.25."


def test_a_fit_on_the_demo_cannot_be_applied():
    page = open_page("calibration")
    assert "Demo" in page.markdown[0].value
    assert page.button(key="apply_log").disabled


def test_applying_on_the_page_saves_the_calibration_and_removing_deletes_it():
    log = pg.UsageLog()
    for length in range(1, 41):
        request = {"model": "gemini-2.5-flash", "contents": "What is the time in your city? " * length}
        log.record(request, {"usage": {"prompt_tokens": pg.count(request).total + 25, "completion_tokens": 1}})
    page = open_page("calibration").button(key="apply_log").click().run()
    assert pg.count(request, calibration=pg.load_calibration()).total == pg.count(request).total + 25
    next(button for button in page.button if button.label.startswith("Remove")).click().run()
    assert pg.load_calibration() is None


@pytest.mark.slow
def test_headlines_say_when_they_rest_on_only_some_of_the_requests():
    limits = {"context_limit": 100, "input_room": 100}
    log_of([{"feature": "a", "input_tokens": 3, **parts(system=3), **limits}, {"feature": "b", "input_tokens": 9}])
    assert "of the counted input tokens" in open_page("usage").subheader[0].value
    risk = open_page("usage", section="Risk")
    assert risk.subheader[0].value.startswith("Of 1 request with a known limit")
    assert list(risk.dataframe[0].value["Near the limit"].isna()) == [False, True]


def headline(page):
    return plain(page.subheader[0].value)


def recent(days, per_day=1, **columns):
    return daily(str(now().date() - timedelta(days=days)), days, per_day, **columns)


def test_each_customer_is_judged_by_the_budgets_for_customers():
    log = log_of([row | {"time": now(), "customer": name} for name in "aaabb" for row in recent(1)])
    log.save_budget(9000)
    each = {"section": "Budget", "budget_by": "Each customer"}
    assert headline(open_page("usage", **each)).startswith("Enter a budget for each customer")
    log.save_budget(500, by="customer")
    log.save_budget(1, customer="b")
    table = open_page("usage", **each).dataframe[0].value
    assert table[["Customer", "Status", "Budget"]].to_numpy().tolist() == [["b", "Over", 1], ["a", "Within", 500]]


def test_rejections_are_said_above_every_tab():
    log_of(recent(3, 10) + recent(1, status="error", error_kind="context", input_tokens=None, output_tokens=None))
    assert plain(open_page("usage", section="Cost").error[0].value).startswith("3.2% of calls were rejected")


def drifting(model, feature="chat"):
    """Requests that the provider has counted 10% higher for the last two days."""
    counted = {"model": model, "feature": feature, "message_count": 1, "tokenizer_version": current_version(model)}
    rows = []
    for size, row in enumerate(recent(20, 20, **counted, language="en", content_type="prose"), 1000):
        actual = round(size * 1.1) if size >= 1360 else size
        rows.append(row | parts(history=size) | {"estimated_tokens": size, "input_tokens": actual})
    return rows


@pytest.mark.slow
def test_an_alerts_link_keeps_its_model_period_and_filters_and_one_correction_is_applied_alone():
    log_of(drifting("gpt-4o") + drifting("gpt-4.1") + drifting("gpt-4o", "other"))
    tab = Tab("usage")
    tab.set("Feature", ["chat"]).app.session_state["low"] = 2.0
    links = tab.open_tab("section", "Drift").app.main.get("page_link")
    queries = [dict(parse_qsl(link.proto.query_string)) for link in links]
    alike = {"fit_feature": "chat", "fit_period": "Choose dates", "fit_since": str(now().date() - timedelta(days=2))}
    assert sorted(queries, key=str) == [alike | {"fit_model": model} for model in ("gpt-4.1", "gpt-4o")]
    (row,) = open_page("calibration", **alike, fit_model="gpt-4o").dataframe[0].value.to_dict("records")
    assert (row["Model"], row["Different requests"]) == ("gpt-4o", 40)

    page = open_page("calibration", **alike)
    page.selectbox(key="log_model").set_value("gpt-4.1").run().button(key="apply_log").click().run()
    assert pg.load_calibration().corrections.keys() == {"gpt-4.1"}
    page.button(key="apply_all_log").click().run()
    assert pg.load_calibration().corrections.keys() == {"gpt-4.1", "gpt-4o"}


@pytest.mark.slow
def test_reconcile_opens_on_an_example_and_compares_an_upload_with_the_log():
    calls = bills.month("anthropic")
    log_of(bills.logged(calls))
    tab = Tab("usage").open_tab("section", "Reconcile")
    assert "A made-up export" in tab.text
    label = "OpenAI's or Anthropic's usage or cost exports. No rows are added."
    tab.app.session_state["section"] = "Reconcile"
    tab.upload(label, {"cost.json": bills.anthropic_costs(calls, rate=0.5)})
    assert tab.headline.startswith(f"Anthropic billed ${bills.usd(calls) / 2:,.2f} in 1–31 Mar 2026")
    assert "made-up" not in tab.text
    tab.app.session_state["section"] = "Reconcile"
    assert "notes.csv: This is not a usage or cost export" in tab.upload(label, {"notes.csv": "a,b\n1,2\n"}).text
