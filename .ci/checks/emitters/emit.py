"""Makes one call with an instrumented client: emit.py URL API [MODULE:INSTRUMENTOR]."""

import importlib
import sys

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

MESSAGES = [{"role": "user", "content": "Where is order 81?"}]


def only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"Tried to reach {arguments[0]}")


def claude(url):
    import anthropic

    client = anthropic.Anthropic(base_url=url, api_key="test")
    client.messages.create(model="claude-sonnet-4-5", max_tokens=300, messages=MESSAGES)


def chat(url):
    import openai

    client = openai.OpenAI(base_url=url, api_key="test")
    client.chat.completions.create(model="gpt-5.4", messages=MESSAGES, service_tier="flex")


def responses(url):
    import openai

    openai.OpenAI(base_url=url, api_key="test").responses.create(model="gpt-5.4", input=MESSAGES, service_tier="flex")


def gemini(url):
    from google import genai

    with genai.Client(api_key="test", http_options={"base_url": url}) as client:
        client.models.generate_content(model="gemini-2.5-flash", contents=MESSAGES[0]["content"])


def converse(url, profile="global"):
    import boto3

    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys)
    messages = [{"role": "user", "content": [{"text": MESSAGES[0]["content"]}]}]
    client.converse(modelId=f"{profile}.anthropic.claude-sonnet-4-5-20250929-v1:0", messages=messages)


def converse_regional(url):
    converse(url, "us")


sys.addaudithook(only_loopback)
url, api, *instrumentors = sys.argv[1:]
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
for module, name in (instrumentor.split(":") for instrumentor in instrumentors):
    getattr(importlib.import_module(module), name)().instrument()
globals()[api](url)
provider.shutdown()
