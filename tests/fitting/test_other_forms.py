"""A fit works on the forms that frameworks and local servers write, and refuses the rest plainly."""

import copy
import json
import random

import pytest

import promptgauge as pg
from promptgauge.core.request import ToolCall, ToolResult
from promptgauge.diagnosis import find_savings
from promptgauge.fitting.shortening import TRUNCATED
from promptgauge.fitting.stubs import STUB
from promptgauge.inputs import read_request
from tests.fitting import conversations as c
from tests.support.forms import FORMS, QUESTION, RESULT, RULES

LONG = json.dumps(c.prose(random.Random(0), 40))[1:-1]


def long_conversation(form, turns):
    """The form's tool loop, many times over and with a long result."""
    request = read_request(FORMS[form])
    body = json.loads(json.dumps(request.body).replace(RESULT, LONG))
    first = next(message for message in request.messages if not message.is_system)
    messages = body
    for step in first.path[:-1]:
        messages = messages[step]
    messages += copy.deepcopy(messages[first.path[-1] :]) * (turns - 1)
    return body, request.format


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("turns", "options", "sign"),
    [(8, {"limit": 2500}, LONG), (1, {"limit": 300}, TRUNCATED), (8, {"limit": 2500, "keep_results": 1}, STUB)],
    ids=["dropped", "shortened", "stubbed"],
)
def test_each_form_comes_back_in_its_own_format_and_within_the_limit(form, turns, options, sign):
    body, format_name = long_conversation(form, turns)
    fitted = pg.fit(body, "gpt-4o", **options)
    after, sent = pg.count(fitted.request, "gpt-4o"), json.dumps(fitted.request)
    assert fitted.dropped and fitted.guaranteed and after.high <= fitted.available
    assert after.basis.request.format == format_name and all(text in sent for text in (RULES, QUESTION, sign))
    kinds = [type(block) for message in after.basis.request.messages for block in message.blocks]
    assert kinds.count(ToolCall) == kinds.count(ToolResult) > 0


def test_the_steps_of_one_ai_sdk_reply_stay_together():
    body, _ = long_conversation("ai sdk interface", 1)
    body["messages"][1]["parts"][:0] = body["messages"][1]["parts"][:2] * 30
    fitted = pg.fit(body, "gpt-4o", limit=4000)
    assert len(fitted.request["messages"][1]["parts"]) == 65 and fitted.breakdown.high <= fitted.available


def test_ollamas_own_window_and_output_limit_are_used():
    options = {"num_ctx": 1000, "num_predict": 900}
    body = {"model": "llama3.1:8b", "prompt": f"Summarise:\n\n{LONG * 3}", "options": options}
    fitted = pg.fit(body, max_output=100)
    assert fitted.request["options"] == {"num_ctx": 1000, "num_predict": 100} and fitted.available < 900
    assert pg.count(fitted.request).verdict == "fits"


def test_an_embeddings_request_is_refused_and_has_no_savings():
    body = {"model": "text-embedding-3-small", "input": [LONG * 20, LONG * 20]}
    with pytest.raises(pg.InputError, match="is an embedding model"):
        pg.fit(body)
    with pytest.raises(pg.InputError, match="can be counted, but not shortened"):
        pg.fit(body, "gpt-4o", limit=2000)
    assert find_savings(pg.count(body)) == []


def test_an_unknown_field_leaves_a_fit_without_a_guarantee():
    fitted = pg.fit({"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi", "notes": {"text": LONG}}]})
    assert not fitted.guaranteed and "no guarantee" in fitted.warnings[0]
