"""Every recorded error format is read, however it is wrapped."""

import json

import pytest

from promptgauge import read_rejection
from tests.fitting.wrappings import WRAPPINGS, figures


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(("file", "least"), [("recorded/rejections.jsonl", 22), ("cases/errors.jsonl", 8)])
def test_recorded_rejections_are_read(shared, file, least, wrapping):
    rows = [json.loads(line) for line in (shared / file).read_text().splitlines()]
    assert len(rows) >= least
    for row in rows:
        expected = row["expected"] and tuple(
            row["expected"][k] for k in ("kind", "input_tokens", "limit", "max_output")
        )
        assert figures(read_rejection(WRAPPINGS[wrapping](row["message"]))) == expected, row["message"]


def test_the_room_is_not_taken_for_the_size_of_the_input(shared):
    rejection = read_rejection((shared / "cases" / "open" / "vllm-characters.txt").read_text())
    assert figures(rejection) == ("context_with_output", None, 32768, 4096)
