import copy
import json

import pytest

import promptgauge as pg
from promptgauge.apis import anthropic, gemini, openai_responses, write_request
from promptgauge.cli.main import main
from promptgauge.inputs import read_request
from promptgauge.planning import TEMPLATES, read_sample
from promptgauge.planning.report import as_html, reports
from tests.support import agents, transcripts
from tests.support.chats import call, reply, result, system, user

CLAUDE = "claude-sonnet-4-5"


def the(count):
    return " ".join(["the"] * count)


def chat(turns, instructions=1500, **more):
    """The request of a chat's last turn, with questions of 100 tokens and answers of 200."""
    history = [user(the(100)), reply(the(200))] * (turns - 1)
    return {"messages": [system(the(instructions)), *history, user(the(100))], **more}


def one(sample, model="large", **settings):
    (row,) = pg.plan(sample, model, **settings)
    return row


def words_of(plan):
    return " ".join(str(each) for part in reports(plan) for each in (part.headline, *part.details, *part.notices))


def test_each_turn_is_counted_as_the_request_that_it_would_be():
    sample = chat(2)
    before = copy.deepcopy(sample)
    row = one(sample, turns=5, per_month=2000, users=100, price=1, cache=False)
    tokens = sum(pg.count(chat(turns), "large").total for turns in range(2, 7))
    cost = (tokens * 2 + 1000 * 10) / 1e6
    assert (row.input_tokens, row.output_tokens, row.calls, row.limit_turn) == (tokens, 1000, 5, None)
    assert (row.per_conversation_usd, row.per_month_usd) == pytest.approx((cost, cost * 2000))
    assert (row.per_user_usd, row.margin_usd, row.margin) == pytest.approx((cost * 20, 1 - cost * 20, 1 - cost * 20))
    assert row.low_usd <= row.per_month_usd <= row.high_usd
    assert row.cached_per_month_usd < row.uncached_per_month_usd == row.per_month_usd
    assert sample == before


def test_marks_are_priced_as_in_a_run_of_the_same_requests():
    (run,) = pg.read_runs([{"request": chat(turns, model=CLAUDE)} for turns in range(2, 8)])
    replayed = [float(each.cost.usd - each.cost.output_usd) for each in run.replays.well_cached.calls]
    assert one(chat(2), CLAUDE, turns=6).costs.input_by_call == pytest.approx(replayed)


def test_a_pause_chooses_the_caches_lifetime_or_no_cache():
    soon, later, never = (one(chat(2), CLAUDE, pause=seconds) for seconds in (60, 900, 7200))
    assert [row.costs.lifetime for row in (soon, later, never)] == [300, 3600, None]
    assert soon.per_month_usd < later.per_month_usd < never.per_month_usd == never.uncached_per_month_usd


def test_the_range_allows_for_a_warm_cache_and_for_one_that_never_hits():
    single = one(chat(1, 5000), CLAUDE, turns=1, answer_words=1)
    assert single.low_usd < single.per_month_usd / 5
    unpromised = one(chat(2))
    assert unpromised.high_usd >= unpromised.uncached_per_month_usd > 1.5 * unpromised.per_month_usd


def test_reasoning_is_that_of_a_quote_unless_it_is_given():
    typical, none = (one(chat(2), "gpt-5", turns=3, reasoning_tokens=given) for given in (None, 0))
    assert (typical.output_tokens, none.output_tokens) == (2400, 600)
    assert typical.low_usd < none.per_month_usd < typical.per_month_usd < typical.high_usd


def test_from_the_limit_on_requests_are_trimmed_and_lose_their_cache():
    sample = chat(2, max_tokens=300)
    over = next(turn for turn in range(1, 9) if pg.count(chat(turn + 1, max_tokens=300), "small").verdict == "over")
    small, large = pg.plan(sample, ["small", "large"], turns=30)
    assert (small.limit_turn, large.limit_turn) == (over, None)
    assert one(sample, "small", turns=over - 1).limit_turn is None
    assert small.costs.by_turn[: over - 1] == large.costs.by_turn[: over - 1]
    assert max(small.conversation.uncached.input_by_call) <= 2700 * 2 / 1e6
    # Every turn has the same text, but a trimmed request must not pass for one that was cached before.
    trimmed = small.costs.input_by_call[over - 1]
    assert trimmed > (1500 * 0.5 + 400 * 2) / 1e6


def test_a_model_with_no_price_or_no_room_has_no_figures_and_the_others_do():
    plan = pg.plan(chat(2, 4000), ["unpriced", "small", "large"], users=10, price=5)
    unpriced, small, large = plan
    for row in (unpriced, small):
        assert {value for name, value in row.to_dict().items() if name.endswith("_usd")} == {None}
    assert (small.limit_turn, unpriced.input_tokens) == (1, large.input_tokens)
    assert "No price is known for unpriced" in words_of(plan)
    assert "small cannot hold this conversation" in words_of(plan)
    assert "$0.00</td>" not in as_html(plan)


def test_content_that_cannot_be_counted_leaves_the_range_open():
    plan = pg.plan({"input": "What is new?", "tools": [{"type": "web_search"}]}, "gpt-5.4")
    assert plan[0].high_usd is None
    assert "costs at least" in words_of(plan)


