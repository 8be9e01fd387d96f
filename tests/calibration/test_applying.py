import json
import random
from dataclasses import replace
from datetime import date, timedelta

import pytest

import promptgauge as pg
from promptgauge.calibration import applied, fit_log, outgrown, remove
from promptgauge.catalog.calibration import Calibration, save_corrections
from promptgauge.counting.calibrated import dominant_content

MODEL = "gemini-2.5-flash"
ENGLISH = "The tenant shall pay the rent on the first day of each month, and keep the rooms in order. "
CODE = "def total(rows):\n    return sum(row['n'] for row in rows if row.get('ok'))\n"


def request(text):
    return {"model": MODEL, "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]}


def providers_count(body):
    return round(pg.count(body).total * 1.1) + 12


def record(log, lengths, count=providers_count):
    for length in lengths:
        body = request(ENGLISH * length)
        log.record(body, {"usage": {"prompt_tokens": count(body), "completion_tokens": 1}})


@pytest.fixture(scope="module")
def correction(tmp_path_factory):
    log = pg.UsageLog(tmp_path_factory.mktemp("calibrated"))
    record(log, range(1, 41))
    log.calibrate(apply=True)
    return pg.load_calibration(log.home).corrections[MODEL]


def calibrated(body, correction, **options):
    return pg.count(body, calibration=Calibration({MODEL: correction}), **options)


def test_a_calibrated_count_meets_the_providers_and_names_its_calibration(correction):
    body = request(ENGLISH * 55)
    plain, result = pg.count(body), calibrated(body, correction)
    assert result.total == pytest.approx(providers_count(body), abs=2)
    assert sum(part.tokens for part in result.parts) == sum(result.components.values()) == result.total
    assert result.total - result.low >= plain.total - plain.low
    assert result.high - result.total >= plain.high - plain.total
    assert f"Corrected by the calibration of {correction.fitted_on}, fitted on 40 requests." in result.warnings


def test_a_negative_overhead_leaves_no_negative_part(correction):
    result = calibrated(request("Hi"), replace(correction, per_request=-500))
    assert (result.total, result.low) == (1, 0)
    assert min(part.tokens for part in result.parts) == 0


def test_moving_a_part_does_not_change_a_calibrated_total(correction):
    body = request(ENGLISH * 9)
    moved = calibrated(body, correction, moves={"messages[1].content": "overhead"})
    assert (moved.components["history"], moved.total) == (0, calibrated(body, correction).total)


@pytest.mark.parametrize("text", [CODE * 20, ENGLISH * 2000], ids=["other content", "far larger"])
def test_beyond_its_evidence_the_range_still_holds_the_local_one(correction, text):
    plain, result = pg.count(request(text)), calibrated(request(text), correction)
    assert result.low <= plain.low
    assert result.high >= plain.high
    assert any("saw few requests" in warning for warning in result.warnings)


def test_an_open_range_stays_open(correction):
    body = {"model": MODEL, "input": ENGLISH, "previous_response_id": "resp_1"}
    assert calibrated(body, correction).high is None


def test_other_models_are_left_alone(correction):
    assert calibrated(request(ENGLISH), correction, model="gpt-4o") == pg.count(request(ENGLISH), "gpt-4o")


def test_a_changed_tokenizer_sets_the_calibration_aside(correction):
    stale, body = replace(correction, tokenizer_version="older"), request(ENGLISH * 9)
    result = calibrated(body, stale)
    assert result.total == pg.count(body).total
    assert any("set aside" in warning for warning in result.warnings)
    save_corrections({MODEL: stale})
    assert applied()[0]["status"].startswith("set aside")


def test_after_a_month_it_is_due_and_still_used(correction):
    old, body = replace(correction, fitted_on=correction.fitted_on - timedelta(days=31)), request(ENGLISH * 9)
    assert calibrated(body, old).total == calibrated(body, correction).total
    assert any("due" in warning for warning in calibrated(body, old).warnings)
    assert not any("due" in warning for warning in calibrated(body, correction).warnings)


def test_refitting_does_not_compound():
    log = pg.UsageLog()
    record(log, range(1, 41))
    log.calibrate(apply=True)
    record(log, range(41, 121))
    assert log.sql("SELECT max(estimated_tokens / input_tokens) AS best FROM usage")[0]["best"] > 0.99
    log.calibrate(apply=True)
    assert pg.load_calibration().corrections[MODEL].ratios == pytest.approx({"en prose": 1.1}, abs=0.005)


def test_nothing_is_saved_until_it_is_applied_and_then_only_by_model(correction):
    log = pg.UsageLog()
    record(log, range(1, 31), count=lambda body: pg.count(body).total)
    save_corrections({MODEL: correction, "gpt-4o": replace(correction, fitted_on=date(2026, 1, 1))})
    assert log.calibrate()[0]["correction"] is None
    assert pg.load_calibration().corrections.keys() == {MODEL, "gpt-4o"}
    log.calibrate(apply=True)
    assert [row["model"] for row in applied()] == [MODEL, "gpt-4o"]
    assert outgrown(fit_log(log.home, {})) == [MODEL]
    remove(models=[f"gemini/{MODEL}"])
    assert [(row["model"], row["fitted_on"]) for row in applied()] == [("gpt-4o", "2026-01-01")]
    remove()
    assert pg.load_calibration() is None


def test_the_content_of_a_request_is_that_of_most_of_its_tokens():
    messages = [{"role": "user", "content": text} for text in (CODE * 4, ENGLISH * 3, ENGLISH * 3)]
    assert dominant_content(pg.count(messages, "gpt-4o").parts) == ("en", "prose")
    assert dominant_content(pg.count(messages[:2], "gpt-4o").parts) == (None, "code")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_reads_the_same(home, correction, encoding):
    save_corrections({MODEL: correction})
    file = home / "calibration.json"
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert pg.load_calibration() == Calibration({MODEL: correction})


def test_a_damaged_file_gives_a_count_or_a_message(home, correction):
    save_corrections({MODEL: correction})
    file, chance = home / "calibration.json", random.Random(0)
    saved = json.loads(file.read_text())
    refused = 0
    for _ in range(300):
        value = chance.choice([None, "x", [], {}, {"en prose": "x"}, -1, 1e308, 10**400, float("nan"), True])
        entry = saved["models"][MODEL] | {chance.choice(list(saved["models"][MODEL])): value}
        text = json.dumps(saved | {"models": {MODEL: entry}})
        file.write_text(text if chance.random() < 0.9 else text[: chance.randrange(len(text))])
        try:
            result = pg.count(request(ENGLISH), calibration=pg.load_calibration())
            assert result.low <= result.total <= result.high
        except pg.InputError as error:
            refused += "calibrate again" in str(error)
    assert refused > 150
