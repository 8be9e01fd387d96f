"""The files to import, from paths or uploads, and how the user wants them read."""

import gzip
import io
import lzma
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

from promptgauge.errors import InputError

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]

SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".json", ".jsonl", ".ndjson", ".parquet", ".gz", ".xz")
_PACKED: dict[bytes, Callable[[BinaryIO], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True, kw_only=True)
class Options:
    columns: Mapping[str, str | None] = field(default_factory=dict)  # field → a table's heading, or None for none
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    fill: Mapping[str, str] = field(default_factory=dict)  # a model or labels for the rows that have none


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open_raw: Callable[[], BinaryIO]  # a file may be read more than once
    options: Options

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


def uploaded(name: str, content: bytes, options: Options | None = None) -> Source:
    return Source(name, len(content), partial(io.BytesIO, content), options or Options())


def find_sources(paths: Iterable[str | os.PathLike[str]], options: Options | None = None) -> list[Source]:
    """Each file, and each folder's logs and tables at any depth."""
    files = dict.fromkeys(file for path in paths for file in _files(Path(path)))
    return [Source(str(file), file.stat().st_size, partial(_open, file), options or Options()) for file in files]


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
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    return found
