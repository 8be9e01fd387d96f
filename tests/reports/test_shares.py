import json
import random
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest

import promptgauge as pg
from promptgauge.core.parts import COMPONENTS
from tests.support.usage_rows import log_of, parts


@pytest.mark.parametrize("scale", [4, 400], ids=["small counts", "counts beyond 32 bits"])
def test_shares_and_tokens_equal_numpys(scale):
    chance = random.Random(1)
    sizes = {"chat": 333, "search": 21, "rare": 1, None: 2}
    counts = {
        name: [[chance.randint(1, scale**k + 1) for k in range(5)] for _ in range(n)] for name, n in sizes.items()
    }
    log = log_of({"feature": name, **parts(*row)} for name, rows in counts.items() for row in rows)

    report = log.shares(by="feature")

    assert [row["feature"] for row in report] == ["chat", "search", None, "rare"]
    for row in report:
        tokens = np.array(counts[row["feature"]])
        shares = tokens / tokens.sum(axis=1, keepdims=True)
        for name, own, share in zip(COMPONENTS, tokens.T, shares.T, strict=True):
            expected = {"mean": share.mean(), "p95": np.quantile(share, 0.95), "of_total": own.sum() / tokens.sum()}
            assert row["shares"][name] == pytest.approx(expected)
            assert row["tokens"][name] == pytest.approx({"mean": own.mean(), "p95": np.quantile(own, 0.95)})


def test_rows_without_components_are_counted_and_change_no_share():
    log = log_of([parts(system=25, history=75), {"input_tokens": 5000}, parts()])
    (row,) = log.shares()
    assert (row["requests"], row["with_components"]) == (3, 1)
    assert row["shares"]["system"] == {"mean": 0.25, "p95": 0.25, "of_total": 0.25}


def test_an_empty_log_has_unknown_shares_not_zero():
    (row,) = pg.UsageLog().shares()
    assert row["requests"] == 0
    assert row["shares"]["tools"] == {"mean": None, "p95": None, "of_total": None}
    assert pg.UsageLog().shares(by="model") == []


def test_the_largest_requests_have_their_own_make_up():
    log = log_of([parts(system=100 + n) for n in range(95)] + [parts(system=100, passages=9900)] * 5)
    (row,) = log.shares(largest=True)
    assert row["with_components"] == 5
    assert row["shares"]["passages"]["mean"] == pytest.approx(0.99)


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    rows = [
        {"time": datetime(2026, 3, 31, 23, 59), "model": "gpt-4o-2024-08-06", "customer": "O'Neil; --"},
        {"time": datetime(2026, 4, 1), "model": "gpt-4o", "customer": "b"},
        {"model": "mystery", "customer": "b"},
    ]
    return log_of([row | parts(history=10) for row in rows], tmp_path_factory.mktemp("dated"))


@pytest.mark.parametrize(
    ("filters", "requests"),
    [
        ({}, 3),
        ({"since": None, "model": []}, 3),
        ({"until": date(2026, 3, 31)}, 1),
        ({"until": "2026-03-31"}, 1),
        ({"since": "2026-04-01"}, 1),
        ({"since": datetime(2026, 4, 1, 1, tzinfo=timezone(timedelta(hours=2)))}, 2),
        ({"until": datetime(2026, 4, 1, tzinfo=UTC)}, 1),
        ({"model": "gpt-4o"}, 2),
        ({"model": "gpt-4o-2024-08-06"}, 1),
        ({"model": ["mystery", "gpt-4o"], "customer": "b"}, 2),
        ({"customer": "O'Neil; --"}, 1),
        ({"customer": "nobody \ud83d"}, 0),
    ],
)
def test_filters_choose_the_rows(dated, filters, requests):
    assert dated.shares(**filters)[0]["requests"] == requests


def test_periods_come_in_order_and_as_json(dated):
    report = json.loads(json.dumps(dated.shares(by="month")))
    assert [(row["month"], row["tokens"]["history"]["p95"]) for row in report] == [
        ("2026-03", 10),
        ("2026-04", 10),
        (None, 10),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "colour"}, "Use one of model"),
        ({"since": "last week"}, "such as 2026-03-31"),
        ({"until": "9999-12-31"}, "such as 2026-03-31"),
        ({"since": "2026-05-01", "until": "2026-04-01"}, "ends before it starts"),
    ],
)
def test_a_bad_option_names_the_cure(dated, options, message):
    with pytest.raises(pg.InputError, match=message):
        dated.shares(**options)


def test_a_misspelt_filter_is_not_ignored(dated):
    with pytest.raises(TypeError, match="custmer"):
        dated.shares(custmer="b")
