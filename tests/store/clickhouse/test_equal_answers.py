"""One log in both stores. `.ci/checks` also runs the other tests of usage on ClickHouse."""

import pyarrow.dataset
import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.values import now
from promptgauge.reports import demo
from promptgauge.store import opening as store
from promptgauge.store.clickhouse import store as clickhouse
from promptgauge.store.clickhouse.address import STORE, StoreAddress
from promptgauge.store.dialect import ROUNDING_NOTE
from tests.support.usage_rows import close_to, log_of, parts
from tests.ui.test_usage_pages import open_page

REPORTS = {
    "shares": lambda log: log.shares(by=["feature", "release"]),
    "largest": lambda log: log.shares(by="week", largest=True),
    "cost": lambda log: log.cost(by=["customer", "month"]),
    "budget": lambda log: log.cost(by="feature", budget=15, labels={"release": demo._RELEASES}),
    "another model": lambda log: log.cost(by="model", as_model="gemini-2.5-pro"),
    "risk": lambda log: log.risk(by="feature"),
    "drift": lambda log: log.drift(),
    "summary": lambda log: log.summary(),
    "calibration": lambda log: log.calibrate(),
    "no rows": lambda log: [*log.shares(customer="it's \\ {nobody} $since %s"), *log.cost(customer="nobody")],
}


@pytest.fixture(scope="module")
def copied(tmp_path_factory, chdb_folder):
    log, url = pg.UsageLog(tmp_path_factory.mktemp("both")), f"chdb://{chdb_folder}?database=copied"
    store.add_rows(log.home, demo.generate())
    importing.copy(log.home, StoreAddress.read(url, "url"), lambda share: None)
    return log, url


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_a_copy_gives_the_files_answers(copied, report, monkeypatch):
    log, url = copied
    moment = now()
    for module in ("periods", "budgets"):
        monkeypatch.setattr(f"promptgauge.reports.{module}.now", lambda: moment)
    expected = report(log)
    monkeypatch.setenv(STORE, url)
    assert expected
    assert report(log) == close_to(expected)


def test_an_export_in_stretches_equals_the_files(copied, tmp_path, monkeypatch):
    def exported(name):
        log.export(tmp_path / name)
        return pyarrow.dataset.dataset(tmp_path / name).to_table().drop_columns("import_id").sort_by("id")

    log, url = copied
    expected = exported("file")
    monkeypatch.setenv(STORE, url)
    monkeypatch.setattr(clickhouse, "ROWS_AT_ONCE", 1000)
    assert exported("clickhouse").columns == expected.columns


def test_a_large_logs_p95_is_close_and_said_to_be_approximate(copied, monkeypatch, run):
    log, url = copied
    exact = [*log.shares(by="feature"), *log.risk(), *log.cost()]
    monkeypatch.setenv(STORE, url)
    monkeypatch.setattr(clickhouse, "EXACT_ROWS", 100)
    rounded = [*log.shares(by="feature"), *log.risk(), *log.cost()]
    assert {row.pop("p95_note") for row in rounded} == {ROUNDING_NOTE}
    assert rounded != close_to(exact)
    assert rounded == close_to(exact, 0.00025)
    assert ROUNDING_NOTE in run("usage", "report")[1]
    assert ROUNDING_NOTE in [caption.value.replace("\\", "") for caption in open_page("usage").caption]
    assert "Your own SQL is off" in open_page("usage", section="SQL").info[0].value


def test_rounding_leaves_equal_requests_among_the_largest(on_clickhouse, monkeypatch):
    monkeypatch.setattr(clickhouse, "EXACT_ROWS", 1)
    assert log_of([parts(history=100_031)] * 3).shares(largest=True)[0]["requests"] == 3
