import pytest

import promptgauge as pg
from promptgauge.inputs import read_request
from promptgauge.runs.example import example_log
from tests.support import transcripts
from tests.support.agents import HOUR_MARK, log, loop, tool
from tests.support.stubs import with_stubs


@pytest.fixture(scope="module")
def example():
    return pg.read_runs(example_log())[0]


def run_of(steps=8, seconds=10, **fields):
    return pg.read_runs(log([loop(each, **fields) for each in range(steps)], seconds, run="a"))[0]


def test_the_parts_share_out_the_cost_of_the_input(example):
    paid = sum(float(call.cost.usd - call.cost.output_usd) for call in example.calls)
    assert sum(part.cost_usd for part in example.parts) == pytest.approx(paid, rel=0.001)
    dearest = example.parts[0]
    assert (dearest.label, dearest.first_call, dearest.calls) == ("Result of shell(pytest -vv)", 8, 17)
    assert dearest.cost_usd == pytest.approx(dearest.tokens * (2 * 3.75 + 15 * 0.3) / 1e6, rel=0.001)


def test_the_examples_findings(example):
    assert [call.call for call in example.calls if call.miss] == [13]
    assert example.results_by_tool[0].label == "shell"
    assert [(read.label, read.results) for read in example.repeated_reads] == [("read_file(billing/money.py)", 2)]
    assert len(example.unused_tools) == 3
    assert ["pytest -vv" in example.findings[0], "38 minutes" in example.findings[1]] == [True, True]


# Each replay is checked against a log in which the change was really made.


def test_without_caching_and_with_marks():
    marked, bare = run_of(), run_of(mark={})
    assert marked.without_caching.cost_usd == pytest.approx(bare.cost_usd)
    short, long = bare.well_marked
    assert short.cost_usd == pytest.approx(marked.cost_usd)
    assert long.cost_usd == pytest.approx(run_of(mark=HOUR_MARK).cost_usd)
    assert bare.findings[0].startswith("Nothing was cached. Well-placed marks that last 5 minutes would cut")


def test_marks_stay_off_a_question_that_changes_each_time():
    [run] = pg.read_runs(log([loop(mark={}, question=f"Question {number} " * 50) for number in range(5)]))
    assert run.well_marked[0].note == "Mark only the end of the system prompt."


def test_no_mark_is_advised_on_a_system_prompt_that_is_not_there():
    [run] = pg.read_runs({"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "Why? " * 2000}]})
    assert [replay.note for replay in run.well_marked] == ["Mark the last block of each request."] * 2


def test_a_third_mark_bridges_a_long_turn():
    [run] = pg.read_runs(log([loop(5), loop(15)]))
    assert run.well_marked[0].cost_usd < run.cost_usd
    assert "also mark" in run.well_marked[0].note


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5"])
@pytest.mark.parametrize("keep", [0, 2])
def test_keeping_the_last_results_includes_the_misses(model, keep):
    stubbed = [with_stubs(read_request(loop(steps, model=model)), keep).body for steps in range(8)]
    [real] = pg.read_runs(log(stubbed, run="a"))
    replay = run_of(model=model).keeping_results(keep)
    assert replay.cost_usd == pytest.approx(real.cost_usd, rel=0.02)
    assert replay.peak_tokens == pytest.approx(real.calls[-1].tokens, abs=10)


def test_without_the_unused_tools():
    assert run_of().without_unused_tools.cost_usd == pytest.approx(run_of(tools=[tool("read")]).cost_usd, rel=0.001)
    assert run_of(tools=[tool("read")]).without_unused_tools is None
    assert run_of(1).without_unused_tools is None


@pytest.mark.parametrize("model", ["gpt-5", "gpt-5.6-sol", "claude-opus-5", "claude-haiku-4-5"])
def test_on_another_model(model):
    replay, real = run_of().on_model(model), run_of(model=model)
    assert [call.tokens for call in replay.calls] == [call.tokens for call in real.calls]
    assert replay.cost_usd == pytest.approx(real.cost_usd, rel=0.1)  # the answers are scaled


def test_another_model_has_its_own_limit_and_gets_marks_where_the_run_used_a_cache(example):
    assert example.on_model("gpt-4").calls_over_limit > 15
    assert run_of(model="gpt-5", mark={}).on_model("claude-sonnet-4-5").calls[-1].predicted.read > 0
    assert run_of(mark={}).on_model("claude-sonnet-4-6").calls[-1].predicted.read == 0


def test_a_bad_number_of_results_is_refused(example):
    with pytest.raises(pg.InputError, match="0 or more"):
        example.keeping_results(-1)


@pytest.mark.parametrize("model", ["gpt-5", "claude-opus-5", "claude-sonnet-4-6", "qwen3-32b", "gemini-2.5-flash"])
def test_a_tool_loop_is_cut_from_its_last_call(model):
    request = loop(4, mark={})
    request["messages"] += [{"role": "assistant", "content": "Done."}, *loop(3, mark={})["messages"]]
    [run] = pg.read_runs(request)
    counts = [pg.count(run.body_of(call), model).total for call in run.calls]
    assert [call.tokens for call in run.on_model(model).calls] == counts


def test_a_long_path_keeps_the_files_name():
    lines = [
        transcripts.user(1, None, "Read it."),
        transcripts.answer(2, 1, 1, transcripts.tool_use("t1", "/home/dana" + "/folder" * 20 + "/invoice.py")),
        transcripts.result(3, 2, "t1", "total = 1"),
        transcripts.answer(4, 3, 2, "Done."),
    ]
    (result,) = (part for part in pg.read_runs(transcripts.jsonl(lines))[0].parts if part.kind == "tool_result")
    assert result.label.startswith("Result of Read(…")
    assert result.label.endswith("/folder/invoice.py)")
