"""A file as a stream of records, be it JSON, a delimited table, a workbook or Parquet."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from typing import TYPE_CHECKING, Any, BinaryIO

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.text import decode, well_formed
from promptgauge.logs.base import TOO_LONG, Record, known, object_in
from promptgauge.logs.files import READ_ERRORS, Damaged, LogFile
from promptgauge.logs.tables.delimited import delimited_records

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 4096
_HEAD = 64 * 1024
_BLOCK = 128 * 1024
_LONG_JSON = 16 * 1024 * 1024  # from here on, a list is read an item at a time
_MAX_WIDE_BYTES = 512 * 1024 * 1024
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+Z (?=\{))?")  # before each line of a CloudWatch export
_JSON_LINE = re.compile("^" + _STAMP.pattern + r'\{[ \t]*".*\}[ \t,]*\r?$', re.MULTILINE)
_JSON_OPENING = re.compile(r"^[{\[]\s*$", re.MULTILINE)
_LINE = re.compile(r".*\n|.+")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
# The lists in which an API's page, a batch or a download holds its records.
_WRAPPERS = ("data", "requests", "events", "logEvents", "observations", "runs")
_HOLDERS = frozenset({*_WRAPPERS, "results", "child_runs"})
_LONG_LISTS = frozenset(
    {"item", *(f"{key}.item" for key in (*_WRAPPERS, "log.entries", "resourceSpans", "resourceLogs", "batches"))}
)


def read_records(
    file: LogFile, notices: list[Notice] | None = None, progress: Callable[[float], None] = lambda share: None
) -> Iterator[Record]:
    """Yield each record with its line. Raises InputError for a file that holds none, and Damaged where it breaks."""
    if file.records:
        yield from _unwrapped(file.records())
        return
    try:
        with file.open() as (content, share_read):
            records, share_behind = _records(file, content, share_read, [] if notices is None else notices)
            for place, record in enumerate(records):
                if place % 256 == 0:
                    progress(share_behind(record[0]))
                yield record
    except READ_ERRORS as error:
        raise Damaged.by(error) from None


def _records(
    file: LogFile, content: BinaryIO, share_read: Callable[[], float], notices: list[Notice]
) -> tuple[Iterator[Record], Callable[[int], float]]:
    """Give the records, and the share of the file that is behind a line."""
    start = content.read(16)
    content.seek(0)
    if start.startswith(b"PAR1"):
        return _parquet_records(content), lambda line: share_read()
    if start[8:12] == b"DUCK":
        raise InputError("This is a database. To import its rows, give the path of a copy not named usage.duckdb.")
    if workbook := file.workbook:
        return workbook.records(), lambda line: min(line / workbook.size, 1)
    blocks = _text_blocks(content, start, notices)
    opening = next(blocks, "")
    head, blocks = opening[:_HEAD], chain([opening], blocks)
    if not head.strip():
        raise InputError("The file is empty.")
    first_lines = "\n".join(head.lstrip().split("\n", 3)[:3])
    is_list = head.lstrip().startswith("[")
    is_one_a_line = bool(_JSON_LINE.search(first_lines)) and not is_list
    if not (is_one_a_line or _JSON_START.match(head) or _JSON_OPENING.search(first_lines)):
        return delimited_records(head, _lines(blocks)), lambda line: share_read()
    if "\n" not in head and not is_list:  # a long first line, which may be all that there is
        is_one_a_line = len(opening) < MAX_BYTES or not _long_list(head)
    return _unwrapped(_json_lines(blocks) if is_one_a_line else _json_values(head, blocks)), lambda line: share_read()


def _text_blocks(content: BinaryIO, start: bytes, notices: list[Notice]) -> Iterator[str]:
    """Give the text with plain line ends. A block ends within a line only if that is longer than 64 MB."""
    if b"\0" in start[:4] or start.startswith((codecs.BOM_LE, codecs.BOM_BE)):  # UTF-16 has no byte to cut it at
        if len(whole := content.read(_MAX_WIDE_BYTES + 1)) > _MAX_WIDE_BYTES:
            raise InputError("A file in UTF-16 may have at most 512 MB. Save it as UTF-8.")
        yield io.StringIO(decode(whole, notices), newline=None).read()
        return
    text = io.TextIOWrapper(content, "utf-8-sig", errors="surrogateescape")
    lines: list[str] = []
    size = 0
    try:
        while line := text.readline(MAX_BYTES):
            lines.append(line)
            size += len(line)
            if size >= _BLOCK:
                yield _decoded(lines, notices)
                lines, size = [], 0
    except EOFError:  # a packed file that is cut short still gives its start
        if lines:
            yield _decoded(lines, notices)
        raise
    yield _decoded(lines, notices)


def _decoded(lines: list[str], notices: list[Notice]) -> str:
    """Decode only the lines that are not UTF-8, so that one torn character cannot garble all the others."""
    odd = [place for place, line in enumerate(lines) if not line.isascii() and _STRAY_BYTE.search(line)]
    if odd:
        with suppress(InputError):  # no text in any encoding; its bytes become U+FFFD
            decoded = decode("".join(lines[place] for place in odd).encode("utf-8", "surrogateescape"), notices)
            for place, line in zip(odd, io.StringIO(decoded), strict=False):
                lines[place] = line
    return well_formed("".join(lines)) if odd else "".join(lines)


def _lines(blocks: Iterator[str]) -> Iterator[str | None]:
    """Yield each line, or None for one that is too long."""
    is_skipping = False
    for block in blocks:
        for line in _LINE.findall(block):
            if is_skipping or len(line) >= MAX_BYTES:
                if not is_skipping:
                    yield None
                is_skipping = not line.endswith("\n")
            else:
                yield line


def _json_lines(blocks: Iterator[str]) -> Iterator[Record]:
    for number, line in enumerate(_lines(blocks), 1):
        if line is None:
            yield number, TOO_LONG
        elif line := line.strip("\ufeff\r\n\t ,"):
            try:
                yield number, as_record(json.loads(line if line[0] == "{" else _STAMP.sub("", line, 1)))
            except (ValueError, RecursionError) as error:
                yield number, _not_json(error)


def _json_values(head: str, blocks: Iterator[str]) -> Iterator[Record]:
    """Read indented objects, alone, one after another or in a list."""
    text = ""
    for block in blocks:
        text += block
        if len(text) > _LONG_JSON:
            yield from enumerate(_streamed(_long_list(head), chain([text], blocks)), 1)
            return
    decoder, at, line = json.JSONDecoder(), 0, 1
    while (start := _BETWEEN_VALUES.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise Damaged(f"Line {getattr(error, 'lineno', line)}: {_not_json(error)} The rest is not read.") from None
        yield line, as_record(value)
        line += text.count("\n", start, at)


def _long_list(head: str) -> str:
    """Find the list that holds a long file's records, as ijson names it. Blank if there is none."""
    import ijson

    with suppress(ijson.JSONError):
        return next((path for path, *_ in ijson.parse(head.encode(), buf_size=1024) if path in _LONG_LISTS), "")
    return ""


