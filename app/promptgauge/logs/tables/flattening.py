"""A JSON record as a table's row."""

from promptgauge.apis.responses.captured import billed_columns
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.schema import TYPES
from promptgauge.logs.base import known
from promptgauge.logs.checks import looks_like_usage


def flattened(record: Json) -> Json:
    """Nested objects as dotted headings, and a provider's usage object as the columns that it means."""
    if dict not in map(type, record.values()):
        return record
    flat: Json = {}
    pending = [("", record)]
    for prefix, fields in pending:
        for key, value in fields.items():
            if not isinstance(value, dict):
                flat[prefix + key] = value
            elif key == "usage" and not prefix and (usage := _usage(value)):
                flat |= usage
            elif prefix.count(".") < 3 or (prefix.count(".") < 8 and looks_like_usage(prefix + key)):
                pending.append((f"{prefix}{key}.", value))
    return flat


def _usage(usage: Json) -> Json:
    try:
        columns = known(billed_columns(read_response(usage)))
    except InputError:  # its cells are then read one by one, and the bad one named
        return {}
    if columns.pop("unreported") or "unread_usage" in columns:  # each field must then find a column, or be named
        return {}
    return {name: columns[name] for name in TYPES if name in columns}
