"""A request, providers' answers to it, and a way to read back what the usage log made of them."""

import promptgauge as pg

QUESTION = [{"role": "user", "content": "When does the lease end?"}]
REQUEST = {"model": "gpt-4o", "messages": [{"role": "system", "content": "Be brief."}, *QUESTION]}
CLAUDE_REQUEST = {"model": "claude-sonnet-4-5", "max_tokens": 200, "system": "Be brief.", "messages": QUESTION}
TOO_LONG = "prompt is too long: 210000 tokens > 200000 maximum"

# From the makers' price lists, in dollars a million: 2.50 in, 1.25 cached and 10 out for gpt-4o;
# 3 in, 0.30 read, 3.75 and 6 written, and 15 out for Claude Sonnet 4.5.
COMPLETION_USD = (100 * 2.5 + 900 * 1.25 + 120 * 10) / 1e6
MESSAGE_USD = (50 * 3 + 900 * 0.3 + 30 * 3.75 + 20 * 6 + 120 * 15) / 1e6


def completion(number=1, **usage):
    return {
        "id": f"chatcmpl-{number:024}",
        "object": "chat.completion",
        "created": 1788264000,  # 2026-09-01 12:00 UTC
        "model": "gpt-4o-2024-08-06",
        "service_tier": "default",
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "In May."}}],
        "usage": {
            "prompt_tokens": 1000,
            "completion_tokens": 120,
            "total_tokens": 1120,
            "prompt_tokens_details": {"cached_tokens": 900},
            "completion_tokens_details": {"reasoning_tokens": 100},
            **usage,
        },
    }


def message(number=1, **usage):
    return {
        "id": f"msg_{number:024}",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5-20250929",
        "content": [{"type": "text", "text": "In May."}],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": 50,
            "cache_read_input_tokens": 900,
            "cache_creation_input_tokens": 50,
            "cache_creation": {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 20},
            "output_tokens": 120,
            **usage,
        },
    }


def stored(columns, home=None):
    """These columns of every row, as sorted tuples."""
    from promptgauge.store.opening import open_store
    from promptgauge.store.tables import scratch

    with open_store(pg.UsageLog(home).home) as store, scratch() as duck:
        duck.register("stored", store.read("usage", "true"))
        usage = "SELECT * REPLACE (if(cardinality(labels) = 0, NULL, labels) AS labels) FROM stored"
        return duck.execute(f"SELECT {columns} FROM ({usage}) ORDER BY ALL").fetchall()