def _streamed(path: str, blocks: Iterator[str]) -> Iterator[Any]:
    """Yield each item of a long list as a record, within the objects that hold the list."""
    import ijson

    pieces = (block[at : at + _BLOCK].encode() for block in blocks for at in range(0, len(block), _BLOCK))
    try:
        for item in ijson.items(ijson.from_iter(pieces), path, use_float=True, multiple_values=True):
            for key in reversed(path.split(".")[:-1]):
                item = {key: [item] if path.endswith(f"{key}.item") else item}
            yield as_record(item)
    except ijson.JSONError:
        raise Damaged("This is not valid JSON from here on, so the rest is not read.") from None


def as_record(value: Any) -> Any:
    """Give a JSON object as it is, and for any other value the reason why it is no record."""
    return value if isinstance(value, dict) else "This is not a JSON object."


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"This is not valid JSON: {error.msg.lower().removesuffix(' at')} at column {error.colno}."
    return "This JSON is nested too deeply, or holds a number that is too long."


def _unwrapped(records: Iterator[Record]) -> Iterator[Record]:
    for line, record in records:
        if isinstance(record, str) or record.keys().isdisjoint(_HOLDERS):
            yield line, record
        else:
            yield from ((line, item) for item in _items_in(record))


def _items_in(record: Json) -> list[Json]:
    """List the records that one holds, or itself."""
    if children := dicts_in(record.get("child_runs")):  # LangSmith's
        return [record, *(item for child in children for item in _items_in(child))]
    rows = record.get("results")
    if isinstance(rows, list) and rows and isinstance(rows[0], list):  # CloudWatch's Logs Insights
        return [{str(cell.get("field")): cell.get("value") for cell in dicts_in(row)} for row in rows]
    inner = next((items for key in _WRAPPERS if (items := dicts_in(record.get(key)))), [])
    if "observations" in record and inner:  # Langfuse's, whose trace has their labels
        trace = object_in(record.get("trace", record))
        labels = {"traceName": trace.get("name"), "userId": trace.get("userId"), "sessionId": trace.get("sessionId")}
        return [known(labels) | item for item in inner]
    has_counts = "usage" in record or any("token" in key.lower() and type(record[key]) is int for key in record)
    if not inner or has_counts or "model" in record:
        return [record]
    items = []
    for item in inner:  # a usage API's time bucket holds a result for each group
        if isinstance(item.get("results"), list):
            bucket = {key: value for key, value in item.items() if key != "results"}
            items += [bucket | result for result in dicts_in(item["results"]) or [{}]]
        else:
            items += _items_in(item) if "child_runs" in item else [item]
    return items


def _parquet_records(content: BinaryIO) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(content, pre_buffer=False, buffer_size=1024 * 1024)
        yield from arrow_records(file.iter_batches(BATCH_ROWS, use_threads=False), count(1))
    except pa.ArrowException as error:
        raise OSError(str(error)) from None


def arrow_records(batches: Iterable["pa.RecordBatch"], lines: Iterator[int]) -> Iterator[Record]:
    """Yield the rows of Arrow's batches, numbered by `lines`."""
    import pyarrow as pa

    def plain(column: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(column.type):  # Python has no nanoseconds, and Arrow keeps a zoned time in UTC
            return column.cast(pa.timestamp("us"), safe=False)
        return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column

    for batch in batches:
        try:
            records = pa.RecordBatch.from_arrays([plain(column) for column in batch], batch.schema.names).to_pylist()
        except (ValueError, OverflowError):
            raise Damaged("The file holds a value that cannot be read, such as a time after the year 9999.") from None
        yield from ((next(lines), record) for record in records)
