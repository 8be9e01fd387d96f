import json

import pytest

import promptgauge as pg
from tests.support.agents import log, loop
from tests.support.transcripts import jsonl

REQUIRED = """run call model time cost_usd components input_tokens output_tokens cache_read_tokens cache_write_tokens
counted_tokens unseen_tokens expected_cache_read_tokens expected_cache_write_tokens cache_miss"""


@pytest.fixture
def file(tmp_path):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 3000, "cache_read_input_tokens": 0, "output_tokens": 9}
    path = tmp_path / "run.jsonl"
    path.write_text(jsonl(log([loop(0), loop(1)], 600, usage=usage, run="\x1b[31mnightly")) + "{broken\n")
    return str(path)


def test_the_report(run, file):
    status, out, err = run("run", file, "-m", "gpt-5")
    assert status == 0
    assert "nightly: 2 calls cost $0.02" in out
    assert all(text in out for text in ("Expired", "No caching", "On gpt-5", "acted alike"))
    assert "\x1b" not in out
    assert "run.jsonl, line 3" in err


def test_json(run, file):
    first, second = json.loads(run("run", file, "--json")[1])
    assert set(REQUIRED.split()) <= first.keys()
    assert (first["time"], first["input_tokens"], first["cache_miss"]) == ("2026-09-01T09:00:00+00:00", 3003, None)
    assert (second["call"], second["cache_miss"], second["expected_cache_read_tokens"]) == (2, "expired", 0)


def test_json_on_another_model_gives_nothing_as_reported(run, file):
    _, out, err = run("run", file, "--json", "-m", "gpt-5")
    first = json.loads(out)[0]
    assert (first["model"], first["input_tokens"]) == ("gpt-5", None)
    assert first["counted_tokens"] == pg.count(loop(0), "gpt-5").total
    assert "replayed on gpt-5" in err
    assert json.loads(run("run", file, "--json", "-m", "claude-sonnet-4-5")[1])[0]["input_tokens"] == 3003


def test_each_model_that_is_named_gets_a_replay(run, file):
    models = "-m", "gpt-5", "-m", "claude-haiku-4-5"
    assert all(f"On {name} " in run("run", file, *models)[1] for name in models[1::2])
    listed = [call["model"] for call in json.loads(run("run", file, *models, "--json")[1])]
    assert listed == ["gpt-5"] * 2 + ["claude-haiku-4-5"] * 2


def test_a_missing_file(run):
    status, out, err = run("run", "nowhere.jsonl")
    assert (status, out) == (2, "")
    assert "nowhere.jsonl cannot be read" in err
