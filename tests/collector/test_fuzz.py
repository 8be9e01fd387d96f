"""Damaged bodies get an answer, and leave a log that can be reported on. FUZZ_SEED and FUZZ_ROUNDS search further."""

import gzip
import json
import os
import random

import pytest

from promptgauge.collector.bodies import JSON, PROTOBUF
from promptgauge.core.schema import TYPES
from promptgauge.recording import inbox
from promptgauge.usage_log import UsageLog
from tests.importing.test_fuzz import ODD_BYTES, ODD_VALUES, RECORDS, with_odd_value
from tests.support.collector import as_protobuf, export, span

TEXT = "The merger with Initech"
PROMPTS = [
    {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": TEXT}]}])},
    {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": TEXT},
    {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": TEXT},
]
FACTS = {"customer": "acme", "labels.team": "a", "gen_ai.request.max_tokens": 9, "gen_ai.provider.name": "openai"}
INBOX_LINE = {"promptgauge_usage": 2, "time": "2026-09-01T12:00:00Z", "model": "gpt-4o", "input_tokens": 5}


def with_odd_bytes(body, chance):
    damaged = bytearray(body)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(damaged))
        odd = chance.choice(ODD_BYTES) if chance.random() < 0.3 else chance.randbytes(1)
        damaged[start : start + 1] = odd
    return bytes(damaged)


def damaged_bodies(number, chance):
    """Yield a path, a body and its media type for each way in."""
    answered = {"gen_ai.response.id": f"chatcmpl-{number:020}"}
    spans = export(
        span(1, tokens=30, trace=number, status={"code": 2, "message": TEXT}),
        span(2, 1, tokens=30, trace=number, attributes=FACTS | answered | chance.choice(PROMPTS)),
    )
    lines = [with_odd_value(chance.choice(RECORDS), chance) for _ in range(3)]
    for column in chance.sample(sorted(TYPES), 10):
        lines.append(INBOX_LINE | {"id": f"line-{number}-{column}", column: chance.choice(ODD_VALUES)})
    text = "\n".join(map(json.dumps, lines)).encode()
    yield "/v1/traces", json.dumps(with_odd_value(with_odd_value(spans, chance), chance)).encode(), JSON
    yield "/v1/traces", with_odd_bytes(json.dumps(spans).encode(), chance), JSON
    yield "/v1/traces", with_odd_bytes(as_protobuf(spans), chance), PROTOBUF
    yield "/v1/usage", with_odd_bytes(text, chance), JSON


@pytest.mark.slow
def test_damaged_bodies_get_an_answer_and_leave_the_log_sound(collector):
    chance = random.Random(int(os.environ.get("FUZZ_SEED", 0)))
    rounds, statuses = int(os.environ.get("FUZZ_ROUNDS", 50)), set()
    with collector.client:  # one event loop for all the requests
        for number in range(1, rounds + 1):
            for path, body, media_type in damaged_bodies(number, chance):
                packed = gzip.compress(body, mtime=0)
                ways = [(body, "identity"), (packed, "gzip"), (with_odd_bytes(packed, chance), "gzip")]
                [(content, encoding)] = chance.choices(ways, [7, 2, 1])
                headers = {"content-type": media_type, "content-encoding": encoding}
                answer = collector.client.post(path, content=content, headers=headers)
                assert b"It cannot be read (" not in answer.content  # which stands for a fault of ours
                statuses.add(answer.status_code)
    assert statuses == {200, 400}

    collector.restart()
    log = UsageLog(collector.home)
    [stored] = log.sql("SELECT count(*) AS rows, bool_and(isfinite(cost_usd) AND cost_usd >= 0) AS is_sound FROM usage")
    assert stored["rows"] > rounds and stored["is_sound"]
    assert list(inbox.folder(collector.home).iterdir()) == []  # no line was unreadable
    json.dumps([log.cost(by="month"), log.shares(), log.risk(), log.drift()], allow_nan=False, default=str)
