"""Applying fits, and how the applied ones stand today."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from promptgauge.calibration.fit import CorrectionFit
from promptgauge.catalog import resolve
from promptgauge.catalog.calibration import Correction, load_calibration, save_corrections
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.counting.versions import counting_version, what_changed


def apply_fits(fits: Iterable[CorrectionFit], home: Path | None = None) -> None:
    """Save the corrections that help. Every other model keeps what it has."""
    save_corrections({fit.model: fit.correction for fit in fits if fit.correction}, home)


def remove(home: Path | None = None, *, models: Iterable[str] | None = None) -> None:
    """Delete the corrections of these models, or of all."""
    saved = _saved(home)
    chosen = list(saved) if models is None else [name if name in saved else _model_id(name) for name in models]
    if missing := [model for model in chosen if model not in saved]:
        raise InputError(f"No correction is saved for {', '.join(missing)}.")
    save_corrections(dict.fromkeys(chosen), home)


def outgrown(fits: Iterable[CorrectionFit], home: Path | None = None) -> list[str]:
    """Name the models that have a saved correction, though on these requests none would help."""
    saved = _saved(home)
    return [fit.model for fit in fits if fit.model in saved and not (fit.correction or fit.obstacle)]


def in_use_notes(rows: Iterable[Row], home: Path | None = None) -> list[str]:
    """Say which of the models in these rows of the drift report have a correction in use."""
    models = {_model_id(row["model"]) for row in rows if row["model"] and row["estimate"] == "promptgauge"}
    return [
        f"A correction for {model} has been in use since {correction.fitted_on}. "
        "Requests that were logged before it keep their old estimates."
        for model, correction in _saved(home).items()
        if model in models and _status(model, correction).startswith("in use")
    ]


def applied(home: Path | None = None) -> list[Row]:
    """List the saved corrections, each with how it stands today."""
    return [
        {
            "model": model,
            "fitted_on": correction.fitted_on.isoformat(),
            "requests": correction.requests,
            "tokenizer_version": correction.tokenizer_version,
            "status": _status(model, correction),
        }
        for model, correction in _saved(home).items()
    ]


def current_version(model: str) -> str:
    """The name comes from a log or a file, so it may not download or read a tokenizer."""
    return counting_version(resolve(model, chosen=False))


def _saved(home: Path | None) -> Mapping[str, Correction]:
    calibration = load_calibration(home)
    return calibration.corrections if calibration else {}


def _model_id(name: str) -> str:
    try:
        return resolve(name, chosen=False).id
    except InputError:
        return name


def _status(model: str, correction: Correction) -> str:
    try:
        if (version := current_version(model)) != correction.tokenizer_version:
            return f"set aside, as {what_changed(correction.tokenizer_version, version)} has changed"
    except InputError:
        return "checked when the model is chosen"
    return "in use, but over a month old and due" if correction.is_due else "in use"
