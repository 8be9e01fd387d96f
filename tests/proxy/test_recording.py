"""What the recorder writes and says."""

import gzip
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import zlib

import httpx2
import pyarrow as pa
import pytest

import promptgauge as pg
from promptgauge.proxy.calls import Body, WireCall
from promptgauge.proxy.recordings import Recording, recent_recordings
from tests.support.loopback import Reply, loopback

pytestmark = pytest.mark.slow

RECORD = [sys.executable, "-m", "promptgauge", "record"]
REQUEST = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Sum this up.\n\n" + "The rent is due. " * 900}]}
USAGE = {"prompt_tokens": 4512, "completion_tokens": 7}
ANSWER = {"id": "chatcmpl-0123456789abcdefgh", "object": "chat.completion", "model": "gpt-4o", "usage": USAGE}
TOO_LONG = "This model's maximum context length is 2000 tokens. However, your messages resulted in 4512 tokens."
CALL = f"""
import os, urllib.request as http
headers = {{"Authorization": "Bearer s3cret", "Content-Type": "application/json"}}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions?key=s3cret"
answer = http.urlopen(http.Request(url, {json.dumps(REQUEST).encode()!r}, headers))
print(answer.read() and answer.status)
"""
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: pa.compress(data, "brotli", asbytes=True),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def record(*arguments, answer=ANSWER, program=CALL, **options):
    with loopback(lambda call: answer) as upstream:
        environment = {**os.environ, "OPENAI_BASE_URL": f"{upstream.url}/v1"}
        command = [*RECORD, *arguments, "--", sys.executable, "-c", program]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, **options)


def events(pieces):
    chunk = {"id": ANSWER["id"], "object": "chat.completion.chunk", "model": "gpt-4o"}
    deltas = [{**chunk, "choices": [{"index": 0, "delta": {"content": f"{n} "}}]} for n in range(pieces)]
    return [f"data: {json.dumps(event)}\n\n".encode() for event in [*deltas, {**chunk, "choices": [], "usage": USAGE}]]


def test_a_call_is_written_privately_with_no_key_and_goes_to_the_usage_log(tmp_path, home):
    done = record("--out", "run.jsonl", "--feature", "summary")
    assert (done.returncode, done.stdout) == (0, "200\n")
    assert f"with their prompts, to {tmp_path / 'run.jsonl'}" in done.stderr
    assert "1 call cost $0.01" in done.stderr
    assert (tmp_path / "run.jsonl").stat().st_mode & 0o777 == 0o600
    assert json.loads((tmp_path / "run.jsonl").read_text())["request"] == REQUEST
    assert recent_recordings() == [tmp_path / "run.jsonl"]
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert "s3cret" not in done.stderr and not [file for file in files if b"s3cret" in file.read_bytes()]
    assert not [file for file in files if b"rent is due" in file.read_bytes() and file.suffix != ".jsonl"]
    [row] = pg.UsageLog().sql("SELECT feature, input_tokens, estimated_tokens FROM usage")
    assert row == {"feature": "summary", "input_tokens": 4512, "estimated_tokens": pg.count(REQUEST).total}


def test_a_rejected_call_is_explained_with_a_command_that_fits_it():
    done = record(answer=Reply({"error": {"message": TOO_LONG}}, 400))
    assert done.returncode == 1
    assert "Passages" in done.stderr and "4,512" in done.stderr
    arguments = done.stderr.rpartition("To make it fit: promptgauge ")[2].split()
    fitted = subprocess.run([*RECORD[:-1], *arguments], capture_output=True, text=True, check=True)
    assert 1500 < pg.count(fitted.stdout).total <= 2000


