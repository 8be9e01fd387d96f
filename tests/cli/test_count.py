import io
import json
import os
import subprocess
import sys

import pytest

import promptgauge as pg
from promptgauge.catalog import resolve
from promptgauge.core.examples import examples
from promptgauge.core.paths import DATA
from tests.support.loopback import loopback

RAG, CONTRACT = (str(DATA / "examples" / f"{name}.json") for name in ("rag", "contract"))


def test_json_holds_the_librarys_numbers_for_each_model(run):
    status, out, _ = run("count", RAG, "-m", "gpt-4o", "-m", "claude-sonnet-4-5", "--json")
    assert status == 0
    assert json.loads(out) == [
        pg.count(examples()["rag"].request, m).to_dict() for m in ("gpt-4o", "claude-sonnet-4-5")
    ]


def test_the_table_reads_standard_input_and_notes_go_to_stderr(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Hello there")))
    status, out, err = run("count", "-", "-m", "gpt-4o")
    assert (status, ["Total", "9"] in [line.split() for line in out.splitlines()]) == (0, True)
    assert "plain text" in err


def test_over_the_limit_on_any_model_exits_1(run):
    assert run("count", RAG, "-m", "gpt-4o", "--limit", "1000")[0] == 1


def test_an_error_brings_its_limit_and_the_providers_count(run):
    status, out, _ = run("count", CONTRACT, "--error", "prompt is too long: 10470 tokens > 5000 maximum")
    assert status == 1
    assert "5,000" in out
    assert "10,470" in out


@pytest.mark.parametrize("arguments", [["missing.json"], [RAG, "-m", "nonsense"], [RAG, "--limit", "0"], [str(DATA)]])
def test_bad_input_exits_2_with_a_message(run, arguments):
    status, out, err = run("count", *arguments)
    assert (status, out) == (2, "")
    assert "Error" in err


def test_text_leaves_the_machine_only_with_confirm(run, monkeypatch):
    with loopback(lambda call: {"input_tokens": 8300}) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
        run("count", CONTRACT)
        assert server.calls == []
        assert "The provider counts 8,300; the local count is" in run("count", CONTRACT, "--confirm")[1]


def test_models_lists_limits_and_prices(run):
    listed = {row["model"]: row for row in json.loads(run("models", "--json")[1])}
    assert (listed["gpt-4o"]["window"], listed["gpt-4o"]["input_usd_per_million"]) == (128_000, 2.5)


def test_one_command_attaches_a_tokenizer_to_a_whole_family(run):
    assert run("models", "attach", "gemma", "tiktoken:cl100k_base")[0] == 0
    assert resolve("gemini-2.0-flash").vocabulary == resolve("gemini-2.5-pro").vocabulary == "tiktoken:cl100k_base"
    assert run("models", "attach", "gemma", "./no-such-folder")[0] == 2
    assert resolve("gemini-2.5-pro").vocabulary == "tiktoken:cl100k_base"


def test_output_is_utf_8_whatever_the_pipe_defaults_to():
    command = [sys.executable, "-m", "promptgauge", "count", "-", "-m", "gpt-4o"]
    run = subprocess.run(command, input=b"Hi", capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert run.returncode == 0
    assert "–" in run.stdout.decode()


def test_an_error_alone_is_explained(run):
    error = "prompt is too long: 8247 tokens > 8192 maximum"
    status, out, _ = run("count", "--error", error)
    assert (status, out.startswith("The input is too long."), "55 tokens too many" in out) == (0, True, True)
    assert "200,000" in run("count", "--error", error, "-m", "claude-haiku-4-5")[1]
    [figures] = json.loads(run("count", "--error", error, "--json")[1])
    assert (figures["kind"], figures["input_tokens"], figures["limit"]) == ("context", 8247, 8192)
    assert "not about length" in run("count", "--error", "insufficient_quota")[2]
    assert run("count")[0] == 2


def test_an_error_in_the_record_is_applied_and_explained(run, tmp_path):
    record = {"request": json.loads(examples()["contract"].request), "error": examples()["contract"].error}
    (file := tmp_path / "record.json").write_text(json.dumps(record))
    status, out, _ = run("count", str(file))
    assert (status, out) == run("count", CONTRACT, "--error", record["error"])[:2]
    assert status == 1
