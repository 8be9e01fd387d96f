"""The results of Anthropic's Message Batches API. They carry no time."""

from collections.abc import Iterator

from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import Entry, Importer, object_in


class AnthropicBatch(Importer):
    TITLE = "Anthropic batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "custom_id" in record and "type" in object_in(record.get("result"))

    def entries(self, record: Json) -> Iterator[Entry]:
        result = object_in(record["result"])
        if result["type"] == "succeeded":
            row = rows.response_columns(object_in(result.get("message")))
        else:  # errored, canceled or expired, none of which is billed
            error = object_in(result.get("error"))
            row = rows.error_columns(error) | {"id": error.get("request_id"), "stop_reason": result["type"]}
        yield Entry(row | {"batch": True}, custom_id=str(record["custom_id"]))
