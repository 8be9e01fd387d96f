import csv
import io
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import promptgauge as pg
from tests.support.dashboard import open_list, settle
from tests.support.usage_rows import daily, log_of, parts

pytestmark = pytest.mark.browser

MARKUP = "=![a](/pixel.png) <b>:red[x]</b>"


def downloaded(page, place):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").nth(place).click()
    return list(csv.DictReader(io.StringIO(Path(download.value.path()).read_text(encoding="utf-8-sig"))))


def test_an_uploaded_table_replaces_the_demo_and_gives_cost_per_customer_and_document(visit):
    page = visit("usage")
    expect(page.get_by_text("these figures are generated")).to_be_visible()
    expect(page.get_by_role("heading", name="Passages take the most")).to_be_visible()
    assert pg.UsageLog().shares()[0]["requests"] == 0

    table = (
        "Date,Model,Customer,Document,Input tokens,Output tokens\n"
        f"2026-03-02,gpt-4o,{MARKUP},lease.pdf,100000,5000\n"
        f"2026-03-03,gpt-4o,{MARKUP},lease.pdf,100000,5000\n"
        "2026-03-03,gpt-4o,Acme,order.pdf,60000,5000\n"
    )
    page.get_by_text("Import your usage").click()
    page.locator("input[type=file]").set_input_files(
        {"name": "m.csv", "mimeType": "text/csv", "buffer": table.encode()}
    )
    page.get_by_role("button", name="Import 1 file").click()

    answer = page.get_by_role("heading", name="3 requests cost $0.80.")
    expect(answer).to_contain_text(f"The dearest customer is {MARKUP}, with 75.0%.")
    settle(page)
    expect(page.get_by_text("these figures are generated")).to_have_count(0)
    expect(page.locator(".ytick", has_text="pixel")).to_have_text(f"{MARKUP[:27]}…")
    assert page.locator("img[src*=pixel]").count() == 0
    by_customer, by_document = downloaded(page, 0), downloaded(page, 1)
    assert [(row["Customer"], round(float(row["Cost"]), 6)) for row in by_customer] == [
        (f"'{MARKUP}", 0.6),
        ("Acme", 0.2),
    ]
    assert [row["Document"] for row in by_document] == ["lease.pdf", "order.pdf"]


@pytest.mark.slow
def test_filters_and_the_section_travel_in_the_url(visit):
    log_of([{"feature": "chat", **parts(system=10, history=30)}, {"feature": "search, EU", **parts(passages=50)}])
    page = visit("usage")
    expect(page.get_by_role("heading", name="Passages take the most: 50.0%")).to_be_visible()
    open_list(page, "Feature")
    page.get_by_role("option", name="search, EU").click()
    page.keyboard.press("Escape")  # an open list hides the rest of the page from roles
    expect(page.get_by_role("heading", name="Passages take the most: 100.0%")).to_be_visible()
    page.get_by_role("tab", name="Cost").click()
    settle(page)
    query = urlsplit(page.url).query
    assert parse_qs(query) == {"feature": ["search, EU"], "section": ["Cost"]}

    shared = visit(f"usage?{query}")
    expect(shared.get_by_role("heading", name="No cost is known for 1 request.")).to_be_visible()

    shared.get_by_role("tab", name="SQL").click()
    shared.get_by_role("textbox", name="One SELECT").fill("DELETE FROM usage")
    shared.get_by_role("button", name="Run").click()
    expect(shared.get_by_text("Give exactly one SELECT")).to_be_visible()


@pytest.mark.slow
def test_a_product_manager_sees_what_changed_sets_a_budget_and_sends_a_report(visit):
    named = {"feature": MARKUP, "customer": "Acme", "per_day": 2, "output_tokens": 0}
    log = log_of(
        daily("2026-03-01", 15, **named, labels={"release": "1"})
        + daily("2026-03-16", 16, **named, labels={"release": "2"}, input_tokens=600_000)
    )
    page = visit("usage?section=Cost")
    expect(page.get_by_role("heading", name="Spend was $45.00 in 17–31 Mar 2026, up $28.00")).to_be_visible()
    expect(page.get_by_text(f"Since 16 Mar 2026, a request in {MARKUP} has cost 3.0 times as much")).to_be_visible()
    expect(page.locator(".legendtext")).to_have_text([f"{MARKUP[:27]}…", "The period before"])

    open_list(page, "Split the table again")
    page.get_by_role("option", name="And by release").click()
    settle(page)
    (line,) = downloaded(page, 0)
    assert (float(line["1"]), float(line["2"]), float(line["Total"])) == (15, 48, 63)

    page.get_by_role("tab", name="Budget").click()
    page.get_by_role("spinbutton", name="A month's budget").fill("50")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="is $63.00, which is $13.00 over the budget of $50.00")).to_be_visible()
    expect(page.get_by_text("The log has stopped")).to_be_visible()
    page.get_by_role("button", name="Save this budget").click()
    expect(page.get_by_text("$50.00 for all requests")).to_be_visible()
    assert [row["budget_status"] for row in log.budgets()] == ["over"]

    with page.expect_download() as download:
        page.get_by_role("button", name="Download a report").click()
    report = page.context.new_page()
    report.set_content(Path(download.value.path()).read_text(encoding="utf-8"))
    expect(report.get_by_role("cell", name=MARKUP)).to_be_visible()
    expect(report.locator("figcaption")).to_contain_text("Budget")

    page.get_by_role("button", name="More filters").click()
    settle(page)
    open_list(page, "Release")
    page.get_by_role("option", name="2", exact=True).click()
    expect(page.get_by_text("release: 2")).to_be_visible()
    shared = visit(
        f"usage?{urlsplit(page.url).query}".replace("section=Budget", "section=Another+model&as=gpt-4o-mini")
    )
    answer = shared.get_by_role("heading", name="On gpt-4o-mini, these requests would have cost about $2.88")
    expect(answer).to_contain_text("against $48.00 as logged")
    assert downloaded(shared, 0)[0]["Its input tokens"] == "19200000"
    with shared.expect_download() as download:
        shared.get_by_role("button", name="Download a report with this model").click()
    assert "would have cost about $2.88" in Path(download.value.path()).read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_filter_chosen_on_the_demo_does_not_hide_the_first_real_requests(visit):
    page = visit("usage?section=Risk&demo_feature=coding+agent&demo_period=Last+7+days")
    expect(page.get_by_text("these figures are generated")).to_be_visible()
    expect(page.get_by_role("combobox", name="Period")).to_have_value("Last 7 days")
    log_of(daily("2026-03-01", 1, feature="mine"))
    page.get_by_role("tab", name="Cost").click()
    expect(page.get_by_role("heading", name="1 request cost $1.00.")).to_be_visible()
