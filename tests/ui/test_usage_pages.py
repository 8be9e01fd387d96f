"""The Usage and Calibration pages on logs that lack things, without a browser."""

from datetime import datetime

import pytest
from streamlit.testing.v1 import AppTest

import promptgauge as pg
from promptgauge.core.paths import ROOT
from tests.support.usage_rows import log_of, parts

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


@pytest.mark.parametrize("rows", SPARSE_LOGS.values(), ids=SPARSE_LOGS)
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


def test_headlines_say_when_they_rest_on_only_some_of_the_requests():
    limits = {"context_limit": 100, "input_room": 100}
    log_of([{"feature": "a", "input_tokens": 3, **parts(system=3), **limits}, {"feature": "b", "input_tokens": 9}])
    assert "of the counted input tokens" in open_page("usage").subheader[0].value
    risk = open_page("usage", section="Risk")
    assert risk.subheader[0].value.startswith("Of 1 request with a known limit")
    assert list(risk.dataframe[0].value["Near the limit"].isna()) == [False, True]
