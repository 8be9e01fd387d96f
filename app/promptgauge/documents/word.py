"""The text of a Word document, with its tables, text boxes, headers and notes.

The XML is read directly: python-docx passes over tracked insertions, content controls, text boxes and
footnotes, of which contracts are full, and it unpacks every picture.
"""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from math import prod
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from lxml import etree

from promptgauge.core.errors import InputError
from promptgauge.core.pdf import SCANNED_SHARE

MAX_UNPACKED = 100 * 2**20

_BODY = re.compile(r"word/document\d*\.xml")
_MARGINS = re.compile(r"word/(header\d*|footer\d*|footnotes|endnotes)\.xml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Properties, tracked removals, and the second copy of a text box that Word keeps for older readers.
_UNSEEN = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback"})
_TWIPS, _EMUS = 20, 12_700  # in a point
_LETTER = 612 * 792
_CAPTION = 200  # characters; unlike a PDF's, the body's text holds no headers or footers
_STYLED_SIDE = re.compile(r"(?<![\w-])(?:width|height):(\d+(?:\.\d+)?)pt")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class WordText(NamedTuple):
    text: str
    scanned_pages: int  # pictures that fill much of a page
    is_scan: bool  # beside them there is no more than a caption or a stamp for each


def word_text(data: bytes) -> WordText:
    """Read the body, then the headers, footers and notes."""
    if data.startswith(_COMPOUND_FILE):
        raise InputError("The file has a password or is in Word's old format. Save it as .docx without a password.")
    try:
        with ZipFile(BytesIO(data)) as archive:
            parts = _parts(archive)
        texts = [_text(part).strip() for part in parts]
        scanned = _scanned_pages(parts[0])
        is_scan = scanned > 0 and len(texts[0]) <= scanned * _CAPTION
        return WordText("\n".join(filter(None, texts)), scanned, is_scan)
    except InputError:
        raise
    except (BadZipFile, etree.XMLSyntaxError, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError("The file is damaged or is not a Word document. Open it in Word and save it again.") from None


def _parts(archive: ZipFile) -> list[etree._Element]:
    entries = [entry for entry in archive.infolist() if _BODY.fullmatch(entry.filename)]
    if not entries:
        raise BadZipFile
    entries += [entry for entry in archive.infolist() if _MARGINS.fullmatch(entry.filename)]
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED:
        raise InputError(f"Its text unpacks to more than {MAX_UNPACKED >> 20} MB. Split the document.")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    # Reading by the declared size stops an archive that understates it from unpacking any further.
    return [etree.fromstring(archive.open(entry).read(entry.file_size), parser) for entry in entries]


def _scanned_pages(body: etree._Element) -> int:
    size = next(body.iter("{*}pgSz"), None)
    given = [] if size is None else size.items()
    sides = [int(value) / _TWIPS for key, value in given if key[-2:] in ("}w", "}h") and value.isdecimal()]
    page = prod(sides) if len(sides) == 2 else _LETTER
    return sum(area >= page * SCANNED_SHARE for area in _picture_areas(body))


def _picture_areas(body: etree._Element) -> Iterator[float]:
    """Measure each picture in square points. Older files give the size as a style."""
    for drawing in body.iter("{*}drawing"):
        extent = drawing.find(".//{*}extent")
        if extent is not None and drawing.find(".//{*}blip") is not None:
            yield float(extent.get("cx", 0)) * float(extent.get("cy", 0)) / _EMUS**2
    for shape in body.iter("{*}shape"):
        if shape.find("{*}imagedata") is not None and next(shape.iterancestors("{*}Fallback"), None) is None:
            yield prod(map(float, _STYLED_SIDE.findall(shape.get("style", ""))))


def _text(element: etree._Element) -> str:
    """Read an element's text. A paragraph or a table row is a line, and a tab divides cells."""
    name = str(element.tag).rpartition("}")[2]
    if name == "t":
        return str(element.text or "")
    if name in _UNSEEN or name in _CHARACTERS:
        return _CHARACTERS.get(name, "")
    inner = "".join(map(_text, element))
    match name:
        case "p":
            return inner + "\n"
        case "tc":
            return inner.strip().replace("\n", " ") + "\t"
        case "tr":
            return inner.removesuffix("\t") + "\n"
    return inner
