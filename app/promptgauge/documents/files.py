"""The files to be priced, whether uploaded or found in folders."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.core.paths import DATA
from promptgauge.documents.reading import check_size

MAX_FILES = 5_000
MAX_UPLOADED = 2 * 2**30  # uploads stay in memory, unlike the files of a folder

_CLUTTER = frozenset({"Thumbs.db", "desktop.ini", "__MACOSX", "__pycache__", "node_modules"})


class File(NamedTuple):
    name: str
    content: bytes | Path  # a path is read only when its turn comes

    def read(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        try:
            check_size(self.content.stat().st_size)
            return self.content.read_bytes()
        except OSError as error:
            raise InputError(f"The file cannot be opened: {error.strerror}.") from None

    def identity(self) -> Hashable:
        """Give a value that changes when the file does."""
        if isinstance(self.content, bytes):
            return self.name, len(self.content), hash(self.content)
        try:
            status = self.content.stat()
        except OSError:
            return self.content
        return self.content, status.st_size, status.st_mtime_ns


def find_files(paths: Iterable[str | Path]) -> list[File]:
    """Find the files named, and those in the folders named, at any depth and in order of name."""
    # Unlike pathlib's, this expanduser accepts a name that only begins with a tilde.
    found = (file for path in paths for file in _files_at(Path(os.path.expanduser(path))))  # noqa: PTH111
    files = list({file.content: file for file in islice(found, MAX_FILES + 1)}.values())
    if not files:
        raise InputError("There are no files in that folder.")
    check_number(len(files))
    return distinct(files)


def example_files() -> list[File]:
    """Find the made-up documents that the page opens with."""
    return find_files([DATA / "samples" / "documents"])


def with_uploads(held: Sequence[File], uploads: Iterable[File]) -> list[File]:
    """Add uploads, without clutter. One takes the place of a held file of its name."""
    added = distinct(dict.fromkeys(file for file in uploads if not _is_clutter(Path(file.name).name)))
    files = list({file.name: file for file in [*held, *added]}.values())
    check_number(len(files))
    if sum(len(file.read()) for file in files) > MAX_UPLOADED:
        raise InputError(f"Uploads may come to {MAX_UPLOADED >> 30} GB in all. A sample gives much the same mean.")
    return files


def distinct(files: Iterable[File]) -> list[File]:
    """Put a number after each name that was met before."""
    named: dict[str, File] = {}
    for file in files:
        # A name that is not valid in the file system's encoding could be neither shown nor saved.
        name = plain = file.name.encode(errors="replace").decode()
        copy = 1
        while name in named:
            copy += 1
            name = f"{Path(plain).with_suffix('').as_posix()} ({copy}){Path(plain).suffix}"
        named[name] = File(name, file.content)
    return list(named.values())


def _is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, is Word's lock file, or was left by a tool."""
    return name.startswith((".", "~$")) or name in _CLUTTER


def check_number(files: int) -> None:
    """Refuse too many files."""
    if files > MAX_FILES:
        raise InputError(f"There are more than {MAX_FILES:,} files. A few hundred of them give much the same mean.")


def _files_at(path: Path) -> Iterator[File]:
    try:
        if path.is_file():
            yield File(path.name, path)
        elif path.is_dir():
            yield from (File(file.relative_to(path).as_posix(), file) for file in _walk(path))
        else:
            raise InputError(f"There is no file or folder at {path}.")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be opened: {error.strerror}.") from None


def _walk(folder: Path) -> Iterator[Path]:
    """List a folder's files.

    A broken link or a closed folder is given as a file, so that it is named with its cause and stops nothing.
    """
    for path in sorted(path for path in folder.iterdir() if not _is_clutter(path.name)):
        try:
            if path.is_file() or not path.exists():
                yield path
            elif path.is_dir() and not path.is_symlink():
                yield from _walk(path)
        except OSError:
            yield path
