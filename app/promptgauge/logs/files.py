"""The files to read, from paths or uploads, and how the user wants them read."""

import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

from promptgauge.core.errors import InputError
from promptgauge.logs.base import Record
from promptgauge.logs.tables.workbook import Workbook, is_workbook

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]

MAX_LOG_BYTES = 256 * 2**20  # of an upload to the Run page, which is held in memory
SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
SUFFIXES = (*SHEETS, ".txt", ".log", ".json", ".jsonl", ".ndjson", ".har", ".out", ".gz", ".xz")
_PACKED: dict[bytes, Callable[[BinaryIO], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
# An export's description, and what Claude Code keeps beside its transcripts.
_SIDE_FILES = ("_schema.json", ".meta.json", "sessions-index.json")
_SIDE_FOLDERS = ("tool-results", "tool-outputs")
# Where an agent's own folder has its transcripts. The rest is settings, plug-ins, and sums of the same usage.
_AGENT_HOMES = {
    ".claude": ("projects",),
    ".codex": ("sessions", "archived_sessions"),
    ".gemini": ("tmp",),
    ".qwen": ("projects",),
    ".pi": ("agent/sessions",),
}
_INDEXED = re.compile(r"[\w-]+\.(?:request|response)\.json")  # Claude Code's raw bodies are read through their index
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeError)


class Damaged(InputError):
    """The file cannot be read, or not past some point."""

    @classmethod
    def by(cls, error: Exception) -> "Damaged":
        cause = getattr(error, "strerror", None) or str(error)[:200]
        return cls(f"The file cannot be read to its end, as it may be damaged or cut short: {cause}.")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: Mapping[str, str | None] = field(default_factory=dict)  # field → a table's heading, or None for none
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    rows: Literal["requests", "totals"] | None = None  # what each row of a table is
    cache: Literal["included", "apart"] | None = None  # whether a table's input includes the cached input
    sheet: str | None = None
    fill: Mapping[str, str] = field(default_factory=dict)  # a model or labels for the rows that have none


@dataclass(frozen=True)
class LogFile:
    name: str  # as messages give it
    size: int
    open_raw: Callable[[], BinaryIO]  # a file may be read more than once
    options: ReadOptions = ReadOptions()
    path: Path | None = None  # unless it was uploaded
    was_found: bool = False  # in a folder, where not every file need be a log
    records: Callable[[], Iterator[Record]] | None = None  # where the caller has them, in place of any content

    @cached_property
    def workbook(self) -> Workbook | None:
        """The file as a workbook, if it is one. It is kept, since it takes long to open."""
        with self.open() as (content, _):
            return Workbook(content, self.options.sheet) if is_workbook(content) else None

    def start(self, size: int) -> bytes:
        """Read up to `size` bytes of the unpacked content."""
        try:
            with self.open() as (content, _):
                return content.read(size)
        except READ_ERRORS as error:
            raise Damaged.by(error) from None

    @contextmanager
    def open(self) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
        """Give the unpacked content, and a way to ask what share of it has been read."""
        with self.open_raw() as raw:
            start = raw.read(8)
            raw.seek(0)
            unpack = next((unpack for magic, unpack in _PACKED.items() if start.startswith(magic)), None)
            content = cast(BinaryIO, unpack(raw) if unpack else raw)
            # A text reader that has reached the end closes the file, and may still have records to give.
            yield content, lambda: 1 if raw.closed else raw.tell() / max(self.size, 1)


def uploaded(name: str, content: bytes, options: ReadOptions | None = None) -> LogFile:
    """Make a file of content that is in memory."""
    return LogFile(name, len(content), partial(io.BytesIO, content), options or ReadOptions())


def find_files(paths: Iterable[str | os.PathLike[str]], options: ReadOptions | None = None) -> list[LogFile]:
    """List each file, and each folder's logs and tables at any depth. A transcript brings its sub-agents'."""
    found: dict[Path, LogFile] = {}
    try:
        for path in [Path(path).expanduser() for path in paths]:
            for file in _files_at(path):
                opener = cast(Callable[[], BinaryIO], partial(file.open, "rb"))
                log = LogFile(str(file), file.stat().st_size, opener, options or ReadOptions(), file, file != path)
                found.setdefault(file.absolute(), log)
    except OSError as error:
        raise InputError(f"{str(error.filename)[:200]} cannot be read: {error.strerror}.") from None
    except RuntimeError:  # what expanduser raises
        raise InputError("The path begins with ~ and a user's name, and there is no such user.") from None
    return list(found.values())


def _files_at(path: Path) -> list[Path]:
    path.stat()
    if path.is_file():
        return [path, *_files_in(path.with_suffix("") / "subagents")]
    if not path.is_dir():
        raise InputError(f"{path} is not a file or a folder. Save what it gives to a file, and read that.")
    files = _files_in(path)
    if not files:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    return files


def _files_in(folder: Path) -> list[Path]:
    if folder.name in _AGENT_HOMES and (own := [folder / name for name in _AGENT_HOMES[folder.name]])[0].is_dir():
        return [file for inner in own for file in _files_in(inner)]
    files = [
        file
        for file in sorted(folder.rglob("*") if folder.is_dir() else ())
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not file.name.endswith(_SIDE_FILES)
        # ~$ is Excel's lock
        and not any(part.startswith((".", "~$")) or part in _SIDE_FOLDERS for part in file.relative_to(folder).parts)
    ]
    indexed = {
        index.with_name(name)
        for index in files
        if index.name == "index.jsonl"
        for name in _INDEXED.findall(index.read_text(encoding="utf-8", errors="replace"))
    }
    return [file for file in files if file not in indexed]
