import json
import re

import pytest

import promptgauge as pg
from promptgauge.catalog import DASHBOARD_MODELS
from promptgauge.core.examples import examples
from tests.support.forms import mcp_tools
from tests.support.loopback import loopback
from tests.support.pages import Tab, plain

CONTRACT = examples()["contract"]
HELLO = '{"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}'
TOO_LONG = "prompt is too long: 3512 tokens > 3000 maximum"
PASSAGES = "A question with twelve passages"


def chat(words, question="Why?", model="gpt-4o", **fields):
    messages = [{"role": "system", "content": " ".join(["the"] * words)}, {"role": "user", "content": question}]
    return json.dumps({"model": model, "messages": messages, **fields})


def cards(tab):
    """Each model's verdict and limit."""
    found = re.findall(r"^\*\*(\S+)\*\*\n:\w+-badge\[\S+ (\w+)\].*?Limit: (.*?)\s*$", tab.text, re.M | re.S)
    return {model: (verdict, limit) for model, verdict, limit in found}


def test_a_paste_shows_the_librarys_numbers_without_the_examples_limit():
    tab = Tab()
    assert {limit for _, limit in cards(tab).values()} == {"8,192, the example's"}
    rag = json.dumps({**json.loads(examples()["rag"].request), "model": DASHBOARD_MODELS[0]})
    tab.set("Request", rag)
    assert [total.value for total in tab.app.metric] == [f"{pg.count(rag, name).total:,}" for name in DASHBOARD_MODELS]
    assert "it fits all 4 models" in tab.headline


def test_broken_json_gets_its_line_and_can_be_counted_as_text():
    tab = Tab().set("Request", '{"messages": [\n{"role": "user" "content": "x"}]}')
    assert "line 2, column 17" in tab.text
    assert "Pasted request as plain text" in tab.click("Count it as plain text").text


def test_the_boxes_show_only_what_is_being_counted():
    tab = Tab().set("Request", chat(5)).upload("Or a file", {"mine.json": HELLO})
    assert "mine.json, read as" in tab.go("fit").go("request").text and tab["Request"].value == ""
    assert "mine.json, read as" in tab.set("Request", " ").text
    assert "next.json, read as" in tab.upload("Or a file", {"next.json": chat(5)}).text
    assert "next.json, read as" in tab.click(PASSAGES).click("Back to yours").text
    assert "Pasted request, read as" in tab.set("Request", HELLO).text and "next.json" not in tab.text

    tab.set("Error", TOO_LONG).click("Clear")
    assert "Paste or upload your own above" in tab.text
    assert tab["Error"].value == tab["Request"].value == "" and not tab.labelled("Back to yours")


def test_limits_entered_beside_an_example_are_the_next_requests_and_stay_with_it():
    tab = Tab().set("Window", 3000).set("Request", chat(3500)).set("Error", TOO_LONG)
    assert cards(tab)["gpt-4o"] == ("Over", "3,000, set by you") and "The input is too long" in tab.text
    assert "it fits all" in tab.click(PASSAGES).headline and "The input is too long" not in tab.text
    assert "The input is too long" in tab.click("Back to yours").text


def test_an_error_stays_with_its_model():
    tab = Tab().set("Request", chat(3500)).set("Error", TOO_LONG)
    own, *others = cards(tab).items()
    assert own == ("gpt-4o", ("Over", "3,000, from the error"))
    assert all(limit.endswith("the model's own") for _, (_, limit) in others)
    tab.set("Models", [name for name, _ in others])
    assert cards(tab) == dict(others) and "which is not shown, so it was not used" in tab.text
    assert cards(tab.set("The error came from", others[0][0]))[others[0][0]][1] == "3,000, from the error"


def test_edits_keep_the_errors_limit_until_the_request_fits_it():
    tab = Tab().set("Request", chat(3500)).set("Error", TOO_LONG)
    for edited in (chat(3400), chat(3400, "Why not?"), chat(3300)[:-1], chat(3300)):
        assert tab.set("Request", edited)["Error"].value == TOO_LONG
    assert cards(tab)["gpt-4o"] == ("Over", "3,000, from the error")
    assert "The input is too long" in tab.text and "3,512" not in tab.text  # that count was of another text

    tab.set("Request", chat(1000))
    assert cards(tab)["gpt-4o"] == ("Fits", "3,000, from the error")
    assert "within the error's limit of 3,000" in tab.text and "too long" not in tab.text
    assert not tab.labelled("Make it fit")


