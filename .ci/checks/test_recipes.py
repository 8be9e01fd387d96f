"""The code in docs/recipes.md, run with the real frameworks and exporters against a real collector."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from promptgauge.usage_log import UsageLog
from tests.support.collector import collecting
from tests.support.loopback import Reply, loopback

CHECKOUT = Path(__file__).parents[2]
PINS = Path(__file__).with_name("recipes")
TOKEN = "the-token"
COLUMNS = "feature, model, input_tokens, output_tokens, cost_usd, system_tokens > 0, history_tokens > 0"
ROW = ("support", "claude-sonnet-4-5", 25, 7, pytest.approx((25 * 3 + 7 * 15) / 1e6), True, True)
LITELLM_DOWNLOADS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
# Run before a Python recipe, so that a framework that fetches anything fails, and fetches nothing.
ONLY_LOOPBACK = """
import os, sys

def only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        print("Tried to reach", arguments[0], file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(only_loopback)
"""


def recipe(heading, language):
    section = (CHECKOUT / "docs" / "recipes.md").read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2]
    return re.search(rf"^```{language}\n(.*?)^```", section, re.S | re.M)[1]


@pytest.fixture(scope="session")
def frameworks(tmp_path_factory):
    """A folder with what the frameworks need besides the development environment's packages."""
    folder = tmp_path_factory.mktemp("frameworks")
    options = ["--quiet", "--no-compile", "--no-deps", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "-r", PINS / "requirements.txt"], check=True)
    return folder


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    for file in PINS.glob("package*.json"):
        shutil.copy(file, folder)
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder


@pytest.fixture
def run(tmp_path):
    """Run a service to its end, and give the columns of the rows that its collector has."""
    numbers = itertools.count()

    def anthropic(call):
        if "fail" in str(call.body["messages"]):
            error = {"type": "invalid_request_error", "message": "prompt is too long: 250000 tokens > 200000 maximum"}
            return Reply({"type": "error", "error": error}, 400)
        return {
            "id": f"msg_{next(numbers):024}",
            "type": "message",
            "role": "assistant",
            "model": call.body["model"],
            "content": [{"type": "text", "text": "It was shipped."}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 25, "output_tokens": 7},
        }

    def run_service(command, columns=COLUMNS, cwd=tmp_path, **settings):
        with loopback(anthropic) as provider, collecting(tmp_path / "log", PROMPTGAUGE_TOKEN=TOKEN) as collector:
            settings |= {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_DOWNLOADS} | {
                "ANTHROPIC_API_KEY": "test",
                "ANTHROPIC_BASE_URL": provider.url,
                "PROMPTGAUGE_SEND_TO": collector.url,
                "PROMPTGAUGE_TOKEN": TOKEN,
                "OTEL_SERVICE_NAME": "support",
                "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT": "600000",  # a busy machine loads a vocabulary slowly
                "OTEL_BSP_EXPORT_TIMEOUT": "600000",
                "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{collector.url}/v1/traces",
                "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"Authorization=Bearer%20{TOKEN}",
            }
            environment = {"PATH": os.environ["PATH"], "PROMPTGAUGE_HOME": str(tmp_path / "service"), **settings}
            subprocess.run(command, cwd=cwd, env=environment, check=True, timeout=900)
            collector.stop()  # which finishes any request that an exporter gave up waiting for
        assert not [
            file for file in (tmp_path / "log").rglob("*") if file.is_file() and b"order 81" in file.read_bytes()
        ]
        rows = UsageLog(tmp_path / "log").sql(f"SELECT {columns} FROM usage ORDER BY status DESC")
        return [tuple(row.values()) for row in rows]

    return run_service


ASK_LITELLM = 'model="anthropic/claude-sonnet-4-5", messages=[{"role": "user", "content": text}]'
MORE_CALLS = {
    "LangChain": "ask, ask_async = model.invoke, model.ainvoke",
    "LiteLLM": f"ask = lambda text: litellm.completion({ASK_LITELLM})\n"
    f"ask_async = lambda text: litellm.acompletion({ASK_LITELLM})",
}
EACH_KIND_OF_CALL = """
import asyncio, contextlib, os, pathlib

def rows_written():
    return sum(file.read_text().count("\\n") for file in pathlib.Path(os.environ["PROMPTGAUGE_HOME"]).rglob("*.jsonl"))

async def more():
    await ask_async("And 82?")
    with contextlib.suppress(Exception):
        await ask_async("Now fail.")
    async with asyncio.timeout(300):  # LiteLLM calls back in tasks and threads of its own
        while rows_written() < 4:
            await asyncio.sleep(0.1)

with contextlib.suppress(Exception):
    ask("Now fail.")
asyncio.run(more())
assert pg.UsageLog().flush(300)
"""


@pytest.mark.parametrize("framework", MORE_CALLS)
def test_a_callback_logs_each_call_once_sync_or_async_and_failed_too(run, frameworks, framework):
    code = ONLY_LOOPBACK + recipe(framework, "py") + MORE_CALLS[framework] + EACH_KIND_OF_CALL
    columns = f"{COLUMNS}, customer, tool_count, max_output, error_kind"
    rows = run([sys.executable, "-c", code], columns, PYTHONPATH=str(frameworks))
    assert (*ROW, "acme", 1, 200, None) in rows
    assert [row[-1] for row in rows] == [None, None, "context", "context"]


def test_pydantic_ai(run):
    command = [sys.executable, "-c", ONLY_LOOPBACK + recipe("pydantic-ai", "py")]
    assert run(command, f"{COLUMNS}, tool_count") == [(*ROW, 1)]


@pytest.mark.parametrize(("exporter", "compression"), [("otlp-proto", "none"), ("otlp-http", "gzip")])
def test_node_in_protobuf_and_in_packed_json(run, node_project, exporter, compression):
    code = recipe("A service that is not in Python", "js").replace("otlp-proto", exporter)
    command = ["node", "--input-type=module", "-e", code]
    assert run(command, cwd=node_project, OTEL_EXPORTER_OTLP_TRACES_COMPRESSION=compression) == [ROW]


def test_curl(run):
    assert run(["sh", "-c", recipe("A service that is not in Python", "sh")]) == [ROW]
