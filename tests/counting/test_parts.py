import copy
import subprocess
import sys

import promptgauge as pg

MARK = {"cache_control": {"type": "ephemeral"}}
REQUEST = {
    "model": "claude-sonnet-4-5",
    "max_tokens": 100,
    "system": "Answer briefly.",
    "tools": [{"name": "read", "input_schema": {"type": "object", "properties": {"a": {}, "b": {}}}}],
    "messages": [
        {
            "role": "user",
            "content": [
                {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "A memo."}},
                {"type": "text", "text": "What is in a.txt?"},
            ],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "I should read it.", "signature": "x"},
                {"type": "text", "text": "Reading it."},
                {"type": "tool_use", "id": "1", "name": "read", "input": {"a": "a.txt"}},
                {"type": "server_tool_use", "id": "2", "name": "web_search", "input": {"query": "a"}},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Nothing."}]},
    ],
}


def written(request):
    return [part for part in pg.count(request).parts if part.kind != "framing"]


def fingerprints(request):
    return [part.fingerprint for part in written(request)]


def test_parts_have_kinds_and_come_in_the_order_that_the_model_reads():
    kinds = [
        "tool",
        "instructions",
        "passage",
        "user",
        "thinking",
        "assistant",
        "tool_call",
        "tool_call",
        "tool_result",
    ]
    assert [part.kind for part in written(REQUEST)] == kinds
    assert written(REQUEST)[-1].result.name == "read"
    listed = pg.count(REQUEST).to_dict()["parts"]
    assert [part["kind"] for part in listed if part["kind"] != "framing"] == kinds
    on_openai = [part.kind for part in pg.count(REQUEST, "gpt-4o").parts]
    assert on_openai.index("instructions") < on_openai.index("tool")


def test_a_fingerprint_ignores_marks_and_position():
    changed = copy.deepcopy(REQUEST)
    changed["system"] = [{"type": "text", "text": "Answer briefly.", **MARK}]
    for block in (changed["tools"][0], *changed["messages"][1]["content"][1:], changed["messages"][2]["content"][0]):
        block.update(MARK)
    changed["messages"][0]["content"].reverse()
    assert sorted(fingerprints(changed)) == sorted(fingerprints(REQUEST))
    assert len(set(fingerprints(REQUEST))) == 9


def test_a_fingerprint_sees_an_edit_and_reordered_keys():
    changed = copy.deepcopy(REQUEST)
    changed["system"] = "Answer briefly. "
    changed["tools"][0]["input_schema"]["properties"] = {"b": {}, "a": {}}
    assert set(fingerprints(REQUEST)) - set(fingerprints(changed)) == set(fingerprints(REQUEST)[:2])


def test_a_fingerprint_is_the_same_in_another_process():
    code = "from promptgauge.core.parts import Text, fingerprint; print(fingerprint(Text((), 'Answer briefly.')))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == fingerprints(REQUEST)[1]
