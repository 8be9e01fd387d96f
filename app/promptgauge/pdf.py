"""Reading PDFs. pdfium is not thread-safe, so every use of it goes through `read_pages`."""

import threading
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from promptgauge.errors import InputError

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

MAX_PAGES = 5_000

_STAMP = 100  # characters
_JOINED_HYPHEN = "\x02"  # pdfium's mark where it has joined a word that was divided between lines
_LOCK = threading.Lock()


class Page(NamedTuple):
    text: str
    width: float  # in points, 72 to the inch
    height: float
    is_scan: bool  # it holds an image and next to no text, such as a stamped page number


def read_pages(data: bytes, *, max_pages: int = MAX_PAGES) -> list[Page]:
    """Each page's text and size. An encrypted, damaged or overlong file raises `InputError`."""
    import pypdfium2 as pdfium

    with _LOCK:
        try:
            with closing(pdfium.PdfDocument(data)) as document:
                if len(document) > max_pages:
                    raise InputError(f"The PDF has {len(document):,} pages, and the limit is {max_pages:,}. Split it.")
                return [_read(document[index]) for index in range(len(document))]
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise InputError("The PDF is encrypted. Save a copy without its password.") from None
            raise InputError("The PDF is damaged or cut short. Export it again.") from None


def _read(page: "PdfPage") -> Page:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    # Closed here, because the garbage collector would do it outside the lock.
    with closing(page), closing(page.get_textpage()) as text_page:
        text = text_page.get_text_bounded().replace("\r\n", "\n").replace(_JOINED_HYPHEN, "")
        is_scan = len(text.strip()) < _STAMP and any(page.get_objects([FPDF_PAGEOBJ_IMAGE]))
        width, height = page.get_size()
    return Page(text, width, height, is_scan)