@pytest.mark.parametrize("name", [anthropic.NAME, gemini.NAME, openai_responses.NAME])
@pytest.mark.parametrize("template", TEMPLATES)
def test_a_sample_in_any_format_gives_the_same_plan(template, name):
    body = write_request(read_request(TEMPLATES[template].body()), name, CLAUDE)
    ours, theirs = (one(sample, CLAUDE, turns=3, answer_words=40) for sample in (template, body))
    assert theirs.calls == ours.calls
    assert theirs.per_month_usd == pytest.approx(ours.per_month_usd, rel=0.02)


@pytest.mark.parametrize(
    "sample",
    [
        b"Where is my order?",
        [{"role": "user", "content": "Where is my order?"}],
        {"input": "Where is my order?"},
        {"contents": "Where is my order?"},
        {
            "modelId": "amazon.nova-lite-v1:0",
            "messages": [{"role": "user", "content": [{"text": "Where is my order?"}]}],
        },
    ],
)
def test_a_lone_question_is_given_an_answer(sample):
    plan = pg.plan(sample, "large", turns=2)
    assert 500 < plan[0].output_tokens < 650
    assert 250 < plan[0].input_tokens < 400
    assert "250 words of English, as the sample has none" in words_of(plan)


def test_a_new_question_is_taken_to_need_the_tool_calls_that_the_last_did():
    messages = [user("Weather?"), call("Oslo"), result(the(500)), reply("Cold."), user("And tomorrow?")]
    row = one(messages, turns=3)
    assert row.calls == 6
    assert row.input_tokens > 500 * (1 + 2 + 2 + 3 + 3 + 4)


def test_passages_that_go_leave_the_history_before_them_cached():
    kept, dropped = (one("retrieval", CLAUDE, turns=20, keep_passages=keep) for keep in (True, False))
    assert dropped.input_tokens < kept.input_tokens / 3
    assert dropped.per_month_usd < 0.7 * dropped.uncached_per_month_usd


def test_a_recorded_run_is_the_first_turn_call_by_call():
    log = agents.log([agents.loop(steps) for steps in range(4)])
    (run,) = pg.read_runs(log)
    first = one(log, run.calls[0].model, turns=1)
    assert (first.calls, first.input_tokens) == (4, sum(each.tokens for each in run.calls))
    assert one(run, turns=3).calls == 12


def test_a_run_of_separate_calls_keeps_no_history():
    log = [{"request": {"model": "gpt-4o", "messages": [system(the(50)), user(text)]}} for text in ("One?", "Two?")]
    assert one(log, turns=20).input_tokens == pytest.approx(20 * one(log, turns=1).input_tokens, rel=0.05)


def test_what_a_transcript_does_not_show_is_in_every_call():
    lines = [
        transcripts.user(1, None, "Hello"),
        transcripts.answer(2, 1, 1, "Hi."),
    ]
    assert one(transcripts.jsonl(lines), CLAUDE, turns=3).input_tokens == pytest.approx(60_000, rel=0.01)


@pytest.mark.parametrize(
    ("model", "settings", "assumption"),
    [
        ("large", {"turns": 40, "cache": False}, "The number of turns"),
        (CLAUDE, {"turns": 40}, "Caching"),
        ("gpt-5", {"turns": 1}, "Reasoning"),
        ("large", {"turns": 1, "answer_words": 2000}, "The length of the answers"),
    ],
)
def test_the_assumption_that_matters_most(model, settings, assumption):
    assert f"{assumption} matters most" in words_of(pg.plan(chat(2), model, **settings))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"turns": 0}, "turns should be a whole number from 1 to 1,000"),
        ({"pause": float("nan")}, "pause should be a number"),
        ({"price": 5}, "needs the number of users"),
        ({"turns": 600}, "Plan at most 500 turns"),
        ({"models": "text-embedding-3-small"}, "not a chat model"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(pg.InputError, match=cause):
        pg.plan("agent", **settings)


def test_a_sample_needs_a_question():
    with pytest.raises(pg.InputError, match="no question"):
        read_sample({"messages": [system("Be brief.")]})


def test_the_command(capsys, tmp_path):
    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["plan", *map(str, arguments)])
        return ended.value.code or 0, *capsys.readouterr()

    (file := tmp_path / "request.json").write_text(json.dumps(chat(2, model="large")))
    status, out, _ = command(file, "--turns", 4, "--per-month", 500, "--no-cache", "--json")
    assert (status, json.loads(out)) == (0, [one(chat(2), turns=4, per_month=500, cache=False).to_dict()])
    status, out, _ = command("chat", "-m", "small", "--turns", 20, "--html", tmp_path / "plan.html")
    assert (status, "The limit is reached at turn" in out) == (0, True)
    assert out.splitlines()[0] in (tmp_path / "plan.html").read_text()
    assert command(file, "--html", file)[0] == 2
    assert "neither a file nor a template" in command("chta")[2]


@pytest.mark.parametrize(
    "sample",
    [
        {"input": "Hi", "instructions": "Be brief.", "tools": [{"type": "tool_search"}]},
        {
            "messages": [{"role": "user", "content": [{"text": "Hi"}]}],
            "additionalModelRequestFields": {"thinking": {"type": "enabled", "budget_tokens": 1024}},
        },
        {"messages": [{"role": "user", "content": "Hi"}], "options": {"num_ctx": 4096}},
    ],
)
def test_the_first_call_is_the_sample_as_it_stands(sample):
    assert one(sample, CLAUDE, turns=1).input_tokens == pg.count(sample, CLAUDE).total
    assert one(sample, CLAUDE, turns=2).input_tokens > 2 * pg.count(sample, CLAUDE).total + 250
