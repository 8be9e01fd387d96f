from datetime import UTC, datetime

from promptgauge.core.request import Text, walk
from tests.support.logs import read_exchanges
from tests.support.transcripts import CLAUDE_CODE, CODEX, answer, at, codex, jsonl, line, said, token_count, user


def texts(exchange):
    blocks = [block for message in exchange.request.messages for block in walk(message.blocks)]
    return [block.text for block in blocks if isinstance(block, Text)]


def test_an_answer_on_several_lines_is_one_call_and_parallel_results_all_follow_it():
    first, second = read_exchanges(jsonl(CLAUDE_CODE)).exchanges
    assert (first.response.usage.input_tokens, first.response.usage.output_tokens) == (20_003, 80)
    assert texts(second) == ["Compare a and b.", "I will read both.", "alpha", "beta"]
    assert [message.role for message in second.request.messages] == ["user", "assistant", "user"]
    assert (second.run, second.time) == ("chat-1", datetime(2026, 9, 1, 12, 0, 6, tzinfo=UTC))
    assert first.request.messages[0] is second.request.messages[0]


def test_going_back_leaves_the_abandoned_branch_out_of_the_history():
    lines = [user(1, None, "A"), answer(2, 1, 1, "a"), user(3, 2, "B"), answer(4, 3, 2, "b")]
    lines += [user(5, 2, "C"), answer(6, 5, 3, "c")]
    assert [texts(call) for call in read_exchanges(lines).exchanges] == [["A"], ["A", "a", "B"], ["A", "a", "C"]]


def test_a_compaction_replaces_the_history_and_marks_the_next_call_alone():
    lines = [user(1, None, "A"), answer(2, 1, 1, "a"), line("system", 3, None, subtype="compact_boundary")]
    lines += [user(4, 3, "Summary", isCompactSummary=True), answer(5, 4, 2, "b"), user(6, 5, "B"), answer(7, 6, 3, "c")]
    calls = read_exchanges(lines).exchanges
    assert [call.follows_compaction for call in calls] == [False, True, False]
    assert texts(calls[1]) == ["Summary"]


def test_a_folder_counts_a_resumed_conversations_calls_once_and_gives_sub_agents_their_own_runs(tmp_path):
    aside = {"isSidechain": True, "agentId": "a1"}
    (tmp_path / "chat-1" / "subagents").mkdir(parents=True)
    (tmp_path / "chat-1.jsonl").write_text(jsonl(CLAUDE_CODE))
    (tmp_path / "chat-1/subagents/agent-a1.jsonl").write_text(
        jsonl([user(20, None, "Search.", **aside), answer(21, 20, 20, "Found.", **aside)])
    )
    (tmp_path / "chat-2.jsonl").write_text(jsonl([*CLAUDE_CODE, user(30, 7, "More."), answer(31, 30, 30, "Yes.")]))
    log = read_exchanges(tmp_path)
    assert [call.run for call in log.exchanges] == ["chat-1", "chat-1", "chat-1/agent-a1", "chat-1"]
    assert log.problems == []
    assert len(read_exchanges(tmp_path / "chat-1.jsonl").exchanges) == 3


def test_sub_agents_within_the_file_are_told_apart_by_their_first_line():
    aside = {"isSidechain": True}
    lines = [user(1, None, "X", **aside), user(2, None, "Y", **aside)]
    lines += [answer(3, 1, 1, "x", **aside), answer(4, 2, 2, "y", **aside)]
    assert [(call.run, texts(call)) for call in read_exchanges(lines).exchanges] == [
        ("chat-1/agent-line-1", ["X"]),
        ("chat-1/agent-line-2", ["Y"]),
    ]


def test_a_broken_line_is_named_and_the_history_goes_on_across_it():
    lines = jsonl([user(1, None, "A"), answer(2, 1, 1, "a"), user(3, 2, "B"), answer(4, 3, 2, "b")]).splitlines()
    lines[2] = lines[2][:40]
    log = read_exchanges("\n".join(lines))
    assert [problem[:31] for problem in log.problems] == ["Line 3: This is not valid JSON:"]
    assert texts(log.exchanges[1]) == ["A", "a"]


def test_codex_counts_each_call_once_with_the_items_before_its_answer():
    first, second = read_exchanges(CODEX).exchanges
    assert [call.response.usage.input_tokens for call in (first, second)] == [4000, 5000]
    assert (first.model, first.run, first.response.usage.cache_read_tokens) == ("gpt-5.2-codex", "thread-1", 2000)
    assert texts(first) == ["You write code.", "List the files."]
    assert texts(second) == ["You write code.", "List the files.", "a b"]


def test_codex_versions_that_write_usage_before_the_answer():
    lines = [CODEX[2], said(1, "user", "A"), token_count(3, 100, 100), said(3, "assistant", "a")]
    lines += [said(9, "user", "B"), token_count(12, 200, 300), said(12, "assistant", "b")]
    assert [texts(call) for call in read_exchanges(lines).exchanges] == [["A"], ["A", "a", "B"]]


def test_a_codex_fork_does_not_bill_the_calls_that_it_copied():
    copied = [record | {"timestamp": at(100.01)} for record in CODEX]
    own = [said(100.02, "user", "Go on."), said(104, "assistant", "Done."), token_count(104, 6000, 15_000)]
    [call] = read_exchanges(
        [codex(100, "session_meta", id="thread-2", forked_from_id="thread-1"), *copied, *own]
    ).exchanges
    assert (call.run, call.response.usage.input_tokens) == ("thread-2", 6000)
    assert texts(call) == ["List the files.", "a b", "There are two.", "Go on."]


def test_a_codex_compaction_replaces_the_history():
    kept = [said(0, "user", "Summary")["payload"]]
    later = [codex(20, "compacted", replacement_history=kept), said(25, "assistant", "b"), token_count(25, 900, 9900)]
    last = read_exchanges([*CODEX, *later]).exchanges[-1]
    assert (last.follows_compaction, texts(last)) == (True, ["You write code.", "Summary"])


def test_a_new_kind_of_line_that_has_usage_is_a_call():
    lines = [line | {"type": "Reply"} if line["type"] == "assistant" else line for line in CLAUDE_CODE]
    assert [texts(call) for call in read_exchanges(lines).exchanges] == [
        texts(call) for call in read_exchanges(CLAUDE_CODE).exchanges
    ]
