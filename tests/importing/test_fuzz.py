"""Damaged files of every format give rows or reasons, never a crash. FUZZ_SEED and FUZZ_FILES search further."""

import copy
import gzip
import json
import os
import random

import pytest

import promptgauge as pg
from promptgauge import importing
from tests.importing import test_litellm, test_logs, test_otel, test_tables
from tests.support.exchanges import REQUEST, TOO_LONG, completion, message, stored

RECORDS = [
    {"request": REQUEST, "response": completion(), "time": "2026-09-01", "feature": "chat", "batch": False},
    completion(),
    message(),
    test_logs.openai_result("a", completion()),
    test_logs.openai_input("a"),
    {"custom_id": "a", "result": {"type": "succeeded", "message": message()}},
    {"custom_id": "a", "result": {"type": "errored", "error": {"request_id": "r", "error": {"message": TOO_LONG}}}},
    test_litellm.PAYLOAD,
    test_litellm.SPEND,
    json.loads(json.dumps(test_otel.line(test_otel.span(1, test_otel.GPT | {"metadata.usage_object": "{}"})))),
    {"promptgauge_usage": 1, "id": "a", "time": "2026-09-01T12:00:00Z", "model": "gpt-4o", "input_tokens": 5},
    {"date": "2026-09-01", "time": "09:15", "model": "gpt-4o", "requests": 2, "input_tokens": 5, "usage": {"cost": 1}},
]
ODD_VALUES = [None, True, -1, 0, 0.5, 9 * 10**14, 10**400, float("nan"), float("inf"), "", "x", "\ud83d", "\0", "²"]
ODD_VALUES += [[], [[]], [{}], {}, {"a": {}}, "{", "0001-01-01T00:00+05:00", "9999-12-31 23:59", "1.000", "1/2/26"]
ODD_BYTES = [b"", b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"{", b"[", b"-", b".", b":", b"/", b"9" * 30]


def with_odd_value(record, chance):
    record = copy.deepcopy(record)
    places, holders = [], [record]
    for holder in holders:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                holders.append(holder[key])
    holder, key = chance.choice(places)
    holder[key] = chance.choice(ODD_VALUES)
    return record


def damaged_file(chance):
    if chance.random() < 0.5:
        record = chance.choice(RECORDS)
        content = "\n".join(json.dumps(with_odd_value(record, chance)) for _ in range(5))
        if chance.random() < 0.8:
            return content.encode()
    else:
        content = chance.choice(list(test_tables.SAVED.values()))
    content = content.encode() if isinstance(content, str) else content
    damaged = bytearray(gzip.compress(content, mtime=0) if chance.random() < 0.05 else content)
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(damaged))
        damaged[start : start + chance.randrange(3)] = chance.choice(ODD_BYTES)
    return bytes(damaged)


@pytest.mark.slow
def test_damaged_files_are_imported_reported_on_and_undone(take, home):
    chance = random.Random(int(os.environ.get("FUZZ_SEED", 0)))
    files = {f"file {number}": damaged_file(chance) for number in range(int(os.environ.get("FUZZ_FILES", 300)))}
    # One question about totals holds a whole import back, so those files go in one by one.
    totals = [{name: files.pop(name)} for name, content in list(files.items()) if b'"requests"' in content]
    reports = [take(each) for each in (files, *totals)]
    assert reports[0].bad > 20 and any(report.choices for report in reports)
    assert stored("count(*)") == [(sum(report.added - report.replaced for report in reports),)]
    assert stored("count(cost_usd) > 20, bool_and(isfinite(cost_usd) AND cost_usd >= 0)") == [(True, True)]
    log = pg.UsageLog()
    json.dumps([log.cost(by="month"), log.shares(), log.risk(), log.drift()], allow_nan=False, default=str)
    again = take(files)
    assert again.added == 0
    for report in filter(lambda report: report.id, [*reports, again]):
        importing.undo(home, report.id)
    assert stored("count(*)") == [(0,)]
