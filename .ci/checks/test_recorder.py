"""The real coding agents and SDKs behind `promptgauge record`, with no network but a stand-in provider."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

import promptgauge as pg

CLIENTS = Path(__file__).with_name("clients")
URL = "http://127.0.0.1:8099"
ANSWER = "The note says hello."
VARIABLES = {
    **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY"), "made-up-key"),
    "ANTHROPIC_BASE_URL": URL,
    "OPENAI_BASE_URL": f"{URL}/v1",
    "GOOGLE_GEMINI_BASE_URL": URL,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
}
FIRST, SECOND = "What does note.txt say?", "Read it again."
PROVIDER = f'model_providers.x={{name="x",base_url="{URL}/v1",wire_api="responses",env_key="OPENAI_API_KEY"}}'
CODEX = ["codex", "exec", "--skip-git-repo-check"]
CODEX_X = [*CODEX, "-c", "model_provider=x", "-c", PROVIDER]
GEMINI = ["gemini", "-m", "gemini-2.5-pro"]
CLAUDE_TURNS = [["claude", "-p", FIRST], ["claude", "--continue", "-p", SECOND]]
# Each agent's two turns, and its settings files.
AGENTS = {
    "claude": (CLAUDE_TURNS, {}),
    "claude with an address in its settings": (
        CLAUDE_TURNS,
        {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": f"{URL}/gateway"}})},
    ),
    "codex": (
        [[*CODEX, FIRST], [*CODEX, "resume", "--last", SECOND]],
        {".codex/config.toml": f'openai_base_url = "{URL}/v1"\n'},
    ),
    "codex with a provider": ([[*CODEX_X, FIRST], [*CODEX_X, "resume", "--last", SECOND]], {}),
    "gemini": (
        [[*GEMINI, "-p", FIRST], [*GEMINI, "--resume", "latest", "-p", SECOND]],
        {".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}})},
    ),
}
# What an agent draws anew each time that it runs: ids, and the time.
CHANCE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}|\d{10}[\d.]*|Wall time:? [\d.]+|20\d\d-\d\d-\d\d"
)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The pinned agents and SDKs, installed once for all workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "clients"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "installed").exists():
            shutil.copytree(CLIENTS, folder, dirs_exist_ok=True)
            subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
            (folder / "installed").touch()
    return folder


@pytest.fixture
def sealed(installed, tmp_path):
    """Run commands in a new home folder, with only these variables and no way out of the machine."""

    def run(commands, files, *, is_recorded):
        home = tmp_path / "user"
        shutil.rmtree(home, ignore_errors=True)
        for name, text in {"project/note.txt": "hello\n", **files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        path = f"{installed / 'node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"
        record = [sys.executable, "-m", "promptgauge", "record", "--out", str(tmp_path / "run.jsonl"), "--"]
        job = {
            "commands": [record + command if is_recorded else command for command in commands],
            "variables": {**VARIABLES, "HOME": str(home), "PATH": path, "PROMPTGAUGE_HOME": str(tmp_path / "state")},
        }
        unshare = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-rn"]
        sealed = [*unshare, "env", "-i", sys.executable, CLIENTS / "sealed.py"]
        done = subprocess.run(sealed, input=json.dumps(job), cwd=home / "project", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert [each["status"] for each in result["printed"]] == [0] * len(commands), result["printed"]
        assert {name: (home / name).read_text()[: len(text)] for name, text in files.items()} == files
        return result

    return run


def steady(requests):
    """Codex orders some keys by chance too. In pieces, a failure shows the one that differs."""
    parsed = [{**request, "body": json.loads(request["body"])} for request in requests]
    return CHANCE.sub("…", json.dumps(parsed, sort_keys=True)).split(",")


def recorded_calls(log, recorded):
    assert "made-up-key" not in log.read_text()
    assert [each["stderr"] for each in recorded["printed"] if "Warning: A " in each["stderr"]] == []
    calls = sorted((call for run in pg.read_runs(log) for call in run.calls), key=lambda call: call.time)
    assert [(call.input_tokens, call.output_tokens) for call in calls] == [(1000, 20)] * len(recorded["received"])
    return calls


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_sends_the_same_through_the_recorder_and_all_of_it_is_counted(sealed, tmp_path, agent):
    direct, recorded = (sealed(*AGENTS[agent], is_recorded=each) for each in (False, True))
    assert [each["stdout"].strip() for each in recorded["printed"]] == [ANSWER, ANSWER]
    assert len(recorded["received"]) == 4  # a tool call and an answer in each turn
    assert steady(recorded["received"]) == steady(direct["received"])
    for call, received in zip(recorded_calls(tmp_path / "run.jsonl", recorded), recorded["received"], strict=True):
        counted = pg.count(received["body"], call.model)
        assert call.components == counted.components
        assert counted.high is not None and counted.components["tools"] > 1000
        assert counted.cost_usd and call.cost_usd


@pytest.mark.parametrize("command", [["node", "sdks.js"], [sys.executable, "sdks.py"]], ids=["Node", "Python"])
def test_the_sdks_send_the_same_through_the_recorder(sealed, installed, tmp_path, command):
    commands = [[command[0], str(installed / command[1])]]
    direct, recorded = (sealed(commands, {}, is_recorded=each) for each in (False, True))
    assert recorded["printed"][0]["stdout"] == f"{ANSWER}\n" * 6
    assert recorded["received"] == direct["received"]
    models = [call.model for call in recorded_calls(tmp_path / "run.jsonl", recorded)]
    assert models == ["claude-sonnet-5"] * 2 + ["gpt-5.4"] * 2 + ["gemini-2.5-flash"] * 2


COLLECTOR = "http://127.0.0.1:4318"
CLAUDE_EVENTS = [
    *("env", "CLAUDE_CODE_ENABLE_TELEMETRY=1", "OTEL_LOGS_EXPORTER=otlp", "OTEL_LOG_USER_PROMPTS=1"),
    *("OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", f"OTEL_EXPORTER_OTLP_ENDPOINT={COLLECTOR}"),
    "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer made-up",
]
CLAUDE_SPANS = ["CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1", "OTEL_TRACES_EXPORTER=otlp"]
HEADERS = 'headers={Authorization="Bearer made-up"}'
CODEX_EXPORTERS = [
    f'--config=otel.{name}={{otlp-http={{endpoint="{COLLECTOR}/v1/{signal}",protocol="binary",{HEADERS}}}}}'
    for name, signal in (("exporter", "logs"), ("trace_exporter", "traces"))
]
EXPORTING = {
    "Claude Code's events": [*CLAUDE_EVENTS, *CLAUDE_TURNS[0]],
    "Claude Code's events and spans": [*CLAUDE_EVENTS, *CLAUDE_SPANS, *CLAUDE_TURNS[0]],
    "Codex's events and spans": [*CODEX_X, *CODEX_EXPORTERS, FIRST],
}


@pytest.mark.parametrize("name", EXPORTING)
def test_an_agents_own_telemetry_gives_the_collector_each_call_once(sealed, tmp_path, name):
    collected = ["env", "PROMPTGAUGE_TOKEN=made-up", sys.executable, str(CLIENTS / "collected.py")]
    sealed([[*collected, *EXPORTING[name]]], {}, is_recorded=False)
    rows = pg.UsageLog(tmp_path / "state").sql("SELECT input_tokens, output_tokens, cost_usd > 0 FROM usage")
    assert [tuple(row.values()) for row in rows] == [(1000, 20, True)] * 2
    assert not [file for file in (tmp_path / "state").rglob("*.*") if FIRST.encode() in file.read_bytes()]
