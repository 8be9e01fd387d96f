import json

import pytest

import promptgauge as pg
from tests.support.loopback import loopback
from tests.support.usage_rows import log_of, parts

ROW = {"model": "gpt-4o", "input_tokens": 100_000, "output_tokens": 0, "estimated_tokens": 100_000}
SENTENCE = "The tenant shall pay the rent on the first day of each month, and keep the rooms in order. "


@pytest.fixture
def log():
    known = ROW | parts(system=10, passages=30) | {"customer": "acme\x1b[2J", "document": "a.pdf"}
    return log_of([known, known, ROW | {"model": "mystery"}])


@pytest.mark.parametrize(("command", "method"), [("report", "shares"), ("cost", "cost"), ("risk", "risk")])
def test_json_is_what_the_library_gives(run, log, command, method):
    status, out, _ = run("usage", command, "--by", "customer", "-m", "gpt-4o", "--json")
    assert (status, json.loads(out)) == (0, getattr(log, method)(by="customer", model="gpt-4o"))


def test_the_report_says_how_many_requests_have_components(run, log):
    _, out, _ = run("usage", "report", "--by", "customer")
    assert ["Passages", "75.0%", "75.0%", "75.0%", "30", "30", "2"] in [line.split()[1:] for line in out.splitlines()]
    assert "2 of 3 requests have components." in out
    assert "\x1b" not in out


def test_the_cost_table_shows_unpriced_rows_and_the_invoice_gap(run, log):
    _, out, _ = run("usage", "cost", "--by", "model", "--invoice", "0.505")
    lines = {line.split()[0]: line.split()[1:3] for line in out.splitlines() if line}
    assert (lines["gpt-4o"], lines["mystery"], lines["Total"]) == (["2", "$0.50"], ["1", "unknown"], ["3", "$0.50"])
    assert "not in the total: 1 request" in out
    assert "1.0% below the invoice: within the aim" in out


def test_drift_exits_1_only_when_estimates_run_low(run):
    log_of([ROW] * 10)
    assert run("usage", "drift")[0] == 0
    log_of([ROW | {"feature": "search", "input_tokens": 108_000}] * 10)
    status, out, _ = run("usage", "drift")
    assert status == 1
    assert "gpt-4o in search has run low since" in out
    assert run("usage", "drift", "--json")[0] == 1
    assert run("usage", "drift", "--threshold", "0.1")[0] == 0


def test_sql_prints_valid_json_and_refuses_a_write(run, log):
    status, out, _ = run("usage", "sql", "SELECT count(*) AS n, 1 / 0 AS endless FROM usage", "--json")
    assert (status, json.loads(out)) == (0, [{"n": 3, "endless": None}])
    status, out, err = run("usage", "sql", "DROP TABLE usage")
    assert (status, out) == (2, "")
    assert "exactly one SELECT" in err


@pytest.mark.parametrize("command", ["report", "cost", "risk", "export"])
def test_an_empty_log_says_how_to_fill_it_and_shows_no_demo(run, command):
    status, out, err = run("usage", command)
    assert (status, out) == (0, "")
    assert "usage import" in err


@pytest.mark.slow
def test_calibrating_on_documents_asks_the_provider_and_count_then_names_it(run, tmp_path):
    def answer(call):
        return {"totalTokens": round(pg.count(call.body["generateContentRequest"], "gemini-2.5-flash").total * 1.3)}

    (file := tmp_path / "lease.txt").write_text(SENTENCE * 60)
    with loopback(answer) as provider:
        options = ("-m", "gemini-2.5-flash", "--address", provider.url, "--per-minute", "100000", "--apply", "--json")
        status, out, _ = run("calibrate", str(file), *options)
    assert (status, len(provider.calls)) == (0, 120)
    assert json.loads(out)[0]["correction"]["ratios"]["en prose"] == pytest.approx(1.3, abs=0.01)

    (counted,) = json.loads(run("count", str(file), "-m", "gemini-2.5-flash", "--json")[1])
    assert counted["total"] == pytest.approx(pg.count(file.read_text(), "gemini-2.5-flash").total * 1.3, rel=0.01)
    assert any("calibration of" in warning for warning in counted["warnings"])
    run("calibrate", "--remove")
    assert pg.load_calibration() is None
