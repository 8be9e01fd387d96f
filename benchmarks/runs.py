"""A long exchange log against a count of its last request, a long transcript's time and memory, and its replays."""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import promptgauge as pg
from benchmarks.support import compile_package, prose, report

MODEL = "claude-sonnet-4-6"
MARK = {"cache_control": {"type": "ephemeral"}}


def step(number: int, characters: int) -> list[dict[str, Any]]:
    call = {"type": "tool_use", "id": f"t{number}", "name": "tool0", "input": {"path": f"file{number}"}}
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": prose(characters, number)}
    return [
        {"role": "assistant", "content": [{"type": "text", "text": prose(150, -number)}, call]},
        {"role": "user", "content": [result]},
    ]


def time_of(number: int) -> str:
    return (datetime(2026, 9, 1, tzinfo=UTC) + timedelta(seconds=10 * number)).isoformat()


def write_log(log: Path, last: Path, calls: int = 170) -> None:
    """Write a log that grows to about 175,000 tokens, whose last mark moves with each call."""
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    tools = [{"name": f"tool{n}", "description": prose(500, 10**6 + n), "input_schema": schema} for n in range(20)]
    head = {"model": MODEL, "tools": tools, "system": [{"type": "text", "text": prose(10_000, 10**7), **MARK}]}
    messages: list[dict[str, Any]] = [{"role": "user", "content": [{"type": "text", "text": "Review the contracts."}]}]
    with log.open("w") as file:
        for number in range(calls):
            marked = {"role": "user", "content": [{**messages[-1]["content"][0], **MARK}]}
            request = {**head, "messages": [*messages[:-1], marked]}
            print(json.dumps({"time": time_of(number), "request": request}), file=file)
            messages += step(number, 4950)
    last.write_text(json.dumps(request))


def write_transcript(path: Path, calls: int = 1000) -> None:
    """Write a Claude Code transcript that grows to about 500,000 tokens with no compaction."""
    messages = [{"role": "user", "content": "Review the contracts."}]
    for number in range(calls):
        answer, result = step(number, 2200)
        usage = {"input_tokens": 3, "cache_creation_input_tokens": 520, "output_tokens": 80}
        usage["cache_read_input_tokens"] = 20_000 + 520 * number
        messages += [{**answer, "id": f"msg_{number}", "model": MODEL, "usage": usage}, result]
    with path.open("w") as file:
        for at, message in enumerate(messages):
            line = {
                "type": message["role"],
                "sessionId": "s",
                "uuid": str(at),
                "parentUuid": str(at - 1) if at else None,
            }
            print(json.dumps({**line, "timestamp": time_of(at), "message": message}), file=file)


def command(*arguments: object) -> tuple[float, float]:
    """Run a command, and give its processor time in seconds and its peak memory in gigabytes."""
    process = subprocess.Popen([sys.executable, "-m", "promptgauge", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20


def slowest_replay(path: Path, title: str) -> None:
    [run] = pg.read_runs(path)
    pg.count("Load the vocabulary.", "gpt-5.4")
    timings = {}
    for name, replay in {
        "no caching": lambda: run.replays.without_caching,
        "marks": lambda: run.replays.well_marked,
        "last 10 results": lambda: run.replays.keeping_results(10),
        "tools on demand": run.replays.loading_tools,
        "compacting": run.replays.compacting,
        "gpt-5.4": lambda: run.replays.on_model("gpt-5.4"),
    }.items():
        start = time.process_time()
        replay()
        timings[name] = time.process_time() - start
    detail = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in timings.items())
    report(f"The slowest what-if on {title}", max(timings.values()), 1, " s", detail)


if __name__ == "__main__":
    compile_package()
    with tempfile.TemporaryDirectory() as folder:
        log, last, transcript = (Path(folder, name) for name in ("log.jsonl", "last.json", "transcript.jsonl"))
        write_log(log, last)
        write_transcript(transcript)
        whole, one = (
            min(command(*each)[0] for _ in range(3)) for each in (("run", log), ("count", last, "--max-output", 1000))
        )
        size = f"{log.stat().st_size >> 20} MB, {pg.count(last.read_text()).total:,} tokens"
        detail = f"{whole:.2f} s against {one:.2f} s; {size}"
        report("A log of 170 calls, against a count of its last request", whole / one, 3, detail=detail)
        seconds, gigabytes = command("run", transcript)
        report("A transcript of 1,000 calls", seconds, 10, " s")
        report("Its peak memory", gigabytes, 1, " GB")
        slowest_replay(log, "the log")
        slowest_replay(transcript, "the transcript")
