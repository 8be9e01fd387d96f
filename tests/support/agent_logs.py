"""One log in each format. Each holds two calls to Claude Sonnet 4.5 with the usage below, unless it says otherwise."""

import base64
import gzip
import json

from tests.support.transcripts import answer, at, codex, said, user

MODEL = "claude-sonnet-4-5"
CALLS = [(7, 20_000, 900, 310), (11, 30_000, 1700, 420)]  # uncached input, cache reads, cache writes, output
USD = sum(new * 3 + read * 0.3 + written * 3.75 + output * 15 for new, read, written, output in CALLS) / 1e6
SUMS = [sum(figures) for figures in zip(*CALLS, strict=True)]


def each(write):
    return [record for number, call in enumerate(CALLS, 1) for record in write(number, *call)]


def anthropic(new, read, written, output):
    cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return {"input_tokens": new, **cache, "output_tokens": output}


def claude_answer(number, *usage, stop="end_turn", text="Done."):
    line = answer(2 * number, 2 * number - 1, number, text, cwd="/srv/shop")
    line["message"] |= {"usage": anthropic(*usage), "stop_reason": stop}
    return line


def claude_code(number, *usage):
    return [user(2 * number - 1, 2 * number - 2, f"Step {number}.", cwd="/srv/shop"), claude_answer(number, *usage)]


def claude_result(new, read, written, output, **more):
    figures = {"inputTokens": new, "cacheReadInputTokens": read, "cacheCreationInputTokens": written}
    sums = {MODEL: figures | {"outputTokens": output, "contextWindow": 200_000}}
    return {"type": "result", "session_id": "chat-1", "modelUsage": sums, **more}


def codex_usage(new, read, written, output):
    sent, cache = new + read + written, {"cached_input_tokens": read, "cache_write_input_tokens": written}
    return {"input_tokens": sent, **cache, "output_tokens": output, "total_tokens": sent + output}


def codex_turn(number, *usage, start=0):
    so_far = [sum(figures) for figures in zip(*CALLS[:number], strict=True)]
    info = {"last_token_usage": codex_usage(*usage), "total_token_usage": codex_usage(*so_far)}
    second = start + 10 * number
    count = codex(second + 5, "event_msg", type="token_count", info=info)
    return [said(second, "user", f"Step {number}."), said(second + 5, "assistant", "Done."), count]


def pi(number, new, read, written, output):
    usage = {"input": new, "output": output, "cacheRead": read, "cacheWrite": written}
    usage["totalTokens"] = sum(usage.values())
    asked = {"role": "user", "content": f"Step {number}.", "timestamp": 1788264000000 + number}
    call = {"type": "toolCall", "id": f"t{number}", "name": "read", "arguments": {"path": "a"}}
    answered = asked | {"role": "assistant", "content": [call], "provider": "anthropic", "model": MODEL, "usage": usage}
    result = asked | {"role": "toolResult", "toolCallId": f"t{number}", "content": [{"type": "text", "text": "alpha"}]}
    return [
        {"type": "message", "id": f"e{place}", "parentId": f"e{place - 1}", "timestamp": at(place), "message": message}
        for place, message in enumerate((asked, answered, result), 3 * number)
    ]


def opencode(number, new, read, written, output):
    tokens = {"input": new, "output": output, "reasoning": 0, "cache": {"read": read, "write": written}}
    ids = {"sessionID": "ses_1", "messageID": f"msg_{number:024}"}
    info = {"id": ids["messageID"], "sessionID": "ses_1", "role": "assistant", "modelID": MODEL, "tokens": tokens}
    asked = {"info": {"role": "user", "sessionID": "ses_1"}, "parts": [{"type": "text", "text": f"Step {number}."}]}
    return [asked, {"info": info, "parts": [{"id": f"prt_{number}", "type": "step-finish", **ids, "tokens": tokens}]}]


