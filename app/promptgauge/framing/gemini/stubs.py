"""Gemini 2.5's notation: tools as Python stubs with dataclasses, calls as Python, results as JSON."""

from typing import NamedTuple

from promptgauge.core.parts import Node
from promptgauge.core.request import Json, ToolCall, ToolResult
from promptgauge.framing.gemini.notation import Declaration, ToolNotation
from promptgauge.framing.json_schema import rough_size
from promptgauge.framing.prompt import Prompt
from promptgauge.framing.turns import to_json

_TYPES = {"STRING": "str", "NUMBER": "float", "INTEGER": "int", "BOOLEAN": "bool", "OBJECT": "dict", "NULL": "None"}
_UNMEASURED_TYPE = 3  # tokens of margin for a union or a type left unsaid


class _Field(NamedTuple):
    name: str
    annotation: str
    description: str


class _Stub:
    def __init__(self, name: str, description: str, parameters: Json) -> None:
        self.guesses = 0
        self._classes: list[str] = []
        fields = self._fields(parameters, _class_name(name))
        arguments = "".join([f"    {field.name}: {field.annotation},\n" for field in fields])
        function = f"def {name}(\n{arguments}) -> dict:\n{_docstring(description, 'Args', fields)}"
        self.text = "".join([*self._classes, function])

    def _fields(self, schema: Json, owner: str) -> list[_Field]:
        required = set(schema.get("required", ()))
        fields = []
        for name, value in sorted(schema.get("properties", {}).items(), key=lambda item: item[0] not in required):
            annotation = self._type(value, owner + _class_name(name))
            if name not in required:
                annotation += f" | None = {value.get('default')!r}"
            fields.append(_Field(name, annotation, value.get("description", "")))
        return fields

    def _type(self, schema: Json, name: str) -> str:
        if options := [option for option in schema.get("anyOf", ()) if option.get("type") != "NULL"]:
            self.guesses += len(options) - 1
            types = [self._type(option, name) for option in options]
            return types[0] if len(types) == 1 else f"Union[{', '.join(types)}]"
        if "enum" in schema:
            return f"Literal{schema['enum']!r}"
        if schema.get("type") == "ARRAY":
            return f"list[{self._type(schema.get('items', {}), name)}]"
        if "properties" in schema:
            fields = self._fields(schema, name)
            docstring = _docstring(schema.get("description", ""), "Attributes", fields)
            attributes = "".join([f"  {field.name}: {field.annotation}\n" for field in fields])
            self._classes.append(f"@dataclasses.dataclass(kw_only=True)\nclass {name}:\n{docstring}{attributes}\n\n")
            return name
        if schema.get("type", "OBJECT") == "OBJECT":
            self.guesses += 1
        return _TYPES.get(schema.get("type", ""), "Any")


def _class_name(name: str) -> str:
    return "".join([word.capitalize() for word in name.split("_")])


def _docstring(description: str, heading: str, fields: list[_Field]) -> str:
    entries = "".join([f"    {field.name}: {_indented(field.description, 4)}\n" for field in fields])
    return f'  """{_indented(description, 2)}\n\n  {heading}:\n{entries}  """\n'


def _indented(text: str, spaces: int) -> str:
    first, *rest = text.split("\n")
    return "\n".join([first, *(line and " " * spaces + line for line in rest)])


def _declare(prompt: Prompt, declaration: Declaration) -> None:
    tool, parameters, response, _ = declaration
    stub = _Stub(tool.name, tool.description or "", parameters.value)
    prompt.text(stub.text, tool)
    prompt.fixed("\n", 0, tool)
    prompt.widen(stub.guesses * _UNMEASURED_TYPE)
    if response.value:  # perhaps a dataclass of its own
        prompt.widen(0, 2 * rough_size(response.value))


def _call(prompt: Prompt, call: ToolCall) -> None:
    arguments = ", ".join([f"{name} = {to_json(value)}" for name, value in call.parsed_arguments().items()])
    prompt.text(f"print(default_api.{call.name}({arguments}))", call)


def _result(prompt: Prompt, result: ToolResult, response: Json, node: Node) -> None:
    prompt.text(to_json({f"{result.name}_response": response}), node)


STUBS = ToolNotation(_declare, _call, _result)
