"""A JSON Schema in the TypeScript-like notation in which OpenAI's hosted models are shown their tools."""

import json
from typing import Any, NamedTuple

from promptgauge.core.request import Json, ResponseSchema
from promptgauge.framing.json_schema import kinds_of, listed, resolve

_NUMBER_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_LIMITS = {
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": _NUMBER_LIMITS,
    "integer": _NUMBER_LIMITS,
    "array": ("minItems", "maxItems"),
}
_MEASURED_NOTES = ("default", "minimum", "maximum", "format")

# References can form long chains and can double the text at each level. These keep the work linear.
_MAX_DEPTH = 60
_MAX_GROWTH = 40  # times the schema's own size
_MAX_EXPANDED = 4_000_000  # characters, which fill the largest window
_SCHEMA_CHARACTERS_A_TOKEN = 6  # of JSON Schema, for each token of this notation


class _Type(NamedTuple):
    heading: str  # comment lines that go above it
    text: str
    notes: str = ""  # its default and limits, which go after it

    @property
    def is_plain(self) -> bool:
        return not (self.heading or self.notes or "\n" in self.text)

    @property
    def annotated(self) -> str:
        return f"{self.text} // {self.notes}" if self.notes else self.text


def comment(text: str) -> str:
    """Write a text as comment lines."""
    return "".join([f"// {line.strip()}".rstrip() + "\n" for line in text.strip().splitlines()])


def schema_heading(schema: ResponseSchema) -> str:
    """Write the heading above a response schema."""
    return f"# Response Formats\n\n## {schema.name or 'response'}\n\n{comment(schema.description or '')}"


def rough_tokens(notation: str) -> float:
    """Say about how many tokens a text takes. For sizing a margin, never a count."""
    return len(notation.encode(errors="replace")) / 3


