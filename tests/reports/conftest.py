from datetime import datetime

import pytest


@pytest.fixture
def today(monkeypatch):
    """Midnight at the end of 20 April 2026, so that a third of the month is left."""
    moment = datetime(2026, 4, 21)
    for module in ("periods", "budgets"):
        monkeypatch.setattr(f"promptgauge.reports.{module}.now", lambda: moment)
    return moment
