from promptgauge.core.notices import show_path
from promptgauge.inputs import read_request

MARK = {"type": "ephemeral"}
HOUR = {"type": "ephemeral", "ttl": "1h"}


def marks(body):
    found = read_request(body).cache_marks
    return [(mark.after and show_path(mark.after.path), mark.lifetime) for mark in found]


def test_anthropic_marks_come_in_the_order_of_the_prompt():
    result = {"type": "tool_result", "tool_use_id": "a", "content": "Done", "cache_control": MARK}
    body = {
        "cache_control": MARK,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": HOUR}],
        "messages": [{"role": "user", "content": [result, {"type": "text", "text": "Go", "cache_control": None}]}],
        "tools": [{"name": "look", "input_schema": {}, "cache_control": HOUR}],
    }
    assert marks(body) == [("tools[0]", 3600), ("system[0].text", 3600), ("messages[0].content[0]", None), (None, None)]


def test_a_bedrock_cache_point_marks_what_comes_before_it():
    point = {"cachePoint": {"type": "default", "ttl": "5m"}}
    body = {
        "messages": [{"role": "user", "content": [{"text": "Hi"}]}, {"role": "user", "content": [point]}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "look"}}, point]},
    }
    assert marks(body) == [("toolConfig.tools[0]", 300), ("messages[0].content[0].text", 300)]


def test_gateways_mark_messages_blocks_and_tools_in_chat_form():
    body = {
        "messages": [
            {"role": "system", "content": "Be brief.", "cache_control": HOUR},
            {"role": "user", "content": [{"type": "text", "text": "Hi", "cache_control": MARK}]},
        ],
        "tools": [{"type": "function", "function": {"name": "look", "cache_control": MARK}}],
    }
    assert marks(body) == [("tools[0]", None), ("messages[0].content", 3600), ("messages[1].content[0].text", None)]


def test_openai_breakpoints_and_options():
    block = {"type": "input_text", "text": "Hi", "prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}
    body = {"input": [{"role": "user", "content": [block]}], "prompt_cache_options": {"mode": "explicit", "ttl": "30m"}}
    request = read_request(body)
    assert marks(body) == [("input[0].content[0].text", 43200)]
    assert (request.automatic_caching, request.cache_lifetime) == (False, 1800)
    assert read_request({"messages": [], "prompt_cache_retention": "in_memory"}).caches_in_memory


def test_settings_that_break_a_cache():
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    thinking = {"type": "enabled", "budget_tokens": 2048}
    request = read_request({"system": "Hi", "messages": [], "speed": "fast", "thinking": thinking, "tools": tools})
    assert (request.speed, request.thinking_budget, request.web_search) == ("fast", 2048, True)
