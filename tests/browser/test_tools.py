import json

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from tests.support.dashboard import settle, type_into
from tests.support.forms import mcp_tools

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MODEL = "claude-sonnet-4-5"


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    settle(page)


def carried(tools):
    tokens = pg.count({"messages": [{"role": "user", "content": "Hi"}], "tools": tools}, MODEL).components["tools"]
    return f"every call carries {tokens:,} tokens"


def upload(name, tools):
    return {"name": name, "mimeType": "application/json", "buffer": json.dumps({"tools": tools}).encode()}


def test_a_requests_tools_and_then_uploaded_servers_are_shown_by_server(visit):
    own, ferry, rail = mcp_tools("mcp__maps__find", 2), mcp_tools("boat", 30), mcp_tools("train", 5)
    page = visit()
    type_into(
        page, "Request", json.dumps({"model": MODEL, "messages": [{"role": "user", "content": "Hi"}], "tools": own})
    )
    open_tab(page, "Tools")
    panel = page.get_by_role("tabpanel", name="Tools")
    expect(panel.get_by_text(f"{carried(own)} for 2 tools")).to_be_visible()
    expect(panel.get_by_text("maps", exact=True).first).to_be_visible()

    panel.locator("input[type=file]").set_input_files([upload("ferry.json", ferry), upload("<b>rail.json", rail)])
    expect(panel.get_by_text(f"{carried(ferry + rail)} for 35 uploaded tools")).to_be_visible()
    expect(panel.get_by_text("<b>rail", exact=True).first).to_be_visible()
    open_tab(page, "Parts")
    open_tab(page, "Tools")

    panel.locator("input[type=file]").set_input_files([upload("broken.json", [{"description": "Nameless"}])])
    expect(panel.get_by_text("broken.json is left out: tools[0] has no name.")).to_be_visible()
    for name in ("broken.json", "rail.json"):
        panel.get_by_role("button", name=name).click()
        settle(page)
    expect(panel.get_by_text(f"{carried(ferry)} for 30 uploaded tools")).to_be_visible()
