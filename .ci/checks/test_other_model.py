"""`cost(as_model=...)` against the provider's counts of the same text on two models. Run with -s to see the figures."""

import json
import lzma

import pytest

import promptgauge as pg
from data import fit_conversions, fit_ratios
from promptgauge.recording.rows import request_columns
from promptgauge.vocab import conversion
from tests.support.usage_rows import log_of

pytest.importorskip("ctok")

OLD, NEW = "claude-opus-4-5", "claude-opus-4-7"
FOLDS = 4


def read(path):
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def samples(shared):
    documents = fit_conversions.document_samples(fit_ratios.read_documents(shared / "recorded/documents.jsonl.xz"))
    return documents, fit_conversions.prompt_samples(shared / "recorded/text.jsonl.xz")


def test_the_shipped_conversions_are_what_the_script_fits(samples):
    fitted = fit_conversions.fit([*samples[0], *samples[1]])["ratios"]
    assert fitted.keys() == conversion.shipped()["ratios"].keys()
    for group, ratios in conversion.shipped()["ratios"].items():
        assert fitted[group] == pytest.approx(ratios, abs=0.01)


@pytest.fixture(scope="module")
def counted(shared):
    """Each document with its logged columns. Only its language and kind are taken from one model for the other."""
    documents = read(shared / "recorded/documents.jsonl.xz")
    return [(each, request_columns([{"role": "user", "content": each["text"]}], "gpt-4o")) for each in documents]


@pytest.mark.parametrize("fold", range(FOLDS))
@pytest.mark.parametrize(("source", "target"), [(OLD, NEW), (NEW, OLD)])
def test_totals_on_documents_left_out_of_the_fit(samples, counted, monkeypatch, tmp_path, fold, source, target):
    documents, prompts = samples
    table = fit_conversions.fit([each for at, each in enumerate(documents) if at % FOLDS != fold] + prompts)
    monkeypatch.setattr(conversion, "shipped", lambda: table)

    def logged(model):
        frame = dict(fit_ratios.CLAUDE.values())[model]
        rows = [
            {name: columns[name] for name in ("language", "content_type", "message_count")}
            | dict.fromkeys(("system_tokens", "tools_tokens", "passages_tokens", "output_tokens"), 0)
            | {"overhead_tokens": frame, "history_tokens": document["input_tokens"][model] - frame}
            | {"model": model, "feature": document["kind"], "input_tokens": document["input_tokens"][model]}
            for document, columns in counted[fold::FOLDS]
        ]
        return log_of(rows, tmp_path / model)

    log, truth = logged(source), logged(target)
    for by in (None, "feature"):
        real = {row.get(by): row for row in truth.cost(by=by)}
        for row in log.cost(by=by, as_model=target):
            error = row["as_input_tokens"] / real[row.get(by)]["input_tokens"] - 1
            print(f"{source} as {target}, quarter {fold + 1}, {row.get(by) or 'all'}: {error:+.1%}")
            assert row["as_low_usd"] <= real[row.get(by)]["cost_usd"] <= row["as_high_usd"]
            # Each language has one document, so prose that is left out is in a language that the fit never saw.
            assert abs(error) < (0.04 if row.get(by) == "prose" else 0.03)


@pytest.mark.parametrize(("source", "target"), [("gpt-4o", NEW), ("claude-sonnet-4-5", "gpt-5"), (OLD, NEW)])
def test_requests_with_tools_against_a_full_count_on_the_other_model(shared, source, target):
    """No request was recorded on two providers, so here the truth is our own count of the whole request."""
    rows, real = [], 0
    for recorded in [each for each in read(shared / "recorded/text.jsonl.xz") if each["request"].get("tools")][::5]:
        before, after = (pg.count(recorded["request"], model) for model in (source, target))
        if before.high is not None and after.high is not None:
            rows.append(request_columns(recorded["request"], source) | {"model": source, "input_tokens": before.total})
            rows[-1] |= {f"{name}_tokens": tokens for name, tokens in before.components.items()}
            real += after.total
    (row,) = log_of(rows).cost(as_model=target)
    error = row["as_input_tokens"] / real - 1
    print(f"{len(rows)} requests with tools, {source} as {target}: {error:+.1%}")
    assert abs(error) < 0.1
    assert row["as_low_usd"] / row["as_cost_usd"] <= 1 / (1 + error) <= row["as_high_usd"] / row["as_cost_usd"]
