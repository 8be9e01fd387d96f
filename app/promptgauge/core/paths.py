"""Where the shipped files and the user's state live."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel holds pages/, data/ and .streamlit/ inside the package; a checkout holds them at its top.
ROOT = _PACKAGE if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
DATA = ROOT / "data"


def home() -> Path:
    """Give the state folder, which may not exist yet."""
    chosen = os.environ.get("PROMPTGAUGE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("promptgauge", appauthor=False)
