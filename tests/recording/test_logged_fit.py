"""The real SDKs, fitting their requests for a loopback server that counts for itself."""

import asyncio
import inspect
import json
import random
import re
import string

import anthropic
import openai
import pytest
from google import genai

import promptgauge as pg
from promptgauge.recording.wrappers import fitter
from promptgauge.recording.wrappers.sizes import size_bound
from tests.recording import test_logged_google as google
from tests.recording.test_logged import rows, whole
from tests.streaming import streams
from tests.streaming.sdks import client_for, events_for
from tests.support.loopback import Reply, loopback

QUESTION = "When does the lease end?"
GEMINI = "gemini-2.5-flash"


def prompt(clauses):
    lease = "\n\n".join(f"Clause {number} says that the rent is due on the first day." for number in range(clauses))
    return f"<document>\n{lease}\n</document>\n\n{QUESTION}"


def chat(text, model="gpt-4o"):
    return {"model": model, "max_tokens": 100, "messages": [{"role": "user", "content": text}]}


def claude(text):
    return chat(text, "claude-sonnet-4-5")


WAYS = {
    "anthropic": lambda client, text: client.messages.create(**claude(text)),
    "anthropic stream": lambda client, text: client.messages.create(**claude(text), stream=True),
    "anthropic helper": lambda client, text: client.messages.stream(**claude(text)),
    "openai": lambda client, text: client.chat.completions.create(**chat(text), extra_body={"top_k": 5}),
    "openai parse": lambda client, text: client.chat.completions.parse(**chat(text)),
    "openai stream": lambda client, text: client.chat.completions.create(**chat(text), stream=True),
    "openai responses": lambda client, text: client.responses.create(model="gpt-4o", input=text),
    "openai responses helper": lambda client, text: client.responses.stream(model="gpt-4o", input=text),
    "google": lambda client, text: client.models.generate_content(model=GEMINI, contents=text),
    "google stream": lambda client, text: client.models.generate_content_stream(model=GEMINI, contents=text),
    "google interaction": lambda client, text: client.interactions.create(model=GEMINI, input=text),
    "google interaction stream": lambda client, text: client.interactions.create(model=GEMINI, input=text, stream=True),
}


def tokens_in(call):
    return round(1.12 * pg.count({"model": GEMINI, **call.body}).total)


def provider(limit, message="prompt is too long: {tokens} tokens > {limit} maximum"):
    """It counts 12% more than we do. A Responses stream is refused in its events, as OpenAI's are."""

    def answer(call):
        if tokens_in(call) > limit:
            error = {"code": 400, "message": message.format(tokens=tokens_in(call), limit=limit)}
            if "/responses" in call.path and call.body.get("stream"):
                created = {"type": "response.created", "response": {"id": "resp_refused", "output": []}}
                return Reply(events=streams.sse([created, {"type": "error", "error": error}]))
            return Reply({"error": error}, 400)
        if "v1beta" in call.path:
            return google.answer(call)
        return Reply(events=streams.sse(events_for(call))) if call.body.get("stream") else whole(call)

    return answer


def ask(way, server, text, *, is_async=False, **options):
    """Make a call with a new client, and read all of its answer."""
    if way.startswith("google"):
        plain = genai.Client(api_key="k", http_options={"base_url": server.url})
        client = pg.logged(plain.aio if is_async else plain, **options)
    else:
        client = pg.logged(client_for(way, server, is_async=is_async), **options)

    async def ask_async():
        result = WAYS[way](client, text)
        if "helper" in way:
            async with result as stream:
                return [event async for event in stream]
        result = await result if inspect.isawaitable(result) else result
        return [event async for event in result] if "stream" in way else result

    if is_async:
        return asyncio.run(ask_async())
    if "helper" in way:
        with WAYS[way](client, text) as stream:
            return list(stream)
    return list(WAYS[way](client, text)) if "stream" in way else WAYS[way](client, text)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.slow
def test_a_rejected_request_is_fitted_and_sent_once_more_and_both_calls_are_logged(way, is_async):
    with loopback(provider(1000)) as server:
        assert ask(way, server, prompt(200), is_async=is_async, fit=True)
    rejected, accepted = server.calls
    assert 750 < tokens_in(accepted) <= 1000 and QUESTION in json.dumps(accepted.body)
    assert (accepted.path, accepted.body.keys()) == (rejected.path, rejected.body.keys())
    first, second = rows(pg.UsageLog(), "error_kind, rejected_tokens, estimated_tokens, passage_coverage, input_room")
    assert first[:4] == ("context", tokens_in(rejected), round(tokens_in(rejected) / 1.12), 1)
    assert second[:3] == (None, None, round(tokens_in(accepted) / 1.12))
    assert second[3] == pytest.approx(tokens_in(accepted) / tokens_in(rejected), abs=0.02) and second[4] <= 1000


@pytest.mark.parametrize("way", ["anthropic stream", "openai", "google", "google interaction"])
@pytest.mark.parametrize("clauses", [2, 200])
def test_a_request_that_fits_goes_untouched(way, clauses):
    with loopback(provider(10_000)) as server:
        answers = [ask(way, server, prompt(clauses), fit=fit) for fit in (None, {"limit": 5000})]
    plain, fitted = server.calls
    assert (json.dumps(fitted.body), fitted.headers) == (json.dumps(plain.body), plain.headers)
    assert "stream" not in way or answers[0] == answers[1]


