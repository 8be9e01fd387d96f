"""The expected text and counts are what openai-harmony, the maker's renderer, gives for these requests."""

from promptgauge import count

QUESTION = {"role": "user", "content": "How warm is Oslo?"}
CALL = {"id": "1", "type": "function", "function": {"name": "forecast", "arguments": '{"city": "Oslo"}'}}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "Cold"}
PROPERTIES = {
    "city": {"type": "string", "title": "City", "description": "Where"},
    "unit": {"type": "string", "enum": ["c", "f"], "default": "c"},
    "when": {"type": "object", "properties": {"days": {"type": "array", "items": {"type": "integer"}}}},
    "near": {"oneOf": [{"type": "string", "description": "A place"}, {"type": "number"}]},
}


def tool(properties):
    parameters = {"type": "object", "properties": properties, "required": ["city"]}
    return {"type": "function", "function": {"name": "forecast", "description": "Look.", "parameters": parameters}}


def oss(*messages, **fields):
    return count({"messages": list(messages), **fields}, model="gpt-oss-20b")


def shown(breakdown):
    return "".join(piece.text for piece in breakdown.basis.pieces)


def test_a_question_follows_the_formats_own_system_message():
    result = oss(QUESTION)
    assert (result.total, result.components["overhead"], result.method) == (72, 67, "exact")
    assert result.low < result.total < result.high


def test_instructions_tools_calls_and_results_are_the_makers():
    system = {"role": "system", "content": "Be brief."}
    result = oss(system, QUESTION, {"role": "assistant", "tool_calls": [CALL]}, RESULT, tools=[tool(PROPERTIES)])
    assert result.total == 200
    assert shown(result).partition("<|start|>developer<|message|>")[2] == (
        "# Instructions\n\nBe brief.\n\n# Tools\n\n## functions\n\nnamespace functions {\n\n"
        "// Look.\ntype forecast = (_: {\n// City\n//\n// Where\ncity: string,\n"
        'unit?: "c" | "f", // default: c\nwhen?: {\n    days?: number[],\n    },\n'
        "near?:\n | string // A place\n | number\n,\n}) => any;\n\n} // namespace functions<|end|>\n"
        "<|start|>user<|message|>How warm is Oslo?<|end|>\n"
        '<|start|>assistant to=functions.forecast<|channel|>commentary json<|message|>{"city": "Oslo"}<|call|>\n'
        "<|start|>functions.forecast to=assistant<|channel|>commentary<|message|>Cold<|end|>\n<|start|>assistant"
    )


def test_reasoning_is_replayed_until_an_answer_follows_it():
    thinking = {"role": "assistant", "reasoning": "Ask the forecast.", "tool_calls": [CALL]}
    assert "analysis<|message|>Ask the forecast.<|end|>" in shown(oss(QUESTION, thinking, RESULT))
    answered = oss(QUESTION, thinking, RESULT, {"role": "assistant", "content": "Cold."}, QUESTION)
    assert "Ask the forecast" not in shown(answered)


def test_the_range_allows_for_a_host_that_shows_the_fields_inside_a_union():
    wide = {"type": "object", "properties": {f"field_{index}": {"type": "string"} for index in range(30)}}
    hidden, direct = (oss(QUESTION, tools=[tool({"a": schema})]) for schema in ({"anyOf": [wide]}, wide))
    assert hidden.total < direct.total <= hidden.high


def test_the_range_allows_for_a_host_that_drops_tools_which_may_not_be_called():
    assert oss(QUESTION, tools=[tool(PROPERTIES)], tool_choice="none").low <= oss(QUESTION).total
