import json

from tests.support.pages import Tab


def request(word):
    messages = [{"role": "system", "content": f"{word} " + "Keep to the handbook. " * 400}]
    return json.dumps({"model": "gpt-4o", "messages": [*messages, {"role": "user", "content": "Hello"}]})


def test_each_side_shows_the_last_paste_or_upload():
    tab = Tab("compare").set("After", request("Second"))
    assert "Now bring the other request, under Before" in tab.text
    assert ">First </del>" in tab.upload("Before, as a file", {"monday.json": request("First")}).text
    assert ">Third </del>" in tab.upload("Before, as a file", {"tuesday.json": request("Third")}).text
    assert not tab.labelled("monday.json")

    assert ">Second </del>" in tab.click("Swap").text
    assert (tab["Before"].value, tab["After"].value) == (request("Second"), "")
    assert "under After" in tab.click("tuesday.json").text
    assert "Two made-up calls" in tab.click("Clear").text
