"""A call costs the same whether it is priced alone, recorded, logged, replayed, captured, imported or repriced."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

import promptgauge as pg
from promptgauge import importing
from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog import prices
from promptgauge.catalog.units import units
from promptgauge.core.response import USAGE_UNITS, Response, Usage
from promptgauge.core.schema import TYPES
from promptgauge.core.values import checked
from promptgauge.recording import rows
from promptgauge.store import opening as store
from promptgauge.store import pricing
from promptgauge.store.tables import to_arrow
from tests.catalog.test_price_updates import download, price_list
from tests.streaming import streams
from tests.streaming.sdks import client_for
from tests.support.exchanges import QUESTION, stored
from tests.support.loopback import Reply, loopback

OPUS = "claude-opus-4-6"
PLAIN = {"input_tokens": 100_000, "output_tokens": 10_000}  # $0.75 on Opus 4.6


def claude(model=OPUS, **usage):
    return {"type": "message", "model": model, "content": [], "stop_reason": "end_turn", "usage": PLAIN | usage}


def chat(model, tier=None, **usage):
    usage = {"prompt_tokens": 10_000, "completion_tokens": 1000, **usage}
    return {"object": "chat.completion", "model": model, "choices": [], "service_tier": tier, "usage": usage}


def responses(model, output=(), **usage):
    return {"object": "response", "model": model, "status": "completed", "output": [*output], "usage": PLAIN | usage}


def passes(kind, model=None):
    return [
        {"type": kind, "model": model, "input_tokens": 150_000, "output_tokens": 2000},
        {"type": "message", **PLAIN},
    ]


AUDIO = {"prompt_tokens_details": {"audio_tokens": 4000}, "completion_tokens_details": {"audio_tokens": 1000}}
HALF_DAY = {"cache_write_tokens": 100_000, "cache_write_tokens_details": {"ttl_12h_tokens": 100_000}}
SEARCH, CODE = {"type": "web_search_call"}, {"type": "code_interpreter_call"}
# A body, its cost by the makers' price lists, and a word of its note.
CALLS = {
    "compaction": (claude(iterations=passes("compaction")), 0.75 + 0.8, None),
    "advisor": (claude(iterations=passes("advisor_message", "claude-haiku-4-5")), 0.75 + 0.16, None),
    "unknown advisor": (claude(iterations=passes("advisor_message", "sage")), 0.75, "sage"),
    "fast": (claude(speed="fast"), 4.5, "fast"),
    "us only": (claude(inference_geo="us", server_tool_use={"web_search_requests": 1}), 0.825 + 0.01, "region us"),
    "unknown tier": (claude(service_tier="gold"), 0.75, "gold"),
    "unknown field": (claude(cache_read_input_tokens=0, hologram_frames=2), 0.75, "hologram_frames"),
    "flex": (chat("gpt-5", "flex"), 0.01125, None),
    "priority": (chat("gpt-5", "priority"), 0.045, None),
    "audio": (chat("gpt-audio", **AUDIO), 0.015 + 0.128 + 0.064, None),
    "unlisted audio": (chat("gpt-4o-audio-preview", **AUDIO), 0.015 + 0.16 + 0.08, "audio"),
    "searches": (responses("gpt-5-mini", [SEARCH] * 3), 0.045 + 0.03, None),
    "code": (responses("gpt-5-mini", [CODE]), 0.045, "code executions"),
    "xAI's bill": (chat("grok-4", cost_in_usd_ticks=123_000_000), 0.0123, None),
    "Perplexity's bill": (chat("sonar", cost={"total_cost": 0.016}), 0.016, None),
    "OpenRouter's bill": (chat("openai/gpt-4o", cost=0.04, is_byok=False), 0.04, None),
    "a bill and no list": (chat("acme/unheard-of", cost=0.05, is_byok=False), 0.05, None),
    "12 hours on GPT-6.1": (responses("gpt-6.1-terra", input_tokens_details=HALF_DAY), 0.25 + 0.05, "12-hour"),
    "12 hours": (responses("gpt-6.2-sol", input_tokens_details=HALF_DAY), 0.5 + 0.1, "12-hour"),
}
BODIES = [{**body, "id": f"call {number:020}"} for number, (body, _, _) in enumerate(CALLS.values())]
TODAY = datetime.now(UTC).isoformat()
NOW = datetime(2026, 12, 1, tzinfo=UTC)


def as_events(body):
    if body.get("type") == "message":
        opening = {**body, "usage": {**body["usage"], "output_tokens": 1, "iterations": None}}
        totals = {key: body["usage"].get(key) for key in ("output_tokens", "iterations")}
        ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": totals}
        return [{"type": "message_start", "message": opening}, ending, {"type": "message_stop"}]
    return [body] if "choices" in body else [{"type": "response.completed", "response": body}]


def import_files(home, paths):
    importing.import_sources(home, importing.find_files(paths))


def alone():
    return [prices.price(read_response(body)) for body in BODIES]


def assert_stored_alike(home=None):
    assert pg.UsageLog(home).flush(120)
    wanted = [(approx(float(cost.usd)), approx(float(cost.uncached_usd)), cost.note) for cost in alone()]
    assert [row[1:] for row in stored("id, cost_usd, uncached_cost_usd, cost_note", home)] == wanted


@pytest.mark.parametrize(("body", "usd", "word"), CALLS.values(), ids=CALLS)
def test_each_call_has_its_documented_cost_whole_or_streamed(body, usd, word):
    cost = prices.price(read_response(body), time=NOW)
    assert float(cost.usd) == approx(usd)
    assert word in cost.note if word else cost.note is None
    assert pg.replay(streams.raw(as_events(body))).cost_usd == approx(float(prices.price(read_response(body)).usd))


def test_recorded_then_repriced_then_exported(tmp_path):
    log = pg.UsageLog()
    for body in BODIES:
        log.record(None, body)
    assert_stored_alike()
    with store.open_store(log.home) as file:
        file.connection.execute("UPDATE usage SET cost_usd = 9, cost_note = 'stale'; UPDATE about SET prices = 'older'")
    assert_stored_alike()
    import_files(tmp_path / "copy", log.export(tmp_path / "export"))
    assert_stored_alike(tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.parametrize("stream", [False, True])
def test_logged_and_captured(tmp_path, stream):
    waiting = iter(BODIES)
    with loopback(lambda _: Reply(events=streams.sse(as_events(next(waiting)))) if stream else next(waiting)) as server:
        anthropic, openai = (
            pg.logged(client_for(sdk, server), capture=tmp_path / "run.jsonl") for sdk in ("anthropic", "openai")
        )
        # At a local address, a model that is not in the catalog would be taken for one's own.
        perplexity = pg.logged(client_for("openai", server), capture=tmp_path / "run.jsonl", provider="perplexity")
        for body in BODIES:
            asked = {"model": body["model"], "stream": stream}
            if body.get("type") == "message":
                answer = anthropic.messages.create(**asked, messages=QUESTION, max_tokens=9)
            elif "choices" in body:
                client = perplexity if body["model"] == "sonar" else openai
                answer = client.chat.completions.create(**asked, messages=QUESTION)
            else:
                answer = openai.responses.create(**asked, input="When?")
            list(answer)
    assert_stored_alike()
    import_files(tmp_path / "copy", [tmp_path / "run.jsonl"])
    assert_stored_alike(tmp_path / "copy")


LOGS = {
    "responses": lambda body: body,
    "exchanges": lambda body: {"request": {"model": body["model"], "messages": QUESTION}, "response": body},
    "litellm": lambda body: {
        **{"call_type": "completion", "startTime": TODAY, "prompt_tokens": 0, "completion_tokens": 0},
        **{"id": body["id"], "model": body["model"], "response": body},
    },
    "har": lambda body: {
        "startedDateTime": TODAY,
        "request": {
            "method": "POST",
            "url": "https://llm.test/v1/messages",
            "postData": {"text": json.dumps({"model": body["model"], "messages": QUESTION})},
        },
        "response": {"status": 200, "content": {"text": json.dumps(body)}},
    },
}
CLAUDES = [body for body in BODIES if body.get("type") == "message"]


def test_imported_from_claude_code(tmp_path, home):
    lines = [
        {
            "type": "assistant",
            "uuid": body["id"],
            "sessionId": "s",
            "timestamp": TODAY,
            "message": {**body, "role": "assistant"},
        }
        for body in CLAUDES
    ]
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    import_files(home, [file])
    costs = [prices.price(read_response(body)) for body in CLAUDES]
    assert [row[1:] for row in stored("id, cost_usd, cost_note")] == [(approx(float(it.usd)), it.note) for it in costs]


@pytest.mark.parametrize("line", LOGS.values(), ids=LOGS)
def test_imported(tmp_path, home, line):
    records = [line(body) for body in BODIES]
    records = [{"log": {"version": "1.2", "entries": records}}] if line is LOGS["har"] else records
    (file := tmp_path / "log.json").write_text("\n".join(map(json.dumps, records)))
    import_files(home, [file])
    assert_stored_alike()


@pytest.mark.parametrize(("region", "usd"), [("us", 0.495), ("global", 0.45)])
def test_bedrocks_region_is_in_the_name_that_was_requested(region, usd):
    asked, body = f"{region}.anthropic.claude-sonnet-4-5-20250929-v1:0", claude("claude-sonnet-4-5-20250929")
    pg.UsageLog().record({"model": asked, "messages": QUESTION}, body)
    assert float(prices.price(read_response(body), asked).usd) == approx(usd)
    with store.open_store(pg.UsageLog().home) as file:
        file.connection.execute("UPDATE about SET prices = 'older'")
    assert stored("provider, model, requested_model, cost_usd") == [("aws", body["model"], asked, approx(usd))]


def test_a_tier_that_is_listed_only_later_keeps_its_ratio_and_says_so():
    cost = prices.price(read_response(chat("gpt-5", "priority")), time=datetime(2026, 3, 1, tzinfo=UTC))
    assert (float(cost.usd), "listed only from" in cost.note) == (approx(0.045), True)


def test_cached_images_are_not_billed_twice_and_the_split_adds_up():
    usage = Usage(input_tokens=1000, cache_read_tokens=900, input_image_tokens=800, output_tokens=10, web_searches=1)
    cost = prices.price(Response(model="claude-haiku-4-5", usage=usage))
    assert [float(amount) * 1e6 for amount in cost[:5]] == approx([90, 0, 100, 50, 10_000])


def test_every_rate_that_a_model_priced_by_the_token_has_is_a_unit():
    from genai_prices.data_snapshot import get_snapshot

    models = [model for provider in get_snapshot().providers for model in provider.models]
    listed = [{key for key, rate in vars(model.get_prices(NOW)).items() if rate is not None} for model in models]
    missing = set().union(*(keys for keys in listed if "input_mtok" in keys)) - {
        it.price_key for it in units().values()
    }
    assert missing <= {"audio_hours", "input_document_kpages"}  # of transcription and OCR, which have no such usage
    assert set(USAGE_UNITS) <= TYPES.keys()


USAGES = st.dictionaries(st.sampled_from(USAGE_UNITS), st.sampled_from([0, 1, 700, 90_000, 250_000]))
MODELS = st.sampled_from(["gpt-5.4", "gpt-audio", "gpt-realtime", "claude-sonnet-4-5", "gemini-2.5-flash", "sonar"])
RESPONSES = st.builds(
    Response,
    model=MODELS,
    usage=USAGES.map(lambda figures: Usage(**{"input_tokens": 5000, **figures})),
    service_tier=st.sampled_from([None, "flex", "batch", "odd"]),
    region=st.sampled_from([None, "us"]),
    unread=st.sampled_from([(), ("a", "b")]),
    time=st.just(NOW),
)


@settings(max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(RESPONSES, min_size=25, max_size=25))
def test_the_query_and_the_function_agree_on_any_usage(home, calls):
    arriving = to_arrow(
        [checked(rows.response_columns(call) | {"id": f"{n:02}", "requests": 1}) for n, call in enumerate(calls)]
    )
    with store.open_store(home) as file:
        connection = file.connection
        connection.register("calls_made", arriving)
        connection.execute("CREATE TEMP TABLE batch_of AS FROM usage LIMIT 0")
        connection.execute("INSERT INTO batch_of BY NAME FROM calls_made")
        query = (
            f"SELECT cost_usd, uncached_cost_usd, cost_note FROM ({pricing.priced(connection, 'batch_of')}) ORDER BY id"
        )
        found = connection.execute(query).fetchall()
    costs = [prices.price(call) for call in calls]
    assert found == [(approx(float(cost.usd)), approx(float(cost.uncached_usd)), cost.note) for cost in costs]


def test_stored_rows_follow_a_downloaded_price_list():
    log = pg.UsageLog()
    log.record(None, {**claude("claude-opus-9"), "id": "msg_" + "9" * 20})
    assert log.flush(120)
    assert stored("cost_usd") == [(None,)]
    download(price_list(claude_opus_9=7))
    assert stored("cost_usd") == [(approx(0.7 + 0.35),)]