class Signature:
    """A function's parameter list. `guessed` is about how many of its tokens follow a rule that is unmeasured."""

    def __init__(self, schema: Json | None, *, splits_types: bool = False) -> None:
        self.guessed = 0.0
        self._root = schema or {}
        self._splits_types = splits_types
        self._expanded = 0
        self._sizes: dict[int, int] = {}
        self._open: list[int] = [id(self._root)]
        takes_input = any(self._root.get(key) for key in ("properties", "$ref", "anyOf", "oneOf", "allOf"))
        written = self._type(self._root, 0) if takes_input else None
        self.text = f"(_: {written.heading}{written.text})" if written else "()"

    def _type(self, schema: Any, depth: int) -> _Type:
        if not isinstance(schema, dict):
            return _Type("", "never" if schema is False else "any")
        if depth > _MAX_DEPTH:
            self.guessed += len(str(schema)) / _SCHEMA_CHARACTERS_A_TOKEN
            return _Type("", "any")
        if "$ref" in schema:
            return self._referred(schema, depth)
        match schema.get("allOf"):
            case [dict() as only]:  # the older way to put a description beside a reference
                return self._type({**only, **_without(schema, "allOf")}, depth + 1)
        kinds = kinds_of(schema)
        notes = self._notes(schema, [] if self._splits_types and len(kinds) > 1 else kinds)
        return _Type(self._heading(schema), self._text(schema, kinds, depth + 1), notes)

    def _referred(self, schema: Json, depth: int) -> _Type:
        """Write a definition out wherever it is used, except inside itself."""
        target, beside = resolve(self._root, schema["$ref"]), _without(schema, "$ref")
        if target is not None:
            size = self._size(target)
            allowance = min(_MAX_GROWTH * self._size(self._root), _MAX_EXPANDED)
            if id(target) not in self._open and self._expanded + size <= allowance:
                self._expanded += size
                self._open.append(id(target))
                written = self._type({**target, **beside}, depth + 1)
                self._open.pop()
                self.guessed += 2
                return written
            self.guessed += size / _SCHEMA_CHARACTERS_A_TOKEN
        return _Type(self._heading(beside), "any", self._guess(f"$ref: {_literal(schema['$ref'])}"))

    def _size(self, schema: Json) -> int:
        if id(schema) not in self._sizes:
            self._sizes[id(schema)] = len(str(schema))
        return self._sizes[id(schema)]

    def _text(self, schema: Json, kinds: list[str], depth: int) -> str:
        if "const" in schema:
            return _literal(schema["const"])
        if values := listed(schema.get("enum")):
            return " | ".join(map(_literal, values))
        for key, joiner in (("anyOf", "|"), ("oneOf", "|"), ("allOf", "&")):
            if (members := listed(schema.get(key))) and not schema.get("properties"):
                if key != "anyOf":
                    self.guessed += len(members)
                return _combined([self._type(member, depth) for member in members], joiner)
            if members:
                self.guessed += rough_tokens(str(members))
        if len(kinds) > 1:
            return self._alternatives(schema, kinds, depth)
        if kinds == ["object"]:
            return self._object(schema, depth)
        if kinds == ["array"]:
            return self._array(schema, depth)
        return kinds[0] if kinds else "any"

    def _alternatives(self, schema: Json, kinds: list[str], depth: int) -> str:
        """Write a list of types.

        Chat Completions splits it into schemas that each repeat the description and limits.
        """
        heading = self._heading(schema)
        self.guessed += rough_tokens(heading) * len(kinds) / 2
        members = [_Type("", self._text(schema, [kind], depth)) for kind in kinds]
        if self._splits_types:
            limits = _without(schema, "default")
            members = [
                _Type(heading, m.text, self._notes(limits, [kind])) for m, kind in zip(members, kinds, strict=True)
            ]
        return _combined(members, "|")

    def _object(self, schema: Json, depth: int) -> str:
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        required = {name for name in listed(schema.get("required")) if isinstance(name, str)}
        fields = [
            (name if name in required else f"{name}?", self._type(value, depth)) for name, value in properties.items()
        ]
        if (others := schema.get("additionalProperties")) or others == {}:
            fields.append((self._guess("[key: string]"), self._type(others, depth)))
        if not fields:
            return "object"
        if all(value.is_plain for _, value in fields):
            return "{ " + ", ".join([f"{name}: {value.text}" for name, value in fields]) + " }"
        return "{\n" + "".join([_field(name, value) for name, value in fields]) + "}"

    def _array(self, schema: Json, depth: int) -> str:
        if members := listed(schema.get("prefixItems")) or listed(schema.get("items")):
            items = [f"item{index}?: {self._type(member, depth).text}" for index, member in enumerate(members)]
            self.guessed += 4 * len(members)
            return f"[{', '.join(items)}]"
        item = self._type(schema.get("items"), depth)
        if not item.is_plain:
            return f"Array<\n{item.heading}{item.annotated}\n>"
        return f"({item.text})[]" if " | " in item.text and item.text[0] != "{" else f"{item.text}[]"

    def _heading(self, schema: Json) -> str:
        texts = [schema.get("title"), schema.get("description")]
        heading = "//\n".join([comment(text) for text in texts if isinstance(text, str) and text.strip()])
        examples = [_literal(example) for example in listed(schema.get("examples"))]
        if len(examples) > 1:
            return heading + self._guess(comment("\n- ".join(["Examples:", *examples])))
        return heading + self._guess(f"// Example: {examples[0]}\n") if examples else heading

    def _notes(self, schema: Json, kinds: list[str]) -> str:
        notes = []
        for key in dict.fromkeys(["default", *(key for kind in kinds for key in _LIMITS.get(kind, ()))]):
            if key in schema and (key == "default" or schema[key] is not None):
                note = f"pattern: /{schema[key]}/" if key == "pattern" else f"{key}: {_literal(schema[key])}"
                notes.append(note if key in _MEASURED_NOTES else self._guess(note))
        return ", ".join(notes)

    def _guess(self, notation: str) -> str:
        self.guessed += rough_tokens(notation) + 1
        return notation


def _field(name: str, value: _Type) -> str:
    if "\n" not in value.text:
        return f"{value.heading}{name}: {value.text},{value.notes and ' // '}{value.notes}\n"
    space = "" if value.text[0] == "\n" else " "
    return f"{value.heading}{comment(value.notes)}{name}:{space}{value.text},\n"


def _combined(members: list[_Type], joiner: str) -> str:
    if all(member.is_plain for member in members):
        return f" {joiner} ".join([member.text for member in members])
    return "\n" + "".join([f"{member.heading} {joiner} {member.annotated}\n" for member in members])


def _without(schema: Json, left_out: str) -> Json:
    return {key: value for key, value in schema.items() if key != left_out}


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
