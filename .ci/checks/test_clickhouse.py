"""What takes too long on ClickHouse for `make test`: the other tests of the usage log, and real collectors."""

import subprocess
import sys

import httpx2
import pytest

from promptgauge.core.paths import ROOT
from promptgauge.store.clickhouse.address import STORE
from tests.support.collector import collecting, export, span

TESTS = [
    "tests/reports",
    "tests/importing/test_imports.py",
    "tests/importing/test_identity.py",
    "tests/importing/test_totals.py",
    "tests/store/test_export.py",
    "tests/ui/test_usage_pages.py",
]


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("tests", TESTS)
def test_the_same_tests_pass_on_clickhouse(tests):
    python("-m", "pytest", "-q", "--clickhouse", tests)


def test_two_collectors_that_share_a_store_leave_each_row_once(tmp_path, monkeypatch):
    monkeypatch.setenv(STORE, f"chdb://{tmp_path}/store")
    with collecting(tmp_path / "a") as first, collecting(tmp_path / "b") as second:
        for collector, numbers in ((first, range(1, 31)), (second, range(21, 51))):
            spans = export(*(span(number, tokens=100) for number in numbers))
            httpx2.post(f"{collector.url}/v1/traces", json=spans, trust_env=False, timeout=60).raise_for_status()
        first.stop()
        second.stop()
    # A collector that stops waits only so long for the store, so each folder's report takes in what is left.
    count = "import sys, promptgauge as pg; print([pg.UsageLog(it).cost()[0]['requests'] for it in sys.argv[1:]][-1])"
    assert python("-c", count, tmp_path / "a", tmp_path / "b", tmp_path / "c") == "50\n"
    assert not list(tmp_path.glob("*/usage.duckdb"))
