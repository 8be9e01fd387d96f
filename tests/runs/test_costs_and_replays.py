import json

import pytest

import promptgauge as pg
from promptgauge.inputs import read_request
from promptgauge.runs import PlannedCall, planned_run
from promptgauge.runs.example import example_log
from tests.support import transcripts
from tests.support.agents import HOUR_MARK, MARK, MODEL, log, loop, step, tool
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
    assert len(example.unused_tools) == 4
    assert ["pytest -vv" in example.findings[0], "38 minutes" in example.findings[1]] == [True, True]


# Each replay is checked against a log in which the change was really made.


def test_without_caching_and_with_marks():
    marked, bare = run_of(), run_of(mark={})
    assert marked.replays.without_caching.cost_usd == pytest.approx(bare.cost_usd)
    short, long = bare.replays.well_marked
    assert short.cost_usd == pytest.approx(marked.cost_usd)
    assert long.cost_usd == pytest.approx(run_of(mark=HOUR_MARK).cost_usd)
    assert bare.findings[0].startswith("Nothing was cached. Well-placed marks that last 5 minutes would cut")


def test_marks_stay_off_a_question_that_changes_each_time():
    [run] = pg.read_runs(log([loop(mark={}, question=f"Question {number} " * 50) for number in range(5)]))
    assert run.replays.well_marked[0].note == "Mark only the end of the system prompt."


