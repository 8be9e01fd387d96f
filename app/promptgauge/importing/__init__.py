"""Importing the usage that people already have.

files → exchanges (`logs`) → rows → keys → compared with the log (`overlap`) → the store
"""

from promptgauge.importing.history import PastImport, bad_rows, past_imports, undo
from promptgauge.importing.overlap import Answers
from promptgauge.importing.run import ImportReport, copy, import_sources
from promptgauge.logs.files import ReadOptions as ImportOptions
from promptgauge.logs.files import find_files as find_sources
from promptgauge.logs.files import uploaded
from promptgauge.logs.reading import Reading as layout_of

__all__ = [
    "Answers",
    "ImportOptions",
    "ImportReport",
    "PastImport",
    "bad_rows",
    "copy",
    "find_sources",
    "import_sources",
    "layout_of",
    "past_imports",
    "undo",
    "uploaded",
]
