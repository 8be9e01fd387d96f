import os
import socket

import anthropic
import openai
import pytest

import promptgauge as pg
from promptgauge.clients import transport
from promptgauge.clients.access import access_to
from tests.support.dashboard import free_port
from tests.support.loopback import Reply, loopback

KEY = "sk-test-secret"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
QUESTION = {"role": "user", "content": "Weather in Oslo?"}
CLAUDE = {
    "model": "claude-sonnet-4-5",
    "max_tokens": 100,
    "stream": True,
    "temperature": 0,
    "system": "Be brief.",
    "tools": [{"name": "weather", "input_schema": SCHEMA}],
    "messages": [QUESTION],
}
CHAT = {
    "messages": [{"role": "system", "content": "Be brief."}, QUESTION],
    "tools": [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}],
}


def test_anthropics_sdk_is_sent_what_it_counts_and_its_answer_is_the_total():
    with loopback(lambda call: {"input_tokens": 600}) as server:
        client = anthropic.Anthropic(api_key=KEY, base_url=server.url)
        b = pg.count(CLAUDE, counter=pg.provider_counter(client))
    [call] = server.calls
    assert call.path == "/v1/messages/count_tokens"
    assert KEY in str(call.headers)
    assert call.body == {key: CLAUDE[key] for key in ("model", "system", "tools", "messages")}
    assert (b.method, b.total, b.low, b.high) == ("provider", 600, 600, 600)
    assert sum(part.tokens for part in b.parts) == 600
    assert b.to_dict()["local_total"] == pg.count(CLAUDE).total


def test_a_request_in_another_format_is_converted_and_the_model_is_named_as_its_maker_does():
    with loopback(lambda call: {"input_tokens": 20}) as server:
        counter = pg.provider_counter("anthropic", key=KEY, address=server.url)
        b = pg.count(CHAT, "openrouter/anthropic/claude-4.5-sonnet", counter=counter)
    body = server.calls[0].body
    assert (body["model"], body["system"], body["tools"]) == ("claude-sonnet-4-5", "Be brief.", CLAUDE["tools"])
    assert sum(b.components.values()) == b.total == 20


@pytest.mark.parametrize("through", ["sdk", "name"])
def test_openai_counts_responses_only_so_a_chat_request_keeps_a_range(through):
    with loopback(lambda call: {"object": "response.input_tokens", "input_tokens": 50}) as server:
        address = f"{server.url}/v1"
        client = openai.OpenAI(api_key=KEY, base_url=address) if through == "sdk" else "openai"
        b = pg.count(CHAT, "gpt-5", counter=pg.provider_counter(client, key=KEY, address=address))
    [call] = server.calls
    assert (call.path, call.headers["authorization"]) == ("/v1/responses/input_tokens", f"Bearer {KEY}")
    assert call.body["tools"] == [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    assert (b.method, b.total, b.low) == ("provider", 50, 50)
    assert b.high > 100  # Chat Completions adds hidden tokens to tools
    assert "converted to OpenAI Responses" in b.warnings[0]


def test_gemini_gets_system_and_tools_inside_the_wrapper_and_the_key_stays_out_of_the_url():
    with loopback(lambda call: {"totalTokens": 41}) as server:
        b = pg.count(CHAT, "gemini-2.5-flash", counter=pg.provider_counter("gemini", key=KEY, address=server.url))
    [call] = server.calls
    assert (call.path, call.headers["x-goog-api-key"]) == ("/v1beta/models/gemini-2.5-flash:countTokens", KEY)
    assert call.body["generateContentRequest"].keys() == {"model", "systemInstruction", "contents", "tools"}
    assert b.total == 41


def test_vllm_needs_only_an_address():
    with loopback(lambda call: {"count": 170, "max_model_len": 8192}) as server:
        b = pg.count(CHAT, "llama-3.3-70b", counter=pg.provider_counter("vllm", address=f"{server.url}/v1"))
    [call] = server.calls
    assert (call.path, call.body, b.total) == ("/tokenize", {"model": "llama-3.3-70b", **CHAT}, 170)
    assert "authorization" not in call.headers


@pytest.mark.parametrize(("provider", "model"), [("anthropic", "claude-sonnet-4-5"), ("gemini", "gemini-2.5-flash")])
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply({"error": {"message": f"Bad key {KEY}"}}, 401), "refused the key"),
        (Reply({}, 429), "limiting the rate"),
        (Reply({"error": {"type": "insufficient_quota"}}, 429), "Check its billing: waiting won't help."),
        (Reply({"error": {"message": f"No such model for {KEY}"}}, 404), "404: No such model"),
        (Reply(b"<html>"), "could not be read"),
        (Reply({"input_tokens": "many", "totalTokens": -1}), "without a token count"),
        (Reply({}, delay=1), "did not answer in time"),
    ],
)
def test_a_failure_is_a_plain_message_and_the_local_count_stands(monkeypatch, provider, model, reply, message):
    monkeypatch.setattr(transport, "TIMEOUT", 0.2 if reply.delay else 30)
    with loopback(lambda call: reply) as server:
        b = pg.count(CLAUDE, model, counter=pg.provider_counter(provider, key=KEY, address=server.url))
    local = pg.count(CLAUDE, model)
    assert (b.total, b.method) == (local.total, local.method)
    assert message in b.warnings[0]
    assert KEY not in str(b.warnings)


def test_a_closed_port_is_a_plain_message():
    counter = pg.provider_counter("vllm", address=f"http://127.0.0.1:{free_port()}")
    assert "could not be reached" in pg.count(CHAT, "llama-3.3-70b", counter=counter).warnings[0]


