"""A saved calibration: corrections to local counts, fitted on a team's own provider counts."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.text import decode

VERSION = 1
_FILE = "calibration.json"
_DUE_AFTER = timedelta(days=30)
PLAUSIBLE_RATIOS = (0.05, 20)  # far wider than any two tokenizers differ
_IMPOSSIBLE = 1e15
_SMALL_REQUEST = 100


class RequestShape(NamedTuple):
    """What a correction knows about a request: no more than the usage log keeps."""

    tokens: int  # the local count, never a calibrated one
    messages: int
    has_tools: bool
    content: str  # such as "de prose" or "code"


@dataclass(frozen=True, kw_only=True)
class Correction:
    """One model's: the local count times its content's ratio, plus tokens that the local framing lacks."""

    fitted_on: date
    tokenizer_version: str  # with our framing, as `counting_version` gives it
    ratios: Mapping[str, float]  # by content; any other content keeps its local count
    per_message: float
    per_request: float
    with_tools: float  # once, for a request that has tools
    requests: int  # that it was fitted on
    largest: int  # local count among them
    spread: float  # nearly all left-out errors were within this share of `error_scale`

    def total(self, shape: RequestShape) -> int:
        added = self.per_message * shape.messages + self.per_request
        if shape.has_tools:
            added += self.with_tools
        return max(round(shape.tokens * self.ratios.get(shape.content, 1) + added), 1)

    def has_evidence_for(self, shape: RequestShape) -> bool:
        return shape.content in self.ratios and shape.tokens <= 2 * self.largest

    @property
    def is_due(self) -> bool:
        return datetime.now(UTC).date() - self.fitted_on > _DUE_AFTER


@dataclass(frozen=True)
class Calibration:
    corrections: Mapping[str, Correction]  # by the catalog's model id


def error_scale(tokens: int) -> int:
    """Give what an error is measured against. A few tokens of framing are a large share of a small request only."""
    return tokens + _SMALL_REQUEST


def load_calibration(home: str | os.PathLike[str] | None = None) -> Calibration | None:
    """Load the calibration applied in the state folder, or in `home`. None if there is none."""
    file = _path(home)
    try:
        return _parse(file.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{file} cannot be used ({error}). Delete it and calibrate again.") from None


def save_corrections(changes: Mapping[str, Correction | None], home: str | os.PathLike[str] | None = None) -> None:
    """Replace these models' corrections, remove those given as None, and keep the rest."""
    from filelock import FileLock

    file = _path(home)
    try:
        paths.make_home(file.parent)
        with FileLock(file.with_suffix(".lock"), mode=paths.file_mode(file.parent)):
            saved = load_calibration(home)
            merged = {**(saved.corrections if saved else {}), **changes}
            models = {model: asdict(correction) for model, correction in merged.items() if correction}
            paths.write_file(file, json.dumps({"version": VERSION, "models": models}, indent=2, default=str).encode())
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None


def _path(home: str | os.PathLike[str] | None) -> Path:
    return (paths.home() if home is None else Path(home)) / _FILE


@lru_cache(maxsize=4)
def _parse(content: bytes) -> Calibration | None:
    file = json.loads(decode(content))
    if file["version"] != VERSION:
        raise ValueError(f"its version is not {VERSION}")
    corrections = {model: _correction(entry) for model, entry in file["models"].items()}
    return Calibration(corrections) if corrections else None


def _correction(entry: dict[str, Any]) -> Correction:
    found = Correction(**{**entry, "fitted_on": date.fromisoformat(entry["fitted_on"])})
    figures = (found.per_message, found.per_request, found.with_tools, found.requests, found.largest, found.spread)
    plausible = all(PLAUSIBLE_RATIOS[0] <= ratio <= PLAUSIBLE_RATIOS[1] for ratio in found.ratios.values())
    plausible = plausible and isinstance(found.tokenizer_version, str)
    if not (plausible and all(abs(figure) < _IMPOSSIBLE for figure in figures) and found.spread >= 0):
        raise ValueError("it holds an impossible figure")
    return found
