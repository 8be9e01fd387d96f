"""The text of slides and workbooks, and the names of what an Office file holds besides."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, time
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice

MAX_UNPACKED = 100 * 2**20
_MAX_CELLS = 5_000_000  # in a sheet's rectangle, which is loaded whole
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_UNREAD = {
    "picture": re.compile(r".*(?:/media|Pictures)/.*\.(?:bmp|emf|gif|jpe?g|png|tiff?|webp|wmf)"),
    "recording": re.compile(r".*/media/.*\.(?:avi|m4a|mov|mp3|mp4|wav|wmv)"),
    "chart": re.compile(r".*/charts/chart(?:Ex)?\d*\.xml"),
    "diagram": re.compile(r".*/diagrams/data\d*\.xml"),
    "embedded file": re.compile(r".*/embeddings/(?!Microsoft_Excel_(?:Work)?[Ss]heet).*"),  # those are charts' data
}


def unread(counts: Counter[str]) -> list[Notice]:
    """Name what a file holds that is not read."""
    listed = ", ".join(plural(count, name) for name, count in counts.items() if count)
    return [Notice(f"Not read, so not priced: {listed}.", "cost")] if listed else []


def unread_parts(archive: ZipFile) -> Counter[str]:
    """Count an Office file's pictures, charts and other objects."""
    names = archive.namelist()
    return Counter({what: sum(bool(form.fullmatch(name)) for name in names) for what, form in _UNREAD.items()})


def check_unpacked(size: int) -> None:
    """Refuse a file whose text would take too much memory."""
    if size > MAX_UNPACKED:
        raise InputError(f"Its text unpacks to more than {MAX_UNPACKED >> 20} MB. Split the document.")


def slides_text(data: bytes, notices: list[Notice]) -> str:
    """Read each slide's text boxes and tables, then its speaker's notes."""
    from pptx import Presentation

    try:
        with ZipFile(BytesIO(data)) as archive:
            check_unpacked(sum(entry.file_size for entry in archive.infolist()) - len(data))
            notices += unread(unread_parts(archive))
        slides = []
        for slide in Presentation(BytesIO(data)).slides:
            notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
            lines = [*_shapes(slide.shapes), notes.text if notes else ""]
            slides.append("\n".join(filter(str.strip, lines)).replace("\v", "\n"))
    except InputError:
        raise
    except Exception:
        raise InputError("The slides are damaged or have a password. Save them again as .pptx.") from None
    return "\n\n".join(filter(None, slides))


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from ("\t".join(" ".join(cell.text.split()) for cell in row.cells) for row in shape.table.rows)


def workbook_text(data: bytes, notices: list[Notice]) -> str:
    """Read each visible sheet under its name. A row is a line, and a tab divides cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    try:
        if is_zipfile(BytesIO(data)):
            with ZipFile(BytesIO(data)) as archive:
                _check_sheets(archive)
                notices += unread(unread_parts(archive))
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                notices.append(Notice(f"The hidden sheet {sheet.name} is not priced.", "cost"))
            elif sheet.typ == SheetTypeEnum.WorkSheet and (cells := book.get_sheet_by_name(sheet.name)).start:
                rows = ("\t".join(map(_cell, row)).rstrip("\t") for row in cells.iter_rows())
                sheets.append("\n".join([sheet.name, *filter(None, rows)]))
    except InputError:
        raise
    except (CalamineError, BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError(
            "The workbook is damaged or has a password. Save it again, or save each sheet as CSV."
        ) from None
    return "\n\n".join(sheets)


def _check_sheets(archive: ZipFile) -> None:
    check_unpacked(sum(entry.file_size for entry in archive.infolist() if entry.filename.endswith((".xml", ".bin"))))
    for name in archive.namelist():
        if "worksheets/" in name and (cells := _CELL.findall(archive.read(name))):
            rows, last = [int(row) for _, row in cells], max((column for column, _ in cells), key=lambda c: (len(c), c))
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
            if width * (max(rows) - min(rows) + 1) > _MAX_CELLS:
                raise InputError(
                    f"A sheet spans more than {_MAX_CELLS:,} cells, out to {last.decode()}{max(rows)}. "
                    "Delete any stray cells, or split it."
                )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # a spreadsheet keeps 15 digits
    return value.isoformat() if isinstance(value, date | time) else " ".join(str(value).split())
