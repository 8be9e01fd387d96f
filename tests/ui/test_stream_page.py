import pytest

from promptgauge.ui.stream_page import playing
from tests.streaming import streams
from tests.streaming.sdks import long
from tests.support.loopback import Reply, loopback
from tests.support.pages import Tab


@pytest.fixture
def tab(monkeypatch):
    monkeypatch.setattr(playing, "_PLAY_SECONDS", 0)
    return Tab("stream")


def send(tab, server):
    tab.set("Provider", "openai")
    typed = {"Prompt": "Hello", "Model at the provider": "gpt-4o", "Address": server.url, "API key": "sk-typed"}
    for label, text in typed.items():
        tab[label].set_value(text)
    return tab.click("Send")


def test_text_that_is_no_stream_and_an_error_are_messages(tab):
    assert "No stream events were found" in tab.set("Stream", "Not a stream").text
    tab.set("Stream", '{"error": {"message": "Incorrect API key"}}')
    assert "failed before any output. The provider said: Incorrect API key" in tab.text


def test_a_second_upload_replaces_the_first_and_outlasts_another_page(tab):
    assert tab["Cap in tokens"].value == 280 and not tab.app.warning
    assert "reported 40 output" in tab.upload("Or a file", {"a.sse": streams.raw(streams.gemini())}).headline
    assert tab["Cap in tokens"].value is None  # that was the example's
    tab.upload("Or a file", {"b.sse": streams.raw(streams.anthropic(output=77))})
    assert "reported 77 output" in tab.go("compare").go("stream").headline and "b.sse" in tab.text
    assert "A made-up stream" in tab.click("Clear").text and tab["Cap in tokens"].value == 280


def test_a_live_call_is_priced_as_the_model_that_is_called(tab):
    tab.set("Model", "gpt-4o-mini").set("Cap in dollars", 0.002)
    with loopback(long) as server:
        send(tab, server)
        assert server.calls[0].done.wait(30) and server.calls[0].hung_up
    # 95% of $0.002, less 8 tokens in at $2.50 a million, is 188 tokens out at $10. They come three at a time.
    sentence = "Stopped at the cap after 189 output tokens, costing $0.0019"
    assert tab.headline.startswith(sentence) and tab["Model"].value == "gpt-4o"
    assert tab.click("Play").headline.startswith(sentence)
    assert [call.headers["authorization"] for call in server.calls] == ["Bearer sk-typed"]


def test_the_examples_cap_does_not_cut_a_live_call(tab):
    with loopback(
        lambda call: Reply(events=streams.sse(streams.openai_chat([" word" * 10] * 40, output=400)))
    ) as server:
        assert "The provider reported 400 output tokens" in send(tab, server).headline


def test_a_dropped_connection_is_said_and_stays_said(tab):
    cut = Reply(events=streams.sse([streams.chunk({"content": "Hello world"})]), headers={"content-length": "9999"})
    with loopback(lambda call: cut) as server:
        assert "The stream broke off after 2 output tokens" in send(tab, server).headline
    assert "The stream broke off after 2 output tokens" in tab.set("Cap in tokens", 300).headline
    assert "It stayed within the cap" not in tab.text


def test_a_refused_key_is_a_message(tab):
    with loopback(lambda call: Reply({}, 401)) as server:
        assert "refused the key" in send(tab, server).text
