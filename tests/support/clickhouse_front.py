"""ClickHouse's HTTP interface on 127.0.0.1, in front of chDB, with a network's delay and a replica's lag."""

import ssl
import tempfile
import threading
import time
from base64 import b64decode
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import chdb

_OF_HTTP = ("query", "database", "query_id", "wait_end_of_query", "client_protocol_version", "default_format")


@dataclass
class Front:
    folder: Path
    port: int = 0
    delay: float = 0.02
    lag: float = 0.5  # before a read sees an insert, unless it asks for sequential consistency
    version: str | None = None
    profiles: dict = field(default_factory=dict)  # each account's settings
    _unseen: list = field(default_factory=list)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def url(self, user="writer", scheme="clickhouse"):
        return f"{scheme}://{user}:secret@127.0.0.1:{self.port}/usage"

    def answer(self, user, parameters, body):
        time.sleep(self.delay)
        query = parameters.get("query", "")
        with self._turn:
            if query.startswith("INSERT"):
                if self.profiles.get(user, {}).get("readonly"):
                    raise RuntimeError("Code: 164. DB::Exception: Cannot execute query in readonly mode.")
                self._unseen.append((time.monotonic() + self.lag, user, parameters, body))
                return b""
            query = query or body.decode()
            settings = self.profiles.get(user, {}) | parameters
            waits = str(settings.get("select_sequential_consistency")) == "1" or "ALTER" in query
            while self._unseen and (waits or self._unseen[0][0] < time.monotonic()):
                self._insert(*self._unseen.pop(0)[1:])
            if self.version:
                query = query.replace("version()", f"'{self.version}'")
            return self._run(user, parameters, query)

    def _insert(self, user, parameters, body):
        with tempfile.NamedTemporaryFile() as file:
            file.write(body)
            file.flush()
            self._run(user, parameters, parameters["query"].replace(" FORMAT ", f" FROM INFILE '{file.name}' FORMAT "))

    def _run(self, user, parameters, query):
        with closing(chdb.connect(str(self.folder))) as session:
            if "database" in parameters:
                session.query(f"USE `{parameters['database']}`")
            sent = {name: value for name, value in parameters.items() if name not in _OF_HTTP}
            for settings in filter(None, (self.profiles.get(user), sent)):
                session.query("SET " + ", ".join(f"{name} = '{value}'" for name, value in settings.items()))
            return session.query(query, query.rpartition("FORMAT ")[2].strip() if "FORMAT " in query else "TSV").bytes()


@contextmanager
def serving(folder, certificate=None):
    front = Front(folder)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            user = b64decode(self.headers["authorization"].split()[1]).decode().partition(":")[0]
            try:
                status, answer = 200, front.answer(user, dict(parse_qsl(urlsplit(self.path).query)), body)
            except RuntimeError as error:
                status, answer = 500, str(error).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_):
            pass

    with closing(chdb.connect(str(folder))), ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        front.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield front
        finally:
            server.shutdown()
