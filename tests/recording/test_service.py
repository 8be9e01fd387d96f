"""A summarising service that fits, logs and learns, against a provider that counts 12% more than we do."""

import random
import tomllib

import pytest

import promptgauge as pg
from promptgauge.cli.main import main
from promptgauge.core.paths import DATA
from tests.recording.test_logged_fit import tokens_in
from tests.streaming.sdks import client_for
from tests.support.loopback import Reply, loopback

pytestmark = pytest.mark.slow

WINDOW = 2500


def documents(count, seed):
    samples = tomllib.loads((DATA / "samples" / "samples.toml").read_text(encoding="utf-8"))["samples"]
    texts = [sample["text"] for sample in samples if sample.get("language") in ("en", "de", "es", "ru", "ja")]
    chance = random.Random(seed)
    for number in range(count):
        text = texts[number % len(texts)]
        yield "\n\n".join(text[: chance.randint(len(text) // 2, len(text))] for _ in range(chance.randint(1, 26)))


def provider(call):
    tokens = tokens_in(call)
    if tokens + call.body["max_tokens"] > WINDOW:
        message = f"input length and `max_tokens` exceed context limit: {tokens} + 100 > {WINDOW}"
        return Reply({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400)
    usage = {"input_tokens": tokens, "output_tokens": 20}
    return {"id": f"msg_{id(call):020}", "content": [{"type": "text", "text": "A summary."}], "usage": usage}


def drift_status(*options):
    with pytest.raises(SystemExit) as stop:
        main(["usage", "drift", *options])
    return stop.value.code


def test_no_rejection_reaches_the_caller_and_after_calibrating_there_is_none():
    log = pg.UsageLog()
    with loopback(provider) as server:
        client = pg.logged(client_for("anthropic", server), log, fit=True)

        def summarise_all(feature, count, seed):
            for text in documents(count, seed):
                content = f"<document>\n{text}\n</document>\n\nSummarise the document in three sentences."
                messages = [{"role": "user", "content": content}]
                labelled = pg.logged(client, feature=feature)
                reply = labelled.messages.create(model="claude-sonnet-4-5", max_tokens=100, messages=messages)
                assert reply.content[0].text == "A summary."
            assert log.flush()

        summarise_all("before", 300, seed=1)
        [before] = log.drift()
        assert before["alert"] and drift_status() == 1
        log.calibrate(apply=True)
        summarise_all("after", 100, seed=2)

    first, second = log.sql("""
        SELECT count(input_tokens) AS answered, count(error_kind) AS rejected, count(DISTINCT language) AS languages,
            avg(abs(estimated_tokens / input_tokens - 1)) AS gap, min(passage_coverage) AS least_coverage,
            max(input_tokens) AS largest
        FROM usage GROUP BY feature ORDER BY feature DESC""")
    assert (first["answered"], first["languages"]) == (300, 5) and first["rejected"] > 30
    assert first["gap"] == pytest.approx(1 - 1 / 1.12, abs=0.005)
    assert (second["answered"], second["rejected"]) == (100, 0) and second["gap"] < 0.03
    assert 0 < second["least_coverage"] < 0.8 and second["largest"] > 0.85 * WINDOW
    assert drift_status("--feature", "after") == 0
