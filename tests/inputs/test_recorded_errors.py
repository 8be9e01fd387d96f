"""An error that stands in the same record as its request."""

import json

import pytest

import promptgauge as pg

BODY = {"model": "claude-sonnet-4-5", "max_tokens": 100, "messages": [{"role": "user", "content": "word " * 3000}]}
TOTAL = pg.count(BODY).total
MESSAGE = f"prompt is too long: {TOTAL} tokens > 2000 maximum"
ERROR = {"type": "error", "error": {"type": "invalid_request_error", "message": MESSAGE}}
RECORDS = {
    "beside": {"request": BODY, "error": MESSAGE},
    "flat": {**BODY, "error": ERROR},
    "in the response": {"request": {"body": json.dumps(BODY)}, "response": {"status": 400, "body": json.dumps(ERROR)}},
    "as the response": {"request": BODY, "status_code": 400, "response": MESSAGE},
    "as the message": {"level": "warn", "message": f"Call failed: {MESSAGE}", "params": BODY},
    "log line": f"ERROR {MESSAGE} body={json.dumps(BODY)}",
    "terminal": f"$ curl https://example.com -d '{json.dumps(BODY)}'\n{json.dumps(ERROR)}",
    "traceback": f"client.messages.create(model={BODY['model']!r}, max_tokens=100, messages={BODY['messages']})\n"
    f"Traceback (most recent call last):\nanthropic.BadRequestError: Error code: 400 - {ERROR}",
}


@pytest.mark.parametrize("shape", RECORDS)
def test_its_limit_is_applied(shape):
    counted = pg.count(RECORDS[shape])
    assert (counted.verdict, counted.room, counted.high) == ("over", 1900, pg.count(BODY).high)


def test_it_gives_way_to_the_users_limit_and_is_not_another_models():
    assert pg.count(RECORDS["beside"], limit=8000).verdict == "fits"
    assert pg.count(RECORDS["beside"], "gpt-4o").verdict == "fits"


@pytest.mark.parametrize("error", ["prompt is too long: 211480 tokens > 200000 maximum", "Input is too long."])
def test_a_rejected_request_never_fits_although_the_record_holds_only_part_of_it(error):
    counted = pg.count({"request": BODY, "error": error})
    assert counted.verdict == "over"
    assert "may not hold all that was sent" in counted.reason


@pytest.mark.parametrize(
    "record",
    [
        {"request": BODY, "error": None},
        {"request": BODY, "error": "Overloaded"},
        {"request": BODY, "status": 200, "response": {"choices": [{"message": {"content": MESSAGE}}]}},
        {"status": 500, "request": {**BODY, "system": MESSAGE}},
        f"I fear that the prompt is too long: {json.dumps(BODY)}",
    ],
)
def test_other_words_in_a_record_are_no_rejection(record):
    assert pg.count(record).verdict == "fits"


def long_record(error, **fields):
    text = "\n\n".join(f"Rule {number}. Oil the chain after every wet ride." for number in range(300))
    messages = [{"role": "user", "content": f"<document>{text}</document> When?"}]
    return {"request": {**BODY, "messages": messages, **fields}, "error": error}


def test_a_fit_takes_its_limit_and_allows_for_what_the_provider_counted_beyond_us():
    ours = pg.count(long_record(None))
    fitted = pg.fit(long_record(f"prompt is too long: {ours.high + 300} tokens > 2000 maximum"))
    assert fitted.ready
    assert 1400 < fitted.breakdown.high <= 2000 - 100 - 300


def test_a_fit_lowers_an_output_limit_that_the_record_refuses():
    fitted = pg.fit(long_record("max_tokens: 900 > 512, which is the maximum allowed output tokens", max_tokens=900))
    assert (fitted.ready, fitted.request["max_tokens"]) == (True, 512)


def test_a_fit_that_cannot_see_why_it_was_rejected_is_not_ready():
    fitted = pg.fit(long_record("prompt is too long: 211480 tokens > 200000 maximum"))
    assert (fitted.ready, "rejected this request" in fitted.warnings[0]) == (False, True)
