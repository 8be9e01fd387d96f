"""Model names as providers and gateways spell them, reduced to one spelling."""

import re
from typing import NamedTuple

_HOSTS = {
    "azure": "azure",
    "bedrock": "aws",
    "bedrock_converse": "aws",
    "cerebras": "cerebras",
    "fireworks_ai": "fireworks",
    "groq": "groq",
    "openrouter": "openrouter",
    "together_ai": "together",
    "vertex_ai": "google",
}
_BEDROCK_PREFIX = re.compile(
    r"(?:(?:us|us-gov|eu|apac|au|ca|jp|global)\.)?(?:anthropic|amazon|google|meta|mistral|openai|qwen|(?=deepseek))\.?"
)
_HYPHENATED_PREFIX = re.compile(r"^(?:openai|databricks)-")  # as Snowflake and Databricks write it
_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.)?[a-z]+\.[a-z]")
_ROUTING_SUFFIX = re.compile(
    r"(?:-v?\d)?:\d+(?::\d+k)?$|:(?:free|beta|thinking|online|nitro|floor|exacto|latest)$|\[1m\]$"
)
_RELEASE_SUFFIX = re.compile(r"-(?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4}|00\d|v\d|latest|preview|exp)$")


class Spelling(NamedTuple):
    host: str
    hosted: str  # the name as that host knows it
    bare: str  # without gateway, vendor and routing


def split(name: str) -> Spelling:
    name = name.strip().lower()
    gateway, _, rest = name.partition("/")
    host = _HOSTS.get(gateway, "") if rest else ""
    hosted = rest if host else name
    bare = _HYPHENATED_PREFIX.sub("", hosted.rpartition("/")[2])
    if bare.startswith("ft:"):
        bare = bare.split(":")[1]
    if _BEDROCK_ID.match(bare):
        host, hosted = "aws", bare
        bare = bare[prefix.end() :] if (prefix := _BEDROCK_PREFIX.match(bare)) else bare
    if "@" in bare:
        host = host or "google"
    return Spelling(host, hosted, _ROUTING_SUFFIX.sub("", bare))


def key(name: str) -> str:
    """Gateways disagree on `4.5` and `4-5`, so every separator becomes a hyphen."""
    return re.sub(r"[._:@ ]", "-", name.lower())


def keys(bare: str) -> list[str]:
    """The name's key, then the same without each date or release tag in turn."""
    found = [key(bare)]
    while (shorter := _RELEASE_SUFFIX.sub("", found[-1])) != found[-1]:
        found.append(shorter)
    return found