def gemini_cli(number, new, read, written, output):
    """On Gemini 2.5 Flash, with half of the output spent on thoughts."""
    sent = new + read + written
    tokens = {"input": sent, "cached": read, "output": output // 2, "thoughts": output // 2, "total": sent + output}
    answered = {"id": f"g{number}", "timestamp": at(number), "type": "gemini", "content": "Done."}
    asked = answered | {"id": f"u{number}", "type": "user", "content": [{"text": f"Step {number}."}]}
    return [asked, *[answered | {"model": "gemini-2.5-flash", "tokens": tokens}] * 2, {"$set": {"lastUpdated": at(9)}}]


def qwen(number, new, read, written, output):
    """On Gemini 2.5 Flash. As with other hosts' models, its output includes the thoughts."""
    sent, line = new + read + written, {"sessionId": "chat-1", "cwd": "/srv/shop", "timestamp": at(number)}
    usage = {"promptTokenCount": sent, "cachedContentTokenCount": read, "candidatesTokenCount": output}
    usage |= {"thoughtsTokenCount": 100, "totalTokenCount": sent + output}
    event = {"event.name": "qwen-code.api_response", "model": "gemini-2.5-flash", "input_token_count": sent}
    answered = {"type": "assistant", "model": "gemini-2.5-flash", "usageMetadata": usage}
    return [
        line | {"uuid": f"u{number}", "type": "user", "message": {"role": "user", "parts": [{"text": "Step 1."}]}},
        line | {"uuid": f"t{number}", "type": "system", "systemPayload": {"uiEvent": event}},
        line | {"uuid": f"a{number}", **answered, "message": {"role": "model", "parts": [{"text": "Done."}]}},
    ]


def langsmith(number, new, read, written, output, kind="llm"):
    sent, details = new + read + written, {"cache_read": read, "cache_creation": written}
    ids = {"id": f"run-{number}", "trace_id": "run-0", "parent_run_id": "run-0" if number else None, "run_type": kind}
    counts = {"prompt_tokens": sent, "completion_tokens": output, "total_tokens": sent + output}
    return [{**ids, **counts, "prompt_token_details": details, "extra": {"metadata": {"ls_model_name": MODEL}}}]


def langfuse(number, *usage):
    ids = {"id": f"o{number}", "traceId": "t", "parentObservationId": "o0" if number else None, "type": "GENERATION"}
    return [{**ids, "model": MODEL, "usageDetails": anthropic(*usage) | {"total": sum(usage)}}]


def bedrock(number, new, read, written, output):
    sent = {"inputTokenCount": new, "cacheReadInputTokenCount": read, "cacheWriteInputTokenCount": written}
    names = {"schemaType": "ModelInvocationLog", "modelId": "global.anthropic.claude-sonnet-4-5-20250929-v1:0"}
    return [{**names, "requestId": f"r{number}", "input": sent, "output": {"outputTokenCount": output}}]


def response(number, *usage):
    return [{"id": f"msg_{number:024}", "type": "message", "model": MODEL, "usage": anthropic(*usage)}]


def packed_entry(number, *usage):
    packed = gzip.compress(json.dumps(response(number, *usage)[0]).encode())
    pieces = [base64.b64encode(piece).decode() for piece in (packed[:10], packed[10:])]
    content = {"encoding": "base64", "text": json.dumps(pieces)}
    return [{"request": {"method": "POST", "url": "https://llm.example/v1/messages"}, "response": {"content": content}}]


def litellm(number, new, read, written, output):
    counts = {"prompt_tokens": new + read + written, "completion_tokens": output}
    usage = {**counts, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return [
        {"call_type": "completion", "startTime": at(number), "model": MODEL, **counts, "response": {"usage": usage}}
    ]


def table_row(number, new, read, written, output, parent="s0"):
    tokens = {"input": new + read + written, "cache_read": read, "cache_write": written, "output": output}
    return [{"span_id": f"s{number}", "parent_id": parent, "model": MODEL, "time": at(number), "tokens": tokens}]


def cloudwatch(number, *usage):
    return [{"eventId": str(number), "message": json.dumps(bedrock(number, *usage)[0])}]


def otlp(signal, number, attributes, **fields):
    """An export of one span or log record. Its integers are numbers, as Node's exporter writes them."""
    pairs = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}
        for key, value in attributes.items()
    ]
    item = {"traceId": "a" * 32, "spanId": f"{number:016}", "attributes": pairs, **fields}
    return {f"resource{signal}": [{f"scope{signal}": [{"spans" if signal == "Spans" else "logRecords": [item]}]}]}


def flat_span(number, attributes):
    """A span as CloudWatch keeps it, whose attributes are an object."""
    return [
        {
            "traceId": "a" * 32,
            "spanId": f"{number:016}",
            "startTimeUnixNano": 1788264000 * 10**9,
            "attributes": attributes,
        }
    ]


def gen_ai_usage(new, read, written, output):
    counts = {"input_tokens": new + read + written, "output_tokens": output}
    counts |= {"cache_read.input_tokens": read, "cache_write.input_tokens": written}
    return {"gen_ai.request.model": MODEL} | {f"gen_ai.usage.{name}": count for name, count in counts.items()}


def claude_code_usage(new, read, written, output):
    cache = {"cache_read_tokens": read, "cache_creation_tokens": written}
    return {"model": MODEL, "input_tokens": new, **cache, "output_tokens": output}


CODEX_START = [codex(0, "session_meta", id="thread-1", cwd="/srv/shop"), codex(0, "turn_context", model=MODEL)]
GEMINI_USD = sum((new + written) * 0.3 + read * 0.03 + output * 2.5 for new, read, written, output in CALLS) / 1e6
TRANSCRIPTS = {
    "Claude Code": (each(claude_code), USD),
    "Codex": ([*CODEX_START, *each(codex_turn)], USD),
    "pi": ([{"type": "session", "id": "s", "timestamp": at(0), "cwd": "C:\\work\\shop"}, *each(pi)], USD),
    "OpenCode": ([{"info": {"id": "ses_1", "directory": "/srv/shop"}, "messages": each(opencode)}], USD),
    "Gemini CLI": ([{"sessionId": "chat-1", "projectHash": "0"}, *each(gemini_cli)], GEMINI_USD),
    "Qwen Code": (each(qwen), GEMINI_USD),
}
LOGS = TRANSCRIPTS | {
    "Claude Code, headless": (
        [*each(lambda number, *usage: [claude_answer(number, *usage[:3], 1, stop=None)]), claude_result(*SUMS)],
        USD,
    ),
    "LangSmith": ([*langsmith(0, *SUMS, kind="chain"), *each(langsmith)], USD),
    "Langfuse": ([{"trace": {"name": "quote"}, "observations": [*each(langfuse), *langfuse(0, *SUMS)]}], USD),
    "Bedrock": (each(bedrock), USD),
    "CloudWatch": ([{"events": each(cloudwatch)}], USD),
    "GenAI spans": (each(lambda number, *usage: flat_span(number, gen_ai_usage(*usage))), USD),
    "Claude Code's spans": (each(lambda number, *usage: flat_span(number, claude_code_usage(*usage))), USD),
    "responses": (each(response), USD),
    "exchanges": (each(lambda *call: [{"request": {"messages": []}, "response": response(*call)[0]}]), USD),
    "HAR": ([{"log": {"entries": each(packed_entry)}}], USD),
    "LiteLLM": (each(litellm), USD),
    "a table with parents": ([*each(table_row), *table_row(0, *SUMS, parent=None)], USD),
}
