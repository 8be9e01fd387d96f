import json
from datetime import date, timedelta, timezone

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.catalog import resolve
from promptgauge.runs import batches, reading, reports, summarise
from promptgauge.runs.example import example_log
from promptgauge.runs.waste import ReplayOptions
from tests.cli.conftest import run  # noqa: F401
from tests.support import transcripts
from tests.support.agents import MARK, log, loop, step, tool, words
from tests.support.transcripts import jsonl

READ, WRITE = 0.3e-6, 3.75e-6


def transcript(session, usages, *, project="shop", start=0, hour=12, **more):
    """A conversation whose calls each read and write so much, at so many seconds."""
    more |= {"sessionId": session, "cwd": f"/home/dana/{project}"}
    lines = [transcripts.user(start + 1, None, f"Work on {session}.", **more)]
    for number, (second, read, written) in enumerate(usages):
        at = start + 2 * number
        answer = transcripts.answer(at + 2, at + 1, at, f"Answer {number}", **more)
        answer["message"]["usage"] |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        lines[-1]["timestamp"] = answer["timestamp"] = transcripts.at(second).replace("T12", f"T{hour}")
        lines += [answer, transcripts.user(at + 3, at + 2, "More", **more)]
    return lines


@pytest.fixture
def folder(tmp_path):
    paused = transcript("first", [(0, 0, 20_000), (10, 20_000, 500), (900, 0, 21_000)])
    files = {
        "first": paused,
        "first/subagents/agent-1": transcript("first", [(20, 0, 90_000)], start=100, isSidechain=True, agentId="1"),
        "resumed": paused + transcript("resumed", [(950, 21_000, 100)], start=200),
        "other": transcript("other", [(0, 0, 60_000)], project="blog", start=300, hour=23),
    }
    for name, lines in files.items():
        (file := tmp_path / f"{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(jsonl(lines))
    return tmp_path


def test_a_conversation_includes_its_sub_agents_and_no_call_twice(folder):
    first, other, resumed = summarise(folder).by("conversation")
    assert (first["title"], first["project"], first["calls"], first["runs"]) == ("Work on first.", "shop", 4, 2)
    assert (other["project"], resumed["calls"]) == ("blog", 1)
    assert first["cost_usd"] == approx(131_500 * WRITE + 20_000 * READ + 4 * (3 * 3e-6 + 50 * 15e-6))
    assert first["cache_miss_cost_usd"] == approx(20_500 * (WRITE - READ))


def test_projects_are_told_apart_by_their_folders_and_include_their_worktrees():
    folders = ["a/api", "b/api", "b/api/.claude/worktrees/fix", "x/src/web", "y/src/web"]
    folders += ["shop", ".codex/worktrees/1f2e/shop"]
    files = {
        f"{at}.jsonl": jsonl(transcript(f"chat-{at}", [(0, 0, 100)], project=folder, start=10 * at)).encode()
        for at, folder in enumerate(folders)
    }
    calls = {row["project"]: row["calls"] for row in summarise(files).by("project")}
    assert calls == {"a/api": 1, "b/api": 2, "x/src/web": 1, "y/src/web": 1, "shop": 2}


CLEAR = "<command-name>/clear</command-name>\n<command-message>clear</command-message>\n<command-args></command-args>"
REVIEW = "<command-message>review</command-message><command-name>/review</command-name><command-args>12</command-args>"


@pytest.mark.parametrize(
    ("texts", "title"),
    [
        ([CLEAR, "<local-command-stdout></local-command-stdout>", "Fix it"], "Fix it"),
        ([CLEAR, REVIEW], "/review 12"),
        (["<div> is not centred"], "<div> is not centred"),
        (["<system-reminder>Be brief.</system-reminder>\n<a>b</a> Fix it"], "Fix it"),
        (["<image name=[Image #1]>", "</image>", "Fix it"], "Fix it"),
    ],
)
def test_the_title_is_what_the_user_typed_first(texts, title):
    lines = [transcripts.user(at + 1, at or None, text) for at, text in enumerate(texts)]
    lines += [transcripts.answer(8, len(texts), 1, "Done"), transcripts.user(9, 8, "Thanks")]
    assert summarise(jsonl(lines)).by("conversation")[0]["title"] == title


def test_days_are_the_users(folder):
    rows = summarise(folder, zone=timezone(timedelta(hours=2))).by("day")
    assert [(row["day"], row["calls"]) for row in rows] == [(date(2026, 9, 1), 5), (date(2026, 9, 2), 1)]


def test_batches_and_workers_give_what_reading_everything_does_and_the_spend_needs_no_count(folder, monkeypatch):
    calls = [call for each in pg.read_runs(folder) for call in each.calls]
    whole = summarise(folder)
    assert len(whole.batches) == 3
    assert whole.total == approx(
        {
            "calls": len(calls),
            "cost_usd": sum(call.cost_usd for call in calls),
            "cache_miss_cost_usd": sum(call.miss.cost_usd for call in calls if call.miss),
        }
    )
    assert whole.open("resumed").calls[0].counted_tokens
    monkeypatch.setattr(batches, "_WORTH_WORKERS", 0)
    options = ReplayOptions(models=[resolve("claude-sonnet-4-6")])
    assert summarise(folder, workers=2, options=options).waste == whole.waste
    monkeypatch.setattr(reading, "read_requests", None)
    assert summarise(folder, only_costs=True).by("conversation") == whole.by("conversation")


def test_a_conversation_that_goes_on_in_another_log_is_one_and_a_wrong_file_is_named():
    exchanges = log([loop(steps) for steps in range(4)])
    files = {"a.jsonl": jsonl(exchanges[:2]), "b.jsonl": jsonl(exchanges[2:]), "photo.png": "\x89PNG\0\0"}
    summary = summarise({name: text.encode("latin-1") for name, text in files.items()})
    assert [row["calls"] for row in summary.by("conversation")] == [4]
    assert summary.problems == ["photo.png is not a log or a transcript, and was left out."]


def test_misses_are_unknown_where_the_log_has_no_requests():
    rows = [{"run": name, "model": "gpt-4o", "input_tokens": 9000, "output_tokens": 5} for name in "ab"]
    summary = summarise(rows)
    assert summary.total["cache_miss_cost_usd"] is None
    assert reports.headline(summary) == "2 calls in 2 conversations cost $0.05."
    assert reports.waste_report(summary) is reports.changes_report(summary) is None


def test_no_dollar_is_under_two_headings():
    """One result is oversized, read twice and sent again after a miss, behind a start that is missed too."""
    tools, requests = [tool("read"), tool("mcp__jira__file")], []
    for reads in range(4):
        request = loop(mark={}, tools=tools) | MARK
        request["messages"] += [each for n in range(reads) for each in step(n, 9000 if n < 2 else 10, f"{n // 2}.py")]
        requests.append(request)
    exchanges = log(requests, run="a")
    exchanges[-1]["time"] = "2026-09-01T10:00:00Z"
    summary = summarise(exchanges + log([loop(model="gpt-4o-mini", tools=[], system="Hi.")], run="b"))
    waste = {(heading, name): usd for heading, name, usd in summary.waste}
    opened = summary.open("a")
    size = max(part.tokens for part in opened.parts)
    [unused] = opened.unused_tools

    assert waste["Cache misses", "Expired"] == approx(opened.calls[2].tokens * (WRITE - READ), rel=0.001)
    assert waste["Repeated reads", "read"] == approx(size * (WRITE + READ), rel=0.001)
    assert waste["Oversized results", "read"] == approx((size - 5000) * (WRITE + 2 * READ), rel=0.01)
    assert waste["Unused tools", "jira"] == approx(unused.tokens * (WRITE + 3 * READ), rel=0.001)
    # With the rest of the first result, the headings hold all the input but the short messages.
    paid = sum(float(call.cost.usd - call.cost.output_usd) for call in opened.calls)
    assert 0.97 * paid < sum(waste.values()) + 5000 * (WRITE + 2 * READ) <= paid


def test_a_tool_that_any_run_calls_is_not_unused():
    summary = summarise(example_log())
    assert {name for heading, name, _ in summary.waste if heading == "Unused tools"} == {"tracker", "browser"}
    assert any(change.advice.startswith("Drop the servers tracker and browser,") for change in summary.changes)


@pytest.mark.parametrize(("opening", "can_edit"), [("You review code.", True), ("You are Claude Code, a CLI.", False)])
def test_the_changes_are_those_that_this_user_can_make(opening, can_edit):
    tools = [tool("read"), tool("write"), tool("mcp__jira__file")]
    requests = [loop(steps, mark={}, system=f"{opening} {words(1500)}", tools=tools) for steps in range(4)]
    summary = summarise(log(requests, run="a") + log(requests, run="b"))
    advice = " ".join(change.advice for change in summary.changes)
    [finding] = [each for each in summary.open("a").findings if "mcp__jira__file" in each]
    unused = {each.name for each in summary.waste if each.heading == "Unused tools"}
    assert ("write" in finding, unused > {"jira"}) == (can_edit, can_edit)
    assert "Drop the server jira" in advice
    assert ("marks" in advice, "Remove the tool write" in advice) == (can_edit, can_edit)


def test_the_cost_on_another_model_says_what_it_rests_on(folder):
    models = [resolve(name) for name in ("claude-haiku-4-5", "gpt-5.4", "gpt-4-32k")]
    haiku, gpt, small = reports.models_report(summarise(folder, options=ReplayOptions(models=models))).details
    assert haiku.startswith("On claude-haiku-4-5 they would cost about $") and haiku.endswith(" less.")
    assert "at best" in gpt and "limit" not in gpt
    assert small.endswith("2 calls would be over its usual limit.")


def test_the_command(run, folder):  # noqa: F811
    status, out, _ = run("run", str(folder), "-m", "claude-sonnet-4-5")
    assert status == 0 and out.startswith("6 calls in 3 conversations cost $0.74. Cache misses cost $0.07, 10% of it.")
    assert all(text in out for text in ("Work on first.", "Fixed start", "would cost the same", "What to change"))
    assert "1. Cut 1,000 tokens from the fixed start" in out and "marks" not in out
    rows = json.loads(run("run", str(folder), "--by", "project", "--json")[1])
    assert [(row["project"], row["calls"]) for row in rows] == [("shop", 5), ("blog", 1)]
    assert "2026-09-01" in run("run", str(folder), "--by", "day")[1]
    out = run("run", str(folder), "--conversation", "fi")[1]
    assert out.startswith("== first: Work on first., shop") and out.count("What if") == 1
    assert all(text in out for text in ("\nagent-1 ", "$0.50", "first: 3 calls cost"))
    for name in ("agent-1", "first/agent-1"):
        assert "first/agent-1: 1 call cost" in run("run", str(folder), "--conversation", name)[1]
    assert len(json.loads(run("run", str(folder), "--conversation", "fi", "--json")[1])) == 4
    assert "replays nothing" in run("run", str(folder), "--by", "day", "-m", "gpt-5")[2]
    assert len(json.loads(run("run", str(folder), "--json")[1])) == 6
    assert run("run", str(folder), "--conversation", "nobody")[0] == 2
