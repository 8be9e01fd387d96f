import json
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import promptgauge as pg
from promptgauge.apis.responses.reading import read_response
from promptgauge.recording import background, worker
from promptgauge.recording.capture import LEFT_OUT, known_fields
from promptgauge.recording.process import this_process
from tests.streaming import streams
from tests.streaming.sdks import CHAT, CLAUDE, RESPONSE, STREAMS, client_for
from tests.support.exchanges import MESSAGE_USD, REQUEST, completion, message, stored
from tests.support.loopback import Reply, loopback


def captured(path):
    assert this_process().worker.wait(120)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_text_is_written_only_when_asked_for(tmp_path, home):
    path = tmp_path / "runs" / "run.jsonl"
    with loopback(lambda call: message(id(call))) as server:
        client = pg.logged(client_for("anthropic", server), feature="agent")
        client.messages.create(**CLAUDE)
        pg.logged(client, capture=path, run="r1", labels={"release": "2.1"}).messages.create(**CLAUDE)
    [line] = captured(path)
    assert line["request"] == server.calls[1].body
    assert (line["run"], line["labels"], line["feature"]) == ("r1", {"release": "2.1"}, "agent")
    assert read_response(line["response"]) == read_response(message(id(server.calls[1])))
    assert "In May" not in path.read_text()
    question = CLAUDE["messages"][-1]["content"]
    assert not any(question in file.read_text() for file in home.rglob("*.jsonl"))
    assert stored("cost_usd") == [(pytest.approx(MESSAGE_USD),)] * 2
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0


def test_a_stream_is_captured_with_its_usage(tmp_path):
    with loopback(lambda call: Reply(events=streams.sse(streams.anthropic([" word"] * 50)))) as server:
        list(STREAMS["anthropic create"](pg.logged(client_for("anthropic", server), capture=tmp_path / "run.jsonl")))
    [line] = captured(tmp_path / "run.jsonl")
    assert line["response"]["usage"] == {"input_tokens": 25, "output_tokens": 40}


def test_a_real_call_leaves_no_credential_and_keeps_a_schema_that_names_one(tmp_path):
    tool = {"name": "call", "input_schema": {"type": "object", "properties": {"password": {"type": "string"}}}}
    mcp = {"type": "url", "name": "m", "url": "https://mcp.test/s/hunter2/sse", "authorization_token": "hunter2"}
    with loopback(lambda call: Reply({"error": {"message": "The key hunter2 is wrong."}}, 401)) as server:
        client = pg.logged(client_for("anthropic", server).with_options(api_key="hunter2"), capture=tmp_path / "run")
        with pytest.raises(Exception, match="hunter2"):
            client.beta.messages.create(
                **CLAUDE,
                tools=[tool],
                mcp_servers=[mcp],
                extra_headers={"x-a": "hunter2"},
                extra_body={"api_key": "hunter2", "temperature": 0.5, "service_tier": "auto"},
            )
    [line] = captured(tmp_path / "run")
    hidden = {"type": "url", "name": "m", "url": LEFT_OUT, "authorization_token": LEFT_OUT}
    assert "hunter2" not in json.dumps(line)
    assert line["request"] == server.calls[0].body | {"mcp_servers": [hidden], "api_key": LEFT_OUT}


