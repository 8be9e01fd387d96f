import re
from datetime import datetime, timedelta

import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.paths import ROOT
from promptgauge.core.values import now
from promptgauge.store import merging
from promptgauge.store import opening as store
from promptgauge.store.clickhouse import tables
from promptgauge.store.clickhouse.address import STORE
from promptgauge.store.tables import to_arrow
from tests.collector.conftest import collector  # noqa: F401
from tests.support.collector import export, span
from tests.support.exchanges import stored
from tests.support.usage_rows import daily, log_of

CALL = {"id": f"msg_{1:024}", "model": "gpt-4o", "time": datetime(2026, 3, 1, 12)}


def test_two_machines_that_record_one_call_leave_its_fuller_version(on_clickhouse, tmp_path):
    for machine, output in (("a", 2), ("b", 80), ("c", 2)):
        log = pg.UsageLog(tmp_path / machine)
        log.record(None, {"prompt_tokens": 10, "completion_tokens": output}, **CALL)
        assert log.cost()[0]["requests"] == 1
    assert stored("output_tokens") == [(80,)]


def test_two_writers_that_both_find_a_row_missing_leave_it_once(on_clickhouse):
    rows = to_arrow([CALL | {"row_key": "one", "input_tokens": 10}])
    with store.open_store() as clickhouse:
        for merged in [merging.add(clickhouse, rows) for _ in range(2)]:
            assert merged.added == 1
            clickhouse.write(*merged.changes)
    assert stored("row_key") == [("one",)]


def test_two_imports_cannot_take_one_number(on_clickhouse, monkeypatch):
    with store.open_store() as clickhouse:
        assert clickhouse.claim_import() == 1
        stale, real = iter([0]), clickhouse._last_import
        monkeypatch.setattr(clickhouse, "_last_import", lambda: next(stale, real()))
        assert clickhouse.claim_import() == 2


def test_a_collectors_parent_span_is_withdrawn_when_its_child_comes(on_clickhouse, collector):  # noqa: F811
    collector.send(export(span(1, tokens=300)))
    assert stored("input_tokens") == [(300,)]
    for _ in range(2):
        collector.send(export(span(2, 1, tokens=100), span(3, 1, tokens=200)))
        assert stored("input_tokens") == [(100,), (200,)]


def test_copying_again_adds_only_what_is_new(chdb_url, run, monkeypatch):
    log_of([*daily("2026-03-01", 2, per_day=2), {}])
    assert "Added 5 of the log's 5 rows" in run("usage", "copy", "--to", chdb_url)[1]
    log_of(daily("2026-04-01", 1))
    assert "Added 1 of the log's 6 rows" in run("usage", "copy", "--to", chdb_url)[1]
    columns = "COLUMNS(* EXCLUDE (import_id))"
    expected = stored(columns)
    monkeypatch.setenv(STORE, chdb_url)
    assert stored(columns) == expected


def test_deleting_asks_first_and_takes_only_the_chosen_rows(either_store, run):
    log_of([*daily("2026-03-01", 3, customer="acme"), *daily("2026-03-01", 3, customer="O'Neil"), {}])
    assert run("usage", "delete", "--yes")[0] == 2
    assert run("usage", "delete", "--customer", "", "--yes")[1] == "Deleted 0 rows.\n"
    status, _, said = run("usage", "delete", "--customer", "O'Neil")
    assert (status, "would delete 3 rows" in said) == (2, True)
    assert run("usage", "delete", "--customer", "O'Neil", "--yes")[1] == "Deleted 3 rows.\n"
    assert run("usage", "delete", "--until", "2026-03-02", "--yes")[1] == "Deleted 2 rows.\n"
    assert stored("customer, time") == [("acme", datetime(2026, 3, 3, 12)), (None, None)]


def test_a_deleted_customer_does_not_come_back_with_an_undo(either_store, take, home):
    table = "id,time,model,customer,input_tokens,output_tokens\n"
    table += "msg_0123456789abcdef0123,2026-03-01 12:00:00,gpt-4o,acme,10,{}\n"
    take(table.format(2))
    second = take(table.format(80))
    assert store.delete(home, {"customer": "acme"}) == 1
    if store.address(home):
        with store.open_store(home) as clickhouse:
            assert clickhouse.rows("SELECT id FROM usage_versions UNION ALL SELECT id FROM row_sources_versions") == []
    importing.undo(home, second.id)
    assert stored("id") == []


def test_deleting_reaches_the_inbox_of_a_writer_that_is_still_running(either_store, home):
    for customer in ("Initech", "acme"):
        pg.UsageLog().record(None, {"prompt_tokens": 1}, customer=customer)
    assert store.delete(home, {"customer": "Initech"}) == 1
    pg.UsageLog().record(None, {"prompt_tokens": 2}, customer="acme")
    assert stored("customer, input_tokens") == [("acme", 1), ("acme", 2)]
    assert [b"Initech" in file.read_bytes() for file in home.glob("inbox/*.jsonl")] == [False]


def test_a_deleted_customers_name_is_not_in_the_file(home):
    log_of([{"customer": "Initech"}, *[{}] * 20])
    assert b"Initech" in store.database_path(home).read_bytes()
    store.delete(home, {"customer": "Initech"})
    assert not any(b"Initech" in file.read_bytes() for file in home.glob("usage.*"))
    assert stored("count(*)") == [(20,)]


def test_the_documented_retention_drops_old_rows_and_keeps_undated_ones(on_clickhouse):
    log_of([{"id": "old", "time": now() - timedelta(days=500)}, {"id": "new", "time": now()}, {"id": "undated"}])
    statements = re.findall(r"ALTER TABLE \w+ MODIFY TTL [^;]+", (ROOT / "docs" / "clickhouse.md").read_text())
    with store.open_store() as clickhouse:
        for statement in statements:
            clickhouse.run(statement)
    assert stored("id") == [("new",), ("undated",)]


def test_other_prices_are_pointed_out_and_applied_on_request(on_clickhouse, home, run, caplog):
    log = log_of([{"model": "own", "input_tokens": 1_000_000}])
    (home / "models.toml").write_text("[models.own]\nprice = { input = 7, output = 9 }\n")
    assert log.cost()[0]["cost_usd"] is None
    assert "usage reprice" in caplog.text
    assert run("usage", "reprice")[0] == 0
    assert stored("cost_usd") == [(pytest.approx(7),)]


def test_the_definitions_for_a_cluster_are_replicated_and_parse(on_clickhouse):
    statements = list(tables.definitions("promptgauge", is_replicated=True))
    assert sum("ReplicatedReplacingMergeTree" in statement for statement in statements) == len(tables.STORED)
    with store.open_store() as clickhouse:
        for statement in statements:
            clickhouse.run(f"EXPLAIN AST {statement}")
