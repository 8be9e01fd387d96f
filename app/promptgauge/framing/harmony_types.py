"""A JSON Schema as the harmony format shows it to gpt-oss.

It is plainer than the hosted models' notation: a reference, an `anyOf` or a limit is not shown at all.
Its oddities, such as a nested object's description appearing twice, are the maker's, and are billed.
"""

from typing import Any

from promptgauge.core.request import Json, Tool
from promptgauge.core.text import compact_json

_INDENT = "    "
_SCALARS = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean"}


def declaration(tool: Tool) -> str:
    """Write a tool as a type, under its description."""
    description = "".join([f"// {line}\n" for line in (tool.description or "").splitlines()])
    parameters = "" if tool.parameters is None else f"_: {_type(tool.parameters, '')}"
    return f"{description}type {tool.name} = ({parameters}) => any;\n\n"


def _type(schema: Json, indent: str) -> str:
    if isinstance(schema.get("oneOf"), list):
        return "".join([f"\n{_variant(member, indent)}" for member in _members(schema)])
    match schema.get("type"):
        case list(kinds) if kinds:
            return " | ".join(["number" if kind == "integer" else str(kind) for kind in kinds])
        case "object":
            properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
            required = set(_strings(schema, "required"))
            fields = [
                _field(name if name in required else f"{name}?", _as_schema(value), indent)
                for name, value in properties.items()
            ]
            return f"{_comment(schema.get('description'), indent)}{{\n{''.join(fields)}{indent}}}"
        case "array":
            return f"{_type(_as_schema(schema['items']), indent)}[]" if "items" in schema else "Array<any>"
        case "string" if values := _strings(schema, "enum"):
            return " | ".join([f'"{value}"' for value in values])
        case str(kind):
            return _SCALARS.get(kind, "any")
    return "any"


def _field(name: str, schema: Json, indent: str) -> str:
    title = _comment(schema.get("title"), indent)
    above = title and f"{title}{indent}//\n"
    description = schema.get("description")
    examples = [f'{indent}// - "{example}"\n' for example in _strings(schema, "examples")]
    listed = f"{indent}// Examples:\n{''.join(examples)}" if schema.get("examples") else ""
    if not isinstance(schema.get("oneOf"), list):
        after = _comment(_default(schema), " ") or "\n"
        written = _nullable(schema, indent + _INDENT)
        return f"{above}{_comment(description, indent)}{listed}{indent}{name}: {written},{after}"
    members = _members(schema)
    # A description that the first variant shares is lost. Any other takes the place of that variant's.
    heads = description is not None and not (members and members[0].get("description") == description)
    variants = [
        _variant(member, indent, described=not (heads and index == 0) and member.get("description") != description)
        for index, member in enumerate(members)
    ]
    above += listed + _comment(description if heads else None, indent) + _comment(_default(schema), indent)
    return "\n".join([f"{above}{indent}{name}:", *variants, f"{indent},\n"])


def _variant(schema: Json, indent: str, *, described: bool = True) -> str:
    notes = [note for note in (schema.get("description") if described else None, _default(schema)) if type(note) is str]
    after = f" // {' '.join(notes)}" if notes else ""
    return f"{indent} | {_nullable(schema, indent + '   ')}{after}"


def _nullable(schema: Json, indent: str) -> str:
    written = _type(schema, indent)
    return f"{written} | null" if schema.get("nullable") is True and "null" not in written else written


def _default(schema: Json) -> str | None:
    if "default" not in schema:
        return None
    if isinstance(value := schema["default"], str):
        return f"default: {value}" if schema.get("enum") else f'default: "{value}"'
    return f"default: {compact_json(value)}"


def _comment(text: Any, indent: str) -> str:
    return f"{indent}// {text}\n" if isinstance(text, str) else ""


def _members(schema: Json) -> list[Json]:
    return [_as_schema(member) for member in schema["oneOf"]]


def _strings(schema: Json, key: str) -> list[str]:
    return [item for item in schema[key] if isinstance(item, str)] if isinstance(schema.get(key), list) else []


def _as_schema(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