def test_a_small_request_is_not_counted_before_it_is_sent_and_is_logged_as_a_fit_would_be(monkeypatch):
    monkeypatch.setattr(fitter, "fit", None)
    with loopback(provider(10_000)) as server:
        ask("openai", server, prompt(20), fit={"limit": 8000})
    columns = "context_limit, input_room, dropped_passages, passage_coverage, estimated_tokens"
    assert rows(pg.UsageLog(), columns) == [(8000, 7900, 0, 1, pg.count(chat(prompt(20))).total)]


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "claude-opus-4-7", GEMINI, "grok-4"])
def test_no_request_that_is_passed_uncounted_could_have_been_too_long(model):
    chance = random.Random(1)
    tool = {"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}
    for letters in (string.printable, "aA", "A ", "1 ", "a.", "ﷺ", "𓀀㐀", "\x7f~"):
        text = "".join(chance.choices(letters, k=8000))
        turns = [{"role": role, "content": text[:1]} for role in ("user", "assistant") * 200]
        for body in (chat(text, model), chat("", model) | {"messages": turns}, chat("a", model) | {"tools": [tool]}):
            assert pg.count(body).total <= size_bound(body, None).tokens


def test_a_request_whose_size_is_no_guide_is_counted():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    assert size_bound(chat([image]), None) is None
    assert size_bound(claude("Hi") | {"tools": [{"type": "bash_20250124", "name": "bash"}]}, None) is None
    assert size_bound({"contents": [], "generationConfig": {"maxOutputTokens": 9}}, None).max_output == 9


def test_trimmed_history_is_logged():
    turns = [{"role": role, "content": "Tell me more. " * 50} for role in ["user", "assistant"] * 5 + ["user"]]
    with loopback(provider(10_000)) as server:
        client = pg.logged(client_for("openai", server), fit={"limit": 1000})
        client.chat.completions.create(model="gpt-4o", messages=turns)
    [(cut, coverage)] = rows(pg.UsageLog(), "cut_tokens, passage_coverage")
    lost = pg.count({"model": "gpt-4o", "messages": turns}).total - pg.count(server.calls[0].body).total
    assert (cut, coverage) == (pytest.approx(lost, rel=0.03), None) and len(turns) == 11


def test_a_limit_is_remembered_for_its_model_and_server_and_without_fit_nothing_changes():
    with loopback(provider(1000)) as server, loopback(provider(10_000)) as larger:
        for _ in range(2):
            ask("openai", server, prompt(200), fit={"margin": 0.15})
        assert [tokens_in(call) > 1000 for call in server.calls] == [True, False, False]
        ask("openai", larger, prompt(200), fit=True)
        with pytest.raises(openai.BadRequestError):
            ask("openai", server, prompt(200))
        with pytest.raises(openai.BadRequestError):
            WAYS["openai"](pg.logged(pg.logged(client_for("openai", server), fit=True), fit=False), prompt(200))
    assert [call.body for call in server.calls[3:]] == [larger.calls[0].body] * 2


@pytest.mark.parametrize(
    "message",
    [
        "Your input exceeds the context window of this model.",
        "This model's maximum context length is {limit} tokens. Please reduce the length of the messages.",
    ],
)
def test_a_rejection_without_a_count_is_cured_too(message):
    with loopback(provider(1000, message)) as server:
        ask("openai", server, prompt(200), fit={"limit": 1100})
    assert [tokens_in(call) > 1000 for call in server.calls] == [True, False]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_fit_that_cannot_be_made_raises_before_anything_is_sent(is_async):
    with loopback(provider(1000)) as server:
        for way in ("anthropic helper", "openai", "google stream", "google interaction"):
            with pytest.raises(pg.FixedCostError):
                ask(way, server, "Why? " * 100, is_async=is_async, fit={"input_limit": 20})
    assert (server.calls, rows(pg.UsageLog(), "id")) == ([], [])


def test_a_second_rejection_other_errors_and_one_that_no_fit_cures_reach_the_caller():
    def always(message):
        return lambda call: Reply({"error": {"message": message}}, 400)

    for message, calls in [
        ("prompt is too long: 3000 tokens > 2000 maximum", 2),
        ("The key is wrong.", 1),
        ("Rate limit reached on tokens per min (TPM): Limit 1000, Requested 3000.", 1),
        ("prompt is too long: 3000 tokens > 101 maximum", 1),
    ]:
        with (
            loopback(always(message)) as server,
            pytest.raises(anthropic.BadRequestError, match=re.escape(message)) as got,
        ):
            ask("anthropic", server, prompt(200), fit=True)
        assert len(server.calls) == calls
    assert "never cut" in got.value.__notes__[0]


def test_a_stream_that_is_refused_for_good_raises_where_it_would_have():
    with loopback(provider(5)) as server:
        client = pg.logged(client_for("openai", server), fit=True)
        stream = client.responses.create(model="gpt-4o", input=QUESTION, stream=True)
        assert next(stream).type == "response.created"
        with pytest.raises(openai.APIError, match="too long"):
            next(stream)
    assert rows(pg.UsageLog(), "error_kind") == [("context",)]


@pytest.mark.parametrize("fit", [8192, {"limt": 8192}, {"order": "best"}, {"margin": 2}])
def test_bad_keywords_are_refused_at_once(fit):
    with pytest.raises(pg.InputError):
        pg.logged(openai.OpenAI(api_key="k", base_url="http://127.0.0.1"), fit=fit)
