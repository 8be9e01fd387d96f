"""On a shared dashboard, no variable of the server's reaches a visitor's call."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

import promptgauge as pg
from promptgauge.clients.access import PROVIDERS, access_to
from promptgauge.clients.counters import counter_with
from promptgauge.clients.live import LiveCall
from tests.support.loopback import loopback

MODELS = {"anthropic": "claude-sonnet-4-5", "openai": "gpt-5", "gemini": "gemini-2.5-flash"}
ANSWER = {"input_tokens": 9, "totalTokens": 9}
KEY = "visitors-key"


@pytest.fixture(scope="module")
def variables():
    """Every name in capitals in a file of the SDKs, or of their HTTP client, that has to do with the environment."""
    names = {f"{scheme}_proxy" for scheme in ("http", "https", "all")} | {"NETRC", "SSLKEYLOGFILE"}  # Python's own
    for package in ("anthropic", "openai", "google.genai", "httpx2", "httpcore2"):
        for file in Path(find_spec(package).origin).parent.rglob("*.py"):
            source = file.read_text(encoding="utf-8")
            if re.search(r"\benviron\b|getenv|_env\b|\bENV_", source):
                names.update(re.findall(r"""["']([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)["']""", source))
    return names | {name.upper() for name in names}


def set_all(monkeypatch, variables, decoy):
    for name in [name for name in os.environ if name.lower() == "no_proxy"]:
        monkeypatch.delenv(name)
    for name in variables:
        is_address = re.search("URL|PROXY|HOST|ENDPOINT", name.upper())
        monkeypatch.setenv(name, decoy.url if is_address else "x-api-key: servers\nauthorization: servers")


def confirm(access):
    assert pg.count("Hello", MODELS[access.provider], counter=counter_with(access)).method == "provider"


def stream(access):
    LiveCall(access, MODELS[access.provider], "Hello", 10).wait(20)


def test_the_search_finds_the_variables_that_are_known_to_matter(variables):
    known = "ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_AUTH_TOKEN OPENAI_ORG_ID GOOGLE_API_KEY SSL_CERT_FILE HTTP_PROXY"
    assert variables >= set(known.split())


@pytest.mark.parametrize(
    ("send", "provider"), [*((confirm, name) for name in MODELS), (stream, "anthropic"), (stream, "openai")]
)
def test_a_visitors_call_is_the_same_whatever_the_server_has_set(monkeypatch, variables, send, provider):
    with loopback(lambda call: ANSWER) as server, loopback(lambda call: ANSWER) as decoy:
        send(access_to(provider, key=KEY, address=server.url, environment=False))
        set_all(monkeypatch, variables, decoy)
        send(access_to(provider, key=KEY, address=server.url, environment=False))
        public = access_to(provider, environment=False)
    assert (public.address, public.key, public.headers) == (PROVIDERS[provider].address, "", {})
    clean, *later = [(call.path, call.headers, call.body) for call in server.calls]
    assert (later, decoy.calls) == ([clean], [])
    assert KEY in str(clean)
