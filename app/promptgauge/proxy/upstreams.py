"""Where the recorder forwards to, and how a program is pointed at the recorder."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2

from promptgauge.core.errors import InputError

PUBLIC = {
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
}
# Frameworks read these first. One is redirected only where it is set, since otherwise those above apply.
_FRAMEWORK_VARIABLES = ("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "OPENAI_API_BASE", "GEMINI_API_BASE")
_CHATGPT = "https://chatgpt.com/backend-api/codex"
_CODE_ASSIST = "https://cloudcode-pa.googleapis.com"
_DOTENV_FILES = (".env", ".env.local", ".env.development", ".env.production", ".gemini/.env")
_AGENT = re.compile(r"(claude|codex|gemini)(-code|-cli)?(@.*|\.\w+)?")


@dataclass(frozen=True)
class Upstream:
    url: httpx2.URL
    for_chatgpt: httpx2.URL | None = None  # Codex's calls go elsewhere when they bear a ChatGPT login

    def address_of(self, target: bytes, headers: httpx2.Headers) -> httpx2.URL:
        """Give the address of a call, from its path and query below the recorder's base URL."""
        base = self.for_chatgpt if self.for_chatgpt and "chatgpt-account-id" in headers else self.url
        path, _, query = base.raw_path.partition(b"?")
        if base == PUBLIC["ANTHROPIC_BASE_URL"] and target.startswith(b"/messages"):
            path = b"/v1"  # the AI SDK takes the variable to hold it
        if query:
            target += (b"&" if b"?" in target else b"?") + query
        return base.copy_with(raw_path=path.rstrip(b"/") + target or b"/")


@dataclass
class Launch:
    """A command that is pointed at the recorder, with the upstreams that it would otherwise have called."""

    recorder_url: str
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    upstreams: dict[str, Upstream] = field(default_factory=dict)  # by the path at which the recorder serves each
    notes: list[str] = field(default_factory=list)

    def route(self, name: str, address: str, *, for_chatgpt: str | None = None) -> str:
        """Add an upstream, and give the base URL that leads to it. That URL holds nothing of the address."""
        try:
            url = httpx2.URL(address.strip())
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError(f"{name} should be an address that starts with http:// or https://.")
        path = "/" + name.removesuffix("_BASE_URL").lower()
        if url.path.rstrip("/").endswith("/v1"):  # some clients add it if it is missing
            path += "/v1"
        self.upstreams[path] = Upstream(url, httpx2.URL(for_chatgpt) if for_chatgpt else None)
        return self.recorder_url + path

    def redirect(self, variable: str, address: str) -> None:
        """Have a variable lead to `address` through the recorder."""
        self.variables[variable] = self.route(variable, address)


def point_at(recorder_url: str, command: Sequence[str], environment: Mapping[str, str]) -> Launch:
    """Work out the variables and arguments that send a command's calls through the recorder. No file is changed."""
    launch = Launch(recorder_url, list(command))
    for variable in (*PUBLIC, *_FRAMEWORK_VARIABLES):
        if environment.get(variable):
            launch.redirect(variable, environment[variable])
        elif dotenv := _dotenv_that_sets(variable):
            # Our value would hide that one, and the program's key would go to a host that it is not meant for.
            launch.notes.append(f"{dotenv} sets {variable}. To record the calls that go there, export it first.")
        elif variable in PUBLIC:
            launch.redirect(variable, PUBLIC[variable])
    for place, word in enumerate(command[:3]):  # it may come after npx and an option
        if agent := _AGENT.fullmatch(Path(word).name):
            _AGENTS[agent[1]](launch, place + 1, environment)
            break
    if any(environment.get(name) for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")):
        bypassed = environment.get("no_proxy") or environment.get("NO_PROXY")
        launch.variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, (bypassed, "127.0.0.1"))))
    return launch


def _claude_code(launch: Launch, after_name: int, environment: Mapping[str, str]) -> None:
    """Override a base URL in Claude Code's settings, which it prefers to the environment's."""
    variable = "ANTHROPIC_BASE_URL"
    folder = Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    files = (Path(".claude/settings.local.json"), Path(".claude/settings.json"), folder / "settings.json")
    named = [_at(_parsed(json.loads, _text_of(file)), "env", variable) for file in files]
    address = next(filter(None, named), None)
    if address and any(word.partition("=")[0] == "--settings" for word in launch.command):
        launch.notes.append(f"Claude Code's settings set {variable}, and --settings is taken, so it is not recorded.")
    elif address:
        launch.redirect(variable, str(address))
        settings = json.dumps({"env": {variable: launch.variables[variable]}})
        launch.command[after_name:after_name] = ["--settings", settings]