def test_lowering_the_output_reserve_cures_an_error_that_states_it():
    error = "input length and `max_tokens` exceed context limit: 2010 + 2000 > 3000"
    tab = Tab().set("Request", chat(2000, max_tokens=2000)).set("Error", error)
    assert cards(tab)["gpt-4o"][0] == "Over"
    assert cards(tab.set("Request", chat(2000, max_tokens=500)))["gpt-4o"] == ("Fits", "3,000, from the error")


@pytest.mark.slow
@pytest.mark.parametrize("between", [[], [""], ["Hello there", "{broken"]], ids=["at once", "emptied", "others"])
def test_another_request_is_only_offered_the_error_and_never_called_too_long_while_it_fits(between):
    tab = Tab().set("Request", chat(3500)).set("Error", TOO_LONG)
    for text in (*between, HELLO):
        tab.set("Request", text)
    assert tab["Error"].value == "" and cards(tab)["gpt-4o"][1].endswith("the model's own")
    tab.click("Apply here too")
    assert tab["Error"].value == TOO_LONG and cards(tab)["gpt-4o"] == ("Fits", "3,000, from the error")
    assert "within the error's limit of 3,000" in tab.text and "too long" not in tab.text


def test_an_error_that_our_count_does_not_bear_out_is_said_to_disagree_and_can_be_fitted_to():
    tab = Tab().set("Request", chat(2500)).set("Error", TOO_LONG)
    assert "but this one fits by our count" in tab.text and "The input is too long" not in tab.text
    assert "3,512" in tab.text and tab.labelled("Make it fit")


def test_the_fitted_request_cures_an_output_cap():
    error = "max_tokens: 1024 > 512, which is the maximum allowed number of output tokens"
    tab = Tab().set("Error", error).set("Request", CONTRACT.request)  # the error came first, and is still this one's
    assert "max_tokens is above the model's output cap" in tab.text
    fitted = tab.click("Make it fit").download("Download the request")
    assert json.loads(fitted)["max_tokens"] == 512
    tab.go("request").set("Request", fitted)
    assert "it fits all" in tab.headline and "within the error's limit of 512" in tab.text
    assert "Nothing had to go" in tab.go("fit").headline


def test_another_page_opens_a_request_with_its_error(monkeypatch):
    from promptgauge.ui import state
    from promptgauge.ui.run_page import summary

    monkeypatch.setattr(summary, "show_rejected", lambda *_: state.open_request(chat(3500), "Call 2", error=TOO_LONG))
    tab = Tab("run")
    assert "Call 2, read as" in tab.text and tab["Error"].value == TOO_LONG
    assert cards(tab)["gpt-4o"] == ("Over", "3,000, from the error")


def test_the_chosen_models_follow_from_page_to_page():
    tab = Tab().set("Request", HELLO)
    assert tab["Models"].value == ["gpt-4o", *DASHBOARD_MODELS]
    tab.go("tokenizers").set("Models", ["gpt-4o", "gpt-4.1"])
    for page in ("compare", "request"):
        assert tab.go(page)["Models"].value == ["gpt-4o", "gpt-4.1"]
    assert tab["Request"].value == HELLO


def test_a_move_outlasts_an_edit_elsewhere_but_not_a_new_text_in_its_place():
    tab = Tab().set("Request", chat(60)).set("Counted as", "passages")
    assert "Moved here by you" in tab.text
    assert "Passages take" in tab.set("Request", chat(60, "And when?")).headline
    assert "System takes" in tab.set("Request", chat(2400)).headline
    assert "System prompt · 2,400 tokens" in tab["Part"].options


def test_history_is_split_by_kind_and_cache_marks_are_shown_and_offered():
    agent = {**json.loads(examples()["agent"].request), "model": "claude-sonnet-4-5"}
    tab = Tab().set("Models", []).set("Request", json.dumps(agent))
    for kind in ("user text", "answers", "tool calls", "tool results"):
        assert f"History: {kind}" in tab.text.replace("\xa0", " ")
    assert not any(each.label.startswith("Why it is more") for each in tab.app.tabs)  # it holds no document
    assert "Cache the prompt" in tab.open_tab("request_tab", "Savings").text

    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    marked = {"model": "claude-sonnet-4-5", "system": system, "messages": [{"role": "user", "content": "Why?"}]}
    tab.set("Request", json.dumps(marked)).open_tab("request_tab", "Cache marks")
    assert re.search("does nothing on claude-sonnet-4-5.*the minimum is 1,024", tab.text)
    assert "No: below the model's minimum" in tab.app.dataframe[-1].value.to_string()


