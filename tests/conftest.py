import os
import re
import signal

import pytest

from tests.support.stores import chdb_folder, chdb_url, chosen_store, either_store, on_clickhouse  # noqa: F401

_PROVIDER_SETTING = re.compile(
    r"(ANTHROPIC|OPENAI|GEMINI|GOOGLE|MISTRAL|VLLM|AZURE|AWS|CLAUDE)_|.*_(API_KEY|BASE_URL)$"
    r"|OTEL_|PROMPTGAUGE_(SEND_TO|TOKEN|STORE|SQL_STORE)$"
)

# At import, so that no fixture or child process of any scope can reach a real provider.
for _name in [name for name in os.environ if _PROVIDER_SETTING.match(name)]:
    del os.environ[_name]

# A shell's background job ignores Ctrl+C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--clickhouse", action="store_true", help="Keep every usage log in ClickHouse, through chDB.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Starting ClickHouse's engine and making its tables takes seconds, so each test on it is slow."""
    for item in items:
        if "chdb_folder" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty state folder for each test."""
    folder = tmp_path / "home"
    monkeypatch.setenv("PROMPTGAUGE_HOME", str(folder))
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With PROMPTGAUGE_NO_SKIPS set, a browser or Hub test that cannot run is a failure."""
    report = yield
    needs_outside = item.get_closest_marker("browser") or item.get_closest_marker("hub")
    if report.skipped and needs_outside and os.environ.get("PROMPTGAUGE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"This test may not be skipped here: {report.longrepr[-1]}"
    return report
