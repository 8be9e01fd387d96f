import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import promptgauge as pg
from promptgauge.inputs import passages, read_request
from promptgauge.inputs.passages import find_passages

A = "Pumps are inspected each spring. A seal that weeps is replaced the same day, and the old one goes to its maker."
B = "The night shift logs the tank level hourly. A drop of more than four centimetres is reported to the duty engineer."
LONG = "\n\n".join(f"Section {n}. {A} {B}" for n in range(1, 12))
Q = "When are pumps inspected?"


def chat(user, system="You help plant operators."):
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def inner_texts(request):
    found = find_passages(read_request(request))
    return [text.text[slice(*passage.inner)] for text, inside in found.items() for passage in inside]


@pytest.mark.parametrize(
    "prompt",
    [
        f"<docs><doc id=1>{A}</doc><doc id=2>{B}</doc></docs>\n{Q}",
        f"<passage>{A}</passage>\n<passage>{B}</passage>\n{Q}",
        f"<search_results>\n<result><title>x</title><body>{A}</body></result>\n<result><title>y</title><body>{B}</body></result>\n</search_results>{Q}",
        f"Answer from the <context> tags.\n<context>\n{A}\n\n{B}\n</context>\n{Q}",
        f"<task><retrieved_chunks>{A}\n---\n{B}</retrieved_chunks></task>{Q}",
        f"Context:\n{A}\n\n{B}\n\n{Q}",
        f"Context:\r\n{A}\r\n\r\n{B}\r\n\r\nQuestion: {Q}",
        f"**Relevant information:**\n- {A}\n- {B}\n\n**Question:** {Q}",
        f"Kontext:\n{A}\n\n{B}\n\nFrage: Wann?",
        f"### Sources\n1. {A}\n2. {B}\n\n### Question\n{Q}",
        f"Document 1: {A}\nDocument 2: {B}\n\n{Q}",
        f"{Q}\n\n[1] {A}\n[2] {B}\n\nCite the numbers.",
        f"Context is below.\n-------\n{A}\n\n{B}\n-------\nGiven the context, answer.\nQuery: {Q}\nAnswer: ",
        f"Use the following pieces of context to answer.\nIf you don't know, say so.\n\n{A}\n\n{B}\n\nQuestion: {Q}",
        f"Use the following context.\n----------------\n{A}\n\n{B}",
        f"--- BEGIN CONTEXT ---\n{A}\n\n{B}\n--- END CONTEXT ---\n{Q}",
    ],
)
@pytest.mark.parametrize("where", ["user", "system"])
def test_marked_context_is_found_passage_by_passage(prompt, where):
    assert inner_texts(chat(prompt) if where == "user" else chat(Q, prompt)) == [A, B]


@pytest.mark.parametrize(
    "prompt",
    [
        LONG,
        f"Summarise this:\n\n{LONG}",
        f"Summarise this: {LONG}",
        f"Summarise this.\n{LONG}\n\nKeep it short.",
        f"{LONG}\n\n{Q}",
        f"Tiivistä tämä ohje suomeksi.\n\n{LONG}",
        f"请总结以下文档：\n{LONG}",
        f"Review the text in triple backticks (```).\n```text\n{LONG}\n```\nBe brief.",
        f"<contract>\n{LONG}\n</contract>\n{Q}",
        f"Document:\n{LONG}\n\nQuestion: {Q}",
    ],
)
def test_a_long_document_is_one_passage_without_its_instruction(prompt):
    assert inner_texts(chat(prompt)) == [LONG]


def test_a_question_on_the_documents_own_line_is_not_part_of_it():
    one_line = " ".join(LONG.split())
    assert inner_texts(chat(f"{one_line} {Q}")) == inner_texts(chat(f"Summarise this: {one_line}")) == [one_line]


@pytest.mark.parametrize(
    "system",
    [
        f"Rules:\n1. {A}\n2. {B}",
        f"<examples><document>{A}</document></examples>",
        f"Reply in this format:\n```\n{A}\n{B}\n```",
        f"## Context\nYou are the assistant of a water works. {A}",
        LONG,
    ],
)
def test_instructions_are_not_passages(system):
    assert inner_texts(chat(Q, system)) == []