def test_uploaded_servers_are_all_kept_and_a_wrong_file_is_named_and_left_out():
    def carried(tools):
        tokens = pg.count({**body, "tools": tools}).components["tools"]
        return f"every call carries {tokens:,} tokens for {len(tools)}"

    def upload(*files):
        pairs = [(name, json.dumps({"tools": tools})) for name, tools in files]
        return tab.upload(tab.app.file_uploader[-1].label, pairs)

    own, ferry, rail = mcp_tools("mcp__maps__find", 2), mcp_tools("boat", 6), mcp_tools("train", 3)
    body = {"model": "claude-sonnet-4-5", "messages": [{"role": "user", "content": "Hi"}], "tools": own}
    tab = Tab().set("Models", []).set("Request", json.dumps(body)).open_tab("request_tab", "Tools")
    assert carried(own) in tab.text

    upload(("tools.json", ferry))
    upload(("tools.json", rail), ("broken.json", [{"description": "Nameless"}]))
    assert carried(ferry + rail) in tab.text and "broken.json is left out: tools[0] has no name." in tab.text
    assert [bar["name"] for bar in tab.charts[-1]["data"]][:2] == ["tools", "tools (2)"]
    tab.open_tab("request_tab", "Parts").open_tab("request_tab", "Tools")
    assert carried(ferry) in tab.click("tools (2).json").text


@pytest.mark.slow
def test_text_is_sent_once_and_only_on_the_button_and_the_key_stays_in_its_tab(monkeypatch, home):
    with loopback(lambda call: {"input_tokens": 11474}) as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
        tab = Tab().open_tab("request_tab", "Confirm")
        assert f"The text is sent to {provider.url.removeprefix('http://')}" in tab.text
        assert "Anthropic needs a key" in tab.click("Confirm with the provider").text
        tab.set("API key", "sk-typed")
        assert provider.calls == []
        assert "The provider counts 11,474; the local count is" in tab.click("Confirm with the provider").text
        assert Tab().open_tab("request_tab", "Confirm")["API key"].value == ""

        assert "From 11,474 to" in tab.click("Make it fit").headline
        hidden = 11474 - pg.count(CONTRACT.request).total
        assert pg.count(tab.download("Download the request")).total + hidden <= 8192 - 1024
        assert len(provider.calls) == 1
    assert not any(b"sk-typed" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_a_shared_dashboard_takes_no_paths_and_lends_no_keys(monkeypatch, tmp_path):
    monkeypatch.setenv("PROMPTGAUGE_READ_ONLY", "1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-servers")
    tab = Tab()
    tab.app.session_state["chosen_models"] = ["claude-sonnet-4-5", f"tiktoken:{tmp_path}"]
    tab.run().open_tab("request_tab", "Confirm")
    assert "A shared dashboard loads no tokenizers" in plain(tab.app.error[0].value)
    assert tab["API key"].placeholder == "Never stored"


def test_an_error_in_the_requests_own_record_is_applied_and_explained():
    tab = Tab().set("Request", json.dumps({"request": json.loads(chat(3500)), "error": TOO_LONG}))
    assert cards(tab)["gpt-4o"] == ("Over", "3,000, from the error")
    assert "The input is too long" in tab.text


def test_tool_lists_of_one_name_are_two_servers_each_with_its_total():
    tab = Tab().open_tab("request_tab", "Tools")
    label = next(box.label for box in tab.app.main if "tools/list" in getattr(box, "label", ""))
    lists = [("tools.json", json.dumps({"tools": mcp_tools(name, size)})) for name, size in (("boat", 3), ("bus", 1))]
    tab[label].set_value([(name, text.encode(), "") for name, text in lists])
    frames = [each.value for each in tab.open_tab("request_tab", "Tools").app.dataframe if "Server" in each.value]
    totals, tools = frames
    assert list(totals["Server"]) == ["tools", "tools (2)"]
    assert totals.iloc[0, 1] == tools[tools["Server"] == "tools"].iloc[:, 2].sum()
