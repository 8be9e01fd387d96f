"""Where the shipped files and the user's state live, and who may read that state."""

import os
import re
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel holds pages/, data/ and .streamlit/ inside the package; a checkout holds them at its top.
ROOT = _PACKAGE if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
DATA = ROOT / "data"

# What promptgauge keeps in a state folder, with the locks, drafts and journals that are named after each.
_STATE_NAMES = re.compile(
    r"inbox|recordings|kept-apart|usage\.duckdb|spans\.sqlite(-\w+)?|models\.toml"
    r"|(calibration|budgets|prices|inbox-read)\.json"
    r"|(usage|calibration|budgets|models|prices|collector|inbox-read)(\.\w+)*\.(lock|draft|wal)"
)
_SHARED = stat.S_ISGID | stat.S_IWGRP


def home() -> Path:
    """Give the state folder, which may not exist yet."""
    chosen = os.environ.get("PROMPTGAUGE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else _default_home()


def make_home(folder: Path) -> Path:
    """Make a state folder if there is none, and restrict it and what it holds. Call this before writing there.

    A folder that also holds other things, as a project's or /tmp does, keeps its own mode, and so do those things.
    """
    folder.mkdir(0o700, parents=True, exist_ok=True)
    entries = list(folder.iterdir())
    ours = [entry for entry in entries if _STATE_NAMES.fullmatch(entry.name)]
    is_dedicated = len(ours) == len(entries) or folder == _default_home()
    if is_dedicated and not folder.stat().st_mode & stat.S_ISVTX:
        _set_mode(folder.resolve(), is_shared=_is_shared(folder))
    for entry in ours:
        for path in (entry, *([] if entry.is_symlink() else entry.rglob("*"))):
            restrict(path)
    return folder


def make_subfolder(home: Path, *names: str) -> Path:
    """Make the state folder and a folder inside it, both restricted."""
    folder = make_home(home)
    for name in filter(None, names):
        folder = folder / name
        folder.mkdir(0o700, exist_ok=True)
        restrict(folder)
    return folder


def restrict(path: Path) -> None:
    """Leave a file or subfolder to its owner, or to its group too in a shared folder. For what a library creates."""
    _set_mode(path, is_shared=_is_shared(path.parent))


def opener(name: str, flags: int) -> int:
    """Open a file of the state folder, restricted from its creation on: `open(path, "ab", opener=paths.opener)`."""
    descriptor = os.open(name, flags, 0o600)
    restrict(Path(name))
    return descriptor


def write_file(path: Path, content: bytes) -> None:
    """Replace a file of the state folder, restricted, so that a reader sees all of the old or all of the new."""
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}.draft")
    try:
        with open(draft, "wb", opener=opener) as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def file_mode(folder: Path) -> int:
    """Give the mode for a new file in a state folder, for a library that takes one, as `FileLock` does."""
    return 0o660 if _is_shared(folder) else 0o600


def _default_home() -> Path:
    return _data_folder(os.environ.get("HOME"), os.environ.get("XDG_DATA_HOME"))


@cache  # each logged call asks, and the answer changes only with these variables
def _data_folder(*variables: str | None) -> Path:
    return user_data_path("promptgauge", appauthor=False)


def _is_shared(folder: Path) -> bool:
    """A team shares a folder by giving it to a group with `chmod 2770`, which no umask does by accident."""
    try:
        return folder.stat().st_mode & _SHARED == _SHARED
    except OSError:
        return False


def _set_mode(path: Path, *, is_shared: bool) -> None:
    with suppress(OSError):  # it is gone, or another user's
        mode = path.lstat().st_mode
        wanted = mode & stat.S_IRWXU
        if is_shared:
            wanted |= wanted >> 3 | (stat.S_ISGID if stat.S_ISDIR(mode) else 0)
        if wanted != stat.S_IMODE(mode) and not stat.S_ISLNK(mode):
            path.chmod(wanted)