def _codex(launch: Launch, after_name: int, environment: Mapping[str, str]) -> None:
    """Override the address of the provider that Codex has chosen. It reads no variable for that."""
    folder = Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
    layers = [_parsed(tomllib.loads, _text_of(folder / "config.toml"))]  # a later one goes before an earlier
    overrides, place = [], after_name
    for value, end in _option_values(launch.command, "-c", "--config"):
        key, _, text = value.partition("=")
        overrides.append(_parsed(tomllib.loads, value) or _parsed(tomllib.loads, f"{key}={json.dumps(text)}"))
        place = end  # ours must follow the user's, to win and to be at their subcommand's level
    for profile, _ in _option_values(launch.command, "-p", "--profile"):
        layers += [
            _at(layers[0], "profiles", profile),
            _parsed(tomllib.loads, _text_of(folder / f"{profile}.config.toml")),
        ]

    def setting(*path: str) -> Any:
        return next(filter(None, (_at(layer, *path) for layer in reversed(layers + overrides))), None)

    provider = setting("model_provider") or "openai"
    address = setting("openai_base_url") if provider == "openai" else setting("model_providers", provider, "base_url")
    if address:
        url = launch.route("Codex", str(address))
    elif provider == "openai":
        url = launch.route("Codex", PUBLIC["OPENAI_BASE_URL"], for_chatgpt=_CHATGPT)
    else:
        launch.notes.append(f"Codex's settings give its provider {provider} no base_url, so it is not recorded.")
        return
    key = "openai_base_url" if provider == "openai" else f"model_providers.{provider}.base_url"
    launch.command[place:place] = ["-c", f"{key}={json.dumps(url)}"]


def _gemini_cli(launch: Launch, after_name: int, environment: Mapping[str, str]) -> None:
    """Add the address that Gemini CLI calls with a Google login."""
    launch.redirect("CODE_ASSIST_ENDPOINT", environment.get("CODE_ASSIST_ENDPOINT") or _CODE_ASSIST)
    folders = (Path.cwd(), Path(environment.get("GEMINI_CLI_HOME") or Path.home()))
    has_chosen = any('"selectedType"' in _text_of(folder / ".gemini/settings.json") for folder in folders)
    variable = "GOOGLE_GEMINI_BASE_URL"
    if environment.get("GEMINI_API_KEY") and not (has_chosen or environment.get(variable)):
        launch.variables.pop(variable, None)  # or it would take its key for a gateway's, and refuse to start
        launch.notes.append(
            "Gemini CLI is recorded only once you have chosen how to sign in. Run `gemini`, and choose."
        )


_AGENTS = {"claude": _claude_code, "codex": _codex, "gemini": _gemini_cli}


def _option_values(command: list[str], *names: str) -> list[tuple[str, int]]:
    """Find each value of an option, with the place of the word after it."""
    words = command[: command.index("--")] if "--" in command else command
    values = []
    for place, word in enumerate(words):
        name, is_joined, value = word.partition("=")
        if name in names and is_joined:
            values.append((value, place + 1))
        elif name in names and place + 1 < len(words):
            values.append((words[place + 1], place + 2))
    return values


def _dotenv_that_sets(variable: str) -> Path | None:
    setting = re.compile(rf"^\s*(export\s+)?{variable}\s*=[ \t\"']*[^\s\"']", re.M)
    folders = (Path.cwd(), *Path.cwd().parents, Path.home())
    files = (folder / name for folder in folders for name in _DOTENV_FILES)
    return next((file for file in files if setting.search(_text_of(file))), None)


def _text_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return file.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _parsed(parse: Callable[[str], Any], text: str) -> Any:
    """Parse settings, or give None. A fault in them is for their own program to report."""
    with suppress(ValueError):
        return parse(text)
    return None


def _at(settings: Any, *path: str) -> Any:
    for key in path:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
