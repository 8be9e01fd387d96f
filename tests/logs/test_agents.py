"""What coding agents write, beyond the plain transcripts."""

import json
import shutil

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.cli.main import main
from promptgauge.logs.gathering import files_of, gather
from tests.importing.conftest import take  # noqa: F401
from tests.logs.test_checks import read
from tests.support import agent_logs as logs
from tests.support.agent_logs import CALLS, LOGS, MODEL, SUMS, TRANSCRIPTS, USD, each
from tests.support.exchanges import CLAUDE_REQUEST, completion, stored
from tests.support.transcripts import codex, jsonl


def calls_in(source):
    return gather(files_of(source)).exchanges


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_a_transcript_names_its_project_and_first_prompt_and_shows_its_history(name):
    [run] = pg.read_runs(jsonl(TRANSCRIPTS[name][0]))
    first, second = run.calls
    assert (second.exchange.first_prompt, second.exchange.conversation) == ("Step 1.", run.name)
    assert second.exchange.project == (None if name == "Gemini CLI" else "shop")
    assert name == "OpenCode" or 0 < first.counted_tokens < second.counted_tokens


def test_an_import_has_the_project_and_none_of_the_prompt(take):  # noqa: F811
    report = take({name: records for name, (records, _) in LOGS.items() if name in ("Claude Code", "Codex", "pi")})
    assert stored("min(labels['project']), count(labels), sum(cost_usd)") == [("shop", 6, approx(3 * USD))]
    assert "Step" not in repr((stored("*"), report))


def test_a_result_line_adds_the_calls_that_the_output_does_not_show():
    headless, _ = LOGS["Claude Code, headless"]
    result = logs.claude_result(*SUMS)
    result["modelUsage"]["claude-haiku-4-5"] = {"inputTokens": 1000, "outputTokens": 100}
    assert read([*headless[:-1], result]) == (approx(USD + 0.0015), [])
    assert read([logs.claude_result(*SUMS)]) == (approx(USD), [])


def test_result_lines_hold_the_sessions_sums_so_far():
    first, second = (logs.claude_answer(n, *CALLS[n - 1][:3], 1, stop=None) for n in (1, 2))
    assert read([first, logs.claude_result(*CALLS[0]), second, logs.claude_result(*SUMS)]) == (approx(USD), [])


@pytest.mark.parametrize(("stop", "notes"), [(None, 1), ("max_tokens", 0)])
def test_an_answer_whose_output_is_a_placeholder_is_counted(stop, notes):
    log = gather(files_of([logs.claude_answer(1, 3, 0, 0, 2, stop=stop, text="The total is right. " * 100)]))
    assert (log.exchanges[0].response.usage.output_tokens, len(log.notices)) == (
        approx(500, 0.1) if notes else 2,
        notes,
    )


def test_an_agents_folder_gives_its_calls_and_nothing_else(tmp_path):
    project = tmp_path / ".claude" / "projects" / "-srv-shop"
    aside = {"isSidechain": True, "agentId": "a1", "cwd": "/srv/shop/tests"}
    files = {
        project / "chat-1.jsonl": logs.claude_code(1, *CALLS[0]),
        project / "chat-1/subagents/agent-a1.jsonl": [line | aside for line in logs.claude_code(2, *CALLS[1])],
        project / "chat-1/subagents/agent-a1.meta.json": [{"agentType": "Explore"}],
        project / "chat-1/tool-results/a.json": logs.response(9, *SUMS),
        project / "empty.jsonl": [],
        tmp_path / ".claude/stats-cache.json": [{"modelUsage": {MODEL: {"inputTokens": 5, "outputTokens": 9}}}],
    }
    for file, records in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(jsonl(records))
    runs = pg.read_runs(tmp_path / ".claude")
    assert (sum(run.cost_usd for run in runs), runs.problems) == (approx(USD), [])
    assert {(call.conversation, call.project) for call in calls_in(project)} == {("chat-1", "shop")}


def test_raw_bodies_are_paired_by_their_index(tmp_path):
    index = []
    for number, answer in enumerate(each(logs.response)):
        names = {"request_file": f"q{number}.request.json", "response_file": f"a{number}.response.json"}
        for name, body in zip(names.values(), (CLAUDE_REQUEST, answer), strict=True):
            (tmp_path / name).write_text(json.dumps(body))
        index.append({"session_id": "chat-1", "query_source": "sdk", "model": MODEL, **names})
    (tmp_path / "index.jsonl").write_text(jsonl(index))
    [run] = pg.read_runs(tmp_path)
    assert (run.cost_usd, run.calls[1].counted_tokens) == (approx(USD), pg.count(CLAUDE_REQUEST).total)
    shutil.move(tmp_path / "a1.response.json", tmp_path / "gone")
    assert "line 2: Its response's file cannot be read" in pg.read_runs(tmp_path).problems[0]


