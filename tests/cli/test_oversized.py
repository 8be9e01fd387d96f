"""Input past a stated limit is refused with a message, by a process that could not hold it."""

import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this memory cap."),
]

GIGABYTE = 2**30
_CAPPED = (
    f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({2 * GIGABYTE}, {2 * GIGABYTE}));"
    "from promptgauge.cli.main import main; main()"
)


def refusal(*arguments, stdin=subprocess.DEVNULL):
    run = subprocess.run([sys.executable, "-c", _CAPPED, *arguments], stdin=stdin, capture_output=True, text=True)
    assert run.returncode == 2, run.stderr
    assert "Traceback" not in run.stderr
    return run.stderr + run.stdout


@pytest.fixture
def huge(tmp_path):
    """Eight gigabytes on one line, which take no room on disk."""
    with (path := tmp_path / "huge.json").open("wb") as file:
        file.write(b'{"messages": [{"role": "user", "content": "')
        file.truncate(8 * GIGABYTE)
    return path


@pytest.mark.parametrize("command", [["count"], ["fit"], ["documents"], ["usage", "import"]], ids=" ".join)
def test_a_file_larger_than_memory(huge, command):
    assert " MB" in refusal(*command, huge)


@pytest.mark.parametrize("command", [["count", "-"], ["stream", "-m", "gpt-4o"]], ids=" ".join)
def test_more_standard_input_than_memory(huge, command):
    with huge.open("rb") as stdin:
        assert " MB" in refusal(*command, stdin=stdin)


@pytest.mark.parametrize("opening", ['{"messages":', "{'messages':", "client.create(messages="])
def test_nesting_without_end(tmp_path, opening):
    (file := tmp_path / "deep.txt").write_text(opening + "[" * 5_000_000)
    assert "200 levels" in refusal("count", file)
