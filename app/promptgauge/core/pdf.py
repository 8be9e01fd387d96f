"""Reading PDFs. pdfium is not thread-safe, so every use of it is here, under one lock."""

import ctypes
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from promptgauge.core.errors import InputError

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfObject, PdfPage

MAX_PAGES = 5_000
# A page is a scan if pictures fill this much of it, and it has no more text of its own than a stamp.
SCANNED_SHARE = 0.4  # a sheet that is pasted within a page's margins fills little over half
_STAMP = 300  # characters, besides a header and a footer
_MAX_MARGINS = 2000  # characters
_MARGIN = 0.1  # of a page's height
_NUMBER = re.compile(r"\d+")

_JOINED_HYPHEN = "\x02"  # pdfium's mark where it has joined a word that was divided between lines
_LOCK = threading.Lock()


class Page(NamedTuple):
    text: str
    width: float  # in points, 72 to the inch
    height: float
    is_scan: bool  # what it says is in its pictures


def read_pages(data: bytes, *, max_pages: int = MAX_PAGES) -> list[Page]:
    """Read each page's text and size. An encrypted, damaged or overlong file raises `InputError`."""
    import pypdfium2 as pdfium

    with _LOCK:
        try:
            with closing(pdfium.PdfDocument(data)) as document:
                if len(document) > max_pages:
                    raise InputError(f"The PDF has {len(document):,} pages, and the limit is {max_pages:,}. Split it.")
                document.init_forms()
                return _with_scans(document, [_read(document[index]) for index in range(len(document))])
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise InputError("The PDF is encrypted. Save a copy without its password.") from None
            raise InputError("The PDF is damaged or cut short. Export it again.") from None


def attachments_in(data: bytes) -> int:
    """Count the files that are attached to a PDF which `read_pages` has read."""
    import pypdfium2 as pdfium

    with _LOCK, closing(pdfium.PdfDocument(data)) as document:
        return int(document.count_attachments())


def pattern_of(line: str) -> str:
    """Give what a header or footer has in common with itself on other pages, where only its numbers differ."""
    words = _NUMBER.sub("", line := line.strip())
    return words if len(words) > len(line) * 0.8 else line  # in a table's row, the numbers are the content


def _read(page: "PdfPage") -> tuple[Page, str]:
    """Read a page, and its text apart from the top and bottom margins."""
    # Closed here, because the garbage collector would do it outside the lock.
    with closing(page), closing(page.get_textpage()) as text_page:
        printed = text_page.get_text_bounded().replace("\r\n", "\n").replace(_JOINED_HYPHEN, "")
        body = text = "\n".join(filter(None, [printed, *(typed := list(_typed_in(page)))]))
        if _STAMP < len(text) <= _MAX_MARGINS:
            _, bottom, _, top = page.get_bbox()
            margin = (top - bottom) * _MARGIN
            body = "\n".join([text_page.get_text_bounded(bottom=bottom + margin, top=top - margin), *typed])
        width, height = page.get_size()
        return Page(text, width, height, is_scan=False), body


def _with_scans(document: "PdfDocument", read: list[tuple[Page, str]]) -> list[Page]:
    """Tell which pages are scans. Text that most pages repeat says nothing of what one page's picture holds."""
    patterns = [[(pattern_of(line), len(line)) for line in body.splitlines()] for _, body in read]
    pages_with = Counter(pattern for lines in patterns for pattern in {pattern for pattern, _ in lines})
    often = max(len(read) / 2, 2)
    pages = []
    for index, ((page, _), lines) in enumerate(zip(read, patterns, strict=True)):
        own = sum(length for pattern, length in lines if pages_with[pattern] < often or len(page.text) > _MAX_MARGINS)
        pages.append(page._replace(is_scan=own <= _STAMP and _is_pictured(document[index], page)))
    return pages


def _is_pictured(page: "PdfPage", read: Page) -> bool:
    from pypdfium2 import raw

    with closing(page):
        pictures = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
        if not read.text.strip():
            return pictures > 0
        # Text recognition lays invisible text over the picture, and then that is all that the page says.
        modes = (raw.FPDFTextObj_GetTextRenderMode(each) for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
        return pictures >= read.width * read.height * SCANNED_SHARE and raw.FPDF_TEXTRENDERMODE_INVISIBLE not in modes


def _area(picture: "PdfObject") -> float:
    """Measure a picture as it is drawn: a unit square, scaled by its own matrix and those of the groups around it."""
    area, placed = 1.0, cast("PdfObject | None", picture)
    while placed is not None:
        matrix = placed.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        placed = placed.container
    return area


def _typed_in(page: "PdfPage") -> Iterator[str]:
    """Read the values of a form's fields and of text boxes, which lie over the page and are not part of its text."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind == raw.FPDF_ANNOT_FREETEXT:
                yield _wide_text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
            elif kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
                value = _wide_text(partial(raw.FPDFAnnot_GetFormFieldValue, page.formenv, annotation))
                is_button = raw.FPDFAnnot_HasKey(annotation, b"AS")
                if not is_button or raw.FPDFAnnot_IsChecked(page.formenv, annotation):
                    yield value
            elif kind == raw.FPDF_ANNOT_WIDGET:  # in a file that has lost its list of fields
                yield _wide_text(partial(raw.FPDFAnnot_GetStringValue, annotation, b"V"))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _wide_text(get: Callable[[Any, int], int]) -> str:
    """Call one of pdfium's getters, first for the length and then for the text."""
    size = get(None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    get(buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace").replace("\r\n", "\n").replace("\r", "\n")
