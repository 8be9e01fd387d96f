"""One function's definition. Every API's reader comes here, since people paste one API's tools into another's body."""

from promptgauge.apis.requests import fields, marks
from promptgauge.apis.requests.accounting import Fields
from promptgauge.apis.requests.fields import mapping, string
from promptgauge.core.notices import Path
from promptgauge.core.request import Json, Tool

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_SCHEMA_WRAPPERS = ("json", "jsonSchema")  # Bedrock's and the AI SDK's

FUNCTION = marks.KNOWN | Fields(
    "type name description strict defer_loading input_examples inputExamples " + " ".join(_SCHEMA_KEYS),
    # From `title` on they are MCP's, which a client keeps for itself.
    ignored="eager_input_streaming allowed_callers async title annotations outputSchema output_schema icons execution "
    "_meta meta",
)


def read_function(definition: Json, path: Path, at: Path | None = None) -> Tool:
    """Read the tool at `path`, whose definition is at `at` if the API nests it."""
    at = at or path
    key = next((key for key in _SCHEMA_KEYS if definition.get(key) is not None), None)
    schema = None if key is None else mapping(definition, key, at)
    for wrapper in _SCHEMA_WRAPPERS:
        if schema and schema.keys() == {wrapper}:
            schema = mapping(schema, wrapper, (*at, key or ""))
    return Tool(
        path,
        string(definition, "name", at),
        None if definition.get("description") is None else string(definition, "description", at),
        schema,
        fields.flag(definition, "strict"),
        deferred=bool(definition.get("defer_loading")),
        examples=[
            example for key in ("input_examples", "inputExamples") for example, _ in fields.objects(definition, key, at)
        ],
    )
