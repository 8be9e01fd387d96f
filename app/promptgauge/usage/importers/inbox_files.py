"""Inbox files copied from other machines. Their rows were counted where they were recorded."""

from collections.abc import Iterator

from promptgauge.request import Json
from promptgauge.usage import inbox
from promptgauge.usage.importers.base import Entry, Importer


class InboxFiles(Importer):
    TITLE = "promptgauge inbox file"

    @staticmethod
    def recognises(record: Json) -> bool:
        return inbox.MARK in record

    def entries(self, record: Json) -> Iterator[Entry]:
        yield Entry(inbox.read_line(record))
