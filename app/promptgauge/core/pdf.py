"""Reading PDFs. pdfium is not thread-safe, so every use of it goes through `read_pages`."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from promptgauge.core.errors import InputError

if TYPE_CHECKING:
    from pypdfium2 import PdfObject, PdfPage

MAX_PAGES = 5_000
# A page is a scan if pictures fill this much of it, and it has no more text than a stamped header and footer.
SCANNED_SHARE = 0.4  # a sheet that is pasted within a page's margins fills little over half
_STAMP = 300  # characters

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
                return [_read(document[index]) for index in range(len(document))]
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise InputError("The PDF is encrypted. Save a copy without its password.") from None
            raise InputError("The PDF is damaged or cut short. Export it again.") from None


def _read(page: "PdfPage") -> Page:
    # Closed here, because the garbage collector would do it outside the lock.
    with closing(page), closing(page.get_textpage()) as text_page:
        printed = text_page.get_text_bounded().replace("\r\n", "\n").replace(_JOINED_HYPHEN, "")
        text = "\n".join(filter(None, [printed, *_typed_in(page)]))
        width, height = page.get_size()
        return Page(text, width, height, _is_scan(page, text, width * height))


def _is_scan(page: "PdfPage", text: str, area: float) -> bool:
    from pypdfium2 import raw

    if len(text) > _STAMP:
        return False
    pictures = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
    if not text.strip():
        return pictures > 0
    # Text recognition lays invisible text over the picture, and then that is all that the page says.
    modes = (raw.FPDFTextObj_GetTextRenderMode(each) for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    return pictures >= area * SCANNED_SHARE and raw.FPDF_TEXTRENDERMODE_INVISIBLE not in modes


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
