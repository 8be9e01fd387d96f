"""What counting needs to know of an inline file. Only these figures are remembered, never its content."""

import io
from typing import NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.core.pdf import read_pages
from promptgauge.core.request import Media
from promptgauge.vocab import Vocabulary

_REMEMBERED = 512
_AAC_STARTS = (b"\xff\xf1", b"\xff\xf9")
_MIN_BYTES_A_SECOND = 500  # below this the header is wrong, as in a file that was cut short or written to a pipe
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # what providers take; Pillow's other readers stay unused


class PdfFacts(NamedTuple):
    pages: list[tuple[float, float]]  # sizes, in points
    text_tokens: int
    text_margin: float
    scans: list[tuple[float, float]]  # the sizes of the pages that are pictures


_image_sizes: dict[int, tuple[int, int]] = {}
_pdfs: dict[tuple[int, str], PdfFacts] = {}


def image_size(media: Media) -> tuple[int, int]:
    """Read an image's width and height, from its header alone."""
    if (size := _image_sizes.get(hash(media.data))) is None:
        from PIL import Image

        file = io.BytesIO(media.content())
        try:
            with Image.open(file, formats=_FORMATS) as image:
                size = image.size
        except Image.DecompressionBombError:
            raise InputError("It has more pixels than any provider takes.") from None
        except (OSError, ValueError):
            raise InputError(f"It is damaged, or not one of {', '.join(_FORMATS)}.") from None
        if len(_image_sizes) >= _REMEMBERED:
            _image_sizes.clear()
        _image_sizes[hash(media.data)] = size
    return size


def audio_seconds(media: Media) -> float:
    """Read a recording's length from its headers."""
    from tinytag import TinyTag, TinyTagException

    content = media.content()
    try:
        seconds = TinyTag.get(file_obj=io.BytesIO(content), tags=False).duration
    except TinyTagException:
        seconds = None
    is_bare_aac = "aac" in media.mime or content.startswith(_AAC_STARTS)  # which would be misread as MP3
    if not seconds or is_bare_aac or len(content) / seconds < _MIN_BYTES_A_SECOND:
        raise InputError("It is damaged, or not one of WAV, MP3, FLAC, Ogg, M4A, AIFF.")
    return seconds


def pdf_facts(media: Media, vocabulary: Vocabulary) -> PdfFacts:
    """Measure a PDF's pages, and count its text."""
    key = (hash(media.data), vocabulary.version)
    if (facts := _pdfs.get(key)) is None:
        pages = read_pages(media.content())
        texts = [page.text for page in pages]
        sizes = [(page.width, page.height) for page in pages]
        if len(_pdfs) >= _REMEMBERED:
            _pdfs.clear()
        scans = [(page.width, page.height) for page in pages if page.is_scan]
        facts = _pdfs[key] = PdfFacts(sizes, sum(map(vocabulary.count, texts)), vocabulary.uncertainty(texts), scans)
    return facts
