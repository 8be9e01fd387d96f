"""What `pg.logged` adds to a call. The real SDKs get their answers from memory, so no network hides the difference."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import anthropic
import httpx2
import openai

import promptgauge as pg
from benchmarks.support import conversation, report
from promptgauge.recording.process import this_process
from tests.streaming import streams

_PAIRS = 200
_USAGE = {"input_tokens": 25, "output_tokens": 40, "prompt_tokens": 25, "completion_tokens": 40}


def answer(request: httpx2.Request) -> httpx2.Response:
    if not json.loads(request.content).get("stream"):
        return httpx2.Response(200, json={"id": "r", "content": [], "choices": [], "usage": _USAGE})
    is_anthropic = request.url.path.endswith("/messages")
    api, ending = (streams.anthropic, []) if is_anthropic else (streams.openai_chat, ["data: [DONE]\n\n"])
    events = (event.encode() for event in [*streams.sse(api([" word"] * 50)), *ending])
    return httpx2.Response(200, content=events, headers={"content-type": "text/event-stream"})


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and by this thread's use of the processor."""
    start, cpu = time.perf_counter(), time.thread_time()
    work()
    return time.perf_counter() - start, time.thread_time() - cpu


def compare(claim: str, plain: Callable[[], object], logged: Callable[[], object]) -> None:
    """The queue is emptied between calls, as it is while a service waits for a real provider."""
    pairs = []
    for _ in range(_PAIRS):
        plain()  # not timed: the background count has just cooled the processor's caches
        (without, cpu_without), (with_log, cpu_with_log) = timed(plain), timed(logged)
        pairs.append((without, with_log - without, cpu_with_log - cpu_without, timed(this_process().worker.wait)[0]))
    call, added, cpu, counting = (statistics.median(column) * 1e3 for column in zip(*pairs, strict=True))
    detail = f"{cpu:.2f} ms of the caller's CPU; the call takes {call:.2f} ms, the background {counting:.2f} ms"
    report(claim, added, 1, " ms", detail)


def measure(maker: Any, model: str, create: Callable[[Any], Any], log: pg.UsageLog) -> None:
    transport = httpx2.Client(transport=httpx2.MockTransport(answer))
    plain = maker(api_key="none", base_url="http://127.0.0.1", http_client=transport)
    logged = pg.logged(plain, log, feature="benchmark")
    request = {"model": model, "max_tokens": 100, "messages": conversation(20)["messages"][1:]}
    name = f"Added to {maker.__name__}'s call with 19 messages"
    compare(name, lambda: create(plain)(**request), lambda: create(logged)(**request))
    compare(
        f"{name}, streamed",
        lambda: list(create(plain)(**request, stream=True)),
        lambda: list(create(logged)(**request, stream=True)),
    )
    fitting = pg.logged(logged, fit=True)
    compare(f"{name}, with fit=True", lambda: create(plain)(**request), lambda: create(fitting)(**request))
    compare(
        f"{name}, with a label of its own",
        lambda: create(plain)(**request),
        lambda: create(pg.logged(logged, customer="acme"))(**request),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        measure(anthropic.Anthropic, "claude-sonnet-4-6", lambda client: client.messages.create, pg.UsageLog(home))
        measure(openai.OpenAI, "gpt-4o", lambda client: client.chat.completions.create, pg.UsageLog(home))
