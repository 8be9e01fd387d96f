"""Checks against recorded provider traffic, which is not part of this repository."""

import os
from pathlib import Path

import pytest

from tests.conftest import home, pytest_runtest_makereport  # noqa: F401  (also clears providers' keys)


@pytest.fixture(scope="session")
def shared():
    return Path(os.environ.get("PROMPTGAUGE_RECORDINGS", Path(__file__).parents[3] / "shared"))
