import random

import pytest

from promptgauge.fitting.stubs import STUB
from promptgauge.inputs import read_request
from tests.fitting import conversations as c
from tests.support.stubs import with_stubs


@pytest.mark.parametrize("format_name", c.WRITERS)
def test_older_results_become_a_stub_unless_they_are_as_short_and_every_call_stays(format_name):
    results = [c.prose(random.Random(0), 9), "ok", {"rows": ["a long row"] * 30}, c.prose(random.Random(1), 9)]
    steps = [c.Reply(calls=[(f"s{n}", "read", {}, result)]) for n, result in enumerate(results)]
    body = c.WRITERS[format_name](c.SYSTEM, [c.User(c.QUESTION), *steps])
    stubbed = with_stubs(read_request(body), 1).body
    c.assert_valid(stubbed, format_name)
    assert [STUB in str(result) for _, result in c.results_in(c.entries_of(stubbed))] == [True, False, True, False]
    assert c.calls_in(c.entries_of(stubbed)) == c.calls_in(c.entries_of(body))
