"""Applying fits, and how the applied ones stand today."""

from collections.abc import Iterable
from pathlib import Path

from promptgauge.catalog import resolve
from promptgauge.catalog.calibration import Correction, load_calibration, save_corrections
from promptgauge.errors import InputError
from promptgauge.usage.calibration.fit import Fit
from promptgauge.usage.schema import Row
from promptgauge.vocab import load_vocabulary


def apply_fits(fits: Iterable[Fit], home: Path | None = None) -> None:
    """A model whose local count now needs no correction loses its old one. One that could not be fitted keeps it."""
    save_corrections({fit.model: fit.correction for fit in fits if not fit.obstacle}, home)


def remove(home: Path | None = None) -> None:
    calibration = load_calibration(home)
    save_corrections(dict.fromkeys(calibration.corrections if calibration else ()), home)


def applied(home: Path | None = None) -> list[Row]:
    calibration = load_calibration(home)
    return [
        {
            "model": model,
            "fitted_on": correction.fitted_on.isoformat(),
            "requests": correction.requests,
            "tokenizer_version": correction.tokenizer_version,
            "status": _status(model, correction),
        }
        for model, correction in (calibration.corrections if calibration else {}).items()
    ]


def current_version(model: str) -> str:
    """The name comes from a log or a file, so it may not download or read a tokenizer."""
    return load_vocabulary(resolve(model, chosen=False).vocabulary).version


def _status(model: str, correction: Correction) -> str:
    try:
        if current_version(model) != correction.tokenizer_version:
            return "set aside, as the tokenizer has changed"
    except InputError:
        return "checked when the model is chosen"
    return "in use, but over a month old and due" if correction.is_due else "in use"
