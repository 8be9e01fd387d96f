"""The real SDKs count through the collector."""

import anthropic
import openai
import pytest

import promptgauge as pg
from promptgauge.collector import intake
from tests.support.collector import collecting

CLAUDE = {"model": "claude-sonnet-4-5", "system": "Be brief.", "messages": [{"role": "user", "content": "Grüß dich."}]}
GPT = {"model": "gpt-5.4", "instructions": "Be brief.", "input": "Grüß dich."}


@pytest.mark.slow
def test_the_sdks_get_our_count_with_its_range_and_no_count_that_is_open(home):
    with collecting(home, PROMPTGAUGE_TOKEN="the-token") as collector:
        claude = anthropic.Anthropic(base_url=collector.url, api_key="the-token")
        gpt = openai.OpenAI(base_url=f"{collector.url}/v1", api_key="the-token")
        answers = [
            (CLAUDE, claude.messages.with_raw_response.count_tokens(**CLAUDE)),
            (CLAUDE, claude.beta.messages.with_raw_response.count_tokens(**CLAUDE)),
            (GPT, gpt.responses.input_tokens.with_raw_response.count(**GPT)),
        ]
        for request, answer in answers:
            counted = pg.count(request)
            stated = [answer.headers[f"promptgauge-{name}"] for name in ("low", "high", "method")]
            assert answer.parse().input_tokens == counted.total
            assert stated == [str(counted.low), str(counted.high), counted.method]
        with pytest.raises(openai.UnprocessableEntityError, match=r"at least \d+ tokens.*previous_response_id"):
            gpt.responses.input_tokens.count(**GPT, previous_response_id="resp_1")
        with pytest.raises(anthropic.AuthenticationError):
            claude.with_options(api_key="wrong").messages.count_tokens(**CLAUDE)
    assert not [file for file in home.rglob("*") if file.is_file() and b"Be brief" in file.read_bytes()]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([], "not a JSON object"),
        ({"model": "claude-sonnet-4-5"}, "no messages"),
        ({**CLAUDE, "messages": [{"role": "user", "content": 7}]}, "messages[0].content"),
        ({**CLAUDE, "model": "no-such-model"}, "must name a model"),
        ({**CLAUDE, "model": "hf:./a-folder-of-the-servers"}, "must name a model"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(collector, body, cause):
    answer = collector.client.post("/v1/messages/count_tokens", json=body)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]["message"]


def test_counting_goes_on_while_the_backlog_is_full(collector, monkeypatch):
    monkeypatch.setattr(intake, "MAX_BACKLOG", -1)
    assert collector.client.post("/v1/usage", json={}).status_code == 503
    assert collector.client.post("/v1/responses/input_tokens", json=GPT).json()["input_tokens"] == pg.count(GPT).total
