"""A headless agent's printed total, its events and its transcript are the same usage."""

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge import importing
from promptgauge.core.errors import InputError
from promptgauge.runs.batches import read_in_batches
from tests.logs.test_checks import read
from tests.support import agent_logs as logs
from tests.support.agent_logs import CALLS, MODEL, SUMS, TRANSCRIPTS, USD
from tests.support.exchanges import stored
from tests.support.transcripts import jsonl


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
@pytest.mark.slow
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


STREAM = logs.LOGS["Claude Code, headless"][0]
MAIN, SECOND = (logs.claude_code(number, *call) for number, call in enumerate(CALLS, 1))
ASIDE = [line | {"isSidechain": True, "agentId": "a1"} for line in SECOND]
UNFINISHED = [ASIDE[0], ASIDE[1] | logs.claude_answer(2, *CALLS[1][:3], 1, stop=None) | {"isSidechain": True}]


def events(*calls, session="chat-1"):
    def event(number, call):
        named = {"event.name": "api_request", "session.id": session, "request_id": f"req_011CXk4Tq7{number:014}"}
        return logs.otlp("Logs", number, logs.claude_code_usage(*call) | named, timeUnixNano=str(1788264000 * 10**9))

    return [event(number, call) for number, call in enumerate(calls, 1)]


def costs_of_runs(files):
    """Give the cost as the library reads the files, and as the command does."""
    source = {name: jsonl(records).encode() for name, records in files.items()}
    batches = read_in_batches(source, lambda run: run.cost_usd)
    return sum(run.cost_usd for run in pg.read_runs(source)), sum(usd for batch in batches for usd in batch.kept)


TOGETHER = {
    "a stream and its transcript": [STREAM, MAIN + SECOND],
    "a stream that hides a sub-agent": [[STREAM[0], STREAM[-1]], MAIN, ASIDE],
    "a stream and only a sub-agent": [[STREAM[0], STREAM[-1]], ASIDE],
    "a stream and a placeholder": [STREAM, MAIN, UNFINISHED],
    "a stream and an earlier turn": [[STREAM[1], logs.claude_result(*CALLS[1])], MAIN],
    "a total and a sub-agent": [OUTPUTS["Claude Code"], MAIN, ASIDE],
    "a total and only a sub-agent": [OUTPUTS["Claude Code"], ASIDE],
    "events and a transcript": [events(*CALLS), MAIN, ASIDE],
    "events of a call that the transcript lacks": [events(*CALLS), MAIN],
    "events and a placeholder": [events(*CALLS), MAIN, UNFINISHED],
    "all three": [events(*CALLS), STREAM, MAIN, UNFINISHED],
}


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", TOGETHER)
def test_files_that_report_one_session_count_each_token_once(take, name, order):
    files = {str(place): records for place, records in enumerate(TOGETHER[name][::order])}
    assert take(files).overlap is None
    assert stored("sum(output_tokens), sum(cost_usd)") == [(SUMS[3], approx(USD))]
    assert costs_of_runs(files) == approx((USD, USD))


def test_a_streams_shares_and_the_transcripts_figures_are_not_merged_in_either_order(either_store, home, take):
    first = take(STREAM)
    assert take(STREAM).repeated == 2
    with pytest.raises(InputError, match=f"came with import {first.id}"):
        take(MAIN + SECOND)
    assert stored("sum(output_tokens)") == [(SUMS[3],)]
    for past in importing.past_imports(home):
        importing.undo(home, past.id)
    take(MAIN + SECOND)
    with pytest.raises(InputError, match="only the sum"):
        take(STREAM)
    take({"stream": STREAM, "transcript": MAIN + SECOND})
    assert stored("output_tokens") == [(310,), (420,)]


def test_one_call_in_a_transcript_stands_for_only_one_event():
    assert costs_of_runs({"events": events(CALLS[0], CALLS[0]), "transcript": MAIN}) == approx((2 * read(MAIN)[0],) * 2)


def test_a_streams_shares_take_the_place_of_placeholders(take):
    take(STREAM[:-1])
    take(STREAM)
    assert stored("sum(output_tokens)") == [(SUMS[3],)]


@pytest.mark.parametrize("is_stored", [False, True])
def test_events_that_cannot_be_paired_as_they_are_read_are_asked_about(take, is_stored):
    files = {"events": events(*CALLS, session="chat-1" if is_stored else ""), "main": MAIN, "aside": ASIDE}
    if is_stored:
        take(files["events"])
    assert take(files).choices == ("replace", "label")
    take(files, importing.Answers(replace=True))
    assert stored("count(*), sum(cost_usd)") == [(2, approx(USD))]


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("output", [OUTPUTS["Claude Code"], [STREAM[0], STREAM[-1]]], ids=["total", "stream"])
def test_a_total_and_a_sub_agents_file_are_not_both_stored(either_store, home, take, output, order):
    first, second = [output, ASIDE][::order]
    earlier = take(first)
    with pytest.raises(InputError, match="counted twice"):
        take(second)
    if first is output:
        importing.undo(home, earlier.id)
    for _ in range(2):
        take({"output": output, "aside": ASIDE})
    assert stored("sum(cost_usd)") == [(approx(USD),)]


def test_a_helpers_few_tokens_in_a_streams_total_cannot_be_a_sub_agents(take):
    new, *others = CALLS[0]
    take([STREAM[0], logs.claude_result(new + 50, *others)])
    assert take(ASIDE).added == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_transcript_and_its_sub_agents_may_come_apart(take, order):
    larger = logs.claude_code(1, 90_000, 0, 0, 10)
    assert [take(records).added for records in (larger, ASIDE)[::order]] == [1, 1]
