import base64
import json
import random

import pytest

import promptgauge as pg
from promptgauge.core.examples import examples
from promptgauge.diagnosis import (
    BASELINES,
    explain_gap,
    explain_rejection,
    find_savings,
    has_document,
    may_explain,
    models_that_fit,
    rate_limits_from,
)
from promptgauge.diagnosis.cache_use import caching_offer, mark_warnings, marked_prefixes
from promptgauge.vocab import load_vocabulary
from tests.fitting import conversations as c

DOCUMENT = c.prose(random.Random(0), 300)
SUMMARY = [c.User(f"Summarise this:\n\n{DOCUMENT}")]
ROWS = [{"id": n, "name": f"ship {n}"} for n in range(40)]
BLOB = base64.b64encode(random.Random(0).randbytes(900)).decode()


def asking(*texts):
    return {"model": "gpt-4o", "messages": [{"role": "user", "content": text} for text in texts]}


def savings(request, **options):
    return {finding.kind: finding.saved for finding in reversed(find_savings(pg.count(request, **options)))}


@pytest.mark.parametrize("baseline", BASELINES)
def test_the_steps_lead_from_the_naive_count_to_the_providers(baseline):
    breakdown = pg.count(c.anthropic(c.SYSTEM, SUMMARY))
    rejection = pg.read_rejection(f"prompt is too long: {breakdown.total + 40} tokens > 4000 maximum")
    gap = explain_gap(breakdown, rejection, baseline)
    steps = {step.label: step.tokens for step in gap.steps}
    spec = BASELINES[baseline]
    assert gap.naive == (load_vocabulary(spec).count(DOCUMENT) if spec else round(len(DOCUMENT) / 4))
    assert gap.naive + steps["Different tokenizer"] == breakdown.components["passages"]
    assert steps["Tools"] + steps["Hidden tool preamble"] == breakdown.components["tools"]
    assert (steps["Unexplained"], steps["Output reserve"], gap.total) == (40, 200, breakdown.total + 240)


def test_the_sentence_names_the_main_cause():
    long_chat = pg.count(asking(f"<document>{DOCUMENT[:400]}</document>", *[DOCUMENT[:900]] * 5, "And now?"))
    assert "the conversation" in explain_gap(long_chat).sentence
    assert "tokenizer" in explain_gap(pg.count(examples()["contract"].request)).sentence
    tipped = pg.count(c.chat(c.SYSTEM, SUMMARY), limit=8000, max_output=7000)
    assert "reserved for the answer" in explain_gap(tipped).sentence
    assert "Even that" not in explain_gap(tipped).sentence
    assert "Even that count is over" in explain_gap(pg.count(examples()["contract"].request, limit=2000)).sentence


@pytest.mark.parametrize(("limit", "is_offered"), [(8192, True), (2000, False), (200_000, False)])
def test_a_naive_count_is_offered_for_an_error_only_if_it_would_have_passed(limit, is_offered):
    rejection = pg.read_rejection(f"prompt is too long: {max(limit + 55, 8247)} tokens > {limit} maximum")
    breakdown = pg.count(examples()["contract"].request, limit=limit)
    assert may_explain(breakdown, rejection) == is_offered
    assert explain_gap(breakdown, rejection).sentence.startswith("If you counted")


def test_a_naive_count_is_explained_only_where_there_is_a_document():
    assert has_document(pg.count(asking(DOCUMENT))) and not has_document(pg.count(asking("Hello.", "And now?")))


@pytest.mark.parametrize(
    ("requested", "limit", "expected"),
    [(0, 3000, 3000), (200, 3000, 2800), (None, 3000, 2800), (200, 90_000, None)],
    ids=["input alone", "with the reserve", "not said", "waiting cures it"],
)
def test_a_request_above_a_rate_limit_is_fitted_to_it(requested, limit, expected):
    breakdown = pg.count(c.chat(c.SYSTEM, SUMMARY))
    figure = "" if requested is None else f", Requested {breakdown.total + requested}"
    rejection = pg.read_rejection(f"Request too large on tokens per min (TPM): Limit {limit}{figure}.")
    assert rate_limits_from(rejection, breakdown).get("input_limit") == expected


def claude(system, mark=None):
    block = {"type": "text", "text": system, **({"cache_control": mark} if mark else {})}
    return {"model": "claude-sonnet-4-5", "system": [block], "messages": [{"role": "user", "content": "Why?"}]}


