"""Finding and loading the files of a log."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from promptgauge.core.errors import InputError

MAX_LOG_BYTES = 256 * 2**20  # of all the files that are read at once
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".har")
_LONGEST_PATH = 4096


class LogFiles(dict[str, bytes]):
    """The content of each file, by the name that messages give it."""


def loaded(source: Any) -> Any:
    """Give LogFiles for a path, a list of paths or a mapping of names to bytes, and any other source as it is."""
    if isinstance(source, Mapping) and source and all(isinstance(data, bytes) for data in source.values()):
        _check_size(sum(map(len, source.values())))
        return LogFiles(source)
    paths = source if isinstance(source, list | tuple) else [source]
    if paths and all(map(_is_path, paths)):
        return _from_disk([Path(path) for path in paths])
    if isinstance(source, str | bytes):
        _check_size(len(source))
    return source


def _is_path(source: Any) -> bool:
    """Take any short line that is not JSON for a path, so that a mistyped one is not counted as a prompt."""
    if isinstance(source, str):
        return 0 < len(source) < _LONGEST_PATH and source.isprintable() and not source.lstrip().startswith(("{", "["))
    return isinstance(source, PathLike)


def _from_disk(paths: list[Path]) -> LogFiles:
    try:
        files = list(dict.fromkeys(file for path in paths for file in _files_at(path.expanduser())))
        _check_size(sum(file.stat().st_size for file in files))
        contents = LogFiles()
        for file in files:
            contents[str(file) if file.name in contents else file.name] = file.read_bytes()
    except OSError as error:
        raise InputError(f"{str(error.filename)[:200]} cannot be read: {error.strerror}.") from None
    except RuntimeError:  # what expanduser raises
        raise InputError("The path begins with ~ and a user's name, and there is no such user.") from None
    return contents


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path, *sorted((path.with_suffix("") / "subagents").glob("*.jsonl"))]  # where Claude Code keeps them
    files = sorted(file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
    if not files:
        raise InputError(f"{path} holds no {', '.join(_SUFFIXES)} files.")
    return [file for file in files if not file.name.endswith(".meta.json")]


def _check_size(size: int) -> None:
    if size > MAX_LOG_BYTES:
        raise InputError(f"The log is over {MAX_LOG_BYTES >> 20} MB. Choose fewer files, or one conversation.")