def test_nothing_is_sent_without_a_key_or_to_the_wrong_provider(monkeypatch):
    with loopback(lambda call: {"input_tokens": 1}) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        assert "ANTHROPIC_API_KEY" in pg.count(CLAUDE, counter=pg.provider_counter("anthropic")).warnings[0]
        counter = pg.provider_counter("anthropic", key=KEY)
        assert "cannot count for gpt-4o" in pg.count(CLAUDE, "gpt-4o", counter=counter).warnings[0]
    assert server.calls == []


def test_the_environments_key_goes_only_to_its_own_address_and_is_never_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert access_to("openai").key == KEY
    assert access_to("openai", address="http://127.0.0.1:1").key == ""
    assert access_to("openai", environment=False).key == ""
    assert KEY not in repr(pg.provider_counter("openai")) + repr(access_to("openai"))


def test_the_environments_headers_go_only_to_its_own_address(monkeypatch):
    with loopback(lambda call: {"input_tokens": 9}) as own, loopback(lambda call: {"input_tokens": 9}) as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", own.url)
        monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: search")
        for address in (None, other.url):
            pg.count(CLAUDE, counter=pg.provider_counter("anthropic", key=KEY, address=address))
    assert (own.calls[0].headers["x-team"], "x-team" in other.calls[0].headers) == ("search", False)


@pytest.fixture
def only_loopback(monkeypatch):
    """Fail any other connection, such as a cloud library's search for credentials."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **keywords):
        if host != "127.0.0.1":
            pytest.fail(f"{host} was looked up")
        return look_up(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


VERTEX_ID, BEDROCK_ID = "claude-sonnet-4-5@20250929", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@pytest.mark.parametrize("chosen", [None, "claude-sonnet-4-5", f"vertex_ai/{VERTEX_ID}"])
def test_a_vertex_client_is_asked_for_the_model_as_vertex_names_it(only_loopback, chosen):
    with loopback(lambda call: {"input_tokens": 600}) as server:
        client = anthropic.AnthropicVertex(region="us-east5", project_id="p", access_token=KEY, base_url=server.url)
        b = pg.count({**CLAUDE, "model": VERTEX_ID}, chosen, counter=pg.provider_counter(client))
    [call] = server.calls
    assert (call.path.endswith("count-tokens:rawPredict"), call.body["model"]) == (True, VERTEX_ID)
    assert (b.method, b.total) == ("provider", 600)


@pytest.mark.parametrize(
    ("requested", "chosen"),
    [(BEDROCK_ID, None), (BEDROCK_ID, "claude-sonnet-4-5"), ("claude-sonnet-4-5", f"bedrock/converse/{BEDROCK_ID}")],
)
def test_a_bedrock_model_keeps_its_prefix(only_loopback, requested, chosen):
    with loopback(lambda call: {"inputTokens": 600}) as server:
        client = anthropic.AnthropicBedrock(aws_region="us-east-1", api_key=KEY, base_url=server.url)
        b = pg.count({**CLAUDE, "model": requested}, chosen, counter=pg.provider_counter(client))
    assert [call.path for call in server.calls] == [f"/model/{BEDROCK_ID}/count-tokens"]
    assert (b.method, b.total) == ("provider", 600)


def test_a_cloud_clients_token_is_never_shown(only_loopback):
    with loopback(lambda call: Reply({"error": {"message": f"No project for {KEY}"}}, 404)) as server:
        client = anthropic.AnthropicVertex(region="us-east5", project_id="p", access_token=KEY, base_url=server.url)
        warning = pg.count(CLAUDE, counter=pg.provider_counter(client)).warnings[0]
    assert "No project for …" in warning


def test_an_async_client_is_refused():
    with pytest.raises(pg.InputError, match="synchronous"):
        pg.provider_counter(anthropic.AsyncAnthropic(api_key=KEY))


@pytest.mark.parametrize(
    ("provider", "body", "path"),
    [
        ("anthropic", {**CLAUDE, "mcp_servers": [{"type": "url", "url": "https://example.com"}]}, "mcp_servers"),
        ("anthropic", {**CLAUDE, "documents": ["Forecast"]}, "documents"),
        ("openai", {"model": "gpt-5", "input": "Hi", "prompt": {"id": "pmpt_1"}}, "prompt"),
        ("gemini", {"model": "gemini-2.5-flash", "contents": "Hi", "config": {"cached_content": "c/1"}}, "config."),
    ],
)
def test_a_field_that_is_not_sent_keeps_the_range_open(provider, body, path):
    with loopback(lambda call: {"input_tokens": 600, "totalTokens": 600}) as server:
        b = pg.count(body, counter=pg.provider_counter(provider, key=KEY, address=server.url))
    assert (b.method, b.total, b.high, b.verdict) == ("provider", 600, None, "unknown")
    assert b.warnings[1].startswith(path)


def test_stored_content_that_the_endpoint_is_told_of_closes_the_range():
    body = {"model": "gpt-5", "input": "Hi", "previous_response_id": "resp_1"}
    with loopback(lambda call: {"input_tokens": 600}) as server:
        b = pg.count(body, counter=pg.provider_counter("openai", key=KEY, address=server.url))
    assert (b.low, b.high, b.verdict) == (600, 600, "fits")


def test_a_counter_of_ones_own_may_return_a_plain_number():
    b = pg.count(CLAUDE, counter=lambda request, model: 600)
    assert (b.method, b.total, b.low, b.high) == ("provider", 600, 600, 600)