def test_a_mark_below_the_models_minimum_gets_a_warning():
    short, long = (pg.count(claude(system, {"type": "ephemeral", "ttl": "1h"})) for system in (c.SYSTEM, DOCUMENT))
    [mark], [warning] = marked_prefixes(long), mark_warnings(short)
    assert (mark.path, mark.lifetime) == ("system[0].cache_control", 3600) and 0 < long.total - mark.tokens < 15
    assert "system[0].cache_control does nothing" in warning and "1,024" in warning and not mark_warnings(long)


def test_caching_is_offered_where_it_would_save_money():
    unmarked = pg.count(claude(DOCUMENT))
    offer = caching_offer(unmarked)
    assert offer.saved_usd == pytest.approx(0.9 * unmarked.cost_usd, rel=0.01) and "system[0]" in offer.advice
    assert caching_offer(pg.count(claude(DOCUMENT, {"type": "ephemeral"}))) is None
    assert caching_offer(pg.count(claude(c.SYSTEM))) is None
    assert "caches by itself" in caching_offer(pg.count(asking(DOCUMENT))).advice


def test_a_rate_limits_figure_is_not_taken_for_the_input():
    breakdown = pg.count(asking(DOCUMENT))
    rejection = pg.read_rejection("Request too large on tokens per min (TPM): Limit 3000, Requested 9000.")
    assert explain_gap(breakdown, rejection).total == breakdown.total
    assert "A larger model is no cure" in explain_rejection(rejection, breakdown).cure


def test_the_providers_figures_stand_beside_ours():
    breakdown = pg.count(asking(DOCUMENT))
    explanation = explain_rejection(pg.read_rejection("prompt is too long: 9000 tokens > 8192 maximum"), breakdown)
    assert explanation.figures == [("Input tokens", 9000, breakdown.total), ("Limit", 8192, 128_000)]
    assert "Check that this is the request" in explanation.note


@pytest.mark.parametrize(
    ("kind", "wasteful", "lean"),
    [
        ("repeat", [DOCUMENT, "Again:", DOCUMENT], [DOCUMENT, "Again:", ""]),
        (
            "repeat",
            ["".join(f"<doc id={n}>{DOCUMENT[:300]}</doc>" for n in (1, 2))],
            [f"<doc id=1>{DOCUMENT[:300]}</doc>"],
        ),
        ("dense", [f"Decode: {BLOB} please"], ["Decode:  please"]),
        (
            "indented_json",
            [f"Rows:\n{json.dumps(ROWS, indent=2)}\nSum."],
            [f"Rows:\n{json.dumps(ROWS, separators=(',', ':'))}\nSum."],
        ),
    ],
    ids=["message", "passage", "base64", "json"],
)
def test_a_saving_is_the_difference_between_two_counts(kind, wasteful, lean):
    assert savings(asking(*wasteful)) == {kind: pg.count(asking(*wasteful)).total - pg.count(asking(*lean)).total}


@pytest.mark.parametrize("format_name", c.WRITERS)
def test_findings_are_ranked_by_tokens_saved(format_name):
    entries = [c.User(f"Decode {BLOB}"), c.Reply(calls=[("a", "read", {}, DOCUMENT)])]
    findings = find_savings(pg.count(c.WRITERS[format_name](c.SYSTEM, entries), c.MODELS[format_name]))
    assert [finding.kind for finding in findings[:2]] == ["tool_result", "dense"]


def test_the_only_tool_takes_the_preamble_with_it():
    request = c.anthropic(c.SYSTEM, SUMMARY)
    request["tools"].pop()
    assert savings(request)["tool_schema"] == pg.count(request).total - pg.count({**request, "tools": []}).total > 400


@pytest.mark.parametrize(("model", "saved"), [("gpt-4o", 765 - 85), ("claude-sonnet-4-5", 37 * 37 - 28 * 28)])
def test_an_image_can_be_sent_at_less_detail(model, saved):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{c.png(1024, 1024)}", "detail": "high"}}
    assert savings(asking([image]), model=model) == {"image": saved}


def test_a_reserve_that_takes_the_room_is_found():
    over = pg.count(asking(DOCUMENT), limit=8000, max_output=7000)
    assert savings(asking(DOCUMENT), limit=8000, max_output=7000) == {"max_output": over.high - 1000}
    assert savings(asking(DOCUMENT), max_output=7000) == {}


def test_other_models_are_offered_only_where_the_request_fits_cheapest_first():
    others = models_that_fit(pg.count(asking("word " * 300_000)))
    assert {other.verdict for other in others} == {"fits"} and "gpt-5.4" in [other.model for other in others]
    assert [other.cost_usd for other in others] == sorted(other.cost_usd for other in others)
    assert not {"claude-haiku-4-5", "gpt-5.4-mini"} & {other.model for other in others}