@pytest.mark.parametrize(
    ("tool", "result", "expected"),
    [
        ("search_manuals", json.dumps([{"id": 1, "text": A}, {"id": 2, "text": B}]), [A, B]),
        ("retrieve", json.dumps({"query": "pumps", "hits": [A, B]}, indent=2), [A, B]),
        ("web_search", f"[1] {A}\n[2] {B}", [A, B]),
        ("search_code", f"a.py:1:{A}\na.py:9:{A}\nb.py:4:{B}", [f"1:{A}\na.py:9:{A}", f"4:{B}"]),
        ("kb_query", json.dumps({"result": A}), [A]),
        ("get_storage_level", json.dumps([A, B]), []),
    ],
)
def test_only_a_search_tools_results_are_passages(tool, result, expected):
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": tool, "arguments": "{}"}}]}
    assert inner_texts([*chat(Q), call, {"role": "tool", "tool_call_id": "c", "content": result}]) == expected


def test_given_passages_replace_recognition_and_leave_the_total():
    request = chat(f"<context>{A}</context> {B} {Q}")
    named, recognised = pg.count(request, "gpt-4o", passages=[B]), pg.count(request, "gpt-4o")
    assert [part.text for part in named.parts if part.component == "passages"] == [B]
    assert named.total == recognised.total


def test_a_given_passage_that_is_absent_is_a_warning():
    assert any("not in the request" in warning for warning in pg.count(chat(Q), "gpt-4o", passages=[A]).warnings)


PIECES = [A, B, Q, LONG, "\n", "\n\n", " ", "<doc>", "</doc>", "<context>", "</context>", "```", '"""', "\n---\n"]
PIECES += ["\nContext:", "\n## Sources\n", "\n[1] ", "\n[2] ", "\nQuestion:", "Use the following context:", "<example>"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join))
def test_passages_never_overlap_and_never_change_the_total(prompt):
    request = chat(prompt, prompt)
    for text, inside in find_passages(read_request(request)).items():
        edges = [edge for passage in inside for edge in (passage.start, *passage.inner, passage.end)]
        assert [0, *edges, len(text.text)] == sorted([0, *edges, len(text.text)])
    assert pg.count(request, "gpt-4o").total == pg.count(request, "gpt-4o", passages=[]).total


def test_a_recount_looks_for_passages_only_in_the_text_that_changed(monkeypatch):
    before = chat(f"<context>\n{A}\n\n{B}\n</context>\n{Q}", system=LONG)
    pg.count(before, "gpt-4o")
    read, marked = [], passages.marked_passages
    monkeypatch.setattr(passages, "marked_passages", lambda text, **how: read.append(text) or marked(text, **how))
    assert inner_texts([*before, {"role": "user", "content": f"{B} {Q}"}]) == [A, B]
    assert read == [f"{B} {Q}"]


def test_the_same_text_is_judged_anew_in_another_role():
    assert inner_texts(chat(Q, system=LONG)) == []
    assert inner_texts(chat(LONG)) != []


def test_an_agents_instructions_and_formats_are_not_passages():
    skills = "".join(f"- skill{n}: Use this skill whenever the work calls for tool number {n}.\n" for n in range(60))
    form = "```\n---\n" + "name: <what-it-is-called>\n" * 12 + "---\n```"
    system = f"Each note is one file:\n\n{form}\n\nNotes outlast the conversation, and others read them.\n" * 3
    messages = [{"role": "system", "content": system}]
    messages += [{"role": "user", "content": f"<system-reminder>\n{skills}</system-reminder>"}]
    assert pg.count(messages, "gpt-4o").components["passages"] == 0


def test_tildes_that_underline_a_title_are_no_fence():
    manual = f"Pumps\n~~~~~\n\n{LONG}\n\nTanks\n~~~~~\n\n{A}\n\nValves\n~~~~~~\n\n{B} {A}"
    assert inner_texts(chat(f"{manual}\n\n{Q}")) == [manual]
    assert inner_texts(chat(f"Read this:\n~~~\n{LONG}\n~~~\n{Q}")) == [LONG]
