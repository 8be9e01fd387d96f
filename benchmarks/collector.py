"""One collector on 127.0.0.1, sent spans with usage alone, in batches of the size that exporters use."""

import json
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx2

from benchmarks.support import report
from promptgauge.usage_log import UsageLog
from tests.support.collector import as_protobuf, collecting, export, span

BATCH = 512
BATCHES = 600
MAX_SECONDS = 180
_BLANK = "ab" * 12  # in a batch's ids, to be replaced for each sending


def batch(encode: Callable[[dict], bytes]) -> bytes:
    """Calls with a response id and a parent that never comes, which is the most that the collector has to remember."""
    chance, spans = random.Random(0), []
    for number in range(BATCH):
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.response.model": "gpt-4o-2024-08-06",
            "gen_ai.response.id": f"chatcmpl-{chance.getrandbits(32):08x}{_BLANK}",
            "gen_ai.usage.cache_read.input_tokens": 64,
            "customer": f"customer-{number % 50}",
        }
        trace = int(f"{chance.getrandbits(32):08x}{_BLANK}", 16)
        spans.append(span(2, 1, tokens=chance.randint(100, 9000), trace=trace, attributes=attributes))
    return encode(export(*spans))


def peak_megabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure(media_type: str, template: bytes) -> None:
    chance, peaks = random.Random(1), []
    with tempfile.TemporaryDirectory() as home, collecting(home) as collector:
        start = time.perf_counter()
        with httpx2.Client(headers={"content-type": media_type}, trust_env=False, timeout=60) as client:
            while len(peaks) < BATCHES and time.perf_counter() - start < MAX_SECONDS:
                fresh = chance.randbytes(12)
                body = template.replace(_BLANK.encode(), fresh.hex().encode()).replace(bytes.fromhex(_BLANK), fresh)
                client.post(f"{collector.url}/v1/traces", content=body).raise_for_status()
                peaks.append(peak_megabytes(collector.process.pid))
        before = os.times()
        collector.stop()  # a child's time is counted once it has ended
        processor = sum(os.times()[2:4]) - sum(before[2:4])
        remembered = (Path(home) / "spans.sqlite").stat().st_size
        [stored] = UsageLog(home).sql("SELECT count(*) AS rows FROM usage")
        seconds = time.perf_counter() - start
    spans = len(peaks) * BATCH
    assert stored["rows"] == spans
    detail = f"{spans / seconds:,.0f} a second over {spans:,} spans, and {spans / processor:,.0f} a CPU second"
    detail += f"; spans.sqlite has {remembered / spans:.0f} bytes for each"
    report(f"2,000 spans as {media_type}, synced and stored", 2000 * seconds / spans, 1, " s", detail)
    half, whole = peaks[len(peaks) // 2], peaks[-1]
    report("Peak memory, over that at half the spans", whole / half, 1.2, detail=f"{half:.0f} and {whole:.0f} MB")


if __name__ == "__main__":
    measure("application/x-protobuf", batch(as_protobuf))
    measure("application/json", batch(lambda spans: json.dumps(spans).encode()))
