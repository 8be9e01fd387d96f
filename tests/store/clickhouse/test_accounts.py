"""Addresses, a store that is down, and the account for a user's SQL."""

import logging
import socket
import traceback
from contextlib import contextmanager
from datetime import datetime

import pytest
from streamlit.testing.v1 import AppTest

import promptgauge as pg
from promptgauge.core.paths import ROOT
from promptgauge.store import opening as store
from promptgauge.store.clickhouse import connection
from promptgauge.store.clickhouse.address import SQL_STORE, STORE, StoreAddress
from promptgauge.store.clickhouse.store import ClickHouse
from promptgauge.store.dialect import CLICKHOUSE
from promptgauge.store.sql import on_clickhouse as users_sql
from promptgauge.store.sql.starters import starters
from tests.support.exchanges import stored
from tests.support.loopback import Reply, loopback
from tests.support.usage_rows import log_of, parts

PASSWORD = "hunter2-secret"
PAGE = """
import runpy
from promptgauge.ui.widgets import clear_errors
with clear_errors():  # as the dashboard runs a page
    runpy.run_path({!r})
"""


@pytest.fixture(params=["closed", 200, 403, 500])
def broken_url(request, monkeypatch):
    """A port that takes no connections, or a server that answers with the credentials that it was given."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def echo(call):
        return Reply(f"No: {PASSWORD} {call.headers.get('authorization')}".encode(), request.param)

    with socket.socket() as closed, loopback(echo) as server:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1] if request.param == "closed" else server.url.rpartition(":")[2]
        yield f"clickhouse://writer:{PASSWORD}@127.0.0.1:{port}/usage"


def test_a_store_that_is_down_is_named_without_its_password_and_loses_no_row(
    broken_url, chdb_url, monkeypatch, run, caplog, tmp_path
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv(STORE, broken_url)
    assert pg.UsageLog().record(None, {"prompt_tokens": 7})
    (table := tmp_path / "usage.csv").write_text("model,input_tokens\ngpt-4o,5\n")
    said = []
    for command in (["cost"], ["import", str(table)], ["copy"], ["delete", "--customer", "a", "--yes"]):
        status, out, error = run("usage", *command)
        assert (status, out) == (2, "")
        said.append(error)
    for name in ("usage", "calibration"):
        page = AppTest.from_string(PAGE.format(str(ROOT / "pages" / f"{name}.py")), default_timeout=120).run()
        said.append(page.error[0].value.replace("\\", ""))
    with pytest.raises(pg.InputError) as failure:
        pg.UsageLog().shares()
    said.append("".join(traceback.format_exception(failure.value)))
    assert all("The ClickHouse store at 127.0.0.1" in message for message in said)
    assert not any(secret in message for message in (*said, caplog.text) for secret in (PASSWORD, "d3JpdGVyOmh1"))
    monkeypatch.setenv(STORE, chdb_url)
    assert stored("input_tokens") == [(7,)]


def test_rows_outlast_a_write_that_fails_half_way(on_clickhouse, monkeypatch):
    def fail(*_, **__):
        raise pg.InputError("down")

    assert stored("id") == []
    pg.UsageLog().record(None, {"prompt_tokens": 7})
    for step in ("write", "_note"):
        with monkeypatch.context() as patch, pytest.raises(pg.InputError, match="down"):
            patch.setattr(ClickHouse, step, fail)
            stored("id")
    assert stored("input_tokens") == [(7,)]


@pytest.mark.parametrize(
    "url",
    [
        f"postgres://writer:{PASSWORD}@127.0.0.1/usage",
        f"clickhouse://writer:{PASSWORD}/more@127.0.0.1/usage",
        f"clickhouse://writer:{PASSWORD}",
        f"clickhouse://127.0.0.1/usage?password={PASSWORD}",
        f"chdb://{PASSWORD}",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url, run):
    for arguments in (["--to", url], [url]):
        status, _, said = run("usage", "copy", *arguments)
        assert (status, "--to" in said, PASSWORD in said) == (2, True, False)


def test_an_address_is_read_and_hides_its_password():
    address = StoreAddress.read("clickhouses://writer:a%2Fb@db.example", STORE)
    assert (str(address), address.password, address.is_secure) == ("db.example:8443/promptgauge", "a/b", True)
    assert "a/b" not in repr(address)


@pytest.mark.parametrize("reader", ["", "clickhouse://writer@127.0.0.1:1/usage", "clickhouse://reader@127.0.0.1:1/x"])
def test_sql_is_off_without_a_separate_account(reader, monkeypatch, run):
    monkeypatch.setenv(STORE, "clickhouse://writer@127.0.0.1:1/usage")
    monkeypatch.setenv(SQL_STORE, reader)
    status, _, said = run("usage", "sql", "SELECT 1")
    assert (status, "Your own SQL is off" in said) == (2, True)


@pytest.fixture
def account(on_clickhouse, monkeypatch):
    """chDB has no accounts, so a session with a profile's settings stands in for one."""
    profile = {"max_execution_time": 30, "readonly": 1}

    @contextmanager
    def client_for(address, **options):
        with connection.client_for(address, **options) as client:
            client.database = address.database
            for name, value in profile.items():
                client.command(f"SET {name} = {value}")
            yield client

    monkeypatch.setattr(users_sql, "reader_of", lambda address: address)
    monkeypatch.setattr(users_sql, "client_for", client_for)
    return profile


def test_a_read_only_account_can_select_and_no_more(account):
    log = log_of([{"model": "gpt-4o", "time": datetime(2026, 3, 1), "status": "error", **parts(history=5)}])
    assert log.sql("SELECT model, time FROM usage; ") == [{"model": "gpt-4o", "time": datetime(2026, 3, 1)}]
    assert all(len(log.sql(query)) == 1 for query in starters(CLICKHOUSE).values())
    for query in ("TRUNCATE TABLE usage_versions", "SELECT colour FROM usage"):
        with pytest.raises(pg.InputError, match="The query failed"):
            log.sql(query)
    with store.open_store() as clickhouse:
        assert clickhouse.value("SELECT count() FROM usage") == 1


@pytest.mark.parametrize("missing", ["readonly", "max_execution_time"])
def test_an_account_that_could_write_or_run_for_ever_is_refused(account, missing):
    del account[missing]
    with pytest.raises(pg.InputError, match="must have the settings"):
        pg.UsageLog().sql("SELECT 1")
