"""Importing the usage that people already have.

files → exchanges (`logs`) → rows → keys → compared with the log (`overlap`) → the store
"""

from promptgauge.importing.history import PastImport, bad_rows, past_imports, undo
from promptgauge.importing.overlap import Answers
from promptgauge.importing.run import ImportReport, copy, import_sources
from promptgauge.logs.files import ReadOptions, find_files, uploaded
from promptgauge.logs.reading import Reading

__all__ = [
    "Answers",
    "ImportReport",
    "PastImport",
    "ReadOptions",
    "Reading",
    "bad_rows",
    "copy",
    "find_files",
    "import_sources",
    "past_imports",
    "undo",
    "uploaded",
]
