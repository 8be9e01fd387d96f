"""Where a provider is, and the key that opens it. Keys are never stored, logged or shown."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from promptgauge.core.errors import ProviderError

TIMEOUT = 30.0  # seconds


class Provider(NamedTuple):
    title: str
    key_variables: tuple[str, ...]
    address_variable: str
    address: str  # empty for a server of the user's own, which may need no key


PROVIDERS = {
    "anthropic": Provider("Anthropic", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "openai": Provider("OpenAI", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "gemini": Provider(
        "Google",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
    ),
    # A server of the user's own: vLLM, or llama.cpp, which is told from it by its answer.
    "vllm": Provider("The server", ("VLLM_API_KEY",), "VLLM_BASE_URL", ""),
}


@dataclass(frozen=True, slots=True)
class Access:
    provider: str
    address: str
    key: str = field(repr=False)
    key_is_optional: bool = False  # at an address that the user gave, which may be their own server
    environment: bool = True  # False for a visitor's call, which no variable of this machine's may affect
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # that the environment's gateway needs

    @property
    def title(self) -> str:
        return PROVIDERS[self.provider].title

    @property
    def host(self) -> str:
        """For saying where text goes, without any password that the address holds."""
        return self.address.partition("://")[2].partition("/")[0].rpartition("@")[2]

    def check(self) -> None:
        provider = PROVIDERS[self.provider]
        if not self.address:
            raise ProviderError(
                "This model has no count endpoint of its own. Give the address of a vLLM or llama.cpp server."
            )
        if not _is_web_address(self.address):
            raise ProviderError("The address should look like http://localhost:8000.")
        if not self.key and provider.address and not self.key_is_optional:
            raise ProviderError(f"{provider.title} needs a key, in {provider.key_variables[0]} or the key field.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise ProviderError("The key holds a character that no key has. Copy it again.")


def access_to(provider: str, *, key: str | None = None, address: str | None = None, environment: bool = True) -> Access:
    """Settle a provider's address and key.

    What is not given comes from the environment, unless that is switched off.
    """
    facts = PROVIDERS[provider]
    variables = os.environ if environment else {}
    usual_address = (variables.get(facts.address_variable) or facts.address).rstrip("/")
    address = (address or usual_address).strip().rstrip("/")
    is_own = address != usual_address
    # The environment's key and headers are for the environment's address, and are not sent to another.
    if not key and (not is_own or not usual_address):
        key = next(filter(None, map(variables.get, facts.key_variables)), "")
    lines = variables.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines() if provider == "anthropic" and not is_own else []
    headers = {name.strip().lower(): value.strip() for name, colon, value in (x.partition(":") for x in lines) if colon}
    return Access(provider, address, (key or "").strip(), is_own, environment, headers)


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and address.isprintable()
    except ValueError:
        return False
