"""Runs: a long log, a folder of transcripts, how time and memory grow, and the replays."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import promptgauge as pg
from benchmarks.support import compile_package, prose, report

MODEL = "claude-sonnet-4-6"
MARK = {"cache_control": {"type": "ephemeral"}}
# A process's peak memory starts at its parent's, so a small one starts the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
gigabytes = used.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, gigabytes)
"""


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


def write_transcript(path: Path, calls: int = 1000, characters: int = 2200, seed: int = 0) -> None:
    """Write a Claude Code transcript with no compaction, in which one call in twenty follows a long pause."""
    chance, session = random.Random(seed), f"{random.Random(seed).getrandbits(128):032x}"
    messages = [{"role": "user", "content": prose(60, seed)}]
    step_tokens, ticks = characters // 4 + 60, [seed * 900]
    for number in range(calls):
        answer, result = step(seed * 10**5 + number, characters)
        has_paused = number and chance.random() < 0.05
        size, ticks[-1] = 20_000 + step_tokens * number, ticks[-1] + 60 * has_paused
        read = 0 if has_paused else size - step_tokens
        usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": size - read}
        reply = {"id": f"msg_{session}{number}", "model": MODEL, "stop_reason": "tool_use"}
        messages += [{**answer, **reply, "usage": {**usage, "output_tokens": 80}}, result]
        ticks += [ticks[-1] + 1] * 2
    common = {"sessionId": session, "cwd": f"/home/me/project-{seed % 7}"}
    with path.open("w") as file:
        for at, message in enumerate(messages):
            line = {"type": message["role"], "uuid": str(at), "parentUuid": str(at - 1) if at else None, **common}
            print(json.dumps({**line, "timestamp": time_of(ticks[at]), "message": message}), file=file)


def write_folder(folder: Path, transcripts: int) -> Path:
    """Write transcripts of 9 calls and 110 KB each."""
    folder.mkdir()
    for seed in range(transcripts):
        write_transcript(folder / f"{seed}.jsonl", 9, 11_300, seed)
    return folder


def write_greetings(path: Path, conversations: int) -> Path:
    """Write unlabelled conversations of two calls that all open with "Hi"."""
    with path.open("w") as file:
        for number in range(conversations):
            turns = [("user", "Hi"), ("assistant", "Hello!"), ("user", f"Where is order {number}?")]
            messages = [{"role": role, "content": text} for role, text in turns]
            for sent in (messages[:1], messages):
                request = {"model": "gpt-4o", "messages": sent}
                print(json.dumps({"time": time_of(2 * number + len(sent) // 2), "request": request}), file=file)
    return path


class Used(NamedTuple):
    seconds: float  # of processor time, in all its processes
    elapsed: float
    gigabytes: float  # at the peak of its largest process


def command(*arguments: object, repeat: int = 1) -> Used:
    """Run a command, and give the least that it used."""
    results = []
    for _ in range(repeat):
        line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "promptgauge", *map(str, arguments)]
        results.append(map(float, subprocess.check_output(line).split()))
    return Used(*map(min, zip(*results, strict=True)))


def long_log(folder: Path) -> None:
    log, last = folder / "log.jsonl", folder / "last.json"
    write_log(log, last)
    whole, one = command("run", log, repeat=3).seconds, command("count", last, "--max-output", 1000, repeat=3).seconds
    detail = (
        f"{whole:.2f} s against {one:.2f} s; {log.stat().st_size >> 20} MB, {pg.count(last.read_text()).total:,} tokens"
    )
    report("A log of 170 calls, against a count of its last request", whole / one, 3, detail=detail)
    slowest_replay(log, "the log")


def many_transcripts(folder: Path) -> None:
    small, request = write_folder(folder / "small", 100), folder / "request.json"
    request.write_text(
        json.dumps({"model": MODEL, "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]})
    )
    one, spend = command("count", request, repeat=3), command("run", small, "--by", "project", repeat=3)
    whole = command("run", small)
    detail = f"{spend.seconds:.2f} s against {one.seconds:.2f} s; {spend.elapsed / one.elapsed:.2f}× by the clock"
    report("The spend of 100 transcripts, against a small count", spend.seconds / one.seconds, 2, detail=detail)
    print(f"Their whole summary: {whole.seconds / one.seconds:.2f}×; {whole.elapsed / one.elapsed:.2f}× by the clock")


def large_folder(folder: Path) -> None:
    small, large = (command("run", write_folder(folder / f"of{size}", size)) for size in (260, 2600))
    detail = f"{large.gigabytes:.2f} GB against {small.gigabytes:.2f} GB; {large.seconds:.0f} s"
    report(
        "The memory for 286 MB of transcripts, against a tenth", large.gigabytes / small.gigabytes, 1.5, detail=detail
    )


def long_transcript(folder: Path) -> None:
    for calls in (1000, 3000, 9000):
        write_transcript(folder / f"{calls}.jsonl", calls, 2200 if calls == 1000 else 200)
    seconds, _, gigabytes = command("run", folder / "1000.jsonl")
    report("A transcript of 1,000 calls", seconds, 10, " s")
    report("Its peak memory", gigabytes, 1, " GB")
    slowest_replay(folder / "1000.jsonl", "the transcript")
    growth("A transcript of 9,000 calls", folder / "3000.jsonl", folder / "9000.jsonl")


def many_conversations(folder: Path) -> None:
    files = [write_greetings(folder / f"hi{size}.jsonl", size) for size in (3333, 10_000)]
    growth("10,000 conversations that open alike", *files)


def growth(title: str, third: Path, whole: Path) -> None:
    """Report how the time grows. Three times is linear, and nine is quadratic."""
    small, large = command("run", third), command("run", whole)
    detail = ", against ".join(f"{each.seconds:.1f} s and {each.gigabytes:.2f} GB" for each in (large, small))
    report(f"{title}, against a third as many", large.seconds / small.seconds, 3.6, detail=detail)


def slowest_replay(path: Path, title: str) -> None:
    [run] = pg.read_runs(path)
    pg.count("Load the vocabulary.", "gpt-5.4")
    timings = {}
    replays: dict[str, Callable[[], object]] = {
        "no caching": lambda: run.replays.without_caching,
        "marks": lambda: run.replays.well_marked,
        "last 10 results": lambda: run.replays.keeping_results(10),
        "tools on demand": run.replays.loading_tools,
        "compacting": run.replays.compacting,
        "gpt-5.4": lambda: run.replays.on_model("gpt-5.4"),
    }
    for name, replay in replays.items():
        start = time.process_time()
        replay()
        timings[name] = time.process_time() - start
    detail = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in timings.items())
    report(f"The slowest what-if on {title}", max(timings.values()), 1, " s", detail)


if __name__ == "__main__":
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (long_log, many_transcripts, long_transcript, many_conversations, large_folder):
            if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
                measure(Path(scratch))
