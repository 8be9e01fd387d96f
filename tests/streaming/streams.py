"""One answer, as each of the five APIs would stream it."""

import json

TEXT = ["Hel", "lo wor", "ld, 你好"]
THINKING = ["The user wants ", "the weather."]
ARGUMENTS = ['{"ci', 'ty":"Par', 'is"}']
INPUT, OUTPUT = 25, 40


def chunk(delta=None, *, finish=None, choice=0, model="gpt-4o", **more):
    choices = [] if delta is None else [{"index": choice, "delta": delta, "finish_reason": finish}]
    return {"id": "c1", "object": "chat.completion.chunk", "created": 0, "model": model, "choices": choices, **more}


def openai_chat(text=TEXT, thinking=(), arguments=(), output=OUTPUT):
    def call(**function):
        return chunk({"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]})

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": piece}) for piece in thinking)
    yield from (chunk({"content": piece}) for piece in text)
    if arguments:
        yield call(name="weather", arguments="")
        yield from (call(arguments=piece) for piece in arguments)
    yield chunk({}, finish="stop")
    if output:
        yield chunk(usage={"prompt_tokens": INPUT, "completion_tokens": output, "total_tokens": INPUT + output})


def openai_responses(text=TEXT, thinking=(), arguments=(), output=OUTPUT):
    def event(kind, position, **fields):
        return {"type": f"response.{kind}", "output_index": position, "item_id": "item", "content_index": 0, **fields}

    response = {"id": "r1", "object": "response", "model": "gpt-4o", "output": []}
    yield {"type": "response.created", "response": response}
    yield event("output_item.added", 0, item={"type": "message", "id": "item", "role": "assistant", "content": []})
    yield event("content_part.added", 0, part={"type": "output_text", "text": "", "annotations": []})
    yield from (event("reasoning_summary_text.delta", 0, delta=piece) for piece in thinking)
    written = []
    for piece in text:
        written.append(piece)
        yield event("output_text.delta", 0, delta=piece, logprobs=[])
    yield event("output_text.done", 0, text="".join(written), logprobs=[])
    yield event("output_item.done", 0, item={"type": "message", "id": "item", "role": "assistant", "content": []})
    if arguments:
        yield event("output_item.added", 1, item={"type": "function_call", "name": "weather", "arguments": ""})
        yield from (event("function_call_arguments.delta", 1, delta=piece) for piece in arguments)
        yield event("function_call_arguments.done", 1, arguments="".join(arguments))
        yield event("output_item.done", 1, item={"type": "function_call", "name": "weather", "arguments": "{}"})
    usage = {"input_tokens": INPUT, "output_tokens": output} if output else None
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def anthropic(text=TEXT, thinking=(), arguments=(), output=OUTPUT):
    message = {"id": "m1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {"input_tokens": INPUT, "output_tokens": 1}}}
    blocks = [
        (thinking, {"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking"),
        (text, {"type": "text", "text": ""}, "text_delta", "text"),
        (
            arguments,
            {"type": "tool_use", "id": "t", "name": "weather", "input": {}},
            "input_json_delta",
            "partial_json",
        ),
    ]
    for index, (pieces, block, kind, key) in enumerate(block for block in blocks if block[0]):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "ping"}
        for piece in pieces:
            yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
        yield {"type": "content_block_stop", "index": index}
    usage = {"usage": {"output_tokens": output}} if output else {}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, **usage}
    yield {"type": "message_stop"}


def gemini(text=TEXT, thinking=(), arguments=(), output=OUTPUT):
    def event(parts, usage=None, **candidate):
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, **candidate}],
            "usageMetadata": {"promptTokenCount": INPUT, **(usage or {})},
            "modelVersion": "gemini-2.5-flash",
        }

    yield from (event([{"text": piece, "thought": True}]) for piece in thinking)
    yield from (event([{"text": piece}]) for piece in text)
    if arguments:
        yield event([{"functionCall": {"name": "weather", "args": json.loads("".join(arguments))}}])
    yield event([], output and {"candidatesTokenCount": output - 10, "thoughtsTokenCount": 10}, finishReason="STOP")


def bedrock(text=TEXT, thinking=(), arguments=(), output=OUTPUT):
    def delta(index, **fields):
        return {"contentBlockDelta": {"contentBlockIndex": index, "delta": fields}}

    yield {"messageStart": {"role": "assistant"}}
    yield from (delta(0, reasoningContent={"text": piece}) for piece in thinking)
    yield from (delta(1, text=piece) for piece in text)
    if arguments:
        yield {"contentBlockStart": {"contentBlockIndex": 2, "start": {"toolUse": {"name": "weather"}}}}
        yield from (delta(2, toolUse={"input": piece}) for piece in arguments)
    yield {"messageStop": {"stopReason": "end_turn"}}
    if output:
        yield {"metadata": {"usage": {"inputTokens": INPUT, "outputTokens": output}}}


APIS = [openai_chat, openai_responses, anthropic, gemini, bedrock]


def sse(events):
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"


def raw(events):
    return "".join(sse(events))
