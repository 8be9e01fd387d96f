import threading
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from tests.support.dashboard import dashboard, go, open_list, settle
from tests.support.loopback import Reply, loopback

pytestmark = pytest.mark.browser

MODEL = "gpt-4o-mini"


def record(log, model, lengths, hidden, days_ago):
    for length in lengths:
        request = {"model": model, "messages": [{"role": "user", "content": "What is the time? " * length}]}
        usage = {"prompt_tokens": pg.count(request).total + hidden, "completion_tokens": 1}
        log.record(request, {"usage": usage}, time=datetime.now(UTC) - timedelta(days=days_ago))


def test_an_alert_leads_to_a_correction_that_leaves_other_models_alone(visit):
    log = pg.UsageLog()
    record(log, "gpt-4.1", range(1, 41), hidden=25, days_ago=60)
    log.calibrate(apply=True)
    record(log, "gpt-4.1", range(1, 121), hidden=0, days_ago=30)
    record(log, MODEL, range(1, 201), hidden=0, days_ago=30)
    record(log, MODEL, range(1, 41), hidden=60, days_ago=1)

    page = visit("usage?section=Drift")
    page.get_by_role("link", name="Fit a correction").click()
    expect(page.get_by_text(f"{MODEL} is fitted on the days since its drift alert began")).to_be_visible()
    for _ in range(2):
        page.get_by_role("button", name=f"Apply to {MODEL}", exact=True).click()
        settle(page)
    corrections = pg.load_calibration().corrections
    assert (corrections.keys(), corrections[MODEL].requests) == ({MODEL, "gpt-4.1"}, 40)
    expect(visit("usage?section=Drift").get_by_text(f"A correction for {MODEL} has been in use")).to_be_visible()

    page.get_by_text("A correction is saved for 2 models").click()
    page.get_by_role("button", name="Remove the correction of gpt-4.1").click()
    expect(page.get_by_text("A correction is saved for 1 model")).to_be_visible()
    assert pg.load_calibration().corrections.keys() == {MODEL}
    page = visit("usage?section=Drift&low=8.0")
    page.get_by_role("link", name="Fit a correction").click()
    expect(page.get_by_role("button", name=f"Apply to {MODEL}", exact=True)).to_be_visible()
    expect(page.get_by_role("combobox", name="Period")).to_have_value("Choose dates")
    assert all(kept in page.url for kept in ("fit_since=", f"fit_model={MODEL}"))


@pytest.mark.slow
class TestSamples:
    @pytest.fixture
    def may_answer(self):
        return threading.Event()

    @pytest.fixture
    def was_asked(self):
        return threading.Event()

    @pytest.fixture
    def provider(self, was_asked, may_answer):
        def answer(call):
            was_asked.set()
            may_answer.wait(120)
            if len(server.calls) > 40:  # enough for a fit
                return Reply({"error": {"message": "No more."}}, 400)
            return {"input_tokens": pg.count(call.body).total + 50}

        with loopback(answer) as server:
            yield server
            may_answer.set()

    @pytest.fixture
    def address(self, browser, home, provider):
        with dashboard(home, env={"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "sk-made-up"}) as url:
            yield url

    def test_asking_can_be_stopped_and_outlives_a_visit_to_another_page(self, visit, provider, was_asked, may_answer):
        page = visit("calibration?from=From+documents")
        text = " ".join(f"Clause {number} applies." for number in range(1500)).encode()
        page.locator("input[type=file]").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": text})
        page.locator(".st-key-samples_upload_1").wait_for()  # a new uploader, once the file is taken
        settle(page)
        open_list(page, "Model to calibrate").fill(MODEL)
        page.get_by_role("option", name=MODEL, exact=True).click()
        expect(page.get_by_text(f"The text is sent to {provider.url.removeprefix('http://')}")).to_be_visible()
        page.get_by_role("spinbutton", name="Requests a minute").fill("10000")
        page.keyboard.press("Tab")
        settle(page)
        ask, stop = (page.get_by_role("button", name=name) for name in ("Ask the provider", "Stop asking"))

        ask.click()
        expect(ask).to_be_disabled()
        assert was_asked.wait(60)
        stop.click()
        expect(stop).to_be_disabled()
        may_answer.set()
        expect(page.get_by_text("It was stopped.")).to_be_visible()
        assert len(provider.calls) == 1

        may_answer.clear()
        ask.click()
        expect(page.get_by_text("This goes on if you click elsewhere")).to_be_visible()
        go(page, "Stream")
        may_answer.set()
        go(page, "Calibration")
        page.get_by_role("tab", name="From documents").click()
        expect(page.get_by_role("button", name=f"Apply to {MODEL}")).to_be_visible()
        expect(page.get_by_text("The fit uses the 39 answers before that.")).to_be_visible()
