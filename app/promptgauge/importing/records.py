"""A file as a stream of records, be it JSON, a delimited table, a workbook, Parquet or a usage database."""

import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.importing.lines import text_blocks
from promptgauge.importing.sources import ImportFile
from promptgauge.logs.base import Record, first
from promptgauge.logs.tables.delimited import delimited_records
from promptgauge.store.duckdb.database import readable_rows

_BATCH_ROWS = 4096
_HEAD = 64 * 1024
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_JSON_LINE = re.compile(r'^\{[ \t]*".*\}[ \t,]*\r?$', re.MULTILINE)
_JSON_OPENING = re.compile(r"^[{\[]\s*$", re.MULTILINE)
_LINE = re.compile(r".*\n|.+")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_TOO_LARGE = "This record is larger than 64 MB, so the rest of the file is not read. Save one record to a line."


def read_records(source: ImportFile, progress: Callable[[float], None] = lambda share: None) -> Iterator[Record]:
    """Raises InputError for a file that cannot be read at all. Damage further in ends it with a bad record."""
    line = 0
    try:
        with source.open() as (content, share_read):
            records, share_behind = _records(source, content, share_read)
            for place, (line, record) in enumerate(records):
                if place % 256 == 0:
                    progress(share_behind(line))
                yield line, record
    except (OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        if not line:
            raise InputError(f"The file cannot be read: {cause}.") from None
        yield line + 1, f"The file is damaged or cut short, so the rest is not read: {cause}."


def _records(
    source: ImportFile, content: BinaryIO, share_read: Callable[[], float]
) -> tuple[Iterator[Record], Callable[[int], float]]:
    """The records, and the share of the file that is behind a line."""
    start = content.read(16)
    content.seek(0)
    if start.startswith(b"PAR1"):
        file = pq.ParquetFile(content, pre_buffer=False, buffer_size=1024 * 1024)
        batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
        return _arrow_records(batches, count(1)), lambda line: line / file.metadata.num_rows
    if start[8:12] == b"DUCK":
        return _database_records(source.path), lambda line: 0
    if workbook := source.workbook:
        return workbook.records(), lambda line: min(line / workbook.size, 1)
    blocks = text_blocks(content)
    opening = next(blocks, "")
    head, blocks = opening[:_HEAD], chain([opening], blocks)
    if not head.strip():
        raise InputError("The file is empty.")
    first_lines = "\n".join(head.lstrip().split("\n", 3)[:3])
    is_list = head.lstrip().startswith("[")
    is_one_a_line = bool(_JSON_LINE.search(first_lines)) and not is_list
    if not (is_one_a_line or _JSON_START.match(head) or _JSON_OPENING.search(first_lines)):
        return delimited_records(head, _lines(blocks)), lambda line: share_read()
    is_one_a_line |= "\n" not in head and not is_list
    return _unwrapped(_json_lines(blocks) if is_one_a_line else _json_values(blocks)), lambda line: share_read()


def _lines(blocks: Iterator[str]) -> Iterator[str]:
    for block in blocks:
        for line in _LINE.findall(block):
            if len(line) >= MAX_BYTES:
                raise OSError("a line is larger than 64 MB")
            yield line


def _json_lines(blocks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(_lines(blocks), 1):
        if line := line.strip("\ufeff\r\n\t ,"):
            try:
                yield number, _as_record(json.loads(line))
            except (ValueError, RecursionError) as error:
                yield number, _not_json(error)


def _json_values(blocks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Indented objects, alone, one after another or in a list."""
    decoder, buffer, at, line = json.JSONDecoder(), "", 0, 1
    while True:
        start = _BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
        line, at = line + buffer.count("\n", at, start), start
        try:
            value, at = decoder.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            if len(buffer) - start > MAX_BYTES:
                yield line, _TOO_LARGE
            elif more := _at_least(len(buffer) - start, blocks):
                buffer, at = buffer[start:] + more, 0
                continue
            elif start < len(buffer):
                line += buffer.count("\n", start, getattr(error, "pos", start))
                yield line, f"{_not_json(error)} The rest of the file is not read."
            return
        yield line, _as_record(value)
        line += buffer.count("\n", start, at)


def _at_least(size: int, blocks: Iterator[str]) -> str:
    """Doubling the text each time keeps a long value from being parsed over and over."""
    text = ""
    for block in blocks:
        text += block
        if len(text) > size:
            break
    return text


def _as_record(value: Any) -> Any:
    return value if isinstance(value, dict) else "This is not a JSON object."


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"This is not valid JSON: {error.msg.lower().removesuffix(' at')} at column {error.colno}."
    return "This JSON is nested too deeply, or holds a number that is too long."


def _unwrapped(records: Iterator[Record]) -> Iterator[Record]:
    """An API's page of results, its time buckets and a batch's list of requests each hold many records."""
    for line, record in records:
        inner = None if isinstance(record, str) or "model" in record else first(record, "data", "requests")
        if not dicts_in(inner):
            yield line, record
        for item in dicts_in(inner):
            results = dicts_in(item.pop("results")) if isinstance(item.get("results"), list) else [{}]
            yield from ((line, item | result) for result in results)


def _database_records(path: Path | None) -> Iterator[Record]:
    """For saving what is left of a damaged log."""
    if path is None or path.name == "usage.duckdb":
        raise InputError("This is a database. Give the path of a copy that is not named usage.duckdb.")
    lines = count(1)
    for stretch in readable_rows(path):
        if isinstance(stretch, range):
            yield stretch.start + 1, f"Up to {len(stretch):,} rows from here on are damaged, and cannot be read."
            lines = count(stretch.stop + 1)
        else:
            yield from _arrow_records(stretch.to_batches(_BATCH_ROWS), lines)


def _arrow_records(batches: Iterable[pa.RecordBatch], lines: Iterator[int]) -> Iterator[Record]:
    for batch in batches:
        try:
            records = pa.RecordBatch.from_arrays([_plain(column) for column in batch], batch.schema.names).to_pylist()
        except (ValueError, OverflowError) as error:  # such as a time after the year 9999
            raise OSError(str(error)) from None
        yield from ((next(lines), record) for record in records)


def _plain(column: pa.Array) -> pa.Array:
    """Python has no nanoseconds, and Arrow keeps a zoned time in UTC already."""
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us"), safe=False)
    return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
