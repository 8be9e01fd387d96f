"""Every record is accounted for, and a file has the same calls and cost as a run and as an import."""

import gzip
import json
import lzma
import random
import uuid

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.logs import records
from promptgauge.logs.files import uploaded
from promptgauge.logs.reading import Reading
from tests.importing.conftest import take  # noqa: F401
from tests.importing.test_otel import GPT, line, span
from tests.support.exchanges import REQUEST, TOO_LONG, completion, message, stored
from tests.support.transcripts import answer, at, jsonl, user

PACKINGS = (bytes, gzip.compress, lzma.compress, lambda data: data.decode().encode("utf-16"))
SECRET = "my-secret-prompt"


def some_id(chance, seed):
    number = seed * 10 + chance.randrange(4)
    return chance.choice([f"chatcmpl-{number:024}", f"r{number}", str(uuid.UUID(int=number * 7**40)), "unknown", None])


def exchange_log(chance, seed):
    def one():
        usage = {"prompt_tokens": chance.choice([1000, 300_000]), "completion_tokens": chance.choice([1, 90])}
        call = {"id": some_id(chance, seed), "time": at(seed), "request": REQUEST | {"model": "gpt-5.4"}}
        return chance.choice(
            [
                json.dumps(call | {"usage": usage, "batch": chance.random() < 0.3}),
                json.dumps(call | {"usage": usage}),
                json.dumps(call | {"id": None, "error": TOO_LONG}),
                json.dumps(message(seed * 10 + chance.randrange(3), output_tokens=chance.randrange(99))),
                json.dumps(call | {"usage": {"prompt_tokens": SECRET}}),
                json.dumps(call | {"usage": usage, "time": SECRET}),
                json.dumps(call | {"usage": usage, "app_estimate": SECRET}),
                json.dumps({"note": SECRET}),
                '{"request": "' + SECRET,
            ]
        )

    lines = [json.dumps(completion(seed * 10 + 9)), *(one() for _ in range(25))]
    return "\n".join(lines), len(lines)


def transcript(chance, seed):
    lines = [user(1, None, "Go.")]
    for number in range(2, 25):
        call = answer(number, number - 1, seed * 100 + number // 3, "Yes.", output=chance.randrange(5, 99))
        lines.append(chance.choice([call, call, user(number, number - 1, "More."), {"type": "new"}, lines[-1]]))
    return jsonl(lines), len(lines)


def spans(chance, seed):
    kinds = [GPT, GPT, {}, GPT | {"gen_ai.usage.input_tokens": SECRET}]
    made = [span(seed * 100 + number, chance.choice(kinds) if number else GPT) for number in range(12)]
    return jsonl([line(*made[:5]), line(*made[3:])]), 14


def table(chance, seed, requests=lambda: 1):
    def one(day):
        tokens = chance.choice([1000, 1000, 280_000, SECRET]) if day > 1 else 5
        time = f"2026-{seed:02}-{day:02} 10:05"  # a month of its own, as an overlap would be asked about
        return f"{some_id(chance, seed) or ''},{time},gpt-5.4,{requests()},{tokens},{chance.choice([1, 90])}"

    rows = [one(day) for day in range(1, 20)]
    return "\n".join(["id,time,model,requests,input tokens,output tokens", *rows, "x,y"]), len(rows) + 1


def totals(chance, seed):
    return table(chance, seed, lambda: chance.choice([2, 2, 50]))


@pytest.mark.usefixtures("either_store")
@pytest.mark.slow
def test_each_record_is_counted_and_runs_agree_with_imports(take):  # noqa: F811
    rows, cost = 0, 0.0
    for seed, write in enumerate([exchange_log, exchange_log, transcript, spans, table, totals], 1):
        chance = random.Random(seed)
        text, size = write(chance, seed)
        content = chance.choice(PACKINGS)(text.encode())
        report = take(content)
        [file] = report.files
        assert report.added + report.updated + report.repeated + file.bad + file.left_out == size, write
        assert not any(SECRET[:8] in row.reason for row in file.bad_rows)
        for packing in PACKINGS:
            calls = [call for run in pg.read_runs(packing(text.encode())) for call in run.calls]
            assert len(calls) == report.added, write
        rows, cost = rows + len(calls), cost + sum(call.cost_usd or 0 for call in calls)
        assert stored("count(*), sum(cost_usd)") == [(rows, approx(cost))], write


def read(text):
    reading = Reading(uploaded("log", text.encode()))
    return list(reading.exchanges()), reading.report


@pytest.mark.parametrize(
    ("head", "row"),
    [("", lambda text: json.dumps({"input_tokens": 5, "x": text})), ("input tokens,x\n", "5,{}".format)],
)
def test_a_line_that_is_too_long_costs_only_itself(monkeypatch, head, row):
    monkeypatch.setattr(records, "MAX_BYTES", 1000)
    calls, report = read(head + "\n".join([row("a"), row("b" * 3500), row("c"), row("d")]))
    assert (len(calls), report.error) == (3, None)
    assert [(bad.line, bad.reason) for bad in report.bad_rows] == [(2 + bool(head), "This line is longer than 64 MB.")]


def har(answers):
    sent = {"method": "POST", "url": "https://llm.example/v1/chat/completions"}
    return {"log": {"entries": [{"request": sent, "response": {"content": {"text": json.dumps(a)}}} for a in answers]}}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrap", [list, har, lambda answers: {"object": "list", "data": answers}])
def test_long_json_is_read_an_item_at_a_time(monkeypatch, wrap, indent):
    monkeypatch.setattr(records, "_LONG_JSON", 1000)
    monkeypatch.setattr(records, "MAX_BYTES", 2000)
    text = json.dumps(wrap([completion(number) for number in range(30)]), indent=indent)
    calls, report = read(text)
    assert ([call.response.id for call in calls], report.bad) == ([completion(n)["id"] for n in range(30)], 0)
    calls, report = read(text[: len(text) // 2])
    assert 10 < len(calls) < 20
    assert "the rest is not read" in report.error
