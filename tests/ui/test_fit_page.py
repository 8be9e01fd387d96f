import json
import re

import promptgauge as pg
from promptgauge.core.examples import examples
from tests.support.pages import Tab

CONTRACT, AGENT = examples()["contract"].request, examples()["agent"].request


def fitted(tab):
    return json.loads(tab.download("Download the request"))


def asking(text, model):
    return json.dumps({"model": model, "messages": [{"role": "user", "content": text}]})


def test_the_controls_stay_when_the_fixed_parts_do_not_fit_and_the_limit_follows_to_the_request():
    tab = Tab("fit")
    assert tab["Window"].value == 8192  # the example's
    assert "The parts that are never cut need" in tab.set("Window", 1500).text
    assert "2,916 available" in tab.set("Window", 4000).headline
    assert pg.count(fitted(tab), limit=4000).verdict == "fits"
    assert "the window is 4,000" in tab.go("request").text
    assert tab.go("fit")["Window"].value == 4000


def test_the_page_shows_both_sides_of_a_cut():
    clauses = "\n\n".join(
        f"Clause {n}. The tenant keeps the flat in good repair, and pays on time." for n in range(400)
    )
    text = f"Here is the contract:\n\n{clauses}\n\nCan we terminate early? Thanks."
    tab = Tab().set("Request", asking(text, "gpt-4o")).go("fit").set("Window", 5000)
    assert re.search(r"on time\.\s+<b.*✂.*removed.*early\? Thanks\.</div>", tab.text, re.S)


def test_steps_and_stubs_keep_the_cache():
    tab = Tab().set("Request", AGENT).go("fit").set("Window", 7000)
    assert "changes the cached prefix" in tab.text
    tab.set("Cut in steps of", "25%").set("Tool results to keep", 2)
    assert "step=0.25" in tab.text and "replaced by a stub" in tab.headline
    assert "changes the cached prefix" not in tab.text
    assert fitted(tab) == pg.fit(AGENT, limit=7000, step=0.25, keep_results=2).request


def test_a_request_above_a_rate_limit_is_fitted_to_it():
    tab = Tab().set("Request", CONTRACT)
    tab.set("Error", "Request too large on tokens per min (TPM): Limit 6000, Requested 11494.")
    assert 4700 < pg.count(fitted(tab.click("Fit it to the rate limit"))).high <= 6000 - 1024
    assert "Nothing had to go" in tab.set("Fit to the rate limit of 6,000", False).headline


def test_make_it_fit_opens_on_the_model_that_is_over_and_fit_keeps_it():
    tab = Tab().set("Models", ["gpt-4"]).set("Request", asking(f"<document>{'the ' * 9000}</document> Why?", "gpt-4o"))
    assert "1 passage cut" in tab.click("Make it fit").headline
    assert tab.go("stream").go("fit")["Model"].value == "gpt-4"


def test_a_fit_opens_beside_its_original():
    tab = Tab("fit").click("Compare with the original")
    assert "The fitted request" in tab.text and "1 part edited" in tab.text
