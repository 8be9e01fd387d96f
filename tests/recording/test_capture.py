import json
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import promptgauge as pg
from promptgauge.apis.responses.reading import read_response
from promptgauge.recording import background, worker
from promptgauge.recording.process import this_process
from tests.streaming import streams
from tests.streaming.sdks import CLAUDE, STREAMS, client_for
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


def test_credentials_are_left_out_and_a_schema_that_names_them_is_not(tmp_path):
    tool = {"name": "call", "input_schema": {"type": "object", "properties": {"headers": {"type": "string"}}}}
    mcp = {
        "type": "url",
        "name": "m",
        "url": "https://u:hunter2@mcp.test/sse?k=hunter2",
        "authorization_token": "hunter2",
    }
    with loopback(lambda call: Reply({"error": {"message": "The key hunter2 is wrong."}}, 401)) as server:
        client = pg.logged(client_for("anthropic", server).with_options(api_key="hunter2"), capture=tmp_path / "run")
        with pytest.raises(Exception, match="hunter2"):
            client.beta.messages.create(
                **CLAUDE,
                tools=[tool],
                mcp_servers=[mcp],
                extra_headers={"x-a": "hunter2"},
                extra_body={"api_key": "hunter2"},
            )
    [line] = captured(tmp_path / "run")
    assert "hunter2" not in json.dumps(line)
    assert (line["request"]["tools"], line["request"]["mcp_servers"][0]["url"]) == ([tool], "https://mcp.test/sse")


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