SECRETS = {"x-api-key": "hunter2", "token": "hunter2", "password": "hunter2", "novel": {"name": "hunter2"}}
SERVER = {"name": "m", "url": "https://hunter2.mcp.test/hunter2", "headers": {"name": "hunter2"}}
GEMINI = {"model": "gemini-2.5-flash", "contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}


@pytest.mark.parametrize(
    "body",
    [
        CLAUDE | SECRETS | {"metadata": SECRETS, "fallback_credit_token": "hunter2", "mcp_servers": [SERVER]},
        CHAT | {"extra_body": SECRETS, "base_url": "https://hunter2@host", "fallbacks": [{"model": "a", **SECRETS}]},
        CHAT | {"plugins": [{"id": "web", **SECRETS}], "messages": [{"role": "user", "content": "Hello", **SECRETS}]},
        RESPONSE | {"tools": [{"type": "mcp", "server_label": "m", "server_url": SERVER["url"], **SECRETS}]},
        GEMINI | {"tools": [{"mcpServers": [SERVER]}, {"exaAiSearch": {"apiKey": "hunter2"}}]},
        GEMINI | {"config": {"httpOptions": {"headers": SECRETS, "baseUrl": "https://host/hunter2"}}},
        {
            "model": GEMINI["model"],
            "input": "Hi",
            "tools": [{"type": "mcp_server", **SERVER}],
            "webhook_config": SECRETS,
        },
    ],
)
def test_only_known_fields_keep_their_text_and_the_count_is_the_same(body):
    kept, sent = pg.count(known_fields(body)), pg.count(body)
    assert "hunter2" not in json.dumps(known_fields(body))
    assert (kept.total, kept.low, kept.high) == (sent.total, sent.low, sent.high)


@pytest.mark.skipif(sys.platform == "win32", reason="Has no modes.")
def test_a_file_that_others_could_read_is_made_private_before_a_prompt_goes_in(tmp_path):
    (path := tmp_path / "run.jsonl").touch()
    path.chmod(0o664)
    background.submit(pg.UsageLog(), REQUEST, completion(), capture=path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_that_cannot_be_written_costs_no_row(tmp_path, caplog):
    (tmp_path / "file").touch()
    background.submit(pg.UsageLog(), REQUEST, completion(), capture=tmp_path / "file" / "run.jsonl")
    this_process().worker.wait()
    assert ("not captured" in caplog.text, stored("input_tokens")) == (True, [(1000,)])


def test_a_folder_is_refused(tmp_path):
    with loopback(dict) as server, pytest.raises(pg.InputError, match="capture should name a file"):
        pg.logged(client_for("openai", server), capture=tmp_path)


def capture_many(path, first):
    request = {"messages": [{"role": "user", "content": "long " * 40_000}]}
    with ThreadPoolExecutor(4) as threads:
        for number in range(first, first + 20):
            threads.submit(background.submit, pg.UsageLog(), request, completion(number), capture=path)
    this_process().worker.wait()


@pytest.mark.skipif(sys.platform != "linux", reason="Forks a process that has threads.")
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_threads_and_processes_write_whole_lines_even_when_too_busy_to_count(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "MAX_JOBS", 0)
    (path := tmp_path / "run.jsonl").write_text('{"cut": "short"}')
    children = [multiprocessing.get_context("fork").Process(target=capture_many, args=(path, n)) for n in (0, 20, 40)]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
    _, *lines = captured(path)
    assert sorted(line["id"] for line in lines) == [completion(number)["id"] for number in range(60)]
    assert {len(line["request"]["messages"][0]["content"]) for line in lines} == {200_000}


LINK = "https://me:hunter2@files.test/hunter2/a.png?signature=hunter2"
PAGE = "https://docs.test/guide?page=2"
IMAGE = {"type": "image", "source": {"type": "url", "url": LINK}}
RESULT = {"type": "tool-result", "toolCallId": "t", "toolName": "look"}


def asking(*blocks, model="gpt-4o", key="messages", role="user"):
    return {"model": model, key: [{"role": "user", "content": PAGE}, {"role": role, "content": list(blocks)}]}


@pytest.mark.parametrize(
    "body",
    [
        asking({"type": "image_url", "image_url": {"url": LINK, "detail": "low"}}),
        asking({"type": "image_url", "image_url": LINK}, {"type": "file", "file": {"file_url": LINK}}),
        asking({"type": "input_image", "image_url": LINK}, {"type": "input_file", "file_url": LINK}, key="input"),
        asking({"type": "input_video", "video_url": LINK}, key="input"),
        asking(IMAGE, IMAGE | {"type": "document", "title": PAGE, "context": PAGE}, model=CLAUDE["model"]),
        asking({"type": "tool_result", "tool_use_id": "t", "content": [IMAGE]}, model=CLAUDE["model"]),
        asking({"type": "image", "image": LINK}, {"type": "file", "data": LINK, "mediaType": "application/pdf"}),
        asking(RESULT | {"output": {"type": "content", "value": [{"type": "media", "data": LINK}]}}, role="tool"),
        asking({"type": "image", "source_type": "url", "url": LINK}),
        {"model": "gpt-4o", "messages": [{"role": "user", "content": PAGE, "images": [LINK]}]},
        GEMINI | {"contents": [{"parts": [{"text": PAGE}, {"fileData": {"mimeType": "image/png", "fileUri": LINK}}]}]},
    ],
)
def test_a_files_link_is_not_kept_and_the_count_is_the_same(body):
    written = json.dumps(known_fields(body))
    assert ("hunter2" in written, PAGE in written, LINK in json.dumps(body)) == (False, True, True)
    kept, sent = pg.count(json.loads(written)), pg.count(body)
    assert (kept.total, kept.low, kept.high) == (sent.total, sent.low, sent.high)


def test_links_that_differ_still_differ():
    first, again, other = (
        known_fields(asking({"type": "image_url", "image_url": url})) for url in (LINK, LINK, f"{LINK}0")
    )
    assert first == again != other
