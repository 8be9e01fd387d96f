"""Providers' responses, as they came."""

from collections.abc import Iterator

from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import Entry, Importer, known


class Responses(Importer):
    TITLE = "provider responses"

    @staticmethod
    def recognises(record: Json) -> bool:
        return (
            record.get("object") in ("chat.completion", "text_completion", "response")
            or isinstance(record.get("usageMetadata") or record.get("usage_metadata"), dict)
            or (isinstance(record.get("error"), dict) and record.keys() <= {"error", "type", "request_id"})
            or (
                isinstance(record.get("usage"), dict)
                and (record.get("type") == "message" or not record.keys().isdisjoint({"choices", "stopReason", "data"}))
            )
        )

    def entries(self, record: Json) -> Iterator[Entry]:
        added = {name: record.get(name) for name in ("time", "feature", "customer", "document")}
        yield Entry(rows.response_columns(record) | known(added))