def test_codex_bills_a_compaction_once_and_each_call_at_its_tier():
    def recorded(usage):
        return codex(16, "token_usage_record", usage=logs.codex_usage(*usage))

    *first, count = logs.codex_turn(1, *CALLS[0])
    fast = codex(1, "event_msg", type="thread_settings_applied", thread_settings={"service_tier": "priority"})
    lines = [logs.CODEX_START[0], fast, logs.CODEX_START[1], *first, recorded(CALLS[0]), count, recorded((5, 0, 0, 9))]
    calls = calls_in([*lines, codex(17, "compacted", message="Summary"), count, *logs.codex_turn(2, *CALLS[1])])
    assert [(call.response.usage.output_tokens, call.follows_compaction) for call in calls] == [
        (310, False),
        (9, False),
        (420, True),
    ]
    assert {call.response.service_tier for call in calls} == {"priority"}
    assert calls[0].id == calls_in(lines[:-2])[0].id == calls_in([*logs.CODEX_START, *first, count])[0].id


def test_a_codex_forks_copy_may_pause():
    def copied(second, lines):
        return [line | {"timestamp": codex(second, "")["timestamp"]} for line in lines]

    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "thread-1"}}}
    lines = [codex(100, "session_meta", id="thread-2", source=spawn), *copied(100, logs.CODEX_START)]
    lines += [*copied(100, logs.codex_turn(1, *CALLS[0])), *copied(103, logs.codex_turn(2, *CALLS[1]))]
    [call] = calls_in([*lines, *logs.codex_turn(1, 5, 0, 0, 9, start=200)])
    assert (call.run, call.conversation, call.response.usage.input_tokens) == ("thread-2", "thread-1", 5)


def test_headless_sums_of_codex_and_gemini_are_totals():
    turn = {"type": "turn.completed", "usage": logs.codex_usage(*SUMS)}
    stats = {"models": {"gemini-2.5-flash": {"input_tokens": 90, "input": 90, "output_tokens": 5, "total_tokens": 99}}}
    [by_codex] = calls_in([{"type": "thread.started", "thread_id": "t"}, turn, turn])
    [by_gemini] = calls_in([{"type": "result", "stats": stats}])
    assert [(call.requests, call.response.usage.output_tokens) for call in (by_codex, by_gemini)] == [
        (None, 730),
        (None, 9),
    ]


def test_a_long_transcripts_calls_share_their_history():
    lines = [line | {"timestamp": None} for number in range(1, 1001) for line in logs.claude_code(number, *CALLS[0])]
    *_, before, last = calls_in(lines)
    assert last.history.earlier.earlier is before.history
    assert len(last.whole_body()["messages"]) == 1999


def test_a_resumed_codex_threads_output_completes_its_total(take):  # noqa: F811
    start = {"type": "thread.started", "thread_id": "01a2c419-1fbc-73a1-8d61-1f2220868e7a"}
    for usage in (CALLS[0], SUMS):
        take([start, {"type": "turn.completed", "usage": logs.codex_usage(*usage)}], fill={"model": MODEL})
    assert stored("requests, cost_usd") == [(None, approx(USD))]


def test_importing_a_folder_of_transcripts_prints_a_few_lines_with_the_cost_notes(tmp_path, capsys):
    for number in range(1, 30):
        line = logs.claude_answer(number, 3, 0, 0, 2, stop=None, text="The total is right. " * 20)
        (tmp_path / f"chat-{number}.jsonl").write_text(jsonl([line]))
    (tmp_path / "notes.json").write_text('{"a": 1}')
    (tmp_path / "odd.jsonl").write_text(json.dumps(completion() | {"service_tier": "turbo"}))
    with pytest.raises(SystemExit, match="0"):
        main(["usage", "import", str(tmp_path)])
    out, err = capsys.readouterr()
    said = " ".join(err.split())
    assert out.startswith("Added 30 rows.")
    assert said.count("placeholder") == said.count("turbo") == said.count("passed over 1 file") == 1
    assert len(said) < 700
