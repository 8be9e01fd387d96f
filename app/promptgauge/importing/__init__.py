"""Importing the usage that people already have.

    sources → records → exchanges → counted rows → the store

The formats of logs are in `formats.logs`. What none of them recognises is read as a table.
"""

from promptgauge.importing.history import PastImport, bad_rows, past_imports, undo
from promptgauge.importing.overlap import Overlap
from promptgauge.importing.run import ImportReport, import_sources
from promptgauge.logs.files import LogFile as ImportFile
from promptgauge.logs.files import ReadOptions as ImportOptions
from promptgauge.logs.files import find_files as find_sources
from promptgauge.logs.files import uploaded
from promptgauge.logs.reading import BadRow, FileReport
from promptgauge.logs.reading import Reading as layout_of

__all__ = [
    "BadRow",
    "FileReport",
    "ImportFile",
    "ImportOptions",
    "ImportReport",
    "Overlap",
    "PastImport",
    "bad_rows",
    "find_sources",
    "import_sources",
    "layout_of",
    "past_imports",
    "undo",
    "uploaded",
]
