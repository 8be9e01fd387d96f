"""Running tests on ClickHouse, as chDB: its own engine inside this process."""

import uuid
from dataclasses import replace
from hashlib import sha256

import pytest

from promptgauge.store.clickhouse.address import STORE


@pytest.fixture(scope="session")
def chdb_folder(tmp_path_factory):
    """The engine runs while any connection is open, so this one saves starting it for each report."""
    import chdb

    folder = tmp_path_factory.mktemp("chdb").resolve()
    connection = chdb.connect(str(folder))
    yield folder
    connection.close()


@pytest.fixture
def chdb_url(chdb_folder):
    """The URL of an empty store."""
    return f"chdb://{chdb_folder}?database=test_{uuid.uuid4().hex}"


@pytest.fixture
def on_clickhouse(chdb_url, monkeypatch):
    """Every state folder shares one empty store."""
    monkeypatch.setenv(STORE, chdb_url)


@pytest.fixture(params=["duckdb", pytest.param("clickhouse", marks=pytest.mark.slow)])
def either_store(request):
    if request.param == "clickhouse":
        request.getfixturevalue("on_clickhouse")


@pytest.fixture(scope="session", autouse=True)
def chosen_store(request):
    """With --clickhouse, each state folder has a database there, as it would otherwise have a file."""
    if not request.config.getoption("clickhouse", False):
        yield
        return
    from promptgauge.store import opening as store

    shared = store.address

    def own(home=None):
        found = shared(home)
        return found and replace(found, database="home_" + sha256(bytes(store.database_path(home))).hexdigest()[:16])

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(STORE, f"chdb://{request.getfixturevalue('chdb_folder')}")
        patch.setattr(store, "address", own)
        yield
