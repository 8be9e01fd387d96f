"""What `promptgauge record` adds to a call, and its memory under many long streams. Linux only, for /proc."""

import http.client
import json
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.support import conversation, report

_PAIRS = 100
_STREAMS = 50
_CHUNK = {"id": "chatcmpl-0123456789abcdefgh", "object": "chat.completion.chunk", "model": "gpt-4o"}
_DELTAS = f"data: {json.dumps({**_CHUNK, 'choices': [{'index': 0, 'delta': {'content': ' word'}}]})}\n\n".encode() * 200
_USAGE = {"prompt_tokens": 200_000, "completion_tokens": 40}
_END = f"data: {json.dumps({**_CHUNK, 'choices': [], 'usage': _USAGE})}\n\ndata: [DONE]\n\n".encode()


class Upstream(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        bursts = int(self.headers["x-bursts"])
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(bursts * len(_DELTAS) + len(_END)))
        self.end_headers()
        for piece in [_DELTAS] * bursts + [_END]:
            self.wfile.write(piece)

    def log_message(self, *_: object) -> None:
        pass


class Caller:
    def __init__(self, base_url: str) -> None:
        self._url = urlsplit(base_url)
        self._connection = http.client.HTTPConnection(self._url.netloc)

    def first_byte(self, body: bytes, bursts: int = 1) -> float:
        start = time.perf_counter()
        self._connection.request("POST", f"{self._url.path}/chat/completions", body, {"x-bursts": str(bursts)})
        response = self._connection.getresponse()
        response.read(1)
        seconds = time.perf_counter() - start
        while response.read(1 << 16):
            pass
        return seconds


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def measure(direct_url: str, recorded_url: str, pid: int) -> None:
    peaks = []
    for bursts in (20, 200):
        with ThreadPoolExecutor(_STREAMS) as pool:
            small = json.dumps(conversation(4)).encode()
            list(
                pool.map(
                    Caller.first_byte,
                    [Caller(recorded_url) for _ in range(_STREAMS)],
                    [small] * _STREAMS,
                    [bursts] * _STREAMS,
                )
            )
        peaks.append(peak_megabytes(pid))
    detail = f"{peaks[0]:.0f} MB with 4,000 events each, {peaks[1]:.0f} MB with 40,000"
    report(f"Memory with {_STREAMS} streams at once, ten times as long", peaks[1] / peaks[0], 1.2, detail=detail)

    body, direct, recorded = json.dumps(conversation(760)).encode(), Caller(direct_url), Caller(recorded_url)
    pairs = []
    for _ in range(_PAIRS):
        time.sleep(0.1)  # less than a model would take, in which the last call is written
        without = direct.first_byte(body)
        pairs.append((without, recorded.first_byte(body) - without))
    without, added = (statistics.median(column) * 1e3 for column in zip(*pairs, strict=True))
    report("Added to the first byte of a 200,000-token request", added, 5, " ms", f"direct, it takes {without:.2f} ms")


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = socket.SOMAXCONN
    server = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    upstream = f"http://127.0.0.1:{server.server_port}/v1"
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "PROMPTGAUGE_HOME": home, "OPENAI_BASE_URL": upstream}
        command = [sys.executable, "-m", "promptgauge", "record"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as recorder:
            try:
                url = next(line for line in recorder.stdout or () if "OPENAI" in line).partition("=")[2].strip()
                measure(upstream, url, recorder.pid)
            finally:
                recorder.kill()
