"""Model names as providers and gateways spell them, reduced to one spelling."""

import re
from typing import NamedTuple

# A prefix as LiteLLM, LangChain or Pydantic AI writes it, and the host as genai-prices names it.
_HOSTS = {
    "azure": "azure",
    "azure_ai": "azure",
    "azure_openai": "azure",
    "bedrock": "aws",
    "bedrock_converse": "aws",
    "bedrock_mantle": "aws",
    "cerebras": "cerebras",
    "fireworks": "fireworks",
    "fireworks_ai": "fireworks",
    "google-cloud": "google",
    "google-vertex": "google",
    "google_anthropic_vertex": "google",
    "google_vertexai": "google",
    "groq": "groq",
    "openrouter": "openrouter",
    "together": "together",
    "together_ai": "together",
    "vertex_ai": "google",
}
_OTHER_PREFIXES = (
    "alibaba|anthropic|cohere|deepseek|gemini|google|google-gla|google_genai|grok|mistral|mistralai|moonshotai|ollama"
    "|openai|openai-chat|openai-responses|xai"
)
# What follows the colon is a model, and not a tag of Ollama's such as mistral:7b.
_COLON_PREFIX = re.compile(rf"^({'|'.join(_HOSTS)}|{_OTHER_PREFIXES}):(?!latest$|instruct|v\d)(?=[a-z])")
_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.)?[a-z]+\.[a-z]")
_BEDROCK_PREFIX = re.compile(
    r"^(?:(?:us|us-gov|eu|apac|au|ca|in|jp|global)\.)?(?:(?=deepseek)|"
    r"(?:amazon|anthropic|cohere|google|meta|minimax|mistral|moonshot|moonshotai|nvidia|openai|qwen|writer|xai|zai)\.)"
)
_HYPHENATED_PREFIX = re.compile(r"^(?:(?:cohere|databricks|fw|meta|nvidia|openai|zai)-)+|^moonshot(?:ai)?-(?=kimi)")
_FIREWORKS_ID = re.compile(r"^accounts/fireworks/|\dp\d")
_HUB_ADDRESS = re.compile(
    r"\s*(?:hf:)?(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/"
    r"([\w.-]+(?:/(?!(?:tree|blob|resolve|raw)/)[\w.-]+)?)(?:[/?#]\S*)?\s*",
    re.IGNORECASE,
)
_FINE_TUNED = re.compile(r"ft:([^:]*)(?::.*)?|(.+)\.ft-.+")  # at OpenAI, and at Azure
_ROUTING_SUFFIX = re.compile(
    r"(?:-v?\d)?:\d+(?::\d+k)?$|:(?:free|beta|thinking|online|nitro|floor|exacto|latest)$|\[1m\]$|@default$"
)
_RELEASE = r"20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4}|00\d|v\d|latest|preview|exp"
# How an open model was tuned, quantised or served, none of which changes its count.
_BUILD = (
    r"instruct|it|chat|hf|awq|gguf|qat|nvfp4|(?:fp|bf|q|gptq-int)\d.*"
    r"|turbo|lite|fast|free|maas|cloud|basic|versatile|instant|specdec"
)
_RELEASE_SUFFIX = re.compile(rf"-(?:{_RELEASE})$")
_BUILD_SUFFIX = re.compile(rf"-(?:{_RELEASE}|{_BUILD})$")
_RESPELLINGS = (
    (re.compile(r"[._:@ ]|(?<=\d)p(?=\d)"), "-"),  # 4.5, 4-5 and Fireworks' 4p5
    (re.compile(r"^(llama|gemma)-?v?(?=\d.*(?:b|scout|maverick))"), r"\1-"),  # without a size, llama3 is Ollama's
    (re.compile(r"^qwen-(?=\d)"), "qwen"),
    (re.compile(r"^qwen3(?=[56]-)"), "qwen3-"),
    (re.compile(r"^qwen2-5vl"), "qwen2-5-vl"),
)


class SplitName(NamedTuple):
    host: str
    hosted: str  # the name as that host knows it
    bare: str  # without gateway, vendor and routing
    is_fine_tuned: bool
    is_local: bool  # run by Ollama, so that nobody's price applies


def split(name: str) -> SplitName:
    """Take a name apart into its host and the model that it serves."""
    name = _COLON_PREFIX.sub(r"\1/", name.strip().lower())
    gateway, _, rest = name.partition("/")
    host = _HOSTS.get(gateway, "") if rest else ""
    hosted = rest if host else name
    bare = _HYPHENATED_PREFIX.sub("", hosted.rpartition("/")[2])
    tuned = _FINE_TUNED.fullmatch(bare)
    if tuned:
        bare = tuned[1] or tuned[2] or ""
    if _BEDROCK_ID.match(bare):
        host, hosted = "aws", bare
        bare = _BEDROCK_PREFIX.sub("", bare).replace("claude-v2:1", "claude-2.1")
    if _FIREWORKS_ID.search(hosted) and host in ("", "fireworks"):
        host, hosted = "fireworks", f"accounts/fireworks/{'routers' if bare.endswith('-fast') else 'models'}/{bare}"
    if "@" in bare:
        host = host or "google"
    return SplitName(host, hosted, _ROUTING_SUFFIX.sub("", bare), bool(tuned), gateway in ("ollama", "ollama_chat"))


def key(name: str) -> str:
    """Respell a name so that gateways' versions of it are equal."""
    name = name.lower()
    for pattern, replacement in _RESPELLINGS:
        name = pattern.sub(replacement, name)
    return name


def keys(bare: str, *, builds: bool = False) -> list[str]:
    """List the name's key, then the same without each date or release tag in turn. `builds` drops build tags too."""
    suffix = _BUILD_SUFFIX if builds else _RELEASE_SUFFIX
    found = [key(bare)]
    while suffix.search(found[-1]):
        found.append(suffix.sub("", found[-1]))
    return found


def from_hub_address(name: str) -> str:
    """Give `hf:ID` for the address of a model's page or file on Hugging Face, and any other name as it is."""
    return f"hf:{found[1].removesuffix('.git')}" if (found := _HUB_ADDRESS.fullmatch(name)) else name
