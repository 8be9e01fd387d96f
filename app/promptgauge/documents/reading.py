"""A file's text, as it would be put in a prompt."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.pdf import attachments_in, read_pages
from promptgauge.core.text import decode
from promptgauge.documents.mail import is_mail, mail_text
from promptgauge.documents.markup import html_text
from promptgauge.documents.office import slides_text, unread, workbook_text
from promptgauge.documents.word import word_text

MAX_BYTES = 200 * 2**20
MAX_CHARACTERS = 20_000_000
_MAX_DEPTH = 3  # of files within files

_UNREADABLE = {
    ".doc .odt .pages .rtf": "This word processor format is not read. Save it as .docx or PDF.",
    ".numbers": "This spreadsheet format is not read. Save it as .xlsx.",
    ".key .odp .ppt": "This format of slides is not read. Save them as .pptx or PDF.",
    ".mbox .msg .ost .pst": "This mail format is not read. Save each message as .eml.",
    ".bmp .gif .heic .jpeg .jpg .png .tif .tiff .webp": "A picture holds no text. Run text recognition (OCR) on it.",
    ".7z .gz .rar .tar .tgz .zip": "Archives are not opened. Unpack it and add the files inside.",
}
_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.I
)  # a merged file's name need not say what it is
_NOT_TEXT = "This is not a text file. PDF, Word, slides, workbooks, e-mail, HTML and plain text can be read."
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
    notices: tuple[Notice, ...] = ()
    scans: int = 0  # pages of a PDF


class ScannedError(InputError):
    def __init__(self, pages: int) -> None:
        super().__init__("The PDF is a scan. Run text recognition (OCR) on it, or choose to send PDFs as files.")
        self.pages = pages


def read_document(name: str, data: bytes) -> DocumentText:
    """Read a file of any kind that holds text. One that gives none raises `InputError` with the cause."""
    return _Reader().read(name, data)


def check_size(size: int) -> None:
    """Refuse a file that is too large."""
    if size > MAX_BYTES:
        raise InputError(f"The file is larger than {MAX_BYTES >> 20} MB. Split it, or compress its pictures.")


class _Reader:
    """Reads one file, with the files inside it."""

    def __init__(self) -> None:
        self._depth = 0
        self._inner_bytes = 0

    def read(self, name: str, data: bytes) -> DocumentText:
        check_size(len(data))
        suffix = PurePath(name).suffix.lower()
        if advice := next((advice for suffixes, advice in _UNREADABLE.items() if suffix in suffixes.split()), None):
            raise InputError(advice)
        if not data:
            raise InputError("The file is empty. Download or copy it again.")
        notices: list[Notice] = []
        if suffix == ".pdf" or data.startswith(b"%PDF-"):
            document = _pdf(data)
        else:
            text = self._text(suffix, data, notices)
            document = DocumentText(text, notices=tuple(dict.fromkeys(notices)))
        if not document.text.strip():
            advice = " ".join(map(str, notices)) or "If it shows only pictures, run text recognition (OCR) on them."
            raise InputError(f"The file holds no text. {advice}")
        if len(document.text) > MAX_CHARACTERS:
            raise InputError(f"The file holds more than {MAX_CHARACTERS:,} characters. Split it.")
        return document

    def _text(self, suffix: str, data: bytes, notices: list[Notice]) -> str:
        if suffix in (".docx", ".docm", ".dotx"):
            return word_text(data, notices, partial(self._inner, notices))
        if suffix in (".pptx", ".pptm"):
            return slides_text(data, notices)
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return workbook_text(data, notices)
        if suffix in (".eml", ".mht", ".mhtml") or is_mail(data):
            return mail_text(data, notices, partial(self._inner, notices))
        if suffix in (".html", ".htm", ".xhtml") or (self._depth and _HTML.match(data)):
            return html_text(data, notices)
        text = decode(data, notices).replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            raise InputError(_NOT_TEXT)
        return text

    def _inner(self, notices: list[Notice], name: str, data: bytes) -> str:
        """Read an attached or merged file. One that cannot be read is named, and stops nothing."""
        self._depth += 1
        self._inner_bytes += len(data)
        try:
            if self._depth > _MAX_DEPTH or self._inner_bytes > MAX_BYTES:
                raise InputError("There are too many files within files.")
            inner = self.read(name, data)
        except InputError as error:
            notices.append(Notice(f"{name}, which is inside it, is not priced. {error}", "cost"))
            return ""
        finally:
            self._depth -= 1
        notices += [replace(notice, text=f"In {name}: {notice.text}") for notice in inner.notices]
        return inner.text


def _pdf(data: bytes) -> DocumentText:
    pages = read_pages(data)
    scanned = sum(page.is_scan for page in pages)
    if scanned and all(page.is_scan or not page.text.strip() for page in pages):
        raise ScannedError(len(pages))
    text = "\n\n".join(page.text for page in pages)
    doubts = [doubt for signs, doubt in _DOUBTFUL.items() if sum(map(len, signs.findall(text))) > len(text) / 5]
    if scanned:
        doubts.append(
            f"Pictures or scans fill {scanned:,} of its {plural(len(pages), 'page')}. Any text in them is not priced."
        )
    notices = [*(Notice(doubt, "cost") for doubt in doubts), *unread(Counter({"attached file": attachments_in(data)}))]
    return DocumentText(text, len(pages), tuple(notices), scanned)
