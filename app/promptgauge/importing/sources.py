"""The files to import, from paths or uploads, and how the user wants them read."""

import gzip
import io
import lzma
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

from promptgauge.core.errors import InputError
from promptgauge.logs.tables.workbook import Workbook, is_workbook

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
SUFFIXES = (*_TABLES, ".log", ".json", ".jsonl", ".ndjson", ".har", ".out", ".gz", ".xz")
_PACKED: dict[bytes, Callable[[BinaryIO], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    columns: Mapping[str, str | None] = field(default_factory=dict)  # field → a table's heading, or None for none
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    rows: Literal["requests", "totals"] | None = None  # what each row of a table is
    cache: Literal["included", "apart"] | None = None  # whether a table's input includes the cached input
    sheet: str | None = None
    fill: Mapping[str, str] = field(default_factory=dict)  # a model or labels for the rows that have none


@dataclass(frozen=True)
class ImportFile:
    name: str
    size: int
    open_raw: Callable[[], BinaryIO]  # a file may be read more than once
    options: ImportOptions
    path: Path | None = None  # unless it was uploaded

    @cached_property
    def workbook(self) -> Workbook | None:
        """The file as a workbook, if it is one. It is kept, since it takes long to open."""
        with self.open() as (content, _):
            return Workbook(content, self.options.sheet) if is_workbook(content) else None

    @contextmanager
    def open(self) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
        """The unpacked content, and a way to ask what share of it has been read."""
        with self.open_raw() as raw:
            start = raw.read(8)
            raw.seek(0)
            unpack = next((unpack for magic, unpack in _PACKED.items() if start.startswith(magic)), None)
            content = cast(BinaryIO, unpack(raw) if unpack else raw)
            # A text reader that has reached the end closes the file, and may still have records to give.
            yield content, lambda: 1 if raw.closed else raw.tell() / max(self.size, 1)


def uploaded(name: str, content: bytes, options: ImportOptions | None = None) -> ImportFile:
    return ImportFile(name, len(content), partial(io.BytesIO, content), options or ImportOptions())


def find_sources(paths: Iterable[str | os.PathLike[str]], options: ImportOptions | None = None) -> list[ImportFile]:
    """Each file, and each folder's logs and tables at any depth."""
    files = dict.fromkeys(file for path in paths for file in _files(Path(path)))
    options = options or ImportOptions()
    return [ImportFile(str(file), file.stat().st_size, partial(_open, file), options, file) for file in files]


def _open(file: Path) -> BinaryIO:
    return file.open("rb")


def _files(path: Path) -> list[Path]:
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"{str(path)[:200]} cannot be read: {error.strerror}.") from None
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is not a file or a folder. Save what it gives to a file, and import that.")
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and file.name != "_schema.json"  # describes an export
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)  # ~$ is Excel's lock
    ]
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    return found
