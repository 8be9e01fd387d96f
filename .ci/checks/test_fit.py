"""Real documents in many languages, each with a system prompt and a tool, cut to a Claude budget."""

import json
import lzma
import random
from dataclasses import replace
from statistics import mean

import pytest

import promptgauge as pg
from promptgauge.catalog import resolve

pytest.importorskip("ctok")

DOCUMENTS = 320
ANSWER = 1024
INSTRUCTION = "Summarise the following document in three sentences."
MODELS = {"claude-sonnet-4-5": "estimate:claude-3", "claude-opus-4-7": "estimate:claude-4.7"}
TOOL = {
    "name": "record_summary",
    "description": "Store a document's summary and its language.",
    "input_schema": {"type": "object", "properties": {"summary": {"type": "string"}, "language": {"type": "string"}}},
}


@pytest.fixture
def documents(shared):
    with lzma.open(shared / "recorded" / "documents.jsonl.xz", "rt") as file:
        rows = [row for row in map(json.loads, file) if len(row["text"]) >= 2500]
    rows = random.Random(0).sample(rows, DOCUMENTS)
    assert len({row["language"] for row in rows}) >= 200
    return rows


def cases(documents, model):
    """Each request, with a window that leaves room for between a third and nine tenths of its document."""
    chance = random.Random(1)
    for row in documents:
        request = {
            "model": model,
            "max_tokens": ANSWER,
            "system": "You summarise documents for a legal archive. Answer in English.",
            "tools": [TOOL],
            "messages": [{"role": "user", "content": f"{INSTRUCTION}\n\n{row['text']}"}],
        }
        whole = pg.count(request)
        yield request, ANSWER + whole.total - round(whole.components["passages"] * chance.uniform(0.1, 0.67))


@pytest.mark.parametrize("model", MODELS)
def test_none_exceeds_its_budget_and_they_use_97_percent_of_it(documents, model):
    used = []
    for request, limit in cases(documents, model):
        fitted = pg.fit(request, limit=limit)
        kept, recounted = fitted.request["messages"][0]["content"], pg.count(fitted.request)
        assert fitted.dropped and kept.startswith(INSTRUCTION)
        assert recounted.high <= fitted.available <= (limit - ANSWER) * 0.98
        used.append(recounted.total / fitted.available)
    print(f"{model}: {len(used)} documents use {mean(used):.1%} of what is available, at least {min(used):.1%}")
    assert mean(used) >= 0.97


@pytest.mark.parametrize("model", MODELS)
def test_fitted_by_estimate_at_most_1_percent_exceed_the_limit(documents, model):
    estimated = replace(resolve(model), vocabulary=MODELS[model])
    used = []
    for request, limit in cases(documents, model):
        fitted = pg.fit(request, estimated, limit=limit)
        assert not fitted.guaranteed
        used.append(pg.count(fitted.request).total / (limit - ANSWER))
    over = sum(share > 1 for share in used)
    print(f"{model}, estimated: {over} of {len(used)} exceed the limit; they use {mean(used):.1%} of the room")
    assert over <= len(used) * 0.01


def test_the_question_after_a_document_is_kept(shared):
    request = json.loads((shared / "cases" / "requests" / "question-after-document.json").read_text())
    fitted = pg.fit(request, limit=900)
    question = request["messages"][0]["content"].rpartition("\n\n")[2]
    assert fitted.guaranteed and fitted.dropped and fitted.request["messages"][0]["content"].endswith(question)


def test_a_runbook_with_a_code_block_is_one_passage_and_can_be_fitted(shared):
    request = json.loads((shared / "cases" / "requests" / "runbook-with-code.json").read_text())
    assert pg.count(request).components["passages"] == pytest.approx(2900, rel=0.05)
    assert [each.action for each in pg.fit(request, limit=900).dropped] == ["cut"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("system-context", ["Our firm acts for the customer", "flagged as a blocker."]),
        ("quoted-clause", ["The supplier may move any records", "or that of its agents."]),
        ("question-list", [f"{n}. State whether the contract covers topic number {n}," for n in range(1, 21)]),
        ("question-between", ["Which of these two versions favours the supplier?"]),
    ],
)
def test_the_users_own_words_stay(shared, name, words):
    fitted = pg.fit((shared / "cases" / "open" / "requests" / f"fit-{name}.json").read_text(), limit=1600)
    assert [each.action for each in fitted.dropped] == ["cut"] and fitted.breakdown.high > fitted.available * 0.95
    assert [text for text in words if text not in json.dumps(fitted.request)] == []
