from datetime import datetime

import pytest

import promptgauge as pg
from promptgauge.store import opening as store
from promptgauge.store.dialect import DUCKDB
from promptgauge.store.sql import MAX_ROWS, run_query
from promptgauge.store.sql.starters import starters
from tests.support.usage_rows import log_of, parts


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    row = {"model": "gpt-4o", "time": datetime(2026, 3, 1), "status": "error", **parts(history=5)}
    return log_of([row | {"input_tokens": tokens} for tokens in (10, 30)], tmp_path_factory.mktemp("sql"))


def test_a_select_gives_plain_values(log):
    query = "SELECT sum(input_tokens) AS n, 1 AS n, 1.5 AS x, min(time) AS t, list(model) AS l, INTERVAL 1 DAY AS i"
    assert log.sql(f"-- totals\n{query} FROM usage;") == [
        {"n": 40, "n_1": 1, "x": 1.5, "t": datetime(2026, 3, 1), "l": ["gpt-4o", "gpt-4o"], "i": "1 day"}
    ]


def test_labels_come_as_a_dict_and_a_long_list_is_whole_as_text(log):
    query = "SELECT MAP {'release': '2.1'} AS labels, range(1500) AS numbers"
    assert log.sql(query)[0]["labels"] == {"release": "2.1"}
    [row] = run_query(log.home, query).with_lists_as_json().to_pylist()
    assert row == {"labels": '{"release": "2.1"}', "numbers": str(list(range(1500)))}


def test_every_starter_query_finds_rows(log):
    counts = ", ".join(f"(SELECT count(*) FROM ({query}))" for query in starters(DUCKDB).values())
    (row,) = log.sql(f"SELECT {counts}")
    assert len(row) == len(starters(DUCKDB))
    assert all(row.values())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DELETE FROM usage", "exactly one SELECT"),
        ("SELECT 1; SET enable_external_access = true", "exactly one SELECT"),
        ("COPY usage TO '{folder}/copy.csv'", "exactly one SELECT"),
        ("SELECT * FROM read_text('{folder}/private.txt')", "only the table"),
        ("SELECT * FROM read_blob('{database}')", "only the table"),
        ("SELECT * FROM enable_logging(storage = 'file', storage_path = '{folder}/log.csv')", "."),
        ("SELECT colour FROM usage", "colour"),
    ],
)
@pytest.mark.slow
def test_a_query_reaches_no_file_and_changes_nothing(log, tmp_path, query, message):
    (tmp_path / "private.txt").write_text("private")
    with pytest.raises(pg.InputError, match=message):
        log.sql(query.format(folder=tmp_path, database=store.database_path(log.home)))
    assert [file.name for file in tmp_path.iterdir()] == ["private.txt"]
    assert log.shares()[0]["requests"] == 2


def test_rows_past_the_cap_are_cut_with_a_warning(log):
    with pytest.warns(UserWarning, match="first 10,000 rows"):
        assert len(log.sql("SELECT * FROM range(1000000000000)")) == MAX_ROWS


@pytest.mark.slow
def test_an_endless_query_is_stopped_and_frees_the_log(log):
    with pytest.raises(pg.InputError, match="stopped after"):
        run_query(log.home, "SELECT sum(hash(range) % 2) FROM range(1000000000000000)", seconds=1.5)
    assert log.shares()[0]["requests"] == 2


@pytest.mark.slow
def test_a_huge_answer_is_refused(log):
    with pytest.raises(pg.InputError, match="larger than 64 MB"):
        log.sql("SELECT repeat('x', 70000000)")
