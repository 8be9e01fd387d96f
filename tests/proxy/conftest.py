import socket
import threading
from contextlib import contextmanager, suppress

import pytest


@pytest.fixture(autouse=True)
def no_public_upstream(tmp_path, monkeypatch):
    """A call that no test has routed must not leave this machine, and no settings of the user's may be read."""
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "CODEX_HOME", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def raw_upstream(monkeypatch):
    """Serve `talk(connection)` as Anthropic's address, with no HTTP library in the way."""

    @contextmanager
    def serving(talk):
        def accept():
            with suppress(OSError):
                while True:
                    with listener.accept()[0] as connection:
                        connection.settimeout(20)
                        talk(connection)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
            threading.Thread(target=accept, daemon=True).start()
            yield listener.getsockname()[1]
            listener.shutdown(socket.SHUT_RDWR)

    return serving
