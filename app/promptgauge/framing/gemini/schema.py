"""Any JSON Schema as the smaller kind that Gemini works from: no references, and one type in capitals."""

from collections import Counter
from typing import Any

from promptgauge.core.request import Json
from promptgauge.framing.json_schema import kinds_of, listed, resolve, rough_size

_TEXTS = ("description", "title", "format", "pattern")
_LIMITS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_SELF_NESTING = 5  # times that Gemini writes out a definition that refers to itself

# References can form long chains and can double the text at each level. These keep the work linear.
_MAX_DEPTH = 40
_MAX_EXPANSIONS = 64  # of one definition


class Schema:
    """`left_out` is about how many tokens of JSON had no place in `value`."""

    def __init__(self, schema: Any) -> None:
        self.left_out = 0.0
        self.is_recursive = self.has_references = False
        self._root: Json = schema if isinstance(schema, dict) else {}
        self._open: list[int] = []
        self._expansions: Counter[int] = Counter()
        self.value = self._simplified(schema, 0) if schema else {}

    def _simplified(self, schema: Any, depth: int) -> Json:
        if not isinstance(schema, dict):
            return {}
        if depth > _MAX_DEPTH:
            return self._cut(schema)
        if "$ref" in schema:
            return self._referred(schema, depth)
        if members := [self._simplified(member, depth + 1) for member in listed(schema.get("allOf"))]:
            return _merged([*members, self._simplified({**schema, "allOf": None}, depth + 1)])
        kinds = kinds_of(schema)
        options = listed(schema.get("anyOf")) or listed(schema.get("any_of")) or listed(schema.get("oneOf"))
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        items = schema.get("items") or schema.get("prefixItems")
        simple = {
            "type": next((kind for kind in kinds if kind != "null"), "null" if kinds else "").upper(),
            "nullable": ("null" in kinds and len(kinds) > 1) or None,
            "enum": [schema["const"]] if "const" in schema else listed(schema.get("enum")),
            "anyOf": [self._simplified(option, depth + 1) for option in options],
            "properties": {name: self._simplified(value, depth + 1) for name, value in properties.items()},
            "required": [name for name in listed(schema.get("required")) if isinstance(name, str)],
            "propertyOrdering": listed(schema.get("propertyOrdering") or schema.get("property_ordering")),
            "items": self._simplified(next(iter(listed(items)), items), depth + 1),
            "default": schema.get("default"),
            **{key: schema[key] for key in _TEXTS if isinstance(schema.get(key), str)},
            **{key: schema.get(key) for key in _LIMITS},
        }
        if isinstance(others := schema.get("additionalProperties"), dict):
            self.left_out += rough_size(others)
        return {key: value for key, value in simple.items() if value not in (None, "", [], {})}

    def _referred(self, schema: Json, depth: int) -> Json:
        self.has_references = True
        if (target := resolve(self._root, schema["$ref"])) is None:
            return self._cut(schema)
        nesting = self._open.count(id(target))
        self.is_recursive |= nesting > 0
        if nesting >= _SELF_NESTING or self._expansions[id(target)] >= _MAX_EXPANSIONS:
            return self._cut(schema)
        self._expansions[id(target)] += 1
        self._open.append(id(target))
        beside = {key: value for key, value in schema.items() if key != "$ref"}
        simple = self._simplified({**target, **beside}, depth + 1)
        self._open.pop()
        return simple

    def _cut(self, schema: Json) -> Json:
        self.left_out += rough_size(schema)
        return {"type": "OBJECT"}


def _merged(members: list[Json]) -> Json:
    merged = {key: value for member in members for key, value in member.items()}
    if "properties" in merged:
        merged["properties"] = {key: value for member in members for key, value in member.get("properties", {}).items()}
    if "required" in merged:
        merged["required"] = [name for member in members for name in member.get("required", [])]
    return merged
