"""Nothing in a request is dropped in silence."""

import copy
import random
from contextlib import suppress

import pytest

import promptgauge as pg
from promptgauge.apis import write_request
from promptgauge.core.bounds import plain_json
from promptgauge.core.notices import show_path
from promptgauge.core.request import Request
from promptgauge.inputs import read_request
from tests.support.forms import ABOUT, ARGUMENTS, CHAT, FORMS, QUESTION, SCHEMA, SPELLINGS

FULL = {
    "messages": CHAT,
    "tools": [{"type": "function", "function": {**ABOUT, "parameters": SCHEMA}}],
    "tool_choice": {"type": "function", "function": {"name": "timetable"}},
    "response_format": {"type": "json_schema", "json_schema": {"name": "boat", "schema": SCHEMA}},
}
BEDROCK = {
    "system": [{"text": "You run a ferry office."}],
    "messages": [
        {"role": "user", "content": [{"text": QUESTION}, {"document": {"name": "Fares", "source": {"text": "Two."}}}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "timetable", "input": ARGUMENTS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"json": {"at": "22:40"}}]}}]},
    ],
    "toolConfig": {"tools": [SPELLINGS[4]]},
}
BODIES = {
    **{
        name: write_request(read_request(FULL), name, "gpt-4o")
        for name in ("openai-chat", "openai-responses", "anthropic-messages", "gemini-generate")
    },
    "bedrock-converse": BEDROCK,
    **{name: plain_json(form) for name, form in FORMS.items() if not isinstance(form, str)},
}
# The user's own JSON, which is counted as it stands, whatever its keys.
FREE_FORM = {"parameters", "input_schema", "parametersJsonSchema", "schema", "responseJsonSchema", "json", "args"}
FREE_FORM |= {"arguments", "response", "parameters_json_schema", "responseSchema", "response_schema"}


def keys_in(value, path=()):
    entries = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in entries:
        if isinstance(key, str):
            yield (*path, key)
        if key not in FREE_FORM and not (key == "input" and path):
            yield from keys_in(inner, (*path, key))


def renamed(body, path, name):
    body = holder = copy.deepcopy(body)
    for step in path[:-1]:
        holder = holder[step]
    holder[name] = holder.pop(path[-1])
    return body


@pytest.mark.parametrize("form", BODIES)
def test_renaming_any_key_loses_no_tokens_or_is_reported(form):
    body, names = BODIES[form], random.Random(form)
    whole = pg.count(body, "gpt-4o")
    assert whole.high is not None
    reported = 0
    for path in keys_in(body):
        name = names.choice([f"{path[-1]}s_", f"x_{path[-1]}", path[-1].upper(), "payload"])
        try:
            changed = pg.count(renamed(body, path, name), "gpt-4o")
        except pg.InputError:
            continue
        reported += changed.high is None
        assert changed.high is None or changed.total >= whole.total, show_path(path)
    assert reported


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({"messages": CHAT, "documents": [{"text": "Fares"}]}, "documents"),
        ({"messages": [{**CHAT[1], "context": "Fares"}]}, "messages[0].context"),
        ({"messages": CHAT, "extra_body": {"documents": ["Fares"], "top_k": 5}}, "extra_body.documents"),
        ({"messages": CHAT[1:2], "system": "Hi", "thread": {"previous_message_id": "m"}}, "thread.previous_message_id"),
        ({"contents": "Hi", "config": {"cached_content": "c/1"}}, "config.cached_content"),
        ({"contents": [{"role": "user", "text": "Hi"}]}, "contents[0].text"),
        ({"input": "Hi", "previous_interaction_id": "v1"}, "previous_interaction_id"),
    ],
)
def test_a_field_that_is_not_read_opens_the_range_and_is_named(body, path):
    counted = pg.count(body, "gpt-4o", max_output=100)
    assert (counted.high, counted.verdict) == (None, "unknown")
    assert [warning.partition(" ")[0] for warning in counted.warnings] == [path]


def test_fit_gives_no_guarantee_beside_an_unknown_field():
    assert not pg.fit({"messages": CHAT, "documents": ["Fares"]}, "gpt-4o", max_output=100).guaranteed


def test_an_unknown_number_is_named_and_leaves_the_range_closed():
    counted = pg.count({"messages": CHAT, "max_token": 100, "unset": None, "empty": []}, "gpt-4o")
    assert counted.high is not None
    assert counted.warnings[0].endswith("are taken to cost nothing: max_token.")


def test_a_schema_under_a_name_that_hosts_drop_is_named():
    tool = {"type": "function", "function": {**ABOUT, "arguments": SCHEMA}}
    assert read_request({"messages": CHAT, "tools": [tool]}).notices[0].path == ("tools", 0, "function", "arguments")


def test_a_response_schema_may_come_without_its_wrapper():
    request = read_request({"messages": CHAT, "response_format": {"type": "json_schema", "json_schema": SCHEMA}})
    assert (request.response_schema.schema, request.unseen) == (SCHEMA, [])


def test_a_conversion_says_what_it_leaves_out():
    thought = {"type": "thinking", "thinking": "Ask the pier.", "signature": "abc"}
    body = {
        "messages": [CHAT[1], {"role": "assistant", "content": [thought, {"type": "text", "text": "Soon."}]}],
        "tools": [{**SPELLINGS[1], "input_examples": [ARGUMENTS]}, {"type": "web_search_20250305", "name": "search"}],
        "mcp_servers": [{"url": "https://example.com"}],
    }
    said = []
    write_request(read_request(body), "openai-chat", "gpt-4o", said.append)
    assert said == [
        "Converting to OpenAI Chat Completions leaves out input examples (at tools[0]), "
        "thinking (at messages[1].content[0]), tools[1], mcp_servers."
    ]
    with pytest.raises(pg.InputError, match="leaves out input examples"):
        write_request(read_request(body), "openai-chat", "gpt-4o")


@pytest.mark.parametrize("form", BODIES)
def test_a_value_of_the_wrong_type_is_counted_or_refused(form):
    body = BODIES[form]
    for path in keys_in(body):
        for wrong in (7, "text", [], [7], [["a", "b"]], {"a": [{}]}, None):
            changed = holder = copy.deepcopy(body)
            for step in path[:-1]:
                holder = holder[step]
            holder[path[-1]] = wrong
            with suppress(pg.InputError):
                assert isinstance(read_request(changed), Request)
