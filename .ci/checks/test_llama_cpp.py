"""A real llama.cpp server, on loopback: it counts as we do, and accepts what it rejected once that has been fitted.

The server comes from conda-forge, through micromamba, and is kept in the user's cache folder.
PROMPTGAUGE_LLAMA_CPP names the prefix of one that is installed already.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

import promptgauge as pg
from tests.support.dashboard import free_port

pytestmark = pytest.mark.hub  # so that PROMPTGAUGE_NO_SKIPS turns a skip into a failure

MODEL, WINDOW = "HuggingFaceTB/SmolLM2-135M-Instruct", 256
# Fetched by name, since a mirror of the Hub may not list a model's files.
MODEL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors")
# The model's own template ignores tools.
TOOL_TEMPLATE = """\
{% if tools %}<|im_start|>system
You may call these:
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""

SYSTEM = {"role": "system", "content": "You answer for a bicycle shop."}
QUESTION = {"role": "user", "content": "Is it raining in Tromsø?"}
PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"type": "function", "function": {"name": "weather", "description": "Today's sky.", "parameters": PARAMETERS}}
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Tromsø"}'}}
LOOP = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "Sleet, 2 °C"},
]
CONVERSATIONS = {
    "question": [QUESTION],
    "turns": [SYSTEM, QUESTION, {"role": "assistant", "content": "Yes."}, {"role": "user", "content": "And in Oslo?"}],
    "digits and spaces": [{"role": "user", "content": "Order 20260314:  12 x 700c,\n\n\t€1,249.50   (paid)"}],
    "other scripts": [{"role": "user", "content": "自転車はありますか? Есть ли велосипеды? 🚲"}],
}


@pytest.fixture(scope="module")
def binary():
    prefix = Path(os.environ.get("PROMPTGAUGE_LLAMA_CPP") or user_cache_path("promptgauge-checks") / "llama.cpp")
    with FileLock(f"{prefix}.lock"):  # both workers may get here at once
        if not (prefix / "bin" / "llama-server").exists():
            if not shutil.which("micromamba"):
                pytest.skip("llama.cpp is installed with micromamba, which is missing")
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "llama.cpp"], check=True)
    return prefix / "bin" / "llama-server"


@pytest.fixture(scope="module")
def folder(binary):
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(MODEL, name) for name in MODEL_FILES]
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")
    return Path(paths[0]).parent


@pytest.fixture(scope="module")
def weights(folder, tmp_path_factory):
    work = tmp_path_factory.mktemp("gguf")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", work, "gguf==0.19.0"], check=True)
    converter = [sys.executable, Path(__file__).with_name("to_gguf.py"), folder, work / "model.gguf"]
    subprocess.run(converter, env={**os.environ, "PYTHONPATH": str(work)}, check=True)
    yield work / "model.gguf"
    shutil.rmtree(work)


@contextmanager
def serving(binary, weights, *options):
    port = free_port()
    command = [binary, "-m", weights, "--host", "127.0.0.1", "--port", port, "-c", WINDOW, "-np", 1, "-t", 1]
    with subprocess.Popen([*map(str, command), "--jinja", "--no-warmup", *options], env={}) as server:
        try:
            yield answering(f"http://127.0.0.1:{port}", server)
        finally:
            server.kill()


def answering(url, server):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{url}/health", trust_env=False).is_success:
                return url
        time.sleep(0.1)
    pytest.fail("llama-server did not start")


@pytest.fixture(scope="module")
def plain(binary, weights, folder):
    """The server's address and our name for its model."""
    with serving(binary, weights) as url:
        yield url, f"hf:{folder}"


@pytest.fixture(scope="module")
def with_tools(binary, weights, folder, tmp_path_factory):
    own = tmp_path_factory.mktemp("template")
    for name in ("tokenizer.json", "config.json"):
        shutil.copy(folder / name, own)
    config = json.loads((folder / "tokenizer_config.json").read_text())
    (own / "tokenizer_config.json").write_text(json.dumps({**config, "chat_template": TOOL_TEMPLATE}))
    with serving(binary, weights, "--chat-template", TOOL_TEMPLATE) as url:
        yield url, f"hf:{own}"


def send(url, body):
    return httpx2.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=100)


def assert_counts_agree(server, body):
    """Ours, Confirm's and the one in the server's usage."""
    url, model = server
    confirmed = pg.count(body, model, counter=pg.provider_counter("llama.cpp", address=url))
    billed = send(url, {**body, "max_tokens": 1}).json()["usage"]["prompt_tokens"]
    assert (confirmed.method, confirmed.total, confirmed.room) == ("provider", billed, WINDOW)
    assert pg.count(body, model).total == billed


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_it_counts_as_we_do(plain, name):
    assert_counts_agree(plain, {"messages": CONVERSATIONS[name]})


@pytest.mark.parametrize("later", [[], LOOP], ids=["first call", "after a result"])
def test_it_counts_tools_as_we_do(with_tools, later):
    body = {"messages": [QUESTION, *later], "tools": [TOOL]}
    assert_counts_agree(with_tools, body)
    assert pg.count(body, with_tools[1]).components["tools"] > 40


@pytest.mark.parametrize("limit_from", ["the error", "the server"])
def test_it_accepts_a_request_that_it_rejected_once_that_is_fitted(plain, limit_from):
    url, model = plain
    manual = "\n\n".join(f"Rule {number}. Oil the chain after every wet ride." for number in range(60))
    question = {"role": "user", "content": f"<document>\n{manual}\n</document>\n\nWhen do I oil the chain?"}
    body = {"messages": [SYSTEM, question], "max_tokens": 4}
    rejected = send(url, body)
    assert pg.read_rejection(rejected.text).input_tokens == pg.count(body, model).total

    if limit_from == "the error":
        fitted = pg.fit({"request": body, "response": rejected.json()}, model)
    else:
        fitted = pg.fit(body, model, counter=pg.provider_counter("llama.cpp", address=url))
    accepted = send(url, fitted.request)
    assert (rejected.status_code, accepted.status_code, fitted.ready) == (400, 200, True)
    assert WINDOW * 0.8 < accepted.json()["usage"]["prompt_tokens"] == fitted.breakdown.total
