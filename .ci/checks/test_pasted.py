"""Requests in the forms that people have pasted into bug reports."""

import pytest

import promptgauge as pg
from promptgauge.core.errors import UnreadableRequestError
from promptgauge.documents import read_document


@pytest.mark.parametrize(
    "name", ["js-sdk-call.txt", "request.yaml", "litellm-curl-headed.txt", "openai-debug-post-parser.txt"]
)
def test_each_form_of_one_request_counts_alike(shared, name):
    assert pg.count((shared / "cases" / "requests" / name).read_bytes(), "gpt-4o").total == 25


@pytest.mark.parametrize(
    ("name", "total"),
    [("js-template-const.txt", 1988), ("curl-inside-curl.txt", 4339), ("python-with-json-example.txt", 44)],
)
def test_text_inside_a_string_is_part_of_the_prompt(shared, name, total):
    assert pg.count((shared / "cases" / "open" / "requests" / name).read_bytes()).total == total


def test_a_log_that_left_the_messages_out_is_refused(shared):
    with pytest.raises(UnreadableRequestError, match="left out when it was printed"):
        pg.count((shared / "cases" / "requests" / "js-elided-objects.txt").read_bytes(), "gpt-4o")


def test_a_filled_form_gives_more_than_its_label(shared):
    form = read_document("form.pdf", (shared / "cases" / "pdf-form-filled.pdf").read_bytes())
    assert "rear wheel wobbles" in form.text
