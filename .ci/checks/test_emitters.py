"""Real instrumentations around real clients, between a stand-in provider and a real collector."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import promptgauge as pg
from tests.support.collector import collecting
from tests.support.loopback import loopback

EMITTERS = Path(__file__).with_name("emitters")
LLMETRY, INFERENCE = "opentelemetry.instrumentation.", "openinference.instrumentation."
PYTHON = {
    "Anthropic's SDK": ["claude"],
    "OpenLLMetry, Anthropic": ["claude", f"{LLMETRY}anthropic:AnthropicInstrumentor"],
    "OpenLLMetry, Chat Completions": ["chat", f"{LLMETRY}openai:OpenAIInstrumentor"],
    "OpenLLMetry, Responses": ["responses", f"{LLMETRY}openai:OpenAIInstrumentor"],
    "OpenLLMetry, Gemini": ["gemini", f"{LLMETRY}google_generativeai:GoogleGenerativeAiInstrumentor"],
    "OpenLLMetry, Bedrock": ["converse_regional", f"{LLMETRY}bedrock:BedrockInstrumentor"],
    "botocore, regional": ["converse_regional", f"{LLMETRY}botocore:BotocoreInstrumentor"],
    "botocore": ["converse", f"{LLMETRY}botocore:BotocoreInstrumentor"],
    "OpenInference, Anthropic": ["claude", f"{INFERENCE}anthropic:AnthropicInstrumentor"],
    "OpenInference, Chat Completions": ["chat", f"{INFERENCE}openai:OpenAIInstrumentor"],
    "OpenInference, Responses": ["responses", f"{INFERENCE}openai:OpenAIInstrumentor"],
    "OpenInference, Gemini": ["gemini", f"{INFERENCE}google_genai:GoogleGenAIInstrumentor"],
}
AI_SDK = ("claude", "gemini", "groq", "embedding")
# Each call's input, output and cost, from the list prices.
CLAUDE_BILL = (5500, 200, (3000 * 3 + 2000 * 0.3 + 500 * 3.75 + 200 * 15) / 1e6)
FLEX_BILL = (5500, 1100, (3500 * 1.25 + 2000 * 0.13 + 1100 * 7.5) / 1e6)
BILLS = {
    **dict.fromkeys(("claude", "converse"), CLAUDE_BILL),
    **dict.fromkeys(("chat", "responses"), FLEX_BILL),
    "converse_regional": (5500, 200, CLAUDE_BILL[2] * 1.1),
    "gemini": (5500, 1100, (3500 * 0.3 + 2000 * 0.03 + 1100 * 2.5) / 1e6),
    "groq": (5500, 1100, (3500 * 0.33 + 2000 * 0.17 + 1100 * 0.71) / 1e6),
    "embedding": (5500, 0, 5500 * 0.02 / 1e6),
}
numbers = itertools.count()


def answer(call):
    number, model, text = f"{next(numbers):024}", call.body.get("model"), "It was shipped."
    if "/messages" in call.path:
        usage = {"input_tokens": 3000, "cache_read_input_tokens": 2000, "cache_creation_input_tokens": 500}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
        said = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        return message | said | {"usage": usage | {"output_tokens": 200}}
    if "/converse" in call.path:
        usage = {"inputTokens": 3000, "cacheReadInputTokens": 2000, "cacheWriteInputTokens": 500, "outputTokens": 200}
        output = {"message": {"role": "assistant", "content": [{"text": text}]}}
        return {"output": output, "stopReason": "end_turn", "usage": usage | {"totalTokens": 5700}}
    if "generateContent" in call.path:
        counts = {"prompt": 5500, "cachedContent": 2000, "candidates": 200, "thoughts": 900, "total": 6600}
        return {
            "responseId": f"Zx{number}",
            "modelVersion": "gemini-2.5-flash",
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}],
            "usageMetadata": {f"{name}TokenCount": count for name, count in counts.items()},
        }
    if "/embeddings" in call.path:
        return {"data": [{"embedding": [0.5], "index": 0}], "usage": {"prompt_tokens": 5500, "total_tokens": 5500}}
    sent, written = ("input", "output") if "/responses" in call.path else ("prompt", "completion")
    usage = {f"{sent}_tokens": 5500, f"{written}_tokens": 1100, "total_tokens": 6600}
    usage |= {f"{sent}_tokens_details": {"cached_tokens": 2000}, f"{written}_tokens_details": {"reasoning_tokens": 900}}
    body = {"model": model, "service_tier": call.body.get("service_tier"), "usage": usage}
    if "/responses" in call.path:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}]
        return body | {"id": f"resp_{number}", "object": "response", "status": "completed", "output": output}
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return body | {"id": f"chatcmpl-{number}", "object": "chat.completion", "choices": [choice]}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    options = ["--quiet", "--no-compile", "--no-deps", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "-r", EMITTERS / "requirements.txt"], check=True)
    return folder


@pytest.fixture(scope="module")
def node_project(tmp_path_factory):
    folder = shutil.copytree(EMITTERS, tmp_path_factory.mktemp("node"), dirs_exist_ok=True)
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder


def check_bill(home, command, arguments, **settings):
    with loopback(answer) as provider, collecting(home) as collector:
        settings |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "600000"}
        settings |= {"PATH": os.environ["PATH"], "HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
        subprocess.run([*command, provider.url, *arguments], env=settings, check=True, timeout=900)
        collector.stop()
    rows = pg.UsageLog(home).sql("SELECT input_tokens, coalesce(output_tokens, 0), cost_usd FROM usage")
    assert [tuple(row.values()) for row in rows] == [pytest.approx(BILLS[arguments[0]])]


@pytest.mark.parametrize("name", PYTHON)
def test_a_python_emitters_call_is_one_row_with_its_bill(home, packages, name):
    check_bill(home, [sys.executable, EMITTERS / "emit.py"], PYTHON[name], PYTHONPATH=str(packages))


@pytest.mark.parametrize("api", AI_SDK)
def test_the_ai_sdks_call_is_one_row_with_its_bill(home, node_project, api):
    check_bill(home, ["node", node_project / "emit.mjs"], [api])
