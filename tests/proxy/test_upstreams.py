import json

import httpx2
import pytest

from promptgauge.core.errors import InputError
from promptgauge.proxy.upstreams import point_at

HERE = "http://127.0.0.1:7"


def reached(launch, base_url, path, **headers):
    """Where a call to a base URL of the recorder's would go. Nothing is sent."""
    upstream = launch.upstreams[base_url.removeprefix(HERE)]
    return str(upstream.address_of(path.encode(), httpx2.Headers({k.replace("_", "-"): v for k, v in headers.items()})))


def write(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


def test_an_upstream_is_the_environments_or_else_the_public_one():
    named = {"OPENAI_BASE_URL": "https://gate.example/s3cret/v1/?version=2", "OPENAI_API_BASE": "http://old.example"}
    launch = point_at(HERE, ["node", "app.js"], named)
    assert {name: reached(launch, url, "/x?a=1") for name, url in launch.variables.items()} == {
        "ANTHROPIC_BASE_URL": "https://api.anthropic.com/x?a=1",
        "OPENAI_BASE_URL": "https://gate.example/s3cret/v1/x?a=1&version=2",
        "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com/x?a=1",
        "OPENAI_API_BASE": "http://old.example/x?a=1",
    }
    assert launch.command == ["node", "app.js"]
    assert "s3cret" not in str(launch.variables)


@pytest.mark.parametrize("path", ["/v1/messages", "/messages"])
def test_clients_that_take_anthropics_base_url_with_or_without_its_version_both_arrive(path):
    launch = point_at(HERE, [], {})
    assert reached(launch, launch.variables["ANTHROPIC_BASE_URL"], path) == "https://api.anthropic.com/v1/messages"


def test_an_address_that_is_none_is_refused_without_being_repeated():
    with pytest.raises(InputError, match=r"^OPENAI_BASE_URL should be an address that starts with http") as error:
        point_at(HERE, [], {"OPENAI_BASE_URL": "sk-pasted-here"})
    assert "sk-" not in str(error.value)


def test_a_base_url_in_a_dotenv_file_is_not_hidden_by_ours(tmp_path):
    write(
        tmp_path / ".env",
        "OPENAI_BASE_URL='https://gate.example/v1'\n# ANTHROPIC_BASE_URL=x\nGOOGLE_GEMINI_BASE_URL=\n",
    )
    launch = point_at(HERE, ["node", "app.js"], {})
    assert list(launch.variables) == ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]
    assert launch.notes == [
        f"{tmp_path / '.env'} sets OPENAI_BASE_URL. To record the calls that go there, export it first."
    ]


def test_a_company_proxy_is_bypassed_for_the_recorder():
    launch = point_at(HERE, [], {"HTTP_PROXY": "http://proxy.example", "NO_PROXY": "inside.example"})
    assert launch.variables["NO_PROXY"] == launch.variables["no_proxy"] == "inside.example,127.0.0.1"


def test_claude_codes_own_setting_is_the_upstream_and_is_overridden_on_the_command_line(tmp_path):
    assert point_at(HERE, ["claude", "-p", "Hi"], {}).command == ["claude", "-p", "Hi"]
    write(tmp_path / ".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://gate.example"}}))
    launch = point_at(HERE, ["npx", "@anthropic-ai/claude-code@latest", "-p", "Hi"], {})
    assert launch.command[2] == "--settings"
    ours = json.loads(launch.command[3])["env"]["ANTHROPIC_BASE_URL"]
    assert reached(launch, ours, "/v1/messages") == "https://gate.example/v1/messages"


def test_codexs_login_decides_between_its_two_public_upstreams():
    launch = point_at(HERE, ["/usr/bin/codex", "exec", "Hi"], {})
    assert launch.command == ["/usr/bin/codex", "-c", f'openai_base_url="{HERE}/codex/v1"', "exec", "Hi"]
    assert reached(launch, "/codex/v1", "/responses") == "https://api.openai.com/v1/responses"
    logged_in = reached(launch, "/codex/v1", "/responses", ChatGPT_Account_ID="1")
    assert logged_in == "https://chatgpt.com/backend-api/codex/responses"


@pytest.mark.parametrize(
    ("arguments", "provider", "host"),
    [
        ([], "team", "team.example"),
        (["--profile", "lab"], "lab", "lab.example"),
        (["exec", "-c", "model_provider=lab"], "lab", "lab.example"),
        (["exec", '--config=model_providers.team={base_url="https://new.example/v1"}'], "team", "new.example"),
    ],
)
def test_codexs_chosen_provider_is_the_upstream(tmp_path, arguments, provider, host):
    providers = "".join(
        f'[model_providers.{name}]\nbase_url = "https://{name}.example/v1"\n' for name in ("team", "lab")
    )
    write(
        tmp_path / ".codex/config.toml", f'model_provider = "team"\n[profiles.lab]\nmodel_provider = "lab"\n{providers}'
    )
    launch = point_at(HERE, ["codex", *arguments], {})
    overrides = [word for word in launch.command if "model_provider" in word]
    assert overrides[-1] == f'model_providers.{provider}.base_url="{HERE}/codex/v1"'
    assert reached(launch, "/codex/v1", "/responses", ChatGPT_Account_ID="1") == f"https://{host}/v1/responses"


def test_gemini_cli_is_not_given_an_address_that_would_stop_it_from_starting(tmp_path):
    launch = point_at(HERE, ["gemini", "-p", "Hi"], {"GEMINI_API_KEY": "k"})
    assert "GOOGLE_GEMINI_BASE_URL" not in launch.variables and "sign in" in launch.notes[0]
    write(tmp_path / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
    launch = point_at(HERE, ["gemini", "-p", "Hi"], {"GEMINI_API_KEY": "k"})
    assert {"GOOGLE_GEMINI_BASE_URL", "CODE_ASSIST_ENDPOINT"} <= launch.variables.keys() and not launch.notes