def test_no_mark_is_advised_on_a_system_prompt_that_is_not_there():
    [run] = pg.read_runs({"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "Why? " * 2000}]})
    assert [replay.note for replay in run.replays.well_marked] == ["Mark the last block of each request."] * 2


def test_a_third_mark_bridges_a_long_turn():
    [run] = pg.read_runs(log([loop(5), loop(15)]))
    assert run.replays.well_marked[0].cost_usd < run.cost_usd
    assert "also mark" in run.replays.well_marked[0].note


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5"])
@pytest.mark.parametrize("keep", [0, 2])
def test_keeping_the_last_results_includes_the_misses(model, keep):
    stubbed = [with_stubs(read_request(loop(steps, model=model)), keep).body for steps in range(8)]
    [real] = pg.read_runs(log(stubbed, run="a"))
    replay = run_of(model=model).replays.keeping_results(keep)
    assert replay.cost_usd == pytest.approx(real.cost_usd, rel=0.02)
    assert replay.peak_tokens == pytest.approx(real.calls[-1].tokens, abs=10)


def titled(run, opening):
    return next((replay for replay in run.what_if() if replay.title.startswith(opening)), None)


def test_without_the_unused_tools():
    assert titled(run_of(), "Without 1").cost_usd == pytest.approx(run_of(tools=[tool("read")]).cost_usd, rel=0.001)
    assert titled(run_of(tools=[tool("read")]), "Without") is titled(run_of(1), "Without") is None


def with_results(text):
    requests = [loop(steps) for steps in range(6)]
    for message in [message for request in requests for message in request["messages"][2::2]]:
        message["content"][0]["content"] = text
    return pg.read_runs(log(requests, run="a"))[0]


def test_minified_json_results():
    rows = [{"id": number, "name": f"two  spaces {number}", "tags": ["a", "b"]} for number in range(30)]
    minified = with_results(json.dumps(rows, separators=(",", ":")))
    replay = titled(with_results(json.dumps(rows, indent=2)), "Minified")
    assert replay.cost_usd == pytest.approx(minified.cost_usd, rel=0.005) and replay.saving_usd > 0
    assert titled(minified, "Minified") is titled(with_results("[not JSON]  at all"), "Minified") is None


def test_a_cap_on_results():
    replay = with_results("word " * 3000).replays.capping_results(1000)
    assert replay.cost_usd == pytest.approx(with_results("word " * 1000).cost_usd, rel=0.005)


def test_tools_on_demand_pay_for_the_search_and_for_what_is_loaded():
    many = [tool("read"), *(tool(f"other{number}") for number in range(40))]
    run = run_of(tools=many)
    loaded, dropped = titled(run, "Tools loaded"), titled(run, "Without 40")
    assert len(loaded.calls) == len(run.calls) + 1
    assert 0 < loaded.saving_usd < dropped.saving_usd
    assert titled(run_of(), "Tools loaded").saving_usd < 0


def test_compacting_pays_for_the_summary():
    def request(first, last, question):
        body = loop(question=question, mark={})
        body["messages"] += [message for number in range(first, last) for message in step(number, 5000)]
        return body | MARK

    [run] = pg.read_runs(log([request(0, steps, "Go.") for steps in range(6)], run="a"))
    replay = run.replays.compacting(run.calls[3].tokens - 1)
    real = [request(0, steps, "Go.") for steps in (0, 1, 2, 3, 3)] + [request(3, n, "word " * 5000) for n in (4, 5)]
    outputs = [call.answer_tokens or 0 for call in run.calls]
    outputs.insert(4, 5000)
    planned = planned_run(map(PlannedCall, real, range(7), outputs), MODEL)
    assert replay.cost_usd == pytest.approx(planned.cost_usd, rel=0.005)


def test_a_replay_that_changes_nothing_saves_nothing_although_the_run_missed_the_cache():
    lines = [transcripts.user(1, None, "Read them.")]
    for number in range(4):
        answer = transcripts.answer(2 * number + 2, 2 * number + 1, number, transcripts.tool_use(f"t{number}", "a"))
        answer["message"]["usage"] |= {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 20_000}
        lines += [answer, transcripts.result(2 * number + 3, 2 * number + 2, f"t{number}", "text " * 50)]
    [run] = pg.read_runs(lines)
    replays = run.replays
    assert replays.unchanged.cost_usd < run.cost_usd / 2
    same = [replays.on_model(MODEL), replays.keeping_results(999), replays.capping_results(10**6)]
    assert [replay.saving_usd for replay in same] == [0, 0, 0]
    assert abs(replays.on_model("claude-sonnet-4-6").saving_usd) < 0.01 * run.cost_usd  # which has the same prices
    assert not any("marks" in text for text in [*run.findings, *(replay.title for replay in run.what_if())])


def test_planned_calls_are_priced_with_marks_and_without_caching():
    run = planned_run([PlannedCall(loop(steps, mark={}), 10 * steps, 100) for steps in range(5)], "claude-sonnet-4-6")
    sizes = [call.tokens for call in run.calls]
    assert run.replays.without_caching.cost_usd == pytest.approx((sum(sizes) * 3 + 500 * 15) / 1e6)
    cached = (sizes[-1] * 3.75 + sum(sizes[:-1]) * 0.3 + 500 * 15) / 1e6
    assert sum(call.cost_usd for call in run.replays.well_cached.calls) == pytest.approx(cached, rel=0.005)


def test_only_a_chat_model_takes_a_run(example):
    with pytest.raises(pg.InputError, match="not a chat model"):
        example.replays.on_model("text-embedding-3-small")


@pytest.mark.parametrize(
    ("name", "is_read"),
    [(name, True) for name in ("Read", "read_file", "NotebookRead", "mcp__git__get_file_contents", "view")]
    + [(name, False) for name in ("create_thread", "open_pull_request", "create_review", "mark_as_read", "concat")],
)
def test_only_tools_that_read_files_are_repeated_reads(name, is_read):
    request = loop()
    for number in range(2):
        request["messages"] += step(number, 10, "a.py")
        request["messages"][-2]["content"][1]["name"] = name
    assert bool(pg.read_runs(request)[0].repeated_reads) == is_read


def test_reading_a_file_that_has_changed_is_no_repeat():
    request = loop()
    for number, size in enumerate((300, 310, 310)):
        request["messages"] += step(number, size, "a.py")
    assert [read.results for read in pg.read_runs(request)[0].repeated_reads] == [2]


@pytest.mark.parametrize("model", ["gpt-5", "gpt-5.6-sol", "claude-opus-5", "claude-haiku-4-5"])
def test_on_another_model(model):
    replay, real = run_of().replays.on_model(model), run_of(model=model)
    assert [call.tokens for call in replay.calls] == [call.tokens for call in real.calls]
    assert replay.cost_usd == pytest.approx(real.cost_usd, rel=0.1)  # the answers are scaled


def test_another_model_has_its_own_limit_and_gets_marks_where_the_run_used_a_cache(example):
    assert example.replays.on_model("gpt-4").calls_over_limit > 15
    assert run_of(model="gpt-5", mark={}).replays.on_model("claude-sonnet-4-5").calls[-1].predicted.read > 0
    assert run_of(mark={}).replays.on_model("claude-sonnet-4-6").calls[-1].predicted.read == 0


def test_a_bad_number_of_results_is_refused(example):
    with pytest.raises(pg.InputError, match="0 or more"):
        example.replays.keeping_results(-1)


@pytest.mark.parametrize("model", ["gpt-5", "claude-opus-5", "claude-sonnet-4-6", "qwen3-32b", "gemini-2.5-flash"])
def test_a_tool_loop_is_cut_from_its_last_call(model):
    request = loop(4, mark={})
    request["messages"] += [{"role": "assistant", "content": "Done."}, *loop(3, mark={})["messages"]]
    [run] = pg.read_runs(request)
    counts = [pg.count(run.body_of(call), model).total for call in run.calls]
    assert [call.tokens for call in run.replays.on_model(model).calls] == counts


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
