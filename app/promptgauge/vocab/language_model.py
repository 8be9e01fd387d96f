"""py3langid's language model, which is unpacked once into the user's cache folder and mapped into memory from there.

Unpacking takes longer than counting a long request, and would otherwise be repeated by every process. A short text
touches only a few pages of the mapped files. Where the folder cannot be written, each process unpacks its own copy.
"""

import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_TABLES = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")  # as py3langid names them


def classify(text: str) -> str:
    """Give the ISO 639 code of a text's likeliest language."""
    language: str = _identifier().classify(text)[0]
    return language


@cache
def _identifier() -> Any:
    import py3langid
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    folder = user_cache_path("promptgauge", appauthor=False) / f"py3langid-{py3langid.__version__}"
    try:
        return LanguageIdentifier(**_mapped(folder))
    except (FileNotFoundError, ValueError, EOFError):  # not unpacked yet, or cut short
        shutil.rmtree(folder, ignore_errors=True)
    except OSError:
        pass
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    with suppress(OSError):  # the disk is full or read-only, or another process was quicker
        _save(identifier, folder)
    return identifier


def _mapped(folder: Path) -> dict[str, Any]:
    import numpy as np

    tables = {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _TABLES}
    # These are read one entry at a time, which is far quicker through a memoryview.
    walked = {name: memoryview(table) for name, table in tables.items() if name.startswith("tk_")}
    return tables | walked | {"nb_classes": tables["nb_classes"].tolist()}


def _save(identifier: Any, folder: Path) -> None:
    """Write the tables so that another process sees all of them or none."""
    import numpy as np

    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch, folder.name)).mkdir()
        for name in _TABLES:
            np.save(draft / f"{name}.npy", getattr(identifier, name))
        draft.rename(folder)
