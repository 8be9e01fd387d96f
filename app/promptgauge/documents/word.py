"""The text of a Word document, with its tables, text boxes, headers and notes.

The XML is read directly: python-docx passes over tracked insertions, content controls, text boxes and
footnotes, of which contracts are full, and it unpacks every picture.
"""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from math import prod
from posixpath import basename, join, normpath
from zipfile import BadZipFile, ZipFile

from lxml import etree

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.pdf import SCANNED_SHARE, pattern_of
from promptgauge.documents.mail import ReadPart
from promptgauge.documents.office import check_unpacked, unread, unread_parts

_BODY = re.compile(r"word/document\d*\.xml")
_MARGINS = re.compile(r"word/(header\d*|footer\d*|footnotes|endnotes)\.xml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Properties, tracked removals, and the second copy of a text box that Word keeps for older readers.
_UNSEEN = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback"})
_TWIPS, _EMUS = 20, 12_700  # in a point
_LETTER = 612 * 792
_LOGO = 144 * 144  # square points, up to which a picture is taken to say nothing
_CAPTION = 200  # characters; unlike a PDF's, the body's text holds no headers or footers
_STYLED_SIDE = re.compile(r"(?<![\w-])(?:width|height):(\d+(?:\.\d+)?)pt")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def word_text(data: bytes, notices: list[Notice], read_part: ReadPart) -> str:
    """Read the body with any files that are merged into it, then the headers, footers and notes."""
    if data.startswith(_COMPOUND_FILE):
        raise InputError("The file has a password or is in Word's old format. Save it as .docx without a password.")
    try:
        with ZipFile(BytesIO(data)) as archive:
            names = [name for form in (_BODY, _MARGINS) for name in archive.namelist() if form.fullmatch(name)]
            if not names or not _BODY.fullmatch(names[0]):
                raise BadZipFile
            check_unpacked(sum(archive.getinfo(name).file_size for name in names))
            parts = [_parsed(archive, name) for name in names]
            texts = [
                _text(part, partial(_merged, archive, name, notices, read_part)).strip()
                for name, part in zip(names, parts, strict=True)
            ]
            others = unread_parts(archive)
        scanned = _scanned_pages(parts[0])
        others["picture"] = max(sum(area > _LOGO for area in _picture_areas(parts[0])) - scanned, 0)
    except InputError:
        raise
    except (BadZipFile, etree.XMLSyntaxError, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError("The file is damaged or is not a Word document. Open it in Word and save it again.") from None
    if scanned and _unrepeated(texts[0], scanned) <= scanned * _CAPTION:
        raise InputError(
            "The file's pages are scans. Run text recognition (OCR) on it, or save it as PDF and send that as a file."
        )
    if scanned:
        notices.append(
            Notice(f"It has {plural(scanned, 'page-sized picture')}. Any text in them is not priced.", "cost")
        )
    notices += unread(others)
    return "\n".join(filter(None, texts))


def _unrepeated(body: str, scans: int) -> int:
    """Count the characters of the body, without any line that is stamped under each scan."""
    times = Counter(map(pattern_of, body.splitlines()))
    return sum(len(line) for line in body.splitlines() if not 1 < times[pattern_of(line)] <= scans)


def _read(archive: ZipFile, name: str) -> bytes:
    """Read by the declared size, which stops an archive that understates it from unpacking any further."""
    check_unpacked(size := archive.getinfo(name).file_size)
    return archive.open(name).read(size)


def _parsed(archive: ZipFile, name: str) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(_read(archive, name), parser)


def _merged(archive: ZipFile, holder: str, notices: list[Notice], read_part: ReadPart, chunk: etree._Element) -> str:
    """Read an `altChunk`: a whole file, often HTML, that a program put in for Word to merge when it opens."""
    wanted = next((value for key, value in chunk.items() if key.endswith("}id")), None)
    try:
        targets = {
            each.get("Id"): each.get("Target") for each in _parsed(archive, f"word/_rels/{basename(holder)}.rels")
        }
        name = normpath(join("/word", targets[wanted] or "")).lstrip("/")
        data = _read(archive, name)
    except KeyError:
        notices.append(Notice("A file that is merged into it is missing, so its text is not priced.", "cost"))
        return ""
    return read_part(basename(name), data) + "\n"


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


def _text(element: etree._Element, merged: Callable[[etree._Element], str]) -> str:
    """Read an element's text. A paragraph or a table row is a line, and a tab divides cells."""
    name = str(element.tag).rpartition("}")[2]
    if name == "t":
        return str(element.text or "")
    if name in _UNSEEN or name in _CHARACTERS:
        return _CHARACTERS.get(name, "")
    if name == "altChunk":
        return merged(element)
    inner = "".join([_text(child, merged) for child in element])
    match name:
        case "p":
            return inner + "\n"
        case "tc":
            return inner.strip().replace("\n", " ") + "\t"
        case "tr":
            return inner.removesuffix("\t") + "\n"
    return inner
