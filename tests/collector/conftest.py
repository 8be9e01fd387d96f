import pytest
from starlette.testclient import TestClient

from promptgauge.collector import loader, server
from promptgauge.collector.intake import Intake
from promptgauge.usage_log import UsageLog


class InProcess:
    """The collector's application without a socket."""

    def __init__(self, home):
        self.home = home
        self.start()

    def start(self, token=None):
        self.intake = Intake(self.home)
        self.client = TestClient(server.application(self.intake, token))

    def restart(self, token=None):
        self.intake.close()
        self.start(token)

    def send(self, export):
        answer = self.client.post("/v1/traces", json=export)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def rows(self, columns="input_tokens"):
        return [tuple(row.values()) for row in UsageLog(self.home).sql(f"SELECT {columns} FROM usage ORDER BY ALL")]


@pytest.fixture
def collector(home, monkeypatch):
    monkeypatch.setattr(loader, "PAUSE_SECONDS", 3600)  # tests open the store when they mean to
    collector = InProcess(home)
    yield collector
    collector.intake.close()
