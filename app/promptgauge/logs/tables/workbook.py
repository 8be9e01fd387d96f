"""Workbooks (.xlsx, .xls and .ods) as records, like those of the CSV that each sheet would be saved as."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.logs.base import Record
from promptgauge.logs.tables.columns import USAGE_FIELDS, distinct_headings, match_columns

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEADER_WITHIN = 40  # rows
_MAX_COLUMNS = 1000
_MAX_UNPACKED = 1024**3
_MAX_CELLS = 50_000_000
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_MAX_GAP = 1000  # rows
_ROW_NUMBER = re.compile(rb'(<(?:\w+:)?(?:row|c) [^>]*?\br="[A-Z]*)(\d+)')
_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits


class _Sheet(NamedTuple):
    cells: "CalamineSheet"
    header_line: int
    header: list[str]
    fields: set[str]  # those that its headings name


def is_workbook(content: BinaryIO) -> bool:
    start = content.read(4)
    content.seek(0)
    return start in _STARTS


class Workbook:
    """Reads the sheet that is `wanted`, else the one with the most usage and all that have its header."""

    def __init__(self, content: BinaryIO, wanted: str | None) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        try:
            book = CalamineWorkbook.from_filelike(_loadable(content))
            listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            self.sheet_names = [sheet.name for sheet in listed]
            if wanted is not None and wanted not in self.sheet_names:
                raise InputError(f"There is no sheet “{wanted}”. The sheets are {', '.join(self.sheet_names)[:400]}.")
            names = [wanted] if wanted else [one.name for one in listed if one.visible == SheetVisibleEnum.Visible]
            filled = [cells for cells in map(book.get_sheet_by_name, names) if cells.start]
        except (CalamineError, zipfile.BadZipFile) as error:
            raise InputError(
                f"This is no workbook that can be read ({str(error)[:100]}). If it is a zip file, unpack it. "
                "If it is protected or damaged, open it and save the sheet as CSV."
            ) from None
        sheets = list(map(_with_header, filled))
        if not sheets:
            raise InputError("The workbook is empty.")
        # A summary has fewer rows than the data that it sums, and reading both would count the usage twice.
        best = max(sheets, key=lambda sheet: (not sheet.fields.isdisjoint(USAGE_FIELDS), sheet.cells.height))
        alike = [sheet for sheet in sheets if _headings(sheet) == _headings(best)]
        self.question: str | None = None  # what the user must settle before the rows are read
        self._sheets = self._without_copies(alike) if len(alike) > 1 else alike
        self.size = sum(sheet.cells.height for sheet in self._sheets)

    @property
    def notices(self) -> list[Notice]:
        read = [sheet.cells.name for sheet in self._sheets]
        others = [name for name in self.sheet_names if name not in read]
        notices = [Notice(f"Sheets read: {', '.join(read)}.", "alert")] if len(self.sheet_names) > 1 else []
        return [*notices, Notice(f"Sheets not read: {', '.join(others)}.", "alert")] if others else notices

    def records(self) -> Iterator[Record]:
        for sheet in self._sheets:
            yield from _records(sheet)

    def _without_copies(self, sheets: list[_Sheet]) -> list[_Sheet]:
        """Leave out a sheet whose dated rows are all in another, as a filtered one's are. Ask about other repeats."""
        kept: dict[str, Counter[int]] = {}
        for sheet in sorted(sheets, key=lambda sheet: -sheet.cells.height):
            records = (record for _, record in _records(sheet) if isinstance(record, dict))
            rows = Counter(hash(frozenset(item for item in record.items() if item[1] != "")) for record in records)
            name, repeats = max(
                ((name, (rows & held).total()) for name, held in kept.items()), key=itemgetter(1), default=("", 0)
            )
            is_dated = not sheet.fields.isdisjoint({"time", "id"})
            if is_dated and repeats and repeats == rows.total():
                continue
            if repeats and (is_dated or repeats * 2 >= rows.total()):
                self.question = (
                    f"The sheet “{sheet.cells.name}” repeats {plural(repeats, 'row')} of “{name}”, which would count "
                    "twice. Choose one with --sheet NAME, or remove the repeats."
                )
            kept[sheet.cells.name] = rows
        return [sheet for sheet in sheets if sheet.cells.name in kept]


