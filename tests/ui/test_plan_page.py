import json

import promptgauge as pg
from promptgauge.catalog import DASHBOARD_MODELS
from promptgauge.planning.report import reports
from tests.support.pages import Tab

OWN = "My own request or recorded run"


def test_a_template_is_planned_without_any_json():
    tab = Tab("plan").set("Models", list(DASHBOARD_MODELS[:2]))
    assert "Template" in tab.text
    tab.set("Start from", "Retrieval chat").set("Turns", 6).set("Monthly price for each user, in dollars", 5.0)
    expected = pg.plan("retrieval", DASHBOARD_MODELS[:2], turns=6, per_month=10_000, users=1000, price=5)
    costs = reports(expected)[0]
    assert tab.headline == costs.headline
    assert " ".join(costs.details) in tab.text
    assert [line["x"] for line in tab.charts[0]["data"]] == [[1, 2, 3, 4, 5, 6]] * 2
    assert costs.headline in tab.download("Download the plan")
    assert tab.set("Passages for each question", 20).headline != costs.headline


def test_ones_own_sample_stays_out_of_the_download_and_a_bad_one_is_explained():
    tab = Tab("plan").set("Models", ["gpt-4o"]).set("Start from", OWN)
    assert "Example" in tab.text
    request = {"messages": [{"role": "user", "content": "A secret question"}]}
    tab.upload("Or a file", {"request.json": json.dumps(request)})
    assert tab.headline == reports(pg.plan(request, "gpt-4o", per_month=10_000))[0].headline
    assert "Example" not in tab.text
    assert "secret" not in tab.download("Download the plan")
    assert "This JSON is not a request" in tab.set("Request or log", '{"a": 1}').text
    assert "Choose at least one model" in tab.set("Models", []).text
