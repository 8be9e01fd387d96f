"""The output and error files of OpenAI's Batch API."""

from collections.abc import Iterator

from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import Entry, Importer, object_in


class OpenAIBatch(Importer):
    TITLE = "OpenAI batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        response = object_in(record.get("response"))
        is_result = "body" in response or "status_code" in response or "code" in object_in(record.get("error"))
        return "custom_id" in record and "request" not in record and is_result

    def entries(self, record: Json) -> Iterator[Entry]:
        response = object_in(record.get("response"))  # null for a request that expired
        body = object_in(response.get("body"))
        row = rows.response_columns(body)
        if record.get("error") or response.get("status_code", 200) != 200:
            row |= rows.error_columns(record.get("error") or body)
        # The body says service_tier "default", yet is billed at the batch rate.
        yield Entry(row | {"id": row["id"] or record.get("id"), "batch": True}, custom_id=str(record["custom_id"]))
