"""Chat Completions requests for the tests of chat templates, and ways to look at their counts."""

import json

WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Today's weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "Such as Köln"}, "days": {"enum": [1, 3]}},
            "required": ["city"],
        },
    },
}
CLOCK = {"type": "function", "function": {"name": "get_time", "description": "The time now.", "parameters": {}}}


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def reply(text, **more):
    return {"role": "assistant", "content": text, **more}


def call(*cities, content=None, **more):
    calls = [
        {
            "id": f"abcdef12{index}",
            "type": "function",
            "function": {"name": "get_weather", "arguments": json.dumps({"city": city}, separators=(",", ":"))},
        }
        for index, city in enumerate(cities)
    ]
    return reply(content, tool_calls=calls, **more)


def result(text, index=0):
    return {"role": "tool", "tool_call_id": f"abcdef12{index}", "name": "get_weather", "content": text}


def chat(*messages, **more):
    return {"messages": list(messages), "max_tokens": 100, **more}


AGENT_RUN = chat(
    system("You are a terse forecaster."),
    user("What is the weather in Köln?"),
    call("Köln"),
    result('{"sky":"grey","temp":11}'),
    reply("Grey, 11 degrees. "),
    user("And in Oslo?"),
    call("Oslo"),
    result("Snow\nall day"),
    tools=[WEATHER, CLOCK],
)


def rendered(breakdown):
    return "".join(piece.text for piece in breakdown.basis.pieces)


def tokens_of(breakdown, label):
    return sum(part.tokens for part in breakdown.parts if label in part.label)
