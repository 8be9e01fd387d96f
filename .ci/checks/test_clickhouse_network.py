"""The real HTTP client against a local front on chDB."""

import socket
import subprocess

import pytest

import promptgauge as pg
from promptgauge import importing
from promptgauge.store.clickhouse import connection, store
from promptgauge.store.clickhouse.address import STORE
from tests.support.clickhouse_front import serving
from tests.support.loopback import Reply, loopback

TABLE = b"time,model,customer,input_tokens,output_tokens\n2026-03-01 10:00,gpt-4o,a,200000,50000\n"


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def front(tmp_path, monkeypatch):
    with serving(tmp_path / "server") as front:
        monkeypatch.setenv(STORE, front.url())
        yield front


def take():
    return importing.import_sources(pg.UsageLog().home, [importing.uploaded("march.csv", TABLE)])


def test_every_read_sees_the_last_write_although_a_replica_lags(front):
    log = pg.UsageLog()
    log.record(None, {"prompt_tokens": 400_000}, model="gpt-4o")
    assert (take().added, take().added) == (1, 0)
    assert [(past.added, past.finished) for past in importing.past_imports(log.home)] == [(0, True), (1, True)]
    assert log.cost()[0]["cost_usd"] == pytest.approx(2)
    assert [importing.undo(log.home, number).removed for number in (1, 2)] == [0, 1]


def test_the_lag_is_real(front, monkeypatch):
    front.lag = 60
    monkeypatch.delitem(store._SETTINGS, "select_sequential_consistency")
    with pytest.raises(pg.InputError, match="no import 1"):
        take()


@pytest.mark.parametrize("has_settings", [False, True])
def test_reports_work_under_a_read_only_account(front, monkeypatch, has_settings):
    take()
    log = pg.UsageLog()

    def reports():
        return (
            log.cost(by="customer"),
            log.cost(as_model="gemini-2.5-pro"),
            log.risk(),
            importing.past_imports(log.home),
        )

    expected = reports()
    front.profiles["reader"] = (store._MEANINGS if has_settings else {}) | {"readonly": 1}
    monkeypatch.setenv(STORE, front.url("reader"))
    log.record(None, {"prompt_tokens": 5})  # which waits for a writer
    assert reports() == expected
    with pytest.raises(pg.InputError, match="readonly"):
        take()
    monkeypatch.setattr(store, "_MAX_ROWS_COPIED", 0)
    if has_settings:
        assert reports() == expected
    else:
        with pytest.raises(pg.InputError, match="prefer_column_name_to_alias = 1"):
            log.cost()


def test_an_old_server_is_refused(front):
    front.version = "24.8.4.13"
    with pytest.raises(pg.InputError, match=r"runs ClickHouse 24\.8.*needs 24\.10"):
        pg.UsageLog().cost()


def test_a_server_that_says_nothing_is_given_up_on(monkeypatch):
    monkeypatch.setattr(connection, "_GREETING_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv(STORE, f"clickhouse://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(pg.InputError, match="timed out"):
            pg.UsageLog().cost()


def test_the_native_port_is_named(monkeypatch):
    with loopback(lambda call: Reply(b"Port 9000 is for clickhouse-client program\r\n", 400)) as server:
        monkeypatch.setenv(STORE, server.url.replace("http", "clickhouse"))
        with pytest.raises(pg.InputError, match="native protocol"):
            pg.UsageLog().cost()


def test_a_private_ca_is_trusted_only_when_it_is_named(tmp_path, monkeypatch):
    key, certificate, both = (tmp_path / f"{name}.pem" for name in ("key", "certificate", "both"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=store -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_bytes(key.read_bytes() + certificate.read_bytes())
    with serving(tmp_path / "server", both) as front:
        monkeypatch.setenv(STORE, url := front.url(scheme="clickhouses"))
        with pytest.raises(pg.InputError, match=r"not trusted.*\?ca="):
            pg.UsageLog().cost()
        monkeypatch.setenv(STORE, f"{url}?ca={certificate}")
        assert importing.past_imports(pg.UsageLog().home) == []
