"""A file's text, as it would be put in a prompt."""

import re
from pathlib import PurePath
from typing import NamedTuple

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.pdf import Page, read_pages
from promptgauge.core.text import decode
from promptgauge.documents.markup import html_text
from promptgauge.documents.word import WordText, word_text

MAX_BYTES = 200 * 2**20
MAX_CHARACTERS = 20_000_000

_UNREADABLE = {
    ".doc .odt .pages .rtf": "This word processor format is not read. Save it as .docx or PDF.",
    ".numbers .ods .xls .xlsm .xlsx": "Spreadsheets are not read. Save each sheet as CSV (UTF-8).",
    ".key .odp .ppt .pptx": "Slides are not read. Export them as PDF.",
    ".bmp .gif .heic .jpeg .jpg .png .tif .tiff .webp": "A picture holds no text. Run text recognition (OCR) on it.",
    ".7z .gz .rar .tar .tgz .zip": "Archives are not opened. Unpack it and add the files inside.",
}
_NOT_TEXT = "This is not a text file. PDF, DOCX, HTML and plain text of any kind can be read."
# What is said of a PDF when a fifth of its text is of these characters.
_DOUBTFUL = {
    re.compile(r"[\u0590-\u0dff\ufb1d-\ufdff\ufe70-\ufefc]+"): (
        "Right-to-left and Indic scripts often come out of a PDF reversed or with stray spaces, which can raise "
        "the count by half. Price the Word or text original if you have it."
    ),
    re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]+"): (
        "Its fonts do not say which letters they draw, so the text that was counted is garbled. "
        "Export it again, or run text recognition (OCR)."
    ),
}


class DocumentText(NamedTuple):
    text: str
    pages: int | None = None  # of a PDF
    warnings: tuple[str, ...] = ()


class ScannedError(InputError):
    def __init__(self, pages: int) -> None:
        super().__init__("The PDF is a scan. Run text recognition (OCR) on it, or choose to send PDFs as files.")
        self.pages = pages


def read_document(name: str, data: bytes) -> DocumentText:
    """Read a PDF, Word, HTML or plain-text file. One that gives no text raises `InputError` with the cause."""
    check_size(len(data))
    suffix = PurePath(name).suffix.lower()
    if advice := next((advice for suffixes, advice in _UNREADABLE.items() if suffix in suffixes.split()), None):
        raise InputError(advice)
    if not data:
        raise InputError("The file is empty. Download or copy it again.")
    document = _read(suffix, data)
    if not document.text.strip():
        raise InputError("The file holds no text. If it shows only pictures, run text recognition (OCR) on them.")
    if len(document.text) > MAX_CHARACTERS:
        raise InputError(f"The file holds more than {MAX_CHARACTERS:,} characters. Split it.")
    return document


def check_size(size: int) -> None:
    """Refuse a file that is too large."""
    if size > MAX_BYTES:
        raise InputError(f"The file is larger than {MAX_BYTES >> 20} MB. Split it, or compress its pictures.")


def _read(suffix: str, data: bytes) -> DocumentText:
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        return _pdf(read_pages(data))
    if suffix in (".docx", ".docm", ".dotx"):
        return _word(word_text(data))
    if suffix in (".html", ".htm", ".xhtml"):
        return DocumentText(html_text(data))
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return DocumentText(text)


def _word(document: WordText) -> DocumentText:
    if document.is_scan:
        raise InputError(
            "The file's pages are scans. Run text recognition (OCR) on it, or save it as PDF and send that as a file."
        )
    note = f"It has {plural(document.scanned_pages, 'page-sized picture')}. Any text in them is not priced."
    return DocumentText(document.text, warnings=(note,) if document.scanned_pages else ())


def _pdf(pages: list[Page]) -> DocumentText:
    scanned = sum(page.is_scan for page in pages)
    if scanned and all(page.is_scan or not page.text.strip() for page in pages):
        raise ScannedError(len(pages))
    text = "\n\n".join(page.text for page in pages)
    warnings = [warning for signs, warning in _DOUBTFUL.items() if sum(map(len, signs.findall(text))) > len(text) / 5]
    if scanned:
        warnings.append(
            f"Pictures or scans fill {scanned:,} of its {plural(len(pages), 'page')}. Any text in them is not priced."
        )
    return DocumentText(text, len(pages), tuple(warnings))
