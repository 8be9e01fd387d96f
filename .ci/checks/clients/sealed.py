"""Runs commands against a stand-in for three providers. Start it in a network namespace of its own.

Standard input is JSON: {"commands": [[word, ...], ...], "variables": {...}}. Standard output is JSON too: what each
command printed, and every request that the stand-in received. Where it is offered tools, it first reads note.txt.
"""

import fcntl
import gzip
import itertools
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ANSWER = "The note says hello."
SHOWN_ELSEWHERE = ("host", "content-length")
received, numbers = [], itertools.count(1)


def claude(body, number):
    last = [message for message in body["messages"] if message["role"] == "user"][-1]
    usage = {"input_tokens": 1000, "output_tokens": 20}
    message = {"id": f"msg_{number:024}", "type": "message", "role": "assistant", "model": body["model"]}
    if body.get("tools") and '"tool_result"' not in json.dumps(last):
        block, stop = {"type": "tool_use", "id": f"toolu_{number:024}", "name": "Read", "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"file_path": str(Path.cwd() / "note.txt")})}
    else:
        block, stop, delta = {"type": "text", "text": ""}, "end_turn", {"type": "text_delta", "text": ANSWER}
    if not body.get("stream"):
        return {**message, "content": [{"type": "text", "text": ANSWER}], "stop_reason": stop, "usage": usage}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": {**usage, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def gpt(body, number):
    if isinstance(body["input"], list) and not body["input"][-1].get("type", "").endswith("_output"):
        script = 'text((await tools.exec_command({cmd: "cat note.txt"})).output)'
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": script}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    opened = {"id": f"resp_{number:024}", "object": "response", "model": body["model"], "output": []}
    usage = {"input_tokens": 1000, "output_tokens": 20, "total_tokens": 1020}
    whole = {**opened, "status": "completed", "output": [item], "usage": usage}
    if not body.get("stream"):
        return whole
    return [
        {"type": "response.created", "response": opened},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def gemini(body, number, path):
    part = {"text": ANSWER}
    if body.get("tools") and '"functionResponse"' not in json.dumps(body["contents"][-1]):
        part = {"functionCall": {"id": f"call_{number}", "name": "read_file", "args": {"file_path": "note.txt"}}}
    whole = {
        "responseId": f"response{number:016}",
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 20, "totalTokenCount": 1020},
    }
    return [whole] if "stream" in path else whole


class StandIn(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"]))
        headers = [header for header in self.headers.items() if header[0].lower() not in SHOWN_ELSEWHERE]
        received.append({"path": self.path, "host": self.headers["host"], "headers": headers, "body": sent.decode()})
        body, number = json.loads(sent), next(numbers)
        if "/messages" in self.path:
            answer = claude(body, number)
        else:
            answer = gpt(body, number) if "/responses" in self.path else gemini(body, number, self.path)
        if isinstance(answer, dict):
            self.reply(200, "application/json", json.dumps(answer))
        else:
            names = [f"event: {event['type']}\n" if "type" in event else "" for event in answer]
            events = [f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, answer, strict=True)]
            self.reply(200, "text/event-stream", "".join(events))

    def do_GET(self):
        self.reply(426 if "upgrade" in self.headers else 404, "application/json", "")

    do_HEAD = do_GET

    def reply(self, status, kind, text):
        packs = bool(text) and "gzip" in self.headers.get("accept-encoding", "")
        data = gzip.compress(text.encode()) if packs else text.encode()
        self.send_response(status)
        headers = {"content-type": kind, "content-length": len(data), **({"content-encoding": "gzip"} if packs else {})}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def main():
    if [name for _, name in socket.if_nameindex() if name != "lo" and name.startswith(("eth", "en", "wl"))]:
        sys.exit("This is not a network namespace of its own.")
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 0x41))  # SIOCSIFFLAGS: up and running
    job = json.load(sys.stdin)
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 8099), StandIn).serve_forever, daemon=True).start()
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 240}
    ended = [subprocess.run(command, env=job["variables"], **options) for command in job["commands"]]
    printed = [{"status": each.returncode, "stdout": each.stdout, "stderr": each.stderr} for each in ended]
    json.dump({"printed": printed, "received": received}, sys.stdout)


if __name__ == "__main__":
    main()
