"""The text of a Word document, with its tables, text boxes, headers and notes.

The XML is read directly: python-docx passes over tracked insertions, content controls, text boxes and
footnotes, of which contracts are full, and it unpacks every picture.
"""

import re
import zlib
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from lxml import etree

from promptgauge.errors import InputError

MAX_UNPACKED = 100 * 2**20

_BODY = re.compile(r"word/document\d*\.xml")
_MARGINS = re.compile(r"word/(header\d*|footer\d*|footnotes|endnotes)\.xml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Properties, tracked removals, and the second copy of a text box that Word keeps for older readers.
_UNSEEN = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback"})
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def word_text(data: bytes) -> str:
    if data.startswith(_COMPOUND_FILE):
        raise InputError("The file has a password or is in Word's old format. Save it as .docx without a password.")
    try:
        with ZipFile(BytesIO(data)) as archive:
            return "\n".join(text for part in _parts(archive) if (text := _text(part).strip()))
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


def _text(element: etree._Element) -> str:
    """A paragraph or a table row is a line, and a tab divides cells."""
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
