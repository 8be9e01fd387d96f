"""The real command, with OpenTelemetry's own exporter, and with either side killed under load."""

import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest
from filelock import FileLock
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from promptgauge.recording import inbox
from promptgauge.usage_log import UsageLog
from tests.support.collector import collecting, export, span

pytestmark = pytest.mark.slow

RECORDER = """
import itertools, sys, time
from promptgauge import UsageLog
from promptgauge.recording import inbox
from promptgauge.recording.sending import sender

inbox._FILE_BYTES, sender.GATHER_SECONDS = 20_000, 0.01
log = UsageLog(send_to=sys.argv[1])
for n in itertools.count():
    if log.record(None, {"usage": {"input_tokens": 1}}, id=f"{sys.argv[2]}-{n}"):
        print(f"{sys.argv[2]}-{n}", flush=True)
    time.sleep(0.001)
"""


def ids_in(home):
    [row] = UsageLog(home).sql("SELECT list(id) AS ids FROM usage")
    return row["ids"]


def test_opentelemetrys_exporter_needs_only_the_address_and_the_token(home):
    with collecting(home, PROMPTGAUGE_TOKEN="the-token") as collector:
        headers = {"Authorization": "Bearer the-token"}
        exporter = OTLPSpanExporter(f"{collector.url}/v1/traces", headers=headers, compression=Compression.Gzip)
        provider = TracerProvider(resource=Resource.create({"service.name": "support"}))
        provider.add_span_processor(SimpleSpanProcessor(exporter))  # a request for each span
        tracer = provider.get_tracer("test")

        def call(tokens):
            attributes = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": tokens}
            return tracer.start_as_current_span("chat", attributes=attributes)

        with call(300), tracer.start_as_current_span("step"):
            for tokens in (100, 200):
                with call(tokens):
                    pass
        provider.shutdown()
        collector.stop()
        assert "the-token" not in collector.said and "Traceback" not in collector.said
    assert list((home / "inbox").iterdir()) == []
    rows = UsageLog(home).sql("SELECT feature, input_tokens FROM usage ORDER BY ALL")
    assert rows == [{"feature": "support", "input_tokens": tokens} for tokens in (100, 200)]


STOPPED_AT_ONCE = """
from promptgauge.cli.main import main
from promptgauge.collector import loader, server

loader._STOP_SECONDS, server.serve = 0, lambda *_: None
main(["collect", "--port", "0"])
"""


def test_stopping_while_the_store_is_busy_is_clean_and_loses_nothing(home):
    inbox.Writer(home).append({"id": "waiting"})
    with FileLock(home / "usage.lock"):
        run = subprocess.run([sys.executable, "-c", STOPPED_AT_ONCE], capture_output=True, text=True)
    assert run.returncode == 0 and "in the inbox" in run.stderr
    assert ids_in(home) == ["waiting"]


def test_killing_the_collector_under_load_loses_and_doubles_nothing(home):
    acknowledged, is_over = [], threading.Event()

    def send(url, sender):
        with httpx2.Client(trust_env=False, timeout=60) as client:
            for batch in itertools.count():
                traces = [sender * 10**9 + batch * 20 + n for n in range(20)]
                parents = export(*(span(1, tokens=999, trace=trace) for trace in traces))
                children = export(*(span(2, 1, tokens=10, trace=trace) for trace in traces))
                for body in [parents, children] if batch % 2 else [children, parents]:
                    while not delivered(client, url, body):
                        time.sleep(0.05)
                acknowledged.extend(f"{trace:032x}-{2:016x}" for trace in traces)
                if is_over.is_set():
                    return

    def delivered(client, url, body):
        with suppress(httpx2.TransportError):
            return client.post(f"{url}/v1/traces", json=body).is_success

    with collecting(home) as collector, ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, collector.url, sender) for sender in (1, 2, 3)]
        for _ in range(3):
            enough = len(acknowledged) + 300
            while len(acknowledged) < enough:
                time.sleep(0.01)
            collector.kill()
            collector.start()
        is_over.set()
        for sender in senders:
            sender.result()
    assert sorted(ids_in(home)) == sorted(acknowledged)


def test_killing_a_service_or_its_collector_loses_no_recorded_row(home, tmp_path):
    recorded = set()
    with collecting(tmp_path / "collector") as collector:
        for name in ("first", "second"):
            command = [sys.executable, "-c", RECORDER, collector.url, name]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as service:
                recorded.update(service.stdout.readline().strip() for _ in range(700))
                if name == "second":
                    collector.kill()
                recorded.update(service.stdout.readline().strip() for _ in range(300))
                service.kill()
                recorded.update(service.stdout.read().split("\n")[:-1])
        collector.start()
        restarted = f"import promptgauge as pg; assert pg.UsageLog(send_to={collector.url!r}).flush(60)"
        subprocess.run([sys.executable, "-c", restarted], check=True)
    stored = ids_in(tmp_path / "collector")
    assert len(stored) == len(set(stored))
    assert recorded <= set(stored) and len(stored) <= len(recorded) + 2  # killed between writing a row and saying so
    assert list(home.rglob("*.jsonl")) == []