def test_a_full_disk_fails_no_call_and_is_reported():
    done = record(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert (done.returncode, done.stdout) == (0, "200\n")
    assert "File too large" in done.stderr and "Nothing was recorded of 1 call." in done.stderr


def test_the_status_and_input_are_the_commands_and_an_empty_recording_says_why():
    done = record(program="import sys; print(input()); sys.exit(42)", input="typed\n")
    assert (done.returncode, done.stdout) == (42, "typed\n")
    assert "Nothing was recorded, since no request came." in done.stderr
    assert recent_recordings() == []


def test_a_missing_command_ends_as_in_a_shell():
    done = subprocess.run([*RECORD, "--", "no-such-program"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        127,
        "Error: no-such-program cannot be run: No such file or directory.",
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_command_and_ends_the_recorder_as_it_ended_that(number):
    program = "import signal; signal.signal(2, signal.SIG_DFL); print(flush=True); signal.pause()"
    command = [*RECORD, "--", sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == -number


def test_ctrl_c_in_a_terminal_reaches_the_command_once_and_the_recorder_stays():
    program = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [2])
print("ready", os.isatty(0), flush=True)
signal.sigwait([2])
sys.exit(8 if signal.sigtimedwait([2], 0.5) else 7)
"""
    ours, theirs = pty.openpty()
    command = [*RECORD, "--", sys.executable, "-c", program]
    with subprocess.Popen(command, pass_fds=[theirs], preexec_fn=lambda: os.login_tty(theirs)) as process:
        os.close(theirs)  # so that reading fails, and does not wait, if the recorder dies
        shown = b""
        while b"ready True" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, b"\x03")
        assert process.wait(60) == 7
    os.close(ours)


def test_with_no_command_it_prints_the_variables_and_records_until_it_is_stopped(monkeypatch):
    with loopback(lambda call: ANSWER) as upstream:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/v1")
        with subprocess.Popen(RECORD, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            exported = dict(process.stdout.readline().split()[1].split("=") for _ in range(3))
            httpx2.post(f"{exported['OPENAI_BASE_URL']}/chat/completions", json=REQUEST, trust_env=False)
            process.terminate()
            assert "1 call cost" in process.communicate(timeout=60)[1]
    assert process.returncode == 0


def test_a_body_that_cannot_be_read_is_forwarded_and_noted(monkeypatch):
    with loopback(lambda call: ANSWER) as upstream:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/v1")
        recording = Recording([], None)
        with recording.started():
            url = f"{recording.launch.variables['OPENAI_BASE_URL']}/chat/completions"
            answer = httpx2.post(url, content=b"packed", headers={"Content-Encoding": "lzw"}, trust_env=False)
    assert (answer.json(), upstream.calls[0].body) == (ANSWER, b"packed")
    assert list(recording.problems) == [
        "A request was forwarded, but cannot be read: its compression is not gzip, deflate, br or zstd"
    ]
    assert pg.read_runs(recording.written())[0].calls[0].input_tokens == 4512


def test_another_file_is_never_taken_for_the_log(tmp_path):
    (tmp_path / "app.js").write_text("run()")
    with pytest.raises(pg.InputError, match="not an exchange log"):
        Recording([], tmp_path / "app.js")


@pytest.mark.parametrize("encoding", PACKERS)
def test_compressed_bodies_are_read(encoding):
    call = WireCall("", Body(encoding, [PACKERS[encoding](json.dumps(REQUEST).encode())]), is_whole=True)
    call.answered(200, httpx2.Headers({"content-encoding": encoding, "content-type": "text/event-stream"}))
    call.received(PACKERS[encoding](b"".join(events(50))))
    assert (call.read_request(), call.read_response().usage.output_tokens) == (REQUEST, 7)


def test_a_long_stream_takes_no_more_memory_than_a_short_one():
    call, stream, largest = WireCall("", Body(), is_whole=True), b"".join(events(30_000)), 0
    call.answered(200, httpx2.Headers({"content-type": "text/event-stream"}))
    for start in range(0, len(stream), 1001):
        call.received(stream[start : start + 1001])
        largest = max(largest, call.response.size)
    assert largest < len(stream) / 10
    assert (call.read_response().id, call.read_response().usage.input_tokens) == (ANSWER["id"], 4512)


def test_geminis_model_comes_from_the_address_or_a_logins_wrapper():
    body = {"contents": [{"parts": [{"text": "Hi"}]}]}
    answer = {"responseId": "r", "usageMetadata": {"promptTokenCount": 2, "candidatesTokenCount": 1}, "candidates": []}
    plain = WireCall("/v1beta/models/gemini-2.5-pro:generateContent", Body("", [json.dumps(body).encode()]))
    wrapper = json.dumps({"model": "gemini-2.5-pro", "project": "p", "request": body}).encode()
    wrapped = WireCall("/v1internal:streamGenerateContent", Body("", [wrapper]), is_whole=True)
    assert plain.read_request() == wrapped.read_request() == {**body, "model": "gemini-2.5-pro"}
    wrapped.answered(200, httpx2.Headers({"content-type": "text/event-stream"}))
    wrapped.received(f"data: {json.dumps({'response': answer, 'traceId': 't'})}\n\n".encode())
    assert wrapped.read_response().usage.input_tokens == 2
