import io
import json
import subprocess
import sys

import pytest

import promptgauge as pg
from promptgauge.cli.main import main
from promptgauge.core.paths import DATA
from tests.streaming import streams
from tests.streaming.streams import chunk, raw


@pytest.fixture
def run(capsys, monkeypatch):
    def run(stream, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stream.encode())))
        with pytest.raises(SystemExit) as exit_:
            main(["stream", *arguments])
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("api", streams.APIS)
def test_the_text_goes_to_stdout_and_the_count_to_stderr(run, api):
    status, out, err = run(raw(api(thinking=streams.THINKING)), "-m", "gpt-4o")
    assert (status, out) == (0, "Hello world, 你好\n")
    assert err.startswith("The provider reported 40 output tokens, costing $0.00046 with the input.")


def test_json_holds_the_librarys_numbers(run):
    example = (DATA / "examples" / "stream.sse").read_text(encoding="utf-8")
    (found,), counter = json.loads(run(example, "--json")[1]), pg.replay(example)
    assert found.pop("model") == "claude-sonnet-4-5"
    assert found == {name: getattr(counter, name) for name in found} and found["tokens"] == 315


def test_a_cap_in_dollars_allows_for_the_input(run):
    stream = raw(streams.openai_chat([" word"] * 1000))
    status, out, _ = run(stream, "--cap-usd", "0.01", "--input-tokens", "2000", "--json")
    assert (status, json.loads(out)[0]["tokens"]) == (1, 450)


def test_a_call_whose_prompt_takes_it_past_the_cap_at_its_end_exits_1(run):
    usage = {"choices": [], "usage": {"prompt_tokens": 50_000, "completion_tokens": 1}}
    status, _, err = run(raw([chunk({"content": "Hi"}, finish="stop"), usage]), "--cap-usd", "0.01")
    assert status == 1 and "over the cap of $0.01" in err


def test_terminal_codes_in_the_text_are_not_passed_on(run):
    assert run(raw([chunk({"content": "\x1b[2J[bold]x"})]))[1] == "\ufffd[2J[bold]x\n"


@pytest.mark.parametrize(
    ("stream", "arguments", "message"),
    [
        ("", [], "No stream events"),
        ("<html>Bad gateway</html>", [], "No stream events"),
        ("", ["-m", "gtp-4o"], "gpt-4o"),
        ("", ["--stop-at", "95"], "stop_at should be a share"),
        (json.dumps({"error": {"message": "Incorrect API key"}}, indent=4), [], "Incorrect API key"),
        (raw([chunk({"content": "Hello"}), {"error": {"message": "Overloaded"}}]), [], "broke off after 1 output"),
    ],
)
def test_bad_input_and_a_providers_error_exit_2(run, stream, arguments, message):
    status, _, err = run(stream, *arguments)
    assert (status, message in err) == (2, True)


def test_it_prints_while_the_pipe_is_open_and_closes_it_at_the_cap():
    command = [sys.executable, "-m", "promptgauge", "stream", "-m", "gpt-4o", "--cap", "100"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    event = raw([chunk({"content": " word"})]).encode()
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(event)
        assert process.stdout.read(5) == b" word"
        with pytest.raises(BrokenPipeError):
            for _ in range(100_000):
                process.stdin.write(event)
        assert (process.wait(), process.stdout.read()) == (1, b" word" * 94 + b"\n")
        assert process.stderr.read().startswith(b"Stopped at the cap after 95 output tokens")
