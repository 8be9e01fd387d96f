from dataclasses import replace

import pytest

import promptgauge as pg
from promptgauge.caching import PromptSeries, lay_out, layout
from promptgauge.catalog import resolve
from promptgauge.inputs import read_request
from tests.support.agents import loop, step

MODELS = "claude-sonnet-4-5 claude-opus-5 gpt-4o gpt-5 gpt-oss-120b gemini-2.5-flash gemini-3-flash deepseek-v4-flash"
MODELS += " qwen3-32b mistral-large-latest llama-3.3-70b llama-4-scout grok-4 gemma-3-27b"


def conversation():
    request = loop(mark={})
    for number in range(9):
        call, result = step(number, size=20)
        call["content"].insert(0, {"type": "thinking", "thinking": f"File {number} is next.", "signature": "x"})
        if number == 4:
            other_call, other_result = step(100, size=20)
            call["content"] += other_call["content"][1:]
            result["content"] += other_result["content"]
        request["messages"] += [call, result]
        if number % 3 == 2:
            request["messages"] += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}]
    return read_request(request)


@pytest.mark.parametrize("model", MODELS.split())
@pytest.mark.parametrize("moves_a_mark", [False, True])
def test_counting_only_the_changes_gives_the_whole_count(model, moves_a_mark):
    whole, series = conversation(), PromptSeries(resolve(model))
    for length in [*range(1, len(whole.messages) + 1), 12, 14, 6]:  # the user goes back, too
        request = replace(whole, messages=whole.messages[: length + length % 2])
        if moves_a_mark:  # which makes the last message another object
            request.messages[-1] = replace(request.messages[-1])
        prompt, counted = series.add(request), pg.count(request, model)
        assert (prompt.tokens, prompt.end.key) == (counted.total, lay_out(counted).end.key)


def test_the_messages_counted_grow_with_the_conversation_and_not_its_square(monkeypatch):
    counted = []
    monkeypatch.setattr(layout, "count", lambda request, model: counted.extend(request.messages) or pg.count(request))
    whole, series = read_request(loop(50, mark={})), PromptSeries(resolve("claude-sonnet-4-5"))
    for length in range(2, len(whole.messages) + 1, 2):
        series.add(replace(whole, messages=whole.messages[:length]))
    assert len(counted) < 4 * len(whole.messages)