def _headings(sheet: _Sheet) -> set[str]:
    """Leave out the columns that have no heading, such as one that holds a note."""
    return {heading for heading in sheet.header if not heading.startswith("(column ")}


def _records(sheet: _Sheet) -> Iterator[Record]:
    header_cells: list[Any] = []
    for line, cells in enumerate(_rows(sheet.cells), 1):
        if line <= sheet.header_line:
            header_cells = cells
        elif cells != header_cells and any(cell != "" for cell in cells):
            yield line, dict(zip(sheet.header, cells, strict=False))


def _loadable(content: BinaryIO) -> BinaryIO:
    """Refuse a workbook that is too large, or close its long gaps. A sheet is loaded as one rectangle."""
    if zipfile.is_zipfile(content):
        with zipfile.ZipFile(content) as archive:
            parts = archive.infolist()
            if sum(part.file_size for part in parts) > _MAX_UNPACKED:
                raise InputError("The workbook unpacks to more than 1 GB. Save the sheet as CSV.")
            sheets = {part: _extent(archive, part) for part in parts if "worksheets/" in part.filename}
            sparse = [part for part, (width, height) in sheets.items() if width * height > part.file_size + _MAX_GAP]
            closed = {part: _without_gaps(archive.read(part)) for part in sparse}
            for part, (width, height) in sheets.items():
                if width * (closed[part][1] if part in closed else height) > _MAX_CELLS:
                    raise InputError("A sheet spans more than 50 million cells. Save the usage as CSV.")
            if closed:
                with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
                    for part in parts:
                        copy.writestr(part.filename, closed[part][0] if part in closed else archive.read(part))
    content.seek(0)
    return content


def _extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> tuple[int, int]:
    """Give the columns and rows that a sheet says that it spans."""
    with suppress(RuntimeError), archive.open(part) as opened:  # an encrypted part is refused when it is loaded
        if extent := _EXTENT.search(opened.read(4096)):
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(extent[1])))
            return width, int(extent[2])
    return 0, 0


def _without_gaps(sheet: bytes) -> tuple[bytes, int]:
    """Move each row that follows a long gap up, and give the last row's new number too."""
    last = shift = 0

    def moved(found: re.Match[bytes]) -> bytes:
        nonlocal last, shift
        if (gap := int(found[2]) - shift - last) > _MAX_GAP:
            shift += gap - 2
        last = int(found[2]) - shift
        return b"%b%d" % (found[1], last)

    return _ROW_NUMBER.sub(moved, _EXTENT.sub(b'<dimension ref="A1"', sheet, 1)), last


def _with_header(cells: "CalamineSheet") -> _Sheet:
    """The header is the row with the most known headings, else the first of the fullest."""
    found = []
    for line, row in enumerate(islice(_rows(cells), (cells.start or (0, 0))[0] + _HEADER_WITHIN), 1):
        texts = [str(cell).strip() for cell in row]
        fields = set(match_columns(texts, lambda *_: True))
        merit = (len(fields) if len(fields) > 1 else 0, sum(map(bool, texts)), -line)
        found.append((merit, _Sheet(cells, line, distinct_headings(texts), fields)))
    return max(found, key=lambda one: one[0])[1]


def _rows(sheet: "CalamineSheet") -> Iterator[list[Any]]:
    """From the sheet's first row. A label that is merged down over several rows belongs to each of them."""
    left = (sheet.start or (0, 0))[1]
    below: dict[int, list[int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in range(top + 1, min(bottom, sheet.total_height) + 1):
            below.setdefault(row, []).append(column - left)
    above: list[Any] = []
    for number, cells in enumerate(sheet.iter_rows()):
        for place in below.get(number, ()):
            if 0 <= place < len(above) and not isinstance(above[place], int | float):  # a number would count twice
                cells[place] = above[place]
        above = cells
        yield [_plain(cell) for cell in cells[:_MAX_COLUMNS]]


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell) if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(cell) if isinstance(cell, timedelta) else cell
