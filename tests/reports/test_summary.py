import lxml.html
import pytest

import promptgauge as pg
from promptgauge.store import opening as store
from promptgauge.store.protocol import Change
from promptgauge.store.tables import with_column
from tests.support.usage_rows import daily, log_of, parts

MARKUP = '<img src="pixel.png"></svg>&amp;'


def written(log, file, **filters):
    log.summary(html=file, **filters)
    return lxml.html.fromstring(file.read_bytes())


@pytest.fixture
def log(today):
    named = {"feature": MARKUP, "customer": MARKUP, "document": "a.pdf", **parts(system=1, passages=3)}
    return log_of(daily("2026-04-01", 20, **named) + daily("2026-04-01", 20, 2, customer="rival"))


def test_the_page_has_every_section_keeps_labels_as_text_and_refers_to_nothing(log, tmp_path):
    log.save_budget(70)
    page = written(log, tmp_path / "report.html")
    assert page.xpath("//h2/text()") == [
        "Alerts",
        "Spend over time",
        "Budgets",
        "The largest customers",
        "The largest features",
        "What the average prompt is made of",
    ]
    assert "Per document" in page.xpath("//dt/text()")
    assert page.xpath("//dd/text()")[:2] == ["$60.00", "60"]
    assert page.xpath("//p[@class='alert']/text()") == [
        "Spend in April 2026 is $60.00 and heading for $90.00, over the budget of $70.00."
    ]
    assert page.xpath("//td/text()").count(MARKUP) == 2
    assert len(page.xpath("//svg[@role='img']/rect")) == 40
    assert page.xpath("//@src | //@href | //script") == ["data:,"]


def test_one_customers_report_tells_nothing_of_another(log, tmp_path):
    log.save_budget(10, by="customer")
    text = written(log, tmp_path / "report.html", customer=MARKUP).text_content()
    assert "$10.00 over the budget" in text
    assert "rival" not in text


@pytest.mark.parametrize(
    "rows", [[{}], daily("2020-01-01", 2, input_tokens=0, output_tokens=0), daily("2020-01-01", 400)]
)
def test_any_log_has_a_page(rows, tmp_path):
    assert written(log_of(rows), tmp_path / "report.html").xpath("//dd/text()")[1] == str(len(rows))


def test_every_total_says_how_many_requests_have_a_cost_note(log):
    with store.open_store(log.home) as opened:
        rows = opened.read("usage", "customer = 'rival'")
        opened.write(Change("usage", rows, with_column(rows, "cost_note", "No rate for video")))
    assert [row["with_cost_note"] for row in log.cost(by="customer")] == [40, 0]
    assert log.cost(budget=5)[0]["month_with_cost_note"] == 40
    log.save_budget(5)
    assert log.budgets()[0]["sentence"].endswith("may be incomplete or assumed: 40 requests.")
    assert log.summary()[0]["cautions"] == [
        "With a note that the cost may be incomplete or assumed: 40 requests.",
        "40 requests: No rate for video.",
    ]


def test_a_file_that_cannot_be_written_is_a_plain_error(tmp_path):
    with pytest.raises(pg.InputError, match="cannot be written"):
        pg.UsageLog().summary(html=tmp_path / "missing" / "report.html")


def test_a_report_can_price_another_model(log, tmp_path):
    (moved,) = log.cost(as_model="gpt-4o-mini")
    (found,) = log.summary(as_model="gpt-4o-mini")
    assert found["other_model"]["total"]["as_cost_usd"] == pytest.approx(moved["as_cost_usd"])
    (section,) = written(log, tmp_path / "report.html", as_model="gpt-4o-mini").xpath("//*[h2='On another model']")
    assert f"would have cost about ${moved['as_cost_usd']:.2f} (" in section.text_content()
    assert "Answers are assumed to be alike" in section.text_content()
    assert MARKUP in section.xpath(".//td/text()")
    assert log.summary(as_model="gpt-4o-mini", customer="nobody")[0]["other_model"] is None
