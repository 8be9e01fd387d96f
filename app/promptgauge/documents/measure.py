"""Counting one document.

It is counted as a request by itself, and what a task adds is counted apart. So no change of task, answer length
or volume has to read it again.
"""

import base64
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from promptgauge.catalog import Model
from promptgauge.catalog.calibration import Calibration
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.parts import Method
from promptgauge.core.ranges import Range
from promptgauge.counting import Breakdown, count
from promptgauge.documents.files import File
from promptgauge.documents.reading import DocumentText, ScannedError, read_document
from promptgauge.fitting.chunks import units
from promptgauge.framing.media.rules import rule_for
from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.content import ContentKind, describe

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_PAGE_PICTURE = 800  # tokens: what OpenAI's recorded counts add for a page whose picture they hold


class Count(NamedTuple):
    alone: Range[int]  # of a request that holds nothing else
    text_tokens: int
    method: Method
    as_file: bool
    notices: tuple[Notice, ...]
    paragraphs: tuple[int, ...] = ()  # the tokens of each, if the document may have to go in chunks


class Profile(NamedTuple):
    characters: int
    words: int | None  # None in a script without spaces
    pages: int | None
    language: str | None
    kind: ContentKind


@dataclass
class Measured:
    name: str
    profile: Profile | None = None
    error: str | None = None  # why the file could not be read
    counts: dict[str, Count | str] = field(default_factory=dict)  # by model name; a text says why there is none


def measure(file: File, models: Sequence[Model], pdf_as_file: bool, calibration: Calibration | None) -> Measured:
    """Read a file and count it on each model. What goes wrong is kept in the result."""
    try:
        data = file.read()
        document = _read(file.name, data, pdf_as_file)
    except InputError as error:
        return Measured(file.name, error=str(error))
    attached = _attachment(data) if pdf_as_file and document.pages else None
    measured = Measured(file.name, _profile(document))
    for model in models:
        try:
            measured.counts[model.name] = _count(document, attached, model, calibration)
        except InputError as error:
            measured.counts[model.name] = str(error)
    return measured


def count_alone(content: Any, model: Model, calibration: Calibration | None) -> Breakdown:
    """Count a request that holds only this content, as a user's message."""
    request = {"messages": [{"role": "user", "content": content}]}
    return count(request, model, max_output=0, passages=[], calibration=calibration)


def _read(name: str, data: bytes, pdf_as_file: bool) -> DocumentText:
    try:
        return read_document(name, data)
    except ScannedError as scan:
        if pdf_as_file:
            return DocumentText("", scan.pages, scans=scan.pages)
        raise


def _attachment(data: bytes) -> list[dict[str, Any]]:
    return [{"type": "file", "file": {"file_data": f"data:application/pdf;base64,{base64.b64encode(data).decode()}"}}]


def _count(document: DocumentText, attached: Any, model: Model, calibration: Calibration | None) -> Count:
    counted = count_alone(attached or document.text, model, calibration)
    notices = counted.notices if attached else [*counted.notices, *document.notices]
    if attached and counted.high is None:
        if not document.text:
            raise InputError(f"The PDF is a scan, and what {model.name} bills for a PDF file is not known.")
        counted, attached = count_alone(document.text, model, calibration), None
        unknown = Notice(f"What {model.name} bills for a PDF file is not known, so the text is priced.", "cost")
        notices = [unknown, *document.notices]
    vocabulary = load_vocabulary(model.vocabulary)
    text_tokens, likely = vocabulary.count(document.text), counted.total
    if attached and (rule_for("pdf", model) or {}).get("page_images") == "sometimes":
        # A count leaves out the pictures that the provider often omits. A budget has to expect them, as documented.
        likely = min(likely + _PAGE_PICTURE * ((document.pages or 0) - document.scans), counted.high or likely)
    paragraphs: tuple[int, ...] = ()
    if not attached and counted.room is not None and text_tokens > counted.room / 4:
        paragraphs = tuple(size for _, size in units(document.text, (0, len(document.text)), math.inf, vocabulary))
    alone = Range(likely, counted.low, counted.high)
    return Count(alone, text_tokens, counted.method, bool(attached), tuple(notices), paragraphs)


def _profile(document: DocumentText) -> Profile:
    text = document.text
    unspaced = 0 if text.isascii() else sum(map(len, _UNSPACED.findall(text)))
    words = None if unspaced > len(text) / 5 else len(text.split())
    return Profile(len(text), words, document.pages, *describe(text))
