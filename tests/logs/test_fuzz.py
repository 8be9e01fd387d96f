"""A log with any one value replaced is read, or refused with a message. It never ends in another exception."""

import copy
import json
import os
import random
from contextlib import suppress

import pytest

import promptgauge as pg
from promptgauge.importing.rows import rows_of
from promptgauge.logs.gathering import files_of
from promptgauge.logs.reading import Reading
from tests.importing.test_otel import GPT, line, span
from tests.importing.test_real_logs import GEMINI_REQUEST, gemini, invocation, observation
from tests.support import agent_logs
from tests.support.exchanges import CLAUDE_REQUEST, REQUEST, completion, message
from tests.support.transcripts import CLAUDE_CODE, CODEX

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
ODD = [None, True, -1, 1e30, 10**30, "", "x", "{", "\ud800", [], [None], [[]], [{}], {}, {"type": []}]
SENT = {"method": "POST", "url": "https://llm.example/v1/chat/completions", "postData": {"text": json.dumps(REQUEST)}}
RECEIVED = {"status": 200, "content": {"text": json.dumps(completion())}}
PROMPT = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi"}
LOGS = {
    **{name: records for name, (records, _) in agent_logs.LOGS.items()},
    "claude code": CLAUDE_CODE,
    "codex": CODEX,
    "exchanges": [{"request": REQUEST, "response": completion(n), "labels": {"a": "b"}, "time": 1.8e9} for n in (1, 2)],
    "har": [{"log": {"entries": [{"startedDateTime": "2026-09-01T12:00:00Z", "request": SENT, "response": RECEIVED}]}}],
    "spans": [line(span(1, GPT | PROMPT), span(2, GPT, parent=1))],
    "bedrock": [invocation(1, message())],
    "langfuse": [observation({"input": 5, "output": 2, "total": 7}, input=REQUEST["messages"])],
    "batches": [
        {"status": "", "request": GEMINI_REQUEST, "response": gemini(1)},
        {"modelInput": CLAUDE_REQUEST, "modelOutput": message()},
        {"custom_id": "a", "result": {"type": "succeeded", "message": message(2)}},
    ],
}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def read_both_ways(records):
    with suppress(pg.InputError):
        for run in pg.read_runs(records):
            assert run.summary
    with suppress(pg.InputError):
        list(rows_of(Reading(files_of(records)[0]), None, lambda share: None))


@pytest.mark.slow
@pytest.mark.parametrize("name", LOGS)
def test_an_odd_value_anywhere(name):
    assert pg.read_runs(json.loads(json.dumps(LOGS[name])))[0].calls
    chance = random.Random(name)
    for _ in range(ROUNDS):
        records = json.loads(json.dumps(LOGS[name]))
        holder, key = chance.choice(list(places(records)))
        holder[key] = copy.deepcopy(chance.choice(ODD))
        read_both_ways(records)
