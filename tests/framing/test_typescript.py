import pytest

from promptgauge.framing.typescript import Signature, comment

STRING = {"type": "string"}


def field(schema, **root):
    return Signature({"type": "object", "properties": {"a": schema}, "required": ["a"], **root})


@pytest.mark.parametrize(
    ("schema", "written"),
    [
        (STRING, "string"),
        ({"type": "STRING", "nullable": True}, "string | null"),
        ({"type": ["string", "null"]}, "string | null"),
        ({"type": "array"}, "any[]"),
        ({"type": "array", "items": {"enum": ["x", 2]}}, '("x" | 2)[]'),
        ({"const": "é"}, '"é"'),
        ({"anyOf": [STRING, {"type": "array", "items": STRING}]}, "string | string[]"),
        ({"properties": {"b": STRING}}, "{ b?: string }"),
        ({"type": "object"}, "object"),
        ({"type": "object", "additionalProperties": STRING}, "{ [key: string]: string }"),
        (True, "any"),
        ({"type": 7, "enum": "x", "anyOf": {}}, "any"),
    ],
)
def test_fields_without_comments_share_one_line(schema, written):
    assert field(schema).text == f"(_: {{ a: {written} }})"


@pytest.mark.parametrize("schema", [None, {}, {"type": "object", "title": "Nothing", "properties": {}}])
def test_no_properties_is_no_parameter(schema):
    assert Signature(schema).text == "()"


def test_titles_and_descriptions_go_above_and_defaults_and_limits_after():
    schema = {"type": "integer", "title": "Size", "description": "In cm", "default": 3, "minimum": 1}
    assert field(schema, title="Box").text == (
        "(_: // Box\n{\n// Size\n//\n// In cm\na: integer, // default: 3, minimum: 1\n})"
    )


def test_a_docstring_loses_its_indentation():
    assert comment("\n    Add.\n\n    Args:\n        x: a number\n    ") == "// Add.\n//\n// Args:\n// x: a number\n"


def test_a_union_with_a_comment_takes_a_line_for_each_member():
    schema = {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}], "default": None}
    assert field(schema).text == '(_: {\n// default: null\na:\n | string // format: "date"\n | null\n,\n})'


def test_chat_completions_repeats_a_description_for_each_listed_type():
    schema = {"properties": {"a": {"type": ["string", "null"], "description": "Why"}}}
    assert Signature(schema).text.count("// Why") == 1
    assert Signature(schema, splits_types=True).text.count("// Why") == 3


@pytest.mark.parametrize(
    "use",
    [
        {"$ref": "#/$defs/a~1b"},
        {"allOf": [{"$ref": "#/$defs/a~1b"}], "description": "One"},
        {"anyOf": [{"$ref": "#/$defs/a~1b"}, {"type": "null"}]},
        {"type": "array", "items": {"$ref": "#/$defs/a~1b"}},
    ],
)
def test_every_field_behind_a_reference_is_written(use):
    wide = {"type": "object", "properties": {f"f{index}": STRING for index in range(30)}}
    assert field(use, **{"$defs": {"a/b": wide}}).text.count("?: string") == 30


def test_a_definition_is_written_at_each_of_many_uses():
    uses = {f"f{index}": {"$ref": "#/$defs/money"} for index in range(300)}
    money = {"type": "object", "properties": {"cents": {"type": "integer"}}}
    assert Signature({"properties": uses, "$defs": {"money": money}}).text.count("cents") == 300


def test_a_recursive_definition_is_written_once_and_given_a_margin():
    node = {"type": "object", "properties": {"label": STRING, "next": {"$ref": "#/$defs/node"}}}
    signature = field({"$ref": "#/$defs/node"}, **{"$defs": {"node": node}})
    assert signature.text.count("label") == 1
    assert signature.guessed > 10


@pytest.mark.slow
@pytest.mark.parametrize("uses", [1, 2])
def test_references_that_chain_or_double_stay_in_proportion_to_the_schema(uses):
    definitions = {
        str(level): {"properties": {f"p{use}": {"$ref": f"#/$defs/{level + 1}"} for use in range(uses)}}
        for level in range(2000)
    }
    assert len(field({"$ref": "#/$defs/0"}, **{"$defs": definitions}).text) < 40 * len(str(definitions))


def test_only_unmeasured_keywords_are_given_a_margin():
    assert field({"type": "string", "title": "A", "default": "x"}).guessed == 0
    assert field({"type": "string", "pattern": "^[a-z]+$"}).guessed > 0
