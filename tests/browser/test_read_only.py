import pytest
from playwright.sync_api import expect

import promptgauge as pg
from promptgauge.cli.main import main
from tests.support.dashboard import dashboard

pytestmark = pytest.mark.browser


@pytest.fixture
def address(browser, home):
    with dashboard(home, "--read-only") as url:
        yield url


@pytest.mark.slow
def test_a_read_only_dashboard_shows_everything_and_offers_no_change(visit, tmp_path):
    log = pg.UsageLog()
    for length in range(1, 41):
        request = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "What is the time? " * length}]}
        log.record(request, {"usage": {"prompt_tokens": pg.count(request).total + 25, "completion_tokens": 1}})
    log.calibrate(apply=True)
    log.save_budget(500)
    (tmp_path / "may.csv").write_text("time,model,input_tokens,output_tokens\n2026-05-01T10:00:00Z,gpt-4o,100,10\n")
    with pytest.raises(SystemExit, match="0"):
        main(["usage", "import", str(tmp_path / "may.csv")])

    page = visit("usage?section=Budget&budget=20.0")
    for name in ("Save this budget", "Remove"):
        expect(page.get_by_role("button", name=name)).to_be_disabled()
    page.get_by_text("Imports", exact=True).click()
    expect(page.get_by_text("This dashboard is read-only.")).to_be_visible()
    expect(page.get_by_text("may.csv")).to_be_visible()
    expect(page.locator("input[type=file]")).to_have_count(0)
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)

    page = visit("calibration")
    page.get_by_text("A correction is saved for 1 model").click()
    for name in ("Apply to gpt-4.1", "Remove the correction of gpt-4.1"):
        expect(page.get_by_role("button", name=name)).to_be_disabled()
