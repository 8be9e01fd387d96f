import socket

import pytest
from playwright.sync_api import expect

from tests.streaming import streams
from tests.streaming.sdks import long
from tests.support.dashboard import dashboard, settle, type_into
from tests.support.loopback import Reply, loopback

pytestmark = pytest.mark.browser

MARKUP = "**bold** <img src=/a.png> ![b](/b.png) $x$ :red[y]"


def heading(page, text):
    return expect(page.get_by_role("heading", name=text))


def send(page, address):
    page.get_by_role("button", name="Live request").click()
    settle(page)
    page.get_by_text("OpenAI or compatible").click()
    settle(page)
    for label, text in {"Prompt": "Hello", "Address": address, "API key": "sk-typed"}.items():
        type_into(page, label, text)
    page.get_by_role("button", name="Send", exact=True).click()


def test_the_example_then_a_pasted_and_an_uploaded_stream(visit, tmp_path):
    page = visit("stream")
    expect(page.get_by_text("A made-up stream")).to_be_visible()
    heading(page, "The provider reported 315 output tokens").to_be_visible()
    expect(page.locator(".legendtext")).to_have_text(
        ["True count", "Heuristic", "Sum of deltas", "Provider's figure", "Stop"]
    )
    expect(page.get_by_text("Stop on a count: 266")).to_be_visible()
    expect(page.get_by_text("Stop on an estimate: 252")).to_be_visible()

    events = [streams.chunk({"content": MARKUP}, model=MARKUP), {"error": {"message": MARKUP}}]
    type_into(page, "Stream", streams.raw(events))
    expect(page.get_by_test_id("stText")).to_have_text(MARKUP)
    expect(page.get_by_text("The stream ended in an error: **bold** <img")).to_be_visible()
    heading(page, "no price is known").to_be_visible()
    expect(page.get_by_test_id("stMain").locator("img, .katex")).to_have_count(0)

    (file := tmp_path / "saved.sse").write_text(streams.raw(streams.gemini()), encoding="utf-16")
    page.locator("input[type=file]").set_input_files(file)
    heading(page, "The provider reported 40 output tokens").to_be_visible()
    expect(page.get_by_text("10 of hidden reasoning")).to_be_visible()
    settle(page)  # until the run ends, the old uploader is still beside the new one

    (file := tmp_path / "next.sse").write_text(streams.raw(streams.anthropic(output=77)))
    page.locator("input[type=file]").set_input_files(file)
    heading(page, "The provider reported 77 output tokens").to_be_visible()


def set_number(page, label, value):
    box = page.get_by_role("spinbutton", name=label)
    box.fill(value)
    box.press("Enter")


@pytest.mark.slow
def test_a_live_stream_outlasts_a_click_and_its_ending_is_not_claimed_for_another_cap(visit):
    page = visit("stream")
    with loopback(lambda call: Reply(events=long(call).events, delay=0.05)) as server:
        set_number(page, "Cap in tokens", "281")
        settle(page)
        send(page, server.url)
        heading(page, "Arriving").to_be_visible()
        set_number(page, "Cap in tokens", "5000")
        heading(page, "Counted 267 output tokens").to_be_visible()
        expect(page.get_by_text("closed under the settings that it was sent with")).to_be_visible()
        expect(page.get_by_text("The answer is incomplete")).to_be_visible()
        set_number(page, "Cap in tokens", "281")
        heading(page, "Stopped at the cap after 267 output tokens").to_be_visible()
    assert len(server.calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize("button", ["stMain", "stStatusWidget"], ids=["the page's", "Streamlit's"])
def test_stop_closes_a_live_call_while_the_provider_is_silent(visit, button):
    page = visit("stream")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        send(page, f"http://127.0.0.1:{server.getsockname()[1]}")
        with server.accept()[0] as connection:
            connection.settimeout(30)
            expect(page.get_by_text("Receiving.")).to_be_visible()
            page.get_by_test_id(button).get_by_role("button", name="Stop").last.click()
            while connection.recv(65536):  # the request, then the end of the connection
                pass
    if button == "stStatusWidget":
        set_number(page, "Cap in tokens", "300")
    expect(page.get_by_text("You stopped it before anything arrived")).to_be_visible()


@pytest.mark.slow
class TestShared:
    @pytest.fixture
    def server(self):
        with loopback(long) as server:
            yield server

    @pytest.fixture
    def address(self, browser, home, server):
        """Answering to another host name makes it shared, as listening beyond loopback does."""
        settings = {"ANTHROPIC_API_KEY": "the-servers", "ANTHROPIC_BASE_URL": server.url}
        # Were the guard to fail, the request would reach the loopback server and not the provider.
        settings |= {
            "https_proxy": server.url,
            "HTTPS_PROXY": server.url,
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }
        with dashboard(home, "--allow-host=127.0.0.1", "--allow-host=team.example", env=settings) as url:
            yield url

    def test_it_takes_no_address_and_uses_no_key_of_the_servers(self, visit, server):
        page = visit("stream")
        page.get_by_role("button", name="Live request").click()
        settle(page)
        page.get_by_text("OpenAI", exact=True).click()
        expect(page.get_by_text("The text is sent to api.openai.com")).to_be_visible()
        expect(page.get_by_role("textbox", name="Address")).to_have_count(0)
        page.get_by_text("Anthropic", exact=True).click()
        type_into(page, "Prompt", "Hello")
        page.get_by_role("button", name="Send", exact=True).click()
        expect(page.get_by_text("Anthropic needs a key")).to_be_visible()
        assert server.calls == []
