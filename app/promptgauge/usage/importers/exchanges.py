"""Exchange logs: `request`, then `response`, `usage` or `error`, with optional labels."""

from collections.abc import Iterator

from promptgauge.errors import InputError
from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import Entry, Importer, first, known, object_in, parsed

_GIVEN = ("id", "model", "provider", "feature", "customer", "document", "app_estimate", "dropped_passages", "batch")


class Exchanges(Importer):
    TITLE = "exchange log"

    @staticmethod
    def recognises(record: Json) -> bool:
        response = object_in(first(record, "response", "message"))
        has_request = isinstance(parsed(record.get("request")), dict | list) or {"request", "usage"} <= record.keys()
        return has_request or not response.keys().isdisjoint(rows.USAGE_KEYS)

    def entries(self, record: Json) -> Iterator[Entry]:
        row = rows.response_columns(object_in(first(record, "response", "message")))
        if record.keys().isdisjoint({"response", "message", "usage", "error"}):
            row |= known(rows.usage_columns(record))
            if row["unreported"]:
                raise InputError("This record has no response, usage or error.")
        if record.get("usage") is not None:
            if not isinstance(usage := parsed(record["usage"]), dict):
                raise InputError("usage should be the object that the provider returned.")
            row |= known(rows.usage_columns(usage))
        if record.get("error"):
            row |= rows.error_columns(record["error"])
        given = {name: record.get(name) for name in _GIVEN} | {"time": first(record, "time", "timestamp", "created_at")}
        yield Entry(row | known(given), record.get("request"))
