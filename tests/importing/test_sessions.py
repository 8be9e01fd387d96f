"""A headless agent's printed total and its transcript are the same usage."""

import pytest
from pytest import approx

from promptgauge import importing
from promptgauge.core.errors import InputError
from tests.logs.test_checks import read
from tests.support import agent_logs as logs
from tests.support.agent_logs import MODEL, SUMS, TRANSCRIPTS
from tests.support.exchanges import stored


def gemini_sums(**more):
    sent = sum(SUMS[:3])
    own = {"input_tokens": sent, "cached": SUMS[1], "output_tokens": SUMS[3], "total_tokens": sent + SUMS[3]}
    return [{"session_id": "chat-1", "response": "Done.", "stats": {"models": {"gemini-2.5-flash": own, **more}}}]


OUTPUTS = {
    "Claude Code": [logs.claude_result(*SUMS)],
    "Codex": [
        {"type": "thread.started", "thread_id": "thread-1"},
        {"type": "turn.completed", "usage": logs.codex_usage(*SUMS)},
    ],
    "Gemini CLI": gemini_sums(),
}
FILL = {"model": MODEL}


@pytest.mark.parametrize("agent", OUTPUTS)
def test_a_total_beside_its_transcript_adds_nothing(take, agent):
    transcript, usd = TRANSCRIPTS[agent]
    take({"output": OUTPUTS[agent], "transcript": transcript}, fill=FILL)
    assert stored("count(*), sum(cost_usd)") == [(2, approx(usd))]


@pytest.mark.parametrize("agent", OUTPUTS)
def test_a_total_and_its_transcript_are_not_both_stored_in_either_order(either_store, home, take, agent):
    transcript, usd = TRANSCRIPTS[agent]
    first = take(OUTPUTS[agent], fill=FILL)
    with pytest.raises(InputError, match=f"came with import {first.id}"):
        take(transcript)
    assert stored("count(*), sum(cost_usd)") == [(1, approx(usd))]
    importing.undo(home, first.id)
    take(transcript)
    with pytest.raises(InputError, match="whose calls are in the log"):
        take(OUTPUTS[agent], fill=FILL)
    assert stored("count(*), sum(cost_usd)") == [(2, approx(usd))]


def test_a_total_keeps_the_calls_that_its_transcript_lacks(take):
    transcript, usd = TRANSCRIPTS["Gemini CLI"]
    output = gemini_sums(**{"gemini-2.5-flash-lite": {"input_tokens": 1000, "output_tokens": 10}})
    take({"transcript": transcript})
    for _ in range(2):
        take({"output": output, "transcript": transcript})
    assert stored("count(*), sum(cost_usd)") == [(3, approx(usd + (1000 * 0.1 + 10 * 0.4) / 1e6))]
    assert read(output)[0] == approx(stored("sum(cost_usd)")[0][0])
