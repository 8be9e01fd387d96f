"""Every way that the real SDKs stream, and a loopback server's answers to them."""

import anthropic
import openai

from tests.streaming import streams
from tests.support.loopback import Reply

MESSAGES = [{"role": "user", "content": "When does the lease end?"}]
CLAUDE = {"model": "claude-sonnet-4-5", "max_tokens": 4000, "messages": MESSAGES}
CHAT = {"model": "gpt-4o", "messages": MESSAGES}
RESPONSE = {"model": "gpt-4o", "input": MESSAGES}

STREAMS = {
    "anthropic create": lambda client: client.messages.create(**CLAUDE, stream=True),
    "anthropic helper": lambda client: client.messages.stream(**CLAUDE),
    "anthropic beta": lambda client: client.beta.messages.create(**CLAUDE, stream=True),
    "openai create": lambda client: client.chat.completions.create(**CHAT, stream=True),
    "openai helper": lambda client: client.chat.completions.stream(**CHAT),
    "openai responses": lambda client: client.responses.create(**RESPONSE, stream=True),
    "openai responses helper": lambda client: client.responses.stream(**RESPONSE),
}


def client_for(way, server, *, is_async=False, **options):
    makers = (anthropic.Anthropic, anthropic.AsyncAnthropic), (openai.OpenAI, openai.AsyncOpenAI)
    return makers[way.startswith("openai")][is_async](base_url=server.url, api_key="k", **{"max_retries": 0, **options})


def events_for(call, **answer):
    if "/messages" in call.path:
        return streams.anthropic(**answer)
    return (streams.openai_responses if "/responses" in call.path else streams.openai_chat)(**answer)


def short(call):
    return Reply(events=streams.sse(events_for(call)))


def long(call):
    """Far more than any cap in these tests, and slow enough to be cut off."""
    return Reply(events=streams.sse(events_for(call, text=[" word word word"] * 20_000)), delay=0.002)


async def opened(stream):
    """An async `create` is awaited, and an async helper is not."""
    return await stream if hasattr(stream, "__await__") else stream
